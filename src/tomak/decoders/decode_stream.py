from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tomak import _kernel
from tomak._support import checks
from tomak._support.pickling import public

if TYPE_CHECKING:
    from tomak._engine.decode.streams import StreamState
    from tomak.tokenizer import Tokenizer


@public("tomak.decoders")
class DecodeStream:
    """Decodes ids as a model generates them, with constant work per step.

    `ids` are the prompt: they give context, and their text is not emitted. Joined, the chunks from
    `step` and `flush` are the text that the new ids add.
    """

    def __init__(self, ids: Iterable[int] | None = None, skip_special_tokens: bool = False) -> None:
        self._prompt = _kernel.read_ids([] if ids is None else ids)
        self._skip_special_tokens = bool(skip_special_tokens)
        self._stream: StreamState | None = None

    def step(self, tokenizer: Tokenizer, id: int | Iterable[int]) -> str | None:
        """The new text after one more id, or several. None while a character is incomplete."""
        if not hasattr(tokenizer, "program"):
            raise checks.wrong_type(tokenizer, "tokenizer", "a tomak.Tokenizer")
        several = type(id) is not int and isinstance(id, Iterable) and getattr(id, "ndim", None) != 0
        ids = _kernel.read_ids(id if several else [id])  # type: ignore[arg-type]
        decoding = tokenizer.program.decoding
        if self._stream is None:
            self._stream = decoding.stream(self._skip_special_tokens)
            self._stream.step(decoding, self._prompt)
        return self._stream.step(decoding, ids) or None

    def flush(self) -> str | None:
        """What is still held back, such as U+FFFD for half a character. Call it after the last step."""
        return (self._stream.flush() or None) if self._stream else None

    def __copy__(self) -> DecodeStream:
        twin = DecodeStream(self._prompt, self._skip_special_tokens)
        twin._stream = copy.copy(self._stream)
        return twin

    def __deepcopy__(self, memo: Any) -> DecodeStream:
        return self.__copy__()
