"""What keeps pickles readable in later releases: they have a version, and name only public paths."""

from collections.abc import Callable
from typing import Any, TypeVar

from tomak.errors import FormatError

T = TypeVar("T")

PICKLE_VERSION = 1


def check_pickle_version(version: object) -> None:
    if version != PICKLE_VERSION:
        raise FormatError(f"This pickle has format {version}, from a newer tomak. Upgrade to read it.")


def public(module: str) -> Callable[[T], T]:
    """Makes pickles name a class or a function by `module`, which exports it, so that its file is free to move."""

    def mark(value: T) -> T:
        value.__module__ = module
        return value

    return mark


def make_public(package: dict[str, Any]) -> None:
    """`public`, for all that a package exports. Pass its `globals()`."""
    for name in package["__all__"]:
        public(package["__name__"])(package[name])


def set_state(self: object, state: dict[str, Any]) -> None:
    """A `__setstate__` for the classes whose attributes began with an underscore in tomak 0.1.0."""
    vars(self).update({name.removeprefix("_"): value for name, value in state.items()})
