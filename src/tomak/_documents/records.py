"""Records that a program holds, such as a `datasets.Dataset`, in the form of a pipe of JSON Lines."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from tomak._documents.chats import without_nulls
from tomak._support import fast_json

_BINARY = (bytes, bytearray, memoryview)


def _as_json(value: Any) -> Any:
    """What JSON cannot hold, such as a picture, is no text either."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.model_dump() if hasattr(value, "model_dump") else fast_json.as_builtin(value)


def _without_binary(value: Any) -> Any:
    """msgspec would write bytes in base64, which would then be read as text."""
    if isinstance(value, dict):
        return {key: _without_binary(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_binary, value))
    return None if isinstance(value, _BINARY) else value


def _line(record: Any) -> bytes:
    try:
        plain = _without_binary(msgspec.to_builtins(record, builtin_types=_BINARY, enc_hook=_as_json))
        return msgspec.json.encode(plain) + b"\n"
    except (TypeError, ValueError):  # half of a surrogate pair, say, which the reader will report with its place
        return json.dumps(record, default=_as_json).encode() + b"\n"


class RecordPipe(io.RawIOBase):
    def __init__(self, records: Iterable[Any], *, from_arrow: bool) -> None:
        self._lines, self._held = map(_line, map(without_nulls, records) if from_arrow else records), bytearray()

    def read(self, size: int = -1) -> bytes:
        while not 0 <= size <= len(self._held) and (line := next(self._lines, None)):
            self._held += line
        data = bytes(self._held if size < 0 else self._held[:size])
        del self._held[: len(data)]
        return data
