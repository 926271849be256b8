"""The state behind a DecodeStream. Its attributes are immutable values, so a shallow copy is a fork."""

from __future__ import annotations

import codecs
from os.path import commonprefix
from typing import TYPE_CHECKING, Protocol

from tomak.decoders._recipe import Recipe

if TYPE_CHECKING:
    from tomak._engine.decoding import Decoding


class Stream(Protocol):
    def step(self, decoding: Decoding, ids: list[int]) -> str: ...
    def flush(self) -> str: ...


class ByteStream:
    """For decoders under which each token has its own bytes. Only an unfinished character waits."""

    def __init__(self, recipe: Recipe, skip_special: bool) -> None:
        self.errors, self.skip_special = recipe.errors, skip_special
        self.strips = tuple((content, start) for content, start, _ in recipe.strips)
        self.started, self.waiting = False, b""

    def step(self, decoding: Decoding, ids: list[int]) -> str:
        data = [self.waiting]
        for id in ids:
            if not decoding.speller.skips(id, self.skip_special):
                data.append(decoding.speller.spell(id, not self.started))
                self.started = True
        return self._emit(b"".join(data), final=False)

    def flush(self) -> str:
        return self._emit(self.waiting, final=True)

    def _emit(self, data: bytes, *, final: bool) -> str:
        text, used = codecs.utf_8_decode(data, self.errors, final)
        self.waiting = data[used:]
        strips = []
        for content, budget in self.strips:
            stripped = text[:budget].lstrip(content) + text[budget:]
            if not stripped:  # the text has not begun yet
                strips.append((content, budget - len(text)))
            text = stripped
        self.strips = tuple(strips)
        return text


class WindowStream:
    """For any other decoder: decodes the last chunk's ids again with the new ones, and emits what was gained."""

    LONGEST_WAIT = 8  # in ids; a character has at most four

    def __init__(self, skip_special: bool) -> None:
        self.skip_special = skip_special
        self.context: tuple[int, ...] = ()
        self.pending: tuple[int, ...] = ()
        self.shown = self.held = ""  # the text of both that was emitted, and that was not

    def step(self, decoding: Decoding, ids: list[int]) -> str:
        return "".join(self._add(decoding, id) for id in ids if not decoding.speller.skips(id, self.skip_special))

    def _add(self, decoding: Decoding, id: int) -> str:
        pending = (*self.pending, id)
        text = decoding.text(self.context + pending, self.skip_special)
        gained = text[len(commonprefix([text, self.shown])) :]  # noqa: RUF071
        if len(pending) < self.LONGEST_WAIT and (not gained or gained.endswith("\ufffd")):
            self.pending, self.held = pending, gained
            return ""
        # The last replacement characters may yet turn out to be the start of a real one.
        waiting = min(len(gained) - len(gained.rstrip("\ufffd")), 3)
        if gained:
            self.context = pending
        else:  # nothing visible came, so keep a visible start and the latest ids
            self.context = self.context[: self.LONGEST_WAIT] + pending[-2:]
        text = decoding.text(self.context, self.skip_special)
        self.pending, self.shown, self.held = (), text[: max(len(text) - waiting, 0)], gained[len(gained) - waiting :]
        return gained[: len(gained) - waiting]

    def flush(self) -> str:
        held, self.held = self.held, ""
        self.shown += held
        return held
