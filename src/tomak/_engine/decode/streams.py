"""The state behind a DecodeStream. A shallow copy of one is a fork."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from os.path import commonprefix
from typing import TYPE_CHECKING, Protocol

from tomak._support.pickling import public
from tomak.decoders.rules import DecodeRules

if TYPE_CHECKING:
    from tomak import _kernel
    from tomak._engine.decode.decoding import Decoding


class StreamState(Protocol):
    def step(self, decoding: Decoding, ids: list[int]) -> str: ...
    def flush(self) -> str: ...
    def quick_step(self, decoding: Decoding, tokenizer: object) -> _kernel.QuickCall | None:
        """The kernel's answer to further steps of one id. It holds until the next call of a method here."""


@public("tomak.types")
class ByteStreamState:
    """For decoders under which each token has its own bytes. Only an unfinished character waits."""

    def __init__(self, rules: DecodeRules, skip_special: bool) -> None:
        self.errors, self.skip_special = rules.errors, skip_special
        self.strips = tuple((content, start) for content, start, _ in rules.strips)
        self.started = False
        self.waiting: bytes | bytearray = b""

    def step(self, decoding: Decoding, ids: list[int]) -> str:
        data = [self.waiting]
        for id in ids:
            if not decoding.native.skips(id, self.skip_special):
                data.append(decoding.native.spell(id, not self.started))
                self.started = self.started or not decoding.native.passes_on_first(id)
        return self._emit(b"".join(data), final=False)

    def flush(self) -> str:
        return self._emit(bytes(self.waiting), final=True)

    def quick_step(self, decoding: Decoding, tokenizer: object) -> _kernel.QuickCall | None:
        if not self.started or self.strips or decoding.quick is None or decoding.rules.errors != self.errors:
            return None
        waiting = self.waiting = bytearray(self.waiting)  # the kernel changes it in place
        return decoding.quick.step(tokenizer, waiting, self.skip_special)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"waiting": bytes(self.waiting)}

    def _emit(self, data: bytes, *, final: bool) -> str:
        text, used = codecs.utf_8_decode(data, self.errors, final)
        self.waiting = data[used:]
        if not self.strips:
            return text
        strips = []
        for content, budget in self.strips:
            stripped = text[:budget].lstrip(content) + text[budget:]
            if not stripped:  # the text has not begun yet
                strips.append((content, budget - len(text)))
            text = stripped
        self.strips = tuple(strips)
        return text


@public("tomak.types")
class WindowStreamState:
    """For any other decoder: decodes a short window of ids at each step, and emits the text that has settled.

    `patterns` are what the decoders replace across tokens, so text that could begin one must wait.
    """

    ENDS = 4  # the ids kept at the window's start, which decoders treat specially, and at its end
    USUAL_LENGTH, LONGEST = 16, 48

    def __init__(self, patterns: tuple[str, ...], skip_special: bool) -> None:
        self.skip_special = skip_special
        # Replacement characters may yet turn out to be the start of a real one.
        self.openings = tuple(
            pattern[:size] for pattern in (*patterns, "\ufffd" * 4) for size in range(1, len(pattern))
        )
        self.window: tuple[int, ...] = ()
        self.shown = self.held = ""  # the window's text that was emitted, and that was not

    def step(self, decoding: Decoding, ids: list[int]) -> str:
        return "".join(self._add(decoding, id) for id in ids if not decoding.native.skips(id, self.skip_special))

    def _add(self, decoding: Decoding, id: int) -> str:
        def texts(window: tuple[int, ...]) -> list[str]:
            """Now, and once the latest token is no longer the last."""
            return decoding.texts((window, (*window, id)), self.skip_special)

        window = (*self.window, id)
        text, later = texts(window)
        start, waiting = _shared(text, self.shown), max(map(len, filter(text.endswith, self.openings)), default=0)
        end = max(start, min(_shared(text, later), len(text) - waiting))
        chunk, self.held = text[start:end], text[end:]
        if len(window) > self.USUAL_LENGTH:
            reach = len(self.held) + 8
            ends = [text[-reach:], later[-reach:]]
            for shorter in self._shortenings(window):
                if [each[-reach:] for each in texts(shorter)] == ends or len(window) > self.LONGEST:
                    window, text = shorter, texts(shorter)[0]
                    break
        self.window, self.shown = window, text[: max(len(text) - len(self.held), 0)]
        return chunk

    def _shortenings(self, window: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        for size in (8, 3, 2, 1):
            for at in range(self.ENDS, len(window) - self.ENDS - size + 1):
                yield window[:at] + window[at + size :]

    def flush(self) -> str:
        held, self.held = self.held, ""
        self.shown += held
        return held

    def quick_step(self, decoding: Decoding, tokenizer: object) -> None:
        return None


def _shared(first: str, second: str) -> int:
    """The length of their common start."""
    return len(commonprefix([first, second]))  # noqa: RUF071
