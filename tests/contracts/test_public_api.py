"""Pins the public names, signatures, commands, flags and routes, so that none changes by accident.

After a deliberate change, run `python tests/contracts/test_public_api.py` and commit the new samples/public_api.txt.
"""

import difflib
import enum
import importlib
import inspect
import pkgutil
from pathlib import Path

import typer

import tomak
from tomak.cli import _app
from tomak.playground import _answers, create_app

PINNED = Path(__file__).parents[1] / "samples" / "public_api.txt"
PROTOCOLS = {"__call__", "__contains__", "__getitem__", "__iter__", "__len__", "__setitem__"}


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] == "tomak"


def signature(function):
    """Without annotations and the addresses of objects, which vary with the Python that runs."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, str | int | float | tuple | None):
            default = ...
        if parameter.name not in ("self", "cls") or parameters:
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def members(cls, listed):
    """What a class has from its own body and from its bases, except those that are listed themselves."""
    inherited = {owner for base in cls.__mro__[1:] if base in listed for owner in base.__mro__}
    found = {}
    for owner in reversed(cls.__mro__):
        if is_ours(owner) and owner not in inherited:
            found |= dict.fromkeys(inspect.get_annotations(owner)) | vars(owner)
    for name, value in sorted(found.items()):
        if not name.startswith("_") or (name in PROTOCOLS and value is not None):
            is_method = inspect.isfunction(getattr(value, "__wrapped__", value)) or isinstance(
                value, staticmethod | classmethod
            )
            yield name + (signature(getattr(cls, name)) if is_method else "")


def class_lines(path, cls, listed):
    bases = [base.__name__ for base in cls.__mro__[1:] if base in listed or issubclass(base, BaseException)]
    if issubclass(cls, enum.Enum):
        yield f"{path}: {' '.join(cls.__members__)}"
        return
    # Given the class, Python 3.10 would describe an inherited __new__.
    arguments = signature(cls.__init__) if is_ours(cls.__init__) else signature(cls) if hasattr(cls, "_fields") else ""
    yield f"{path}{arguments}{' < ' * bool(bases)}{', '.join(bases)}"
    yield from (f"{path}.{member}" for member in members(cls, listed))


def exports(module):
    names = getattr(module, "__all__", None) or [name for name, value in vars(module).items() if is_ours(value)]
    for name in sorted(name for name in names if not name.startswith("_")):
        if not inspect.ismodule(value := getattr(module, name)):
            yield f"{module.__name__}.{name}", value


def public_modules():
    yield from (tomak, tomak.errors)
    for found in pkgutil.iter_modules(tomak.__path__):
        if not found.name.startswith("_") and hasattr(
            module := importlib.import_module(f"tomak.{found.name}"), "__all__"
        ):
            yield module


def python_lines():
    everything = [export for module in public_modules() for export in exports(module)]
    listed, seen = {value for _, value in everything if isinstance(value, type)}, {}
    for path, value in everything:
        if not (inspect.isclass(value) or inspect.isfunction(value)) or not is_ours(value):
            yield path
        elif seen.setdefault(value, path) != path:
            yield f"{path} = {seen[value]}"
        elif inspect.isclass(value):
            yield from class_lines(path, value, listed)
        else:
            yield path + signature(value)


def command_lines():
    root = typer.main.get_command(_app())
    for name, command in [("tomak", root), *((f"tomak {name}", each) for name, each in sorted(root.commands.items()))]:
        for parameter in command.params:
            flags = "/".join(parameter.opts + parameter.secondary_opts)
            yield f"{name} {flags} ({'required' if parameter.required else repr(parameter.default)})"


def route_lines():
    fields = {f"/api/{answer.__name__}": signature(answer) for answer in _answers.ALL}
    for route in create_app({"any": tomak.Tokenizer(tomak.models.WordLevel())}).routes:
        if route.path.startswith("/api/"):
            yield f"{min(route.methods)} {route.path}{fields.get(route.path, '')}"


def public_api():
    return [*python_lines(), *command_lines(), *route_lines()]


def test_the_public_api_is_the_pinned_one():
    pinned = PINNED.read_text(encoding="utf-8").splitlines()
    changes = "\n".join(difflib.unified_diff(pinned, public_api(), "pinned", "now", lineterm="", n=0))
    assert not changes, f"{changes}\nIf this is meant, run `python tests/contracts/test_public_api.py`."


if __name__ == "__main__":
    PINNED.write_text("\n".join([*public_api(), ""]), encoding="utf-8")
