"""The part of a program that turns texts into the model's tokens."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tomak import _kernel
from tomak._engine.compile.lowering import Compiler
from tomak._engine.encode.habit import ReadingHabit
from tomak._engine.encode.utf8 import StrsOrBytes, Utf8Inputs, decoded
from tomak._engine.inputs import without_surrogates
from tomak._steps.base import code_table
from tomak._support import resources
from tomak._text.charset import CharSet
from tomak.encoding.runs import Span, trimmed_spaces


class _TokenTexts(dict[int, str]):
    """The text of each id that was asked for."""

    def __init__(self, vocabulary: _kernel.Vocabulary, spellings: dict[int, str]) -> None:
        self.vocabulary, self.spellings = vocabulary, spellings

    def __missing__(self, id: int) -> str:
        return self.setdefault(id, self.vocabulary.token(id) or self.spellings.get(id, ""))


class Encoder:
    def __init__(self, compiler: Compiler, banned: frozenset[int], guarded: frozenset[int]) -> None:
        self.compiler, pipeline = compiler, compiler.pipeline
        self.native, self.cuts, self.stages = compiler.encoder(banned, guarded)
        self._model, self._is_random = pipeline.model, pipeline.model.is_random()
        # Once for a model, so that a change to the pipeline stays cheap.
        self._model.remembered("learned", lambda: self.native.learn_common_words(resources.threads_for_loading()))
        self.is_native = all(stage.native for stage in self.stages)
        self._count_threads = resources.thread_count if self.is_native else lambda: 1
        # Offsets can wait until they are asked for only if a second run gives the same tokens.
        self.repeatable = self.is_native and not self._is_random
        self.habit = ReadingHabit()
        self.token = _TokenTexts(self._model.kernel_vocabulary, compiler.spellings).__getitem__

    def run(
        self,
        texts: tuple[str, ...] | Utf8Inputs,
        detail: _kernel.Detail,
        *,
        enough: int | None = None,
        keep_ids: bool = True,
        ends: tuple[Sequence[int], Sequence[int]] = ((), ()),
        continued: bool = False,
        guarded: Sequence[Sequence[Span]] = (),
        most_threads: int | None = None,
    ) -> _kernel.Rows:
        """A text is read until it has given `enough` ids. `ends` are ids to write before and after each text."""
        seed = self._model.next_seed() if self._is_random else 0
        takes_bytes = isinstance(texts, StrsOrBytes)
        count_threads = (lambda: min(most_threads, self._count_threads())) if most_threads else self._count_threads
        options: Any = (takes_bytes, count_threads, detail, enough, keep_ids, *ends, seed, continued, guarded)
        try:
            return self.native.encode(texts, *options)
        except _kernel.InvalidText:
            pass
        strings = decoded(texts) if isinstance(texts, Utf8Inputs) else texts
        return self.native.encode(without_surrogates(strings, self.compiler.pipeline.surrogates), *options)

    def next_break(self, text: str, start: int) -> int:
        """The first place from `start` on where the text can be encoded in two calls, or else its end."""
        return self.native.next_break(text, start)

    @cached_property
    def irregular_ids(self) -> frozenset[int]:
        """The ids whose tokens may show other text than `token` gives."""
        return self._model.irregular_ids() | {
            entry.id
            for entry in self.compiler.pipeline.added
            if entry.lstrip or entry.rstrip or self.token(entry.id) != self.compiler.spellings[entry.id]
        }

    @cached_property
    def trimmer(self) -> _kernel.Trimmer:
        spaces = trimmed_spaces()
        spaced = {id for id, spelling in self.compiler.spellings.items() if spelling != spelling.strip(spaces)}
        declined = list(self.irregular_ids | spaced)
        return _kernel.Trimmer(self._model.kernel_vocabulary, code_table([(CharSet.of(spaces), 1)]), declined)
