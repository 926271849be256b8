"""Records that a program holds, such as a `datasets.Dataset`, in the form of a pipe of JSON Lines."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from tomak._documents.chats import without_nulls


def _as_json(value: Any) -> Any:
    """What JSON cannot hold, such as a picture, is no text either."""
    if isinstance(value, Mapping):
        return dict(value)
    convert = getattr(value, "model_dump", None) or getattr(value, "tolist", None)
    return convert() if convert else None


def _line(record: Any) -> bytes:
    try:
        return orjson.dumps(record, _as_json, orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # half of a surrogate pair, say, which the reader will report with its place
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
