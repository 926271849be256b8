"""The kinds of result that `return_type` chooses among."""

from __future__ import annotations

from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from tomak._formats.model_proto import Schema, message_classes
from tomak.encoding.runs import Span
from tomak.errors import InvalidValueError
from tomak.sentencepiece._model import LoadedModel, SentencePieceError

WITH_POSITIONS = ("proto", "serialized_proto", "offset_mapping")
_RETURN_TYPES = (int, str, bytes, "numpy", *WITH_POSITIONS)
_SCHEMA: Schema = {
    "SentencePiece": [
        (1, "piece", "string", None),
        (2, "id", "uint32", None),
        (3, "surface", "string", None),
        (4, "begin", "uint32", None),
        (5, "end", "uint32", None),
    ],
    "SentencePieceText": [
        (1, "text", "string", None),
        (2, "pieces", "SentencePiece[]", None),
        (3, "score", "float", None),
    ],
    "NBestSentencePieceText": [(1, "nbests", "SentencePieceText[]", None)],
}


@cache
def messages() -> dict[str, Any]:
    return message_classes(_SCHEMA)


def chosen_type(return_type: Any, out_type: Any, default: Any, return_bytes: bool | None = None) -> Any:
    """`out_type` is the older name of `return_type`."""
    if return_type is not None and out_type is not None:
        raise InvalidValueError("Cannot specify both out_type and return_type, which mean the same.")
    if (chosen := return_type or out_type or default) not in _RETURN_TYPES:
        raise InvalidValueError(f"Invalid return_type: {chosen!r:.80}. It must be one of {_RETURN_TYPES}.")
    if return_bytes is not None and chosen != "offset_mapping":
        raise InvalidValueError("return_bytes goes only with return_type='offset_mapping'.")
    return chosen


class Aligned(NamedTuple):
    """A text and its pieces, each with its span in characters."""

    text: str
    ids: list[int]
    pieces: list[str]
    spans: list[Span]

    def _byte_spans(self) -> list[Span]:
        places = [0, *accumulate(len(char.encode()) for char in self.text)]
        return [(places[start], places[end]) for start, end in self.spans]

    def mapping(self, in_bytes: bool) -> dict[str, Any]:
        if in_bytes:
            return {"ids": self.ids, "pieces": list(map(str.encode, self.pieces)), "offsets": self._byte_spans()}
        return {"ids": self.ids, "pieces": self.pieces, "offsets": self.spans}

    def message(self) -> Any:
        message = messages()["SentencePieceText"](text=self.text)
        for id, piece, span, (begin, end) in zip(self.ids, self.pieces, self.spans, self._byte_spans(), strict=True):
            message.pieces.add(piece=piece, id=id, surface=self.text[slice(*span)], begin=begin, end=end)
        return message

    def as_type(self, kind: str, in_bytes: bool) -> Any:
        if kind == "offset_mapping":
            return self.mapping(in_bytes)
        return self.message() if kind == "proto" else self.message().SerializeToString()


class ResultForm:
    """What a call wants done with the ids of each text."""

    def __init__(self, model: LoadedModel, kind: Any, bos: bool, eos: bool, reverse: bool, emit_unk: bool) -> None:
        if kind in WITH_POSITIONS and (bos or eos or reverse or emit_unk):
            raise SentencePieceError(f"add_bos, add_eos, reverse and emit_unk_piece do not go with {kind!r}.")
        self.model, self.kind, self.reverse, self.emit_unk = model, kind, reverse, emit_unk
        self.before, self.after = self._role("bos") if bos else [], self._role("eos") if eos else []
        self.has_positions, self.is_plain = kind in WITH_POSITIONS, kind is int and not (bos or eos or reverse)

    @staticmethod
    def asked(model: LoadedModel, defaults: tuple[Any, ...], *arguments: Any) -> ResultForm:
        """From a call's return_type, out_type, return_bytes and four flags. `defaults` has a type and four flags."""
        return_type, out_type, return_bytes, *flags = arguments
        kind = chosen_type(return_type, out_type, defaults[0], return_bytes)
        flags = [default if flag is None else flag for flag, default in zip(flags, defaults[1:], strict=True)]
        return ResultForm(model, kind, *flags)

    def _role(self, role: str) -> list[Any]:
        if (id := self.model.role_ids.get(role)) is None:
            raise InvalidValueError(f"{role.upper()} token is not a control symbol of this model. Drop add_{role}.")
        return [self.model.pieces[id] if self.kind in (str, bytes) else id]

    def of(self, ids: list[int], text: str) -> Any:
        row: list[Any] = ids
        if self.kind is str or self.kind is bytes:
            row = [self.model.pieces[id] for id in ids] if self.emit_unk else self.model.pieces_of(ids, text)
        if self.reverse:
            row.reverse()
        if self.before or self.after:
            row = self.before + row + self.after
        if self.kind is bytes:
            return list(map(str.encode, row))
        return np.array(row, np.int32) if self.kind == "numpy" else row
