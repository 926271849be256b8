"""Lets the kernel answer calls that are too small to afford a Python frame. kernel/bindings/shortcut.h says how."""

from __future__ import annotations

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

from tomak import _kernel
from tomak._engine.encode.frame import Frame
from tomak._engine.encode.texts import CallTexts
from tomak._engine.options import Columns, EncodeOptions
from tomak._engine.program import Program
from tomak.encoding import Encoding

F = TypeVar("F", bound=Callable[..., Any])
Shortcuts = dict[str, _kernel.QuickCall | None]  # by the method's name; None where the kernel cannot answer


def shortcut(method: F) -> F:
    """The kernel answers in this method's place, once the method has put a QuickCall in `self._shortcuts`."""
    return cast(F, update_wrapper(_kernel.Shortcut(method, "_shortcuts", method.__name__), method))


class _ShortTextOrigin:
    """The `Origin` of the Encodings that `quick_encode` makes. Each holds its text, and its packed ids as its key."""

    def __init__(self, program: Program, frame: Frame, options: EncodeOptions) -> None:
        self.program, self.frame, self.options = program, frame, options._replace(columns=Columns.OFFSETS)
        self.encoder, self.special_count = program.encoder(options), frame.template.special_count

    def length(self, ids: bytes) -> int:
        return len(ids) // 4

    def column(self, ids: bytes, text: str, name: str) -> list[Any] | None:
        kept = (0, self.length(ids) - self.special_count)
        return self.frame.column(name, [CallTexts(self.encoder, [text], self.options)], 0, [kept], 0)

    def encoding(self, ids: bytes, text: str) -> Encoding:
        return self.program.encode([text], None, self.options).encodings()[0]


def quick_encode(program: Program, options: EncodeOptions) -> _kernel.QuickCall | None:
    """For `Tokenizer.encode` of one short text."""
    encoder, origins = program.encoder(options), []
    for add_special_tokens in (False, True):
        own = options._replace(add_special_tokens=add_special_tokens)
        if own.truncation or own.padding or not encoder.repeatable:
            return None
        if (frame := program.frame(own, False)) is None or frame.ends is None:
            return None
        origins.append((_ShortTextOrigin(program, frame, own), *frame.ends))
    return _kernel.quick_encode(encoder.native, Encoding, *origins)
