"""The texts of one call, and what the kernel finds out about their tokens on request."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tomak import _kernel
from tomak._engine.program import SPELLED_TRACE, TRACE, Program
from tomak._support import checks
from tomak.encoding.runs import Span


class Side:
    """The first texts of a batch, or the second ones. Pre-split words are encoded alone and then joined."""

    _trace: _kernel.Rows | None = None

    def __init__(self, program: Program, inputs: Sequence[Any], pre_split: bool) -> None:
        self.program, self.inputs = program, tuple(inputs)
        self.texts, self.sizes = self.inputs, None
        if pre_split:
            self.inputs = tuple(checks.items(words, "With is_pretokenized, each input") for words in inputs)
            self.texts = tuple(word for words in self.inputs for word in words)
            self.sizes = [len(words) for words in self.inputs]

    def characters(self) -> int:
        return sum(len(text) for text in self.texts if isinstance(text, str))

    def rows(self, detail: int, longest: int | None = None) -> _kernel.Rows:
        rows = self.program.rows(self.texts, detail, longest=longest)
        if self.sizes is not None:
            rows.group(self.sizes)
        return rows

    @property
    def trace(self) -> _kernel.Rows:
        if self._trace is None:
            self._trace = self.rows(TRACE) if self.program.repeatable else self.spelled_trace
        return self._trace

    @cached_property
    def spelled_trace(self) -> _kernel.Rows:
        return self.rows(SPELLED_TRACE)

    def tokens(self, row: int, start: int, stop: int) -> list[str]:
        program, ids = self.program, self.trace.ids(row, start, stop)
        tokens = list(map(program.token, ids))
        if not program.repeatable or not program.irregular_ids.isdisjoint(ids):
            for at, text in self.spelled_trace.spellings(row).items():
                if start <= at < stop:
                    tokens[at - start] = text
        return tokens

    def trimmed_offsets(self, row: int, start: int, stop: int, spares_first_space: bool) -> list[Span] | None:
        """None if it takes `Run._trim`."""
        if not self.program.repeatable or not isinstance(text := self.inputs[row], str):
            return None
        return self.trace.trimmed_offsets(row, start, stop, text, self.program.trimmer, spares_first_space)


class RowTokens:
    """One of a side's texts, as a source for runs."""

    def __init__(self, side: Side, row: int) -> None:
        self.side, self.row = side, row
        self.length, self.text = side.trace.length(row), side.inputs[row]

    @cached_property
    def ids(self) -> list[int]:
        return self.side.trace.ids(self.row)

    @cached_property
    def offsets(self) -> list[Span]:
        return self.side.trace.offsets(self.row)

    def trimmed_offsets(self, start: int, stop: int, spares_first_space: bool) -> list[Span] | None:
        return self.side.trimmed_offsets(self.row, start, stop, spares_first_space)

    @cached_property
    def words(self) -> list[int | None]:
        return self.side.trace.words(self.row)

    @cached_property
    def tokens(self) -> list[str]:
        return self.side.tokens(self.row, 0, self.length)
