"""The results of one call. Ids are computed at once; offsets, words and overflow when they are first read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tomak import _checks, _kernel
from tomak._engine.plan import IDS, SPELLED_TRACE, TRACE, Program
from tomak._engine.shape import Shape, arrange
from tomak.encoding import Encoding

COLUMNS = ("ids", "type_ids", "attention_mask", "special_tokens_mask")  # the kernel's Framed::Column


class _Side:
    """The first texts of a batch, or the second ones. Pre-split words are encoded alone and then joined."""

    def __init__(self, program: Program, inputs: Sequence[Any], pre_split: bool) -> None:
        self.program, self.inputs = program, tuple(inputs)
        self.texts, self.sizes = self.inputs, None
        if pre_split:
            self.inputs = tuple(_checks.items(words, "With is_pretokenized, each input") for words in inputs)
            self.texts = tuple(word for words in self.inputs for word in words)
            self.sizes = [len(words) for words in self.inputs]

    def rows(self, detail: int, longest: int | None = None) -> _kernel.Rows:
        rows = self.program.rows(self.texts, detail, longest=longest)
        if self.sizes is not None:
            rows.group(self.sizes)
        return rows

    @cached_property
    def trace(self) -> _kernel.Rows:
        return self.rows(TRACE) if self.program.repeatable else self.spelled_trace

    @cached_property
    def spelled_trace(self) -> _kernel.Rows:
        return self.rows(SPELLED_TRACE)


class _RowTokens:
    def __init__(self, side: _Side, row: int) -> None:
        self.side, self.row = side, row
        self.length, self.text = side.trace.length(row), side.inputs[row]

    @cached_property
    def ids(self) -> list[int]:
        return self.side.trace.ids(self.row)

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        return self.side.trace.offsets(self.row)

    def trimmed_offsets(self, start: int, stop: int, spares_first_space: bool) -> list[tuple[int, int]] | None:
        if not self.side.program.repeatable or not isinstance(self.text, str):
            return None
        trimmer = self.side.program.trimmer
        return self.side.trace.trimmed_offsets(self.row, start, stop, self.text, trimmer, spares_first_space)

    @cached_property
    def words(self) -> list[int | None]:
        return self.side.trace.words(self.row)

    @cached_property
    def tokens(self) -> list[str]:
        program = self.side.program
        known = {id: program.token(id) for id in set(self.ids)}
        tokens = list(map(known.__getitem__, self.ids))
        if not program.repeatable or not program.irregular_ids.isdisjoint(known):
            for at, text in self.side.spelled_trace.spellings(self.row).items():
                tokens[at] = text
        return tokens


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
        self.sides = [_Side(program, texts, pre_split) for texts in (first, second) if texts is not None]
        self.size = len(self.sides[0].inputs)
        self._offsets_read: set[int] = set()
        self.framed: _kernel.Framed | None = None
        if not program.native_template:
            self.finished = [self._arranged(row) for row in range(self.size)]
            if shape.padding:
                shape.padding.apply_to_batch(self.finished)
            return
        frame, enough = program.frame(shape, second is not None)
        rows = [side.trace if traced or not program.repeatable else side.rows(IDS, enough) for side in self.sides]
        self.framed = _kernel.Framed(frame, rows[0], None if second is None else rows[1])
        if (row := self.framed.refused_row) is not None:
            self._arranged(row)  # the definition says what is wrong
        if shape.padding and self.size:
            shape.padding.width_of_batch(self.size, self.framed.length(0))

    def _arranged(self, row: int) -> Encoding:
        sides = [Encoding._of(_RowTokens(side, row), index) for index, side in enumerate(self.sides)]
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

    def offsets(self, row: int) -> list[tuple[int, int]] | None:
        add_special_tokens, truncation, padding = self.shape
        around = self.program.around[bool(add_special_tokens)]
        if len(self.sides) > 1 or truncation or padding or around is None or self.program.trims_offsets:
            return None
        if row in self._offsets_read:  # a caller who reads them again is better served by a kept list
            return None
        self._offsets_read.add(row)
        offsets = self.sides[0].trace.offsets(row)
        offsets[:0] = [(0, 0)] * len(around[0])
        offsets += [(0, 0)] * len(around[1])
        return offsets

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

    def __init__(self, program: Program, add_special_tokens: bool) -> None:
        self.program, self.shape = program, Shape(add_special_tokens)

    def offsets(self, key: bytes) -> None:
        return None

    def length(self, key: bytes) -> int:
        return len(key) // 4

    def encoding(self, lazy: Encoding) -> Encoding:
        side = _Side(self.program, [lazy._text], False)
        return arrange([Encoding._of(_RowTokens(side, 0))], self.program.processor, self.shape)


def short_texts(program: Program) -> _kernel.ShortTexts[Encoding] | None:
    """The quickest way to encode, if the pipeline allows it."""
    bare, framed = program.around
    if not program.repeatable or bare is None or framed is None:
        return None
    templates = (_ShortText(program, False), *bare), (_ShortText(program, True), *framed)
    return _kernel.ShortTexts(program.encoder, Encoding, *templates)


def _is_pair(item: Any, pre_split: bool) -> bool:
    if isinstance(item, str | bytes | Mapping | Set) or not hasattr(item, "__len__") or len(item) != 2:
        return False
    return not pre_split or not isinstance(item[0], str)


def encode_inputs(program: Program, shape: Shape, inputs: Any, pre_split: bool) -> list[Encoding]:
    """Encode a batch in which texts and pairs may be mixed."""
    items = _checks.items(inputs, "input")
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
