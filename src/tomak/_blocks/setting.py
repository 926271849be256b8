"""Attributes that are checked when they are set, and whose owner hears of each change."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tomak._support import checks

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")


class HasSettings:
    def settings_changed(self) -> None:
        """Called after each change, to forget whatever was worked out from the old values."""


class Setting(Generic[T]):
    """An attribute of a block, a trainer or a tokenizer. `key` is its name in a file, where `save` writes it."""

    def __init__(
        self, check: checks.Check[T], *, key: str = "", save: Callable[[T], Any] = lambda value: value
    ) -> None:
        self.check, self.key, self.save = check, key, save

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.key = name, self.key or name

    def __set__(self, owner: HasSettings, value: Any) -> None:
        vars(owner)[self.name] = self.check(value, self.name)
        owner.settings_changed()

    if TYPE_CHECKING:  # at run time the value is read straight from the instance

        def __get__(self, owner: Any, kind: Any = None) -> T: ...


class Watch:
    """Passes the changes of some blocks, or of a tokenizer, on to their holder.

    They refer to a watch weakly, so a holder that lets go of its watch hears from none of them again.
    """

    def __init__(self, holder: HasSettings) -> None:
        self._holder = weakref.ref(holder)

    def notify(self) -> None:
        if (holder := self._holder()) is not None:
            holder.settings_changed()


class Watched(HasSettings):
    __slots__ = ("_watches",)  # outside `vars`, which copies and pickles take over
    _watches: set[weakref.ref[Watch]]

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        made = super().__new__(cls)
        object.__setattr__(made, "_watches", set())  # a user's class may be frozen, and may not call our __init__
        return made

    def add_watch(self, watch: Watch) -> None:
        """Have `watch` hear of changes to this object, and to the blocks inside it."""
        self._watches.add(weakref.ref(watch, self._watches.discard))

    def settings_changed(self) -> None:
        for reference in self._watches.copy():
            if (watch := reference()) is not None:
                watch.notify()
