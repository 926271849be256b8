"""Packages that import a module when one of its names is first used."""

from typing import Any

import lazy_loader


def names_of_stub(package: str, file: str) -> Any:
    """The `__getattr__`, `__dir__` and `__all__` of a package whose stub has a `from .module import name` for each.

    `lazy_loader.attach_stub` does the same with `ast`, which adds a tenth to the time until a program's first ids.
    """
    with open(file.rpartition(".")[0] + ".pyi", encoding="utf-8") as stub:
        imports = [statement.replace("(", " ").split() for statement in stub.read().split("from .")[1:]]
    names: dict[str, list[str]] = {}
    for module, _, name, *_ in (words for words in imports if words[0] != "import"):
        names.setdefault(module, []).append(name)
    return lazy_loader.attach(package, [words[1] for words in imports if words[0] == "import"], names)
