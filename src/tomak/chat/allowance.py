"""The time and memory that one rendering of a chat template may take."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import jinja2

from tomak.errors import InvalidValueError, TimeLimitError

SECONDS = 20  # of processor time, so that a busy machine changes nothing
LARGEST_VALUE = 1 << 26  # characters
_PER_CHARACTER_GIVEN = 100  # so that no chat is too long for an honest template
_BYTES_PER_CHARACTER = 8
_LOOK_EVERY = 0.005  # seconds
# Memory is measured for the whole process. Honest templates end sooner, so other threads' memory is not laid on them.
_UNWATCHED_SECONDS = 0.1


class ChatTemplateError(InvalidValueError, jinja2.TemplateError):
    """A template is broken, or refuses the messages."""


class Allowance:
    started = 0.0  # at the first look, which most renderings end before
    first_memory = 0
    has_cut = False
    """Whether the template may have done more with some text than to trim it, quote it and join it to others."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables
        self.next_look = time.monotonic() + _LOOK_EVERY

    @cached_property
    def largest(self) -> int:
        return LARGEST_VALUE + _PER_CHARACTER_GIVEN * len(repr(self.variables))

    def spend_on(self, work: Callable[[], str]) -> str:
        token = _current.set(self)
        try:
            return work()
        finally:
            _current.reset(token)

    def look(self) -> None:
        self.started = self.started or time.thread_time()
        spent, self.next_look = time.thread_time() - self.started, time.monotonic() + _LOOK_EVERY
        if spent > SECONDS:
            raise TimeLimitError(f"The chat template ran for more than {SECONDS} seconds. Check its loops.")
        if spent > _UNWATCHED_SECONDS:
            import psutil

            memory, most = psutil.Process().memory_info().rss, _BYTES_PER_CHARACTER * self.largest
            self.first_memory = self.first_memory or memory
            if memory - self.first_memory > most:
                raise ChatTemplateError(f"The chat template is over its memory limit of {most >> 20:,} MB.")


_current: ContextVar[Allowance] = ContextVar("allowance")


def note_cut() -> None:
    _current.get().has_cut = True


def check(size: int = 0) -> None:
    """Call this before each step of a template, with the most characters that the step could make.

    It fails outside a rendering, which keeps Jinja from working out constant expressions while it compiles.
    """
    allowance = _current.get()
    if size > LARGEST_VALUE and size > allowance.largest:
        raise ChatTemplateError(
            f"The chat template could make a value over the size limit of {allowance.largest:,} characters."
        )
    if time.monotonic() > allowance.next_look:
        allowance.look()
