"""The results of one call. Ids are computed at once; offsets, words and overflow when they are first read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tomak import _kernel
from tomak._engine.encode.columns import Layout
from tomak._engine.encode.texts import RowTokens, Side
from tomak._engine.options import Shape, arrange
from tomak._engine.program import IDS, Program
from tomak._support import checks
from tomak.encoding import Encoding

COLUMNS = ("ids", "type_ids", "attention_mask", "special_tokens_mask")  # the kernel's Framed::Column
_MOST_TRACED_ON_A_GUESS = 1 << 23  # characters; a trace takes four times the memory of ids


class Batch:
    """Pass `traced` if offsets or words will be read anyway, to save a pass."""

    def __init__(
        self,
        program: Program,
        shape: Shape,
        first: Sequence[Any],
        second: Sequence[Any] | None = None,
        *,
        pre_split: bool = False,
        traced: bool = False,
    ) -> None:
        self.program, self.shape = program, shape
        self.sides = [Side(program, texts, pre_split) for texts in (first, second) if texts is not None]
        self.size = len(self.sides[0].inputs)
        self.framed: _kernel.Framed | None = None
        if not program.native_template:
            self.finished = [self._arranged(row) for row in range(self.size)]
            if shape.padding:
                shape.padding.apply_to_batch(self.finished)
            return
        frame, enough = program.frame(shape, second is not None)
        if program.offsets_were_read:  # and so they will be again, most likely
            program.offsets_were_read = False
            traced = traced or sum(side.characters() for side in self.sides) <= _MOST_TRACED_ON_A_GUESS
        rows = [side.trace if traced or not program.repeatable else side.rows(IDS, enough) for side in self.sides]
        self.framed = _kernel.Framed(frame, rows[0], None if second is None else rows[1])
        if (row := self.framed.refused_row) is not None:
            self._arranged(row)  # the definition says what is wrong
        if shape.padding and self.size:
            shape.padding.width_of_batch(self.size, self.framed.length(0))

    def _arranged(self, row: int) -> Encoding:
        sides = [Encoding.from_tokens(RowTokens(side, row), index) for index, side in enumerate(self.sides)]
        return arrange(sides, self.program.processor, self.shape)

    def encodings(self) -> list[Encoding]:
        return [Encoding._later(self, row) for row in range(self.size)]

    def encoding(self, lazy: Encoding) -> Encoding:
        row: int = lazy._key
        if self.framed is None:
            return self.finished[row]
        encoding = self._arranged(row)
        if padding := self.shape.padding:
            padding.apply(encoding, padding.width(self.framed.length(row)))
        return encoding

    def ids(self, row: int) -> list[int]:
        return self.finished[row].ids if self.framed is None else self.framed.row(row, 0)

    def column(self, lazy: Encoding, name: str) -> list[Any] | None:
        if self.framed is None:
            return None
        if name == "offsets":
            self.program.offsets_were_read = True
        kept, padding = self.framed.extents(lazy._key)
        return self._layout.column(name, self.sides, lazy._key, kept, padding)

    @cached_property
    def _layout(self) -> Layout:
        key = bool(self.shape.add_special_tokens), len(self.sides) == 2, self.shape.padding
        return self.program.remember(key, lambda: Layout(self.program, *key))

    def length(self, row: int) -> int:
        return len(self.finished[row]) if self.framed is None else self.framed.length(row)

    def lists(self, column: str) -> list[list[int]]:
        """One of COLUMNS, for every row."""
        if self.framed is None:
            return [getattr(encoding, column) for encoding in self.finished]
        return self.framed.lists(COLUMNS.index(column))

    def matrix(self, column: str) -> NDArray[np.int64] | None:
        """The same as an array, or None if the rows differ in length."""
        if self.framed is not None:
            return self.framed.matrix(COLUMNS.index(column))
        return np.array(self.lists(column), np.int64) if len(set(map(len, self.finished))) < 2 else None


class _ShortText:
    """The origin of Encodings from the quickest call: one short text, untruncated and unpadded.

    Their key is their packed ids.
    """

    def __init__(self, program: Program, add_special_tokens: bool, special_tokens: int) -> None:
        self.program, self.shape, self.special_tokens = program, Shape(add_special_tokens), special_tokens

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.program, self.shape.add_special_tokens, False, None)

    def column(self, lazy: Encoding, name: str) -> list[Any] | None:
        kept = (0, self.length(lazy._key) - self.special_tokens)
        return self._layout.column(name, [Side(self.program, [lazy._text], False)], 0, [kept, (0, 0)], 0)

    def length(self, key: bytes) -> int:
        return len(key) // 4

    def encoding(self, lazy: Encoding) -> Encoding:
        side = Side(self.program, [lazy._text], False)
        return arrange([Encoding.from_tokens(RowTokens(side, 0))], self.program.processor, self.shape)


def short_texts(program: Program) -> _kernel.ShortTexts[Encoding] | None:
    """The quickest way to encode, if the pipeline allows it."""
    bare, framed = program.around
    if not program.repeatable or bare is None or framed is None:
        return None
    templates = [
        (_ShortText(program, special, len(before) + len(after)), before, after)
        for special, (before, after) in ((False, bare), (True, framed))
    ]
    return _kernel.ShortTexts(program.encoder, Encoding, *templates)


def _is_pair(item: Any, pre_split: bool) -> bool:
    if isinstance(item, str | bytes | Mapping | Set) or not hasattr(item, "__len__") or len(item) != 2:
        return False
    return not pre_split or not isinstance(item[0], str)


def encode_inputs(program: Program, shape: Shape, inputs: Any, pre_split: bool) -> list[Encoding]:
    """Encode a batch in which texts and pairs may be mixed."""
    items = checks.items(inputs, "input")
    pairs = [] if set(map(type, items)) == {str} else [item for item in items if _is_pair(item, pre_split)]
    if not pairs:
        return Batch(program, shape, items, pre_split=pre_split).encodings()
    if len(pairs) == len(items):
        return Batch(program, shape, *zip(*pairs, strict=True), pre_split=pre_split).encodings()
    singles = [item for item in items if not _is_pair(item, pre_split)]
    groups = [
        iter(encode_inputs(program, shape._replace(padding=None), group, pre_split)) for group in (singles, pairs)
    ]
    encodings = [next(groups[_is_pair(item, pre_split)]) for item in items]
    if shape.padding:
        shape.padding.apply_to_batch(encodings)
    return encodings
