"""Texts that come as UTF-8, in `bytes` or in Arrow arrays. The kernel reads them where they lie."""

from __future__ import annotations

import sys
from typing import Any

from tomak import _kernel
from tomak._support import checks
from tomak.errors import InvalidTypeError


class StrsOrBytes(tuple[str | bytes, ...]):
    """Marks the texts of a call that takes both. Other calls refuse bytes, as `tokenizers` does."""


Utf8Inputs = StrsOrBytes | _kernel.Utf8Texts


def utf8_inputs(texts: Any) -> Utf8Inputs:
    """One text, any collection of texts, or an Arrow array of them."""
    if isinstance(texts, str | bytes):
        return StrsOrBytes((texts,))
    arrow = sys.modules.get("pyarrow")  # without it, nobody has made an Arrow array
    if arrow is None or not isinstance(texts, arrow.Array | arrow.ChunkedArray):
        return StrsOrBytes(checks.items(texts, "texts"))
    narrow, wide = (arrow.string(), arrow.binary()), (arrow.large_string(), arrow.large_binary())
    if texts.null_count or texts.type not in (*narrow, *wide):
        return StrsOrBytes(texts.to_pylist())
    import numpy as np

    in_place = _kernel.Utf8Texts()
    for chunk in filter(len, getattr(texts, "chunks", [texts])):
        _, starts, data = chunk.buffers()
        starts = np.frombuffer(starts, np.int32 if chunk.type in narrow else np.int64, chunk.offset + len(chunk) + 1)
        in_place.extend(np.frombuffer(data or b"", np.uint8), starts[chunk.offset :].astype(np.int64))
    return in_place


def decoded(texts: Utf8Inputs) -> tuple[Any, ...]:
    """The same texts with no bytes among them."""

    def decode(row: int) -> Any:
        try:
            return text.decode() if isinstance(text := texts[row], bytes) else text
        except UnicodeDecodeError as error:
            raise InvalidTypeError(
                f"Text {row} is not UTF-8: it has the byte 0x{error.object[error.start]:02x} at position "
                f"{error.start:,}. Decode it with its own encoding, and pass the str."
            ) from None

    return tuple(map(decode, range(len(texts))))
