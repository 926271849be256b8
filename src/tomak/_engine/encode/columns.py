"""Writes one column of an Encoding without building the Encoding, which takes many times as long."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from tomak._engine.encode.texts import Side
from tomak._engine.options import Padding
from tomak._engine.program import SPECIAL, Program
from tomak.encoding.runs import Span

_FROM_THE_TRACE = ("tokens", "offsets", "word_ids")
_FROM_THE_TEMPLATE = ("type_ids", "attention_mask", "special_tokens_mask", "sequence_ids")
_PADDING = SPECIAL + 1


class Layout:
    """What a built-in post-processor, and then padding, make of one-token texts: a value for each column and place."""

    def __init__(self, program: Program, add_special_tokens: bool, is_pair: bool, padding: Padding | None) -> None:
        probe = program.probe(add_special_tokens, is_pair)
        if padding:
            padding.apply(probe, len(probe) + 1)
        places = [
            (id if run.role == "text" else SPECIAL if run.role == "special" else _PADDING, run.trims)
            for run in probe._content.runs
            for id in run.source.ids[run.start : run.stop]
        ]
        self.sources, self.sequences = [source for source, _ in places], probe._content.sequences
        self.columns = {
            name: [(*place, value) for place, value in zip(places, getattr(probe, name), strict=True)]
            for name in _FROM_THE_TRACE + _FROM_THE_TEMPLATE
        }

    def column(
        self, name: str, sides: Sequence[Side], row: int, kept: Sequence[Span], padding: int
    ) -> list[Any] | None:
        """`kept` is a range of tokens for each of two texts. None if this column does take the whole Encoding."""
        if name == "sequences":
            sizes = [stop - start for start, stop in kept] + [1, padding]  # by source
            starts = [0, *accumulate(map(sizes.__getitem__, self.sources))]
            return [(sequence, (starts[first], starts[last])) for sequence, (first, last) in self.sequences]
        column: list[Any] = []
        for source, trims, value in self.columns[name]:
            if source == SPECIAL:
                column.append(value)
            elif source == _PADDING:
                column += [value] * padding
            elif name in _FROM_THE_TEMPLATE:
                start, stop = kept[source]
                column += [value] * (stop - start)
            elif (traced := _traced(name, sides[source], row, *kept[source], trims)) is None:
                return None
            elif len(column) < len(traced):  # moving a list's items is quicker than copying them
                traced[:0] = column
                column = traced
            else:
                column += traced
        return column


def _traced(name: str, side: Side, row: int, start: int, stop: int, trims: tuple[bool, ...]) -> list[Any] | None:
    if name == "tokens":
        return side.tokens(row, start, stop)
    if name == "word_ids":
        return side.trace.words(row, start, stop)
    if not trims:
        return side.trace.offsets(row, start, stop)
    return side.trimmed_offsets(row, start, stop, *trims) if len(trims) == 1 else None
