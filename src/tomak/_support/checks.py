"""Checks on users' values. Each takes the value and its name, and returns the value to keep."""

import importlib
import operator
import warnings
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, TypeVar

from tomak.errors import InvalidTypeError, InvalidValueError, MissingExtraError

T = TypeVar("T")
Check = Callable[[Any, str], T]


def wrong_type(value: object, name: str, expected: str) -> InvalidTypeError:
    return InvalidTypeError(f"{name} must be {expected}, not {value!r:.80}")


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool) and getattr(value, "dtype", None) != "bool":
        raise wrong_type(value, name, "True or False")
    return bool(value)


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise wrong_type(value, name, "a str")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            code = ord(value[error.start])
            raise InvalidTypeError(f"{name} has the lone surrogate U+{code:04X} at position {error.start}") from None
    return value


def replace_surrogates(value: str) -> str:
    """Each lone surrogate becomes U+FFFD, and each pair its character."""
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def growth(size: int, original_size: int) -> None:
    """Blocks in a Sequence multiply each other's growth, so a tiny file could turn one letter into terabytes."""
    if size > 65_536 + 256 * original_size:
        raise InvalidValueError(
            "The tokenizer's blocks grow a text past the limit of 256 times its length, plus 65,536 characters. "
            "Check its Replace and ByteLevel blocks."
        )


def character(value: Any, name: str) -> str:
    if len(text(value, name)) != 1:
        raise InvalidValueError(f"{name} must be one character, not {value!r:.80}")
    return str(value)


def whole(least: int = 0, most: int = 2**32 - 1) -> Check[int]:
    def check(value: Any, name: str) -> int:
        try:
            number = operator.index(value)
        except TypeError:
            raise wrong_type(value, name, "an int") from None
        if not least <= number <= most:
            raise InvalidValueError(f"{name} must be from {least:,} to {most:,}, not {number!r:.80}")
        return number

    return check


count = whole()


def real(value: Any, name: str) -> Any:
    import numbers  # few tokenizers need it to load

    if not isinstance(value, numbers.Real):
        raise wrong_type(value, name, "a number")
    return value


def probability(value: Any, name: str) -> float:
    if not 0 <= real(value, name) <= 1:
        raise InvalidValueError(f"{name} must be from 0 to 1, not {value!r:.80}")
    return float(value)


def optional(check: Check[T]) -> Check[T | None]:
    return lambda value, name: None if value is None else check(value, name)


def one_of(*choices: str) -> Check[str]:
    """Accepts `merged_with_next` also as `MergedWithNext`, as files spell it, or as an enum member."""
    known = {choice.replace("_", ""): choice for choice in choices}

    def check(value: Any, name: str) -> str:
        key = str(getattr(value, "value", value)).replace("_", "").lower()
        if key not in known:
            raise InvalidValueError(f"{name} must be one of {', '.join(choices)}, not {value!r:.80}")
        return known[key]

    return check


def items(value: Any, name: str) -> list[Any]:
    """Any collection but a string, which would be taken apart into characters."""
    if type(value) is not list and (
        isinstance(value, str | bytes) or not isinstance(value, Iterable) or getattr(value, "ndim", None) == 0
    ):
        raise wrong_type(value, name, "a list")
    return list(value)


def ignore(keywords: dict[str, Any], owner: str) -> None:
    """Where `tokenizers` passes over unknown keywords, programs have come to rely on it."""
    for name in keywords:
        warnings.warn(f"{owner} has no option {name!r}, and ignores it", stacklevel=3)


def extra(module: str, name: str) -> ModuleType:
    """Import a package that comes with the extra `name`."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        wanted = " ".join(f'"{each}"' for each in _packages_of(name) or [f".[{name}]"])
        raise MissingExtraError(
            f"This needs the package {error.name}, of tomak's extra {name!r}. Run `pip install {wanted}`."
        ) from error


def _packages_of(extra: str) -> list[str]:
    """tomak is on no index, so `pip install tomak[extra]` could fetch a stranger's package."""
    from importlib import metadata

    try:
        requirements = metadata.requires("tomak") or []
    except metadata.PackageNotFoundError:  # run from a source folder
        return []
    marker = f'extra == "{extra}"'
    return [line.partition(";")[0].strip() for line in requirements if line.replace("'", '"').endswith(marker)]
