"""Counts the words that a pipeline's normalizer and pre-tokenizer make of some texts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tomak import _kernel
from tomak._engine.compile.lowering import Compiler
from tomak._engine.inputs import without_surrogates
from tomak._engine.pipeline import Pipeline
from tomak._support import checks
from tomak._support.pickling import PICKLE_VERSION, check_pickle_version
from tomak.models import WordLevel
from tomak.trainers import memory
from tomak.trainers.progress import Report, silent, warn

Texts = Iterable[str | Iterable[str]]

_BATCH_CHARS = 1 << 20
_TEXT_OVERHEAD = 32  # so that a batch of tiny texts is small too
_large_count = checks.whole(0, 2**63 - 1)


class WordCounts:
    """How often each word occurs. Counts from several processes can be pickled and added up.

    >>> counts = WordCounts({"fog": 2, "fen": 1})
    >>> counts.update({"fen": 4})
    >>> counts.most_common()
    [('fen', 5), ('fog', 2)]
    """

    def __init__(self, counts: WordCounts | Mapping[str, int] | None = None) -> None:
        self.native = _kernel.WordCounts()
        if counts is not None:
            self.update(counts)

    def __len__(self) -> int:
        return len(self.native)

    def update(self, counts: WordCounts | Mapping[str, int]) -> None:
        if isinstance(counts, WordCounts):
            self.add_repeated(counts, 1)
        else:
            for word, count in counts.items():
                self.native.add(checks.text(word, "each word"), _large_count(count, "each count"))

    def add_repeated(self, counts: WordCounts, times: float) -> None:
        """As if their text were read that many times. A word's hash decides which way its count is rounded."""
        self.native.add_counts(counts.native, times)
        ours, theirs = self.native.dropped, counts.native.dropped
        self.native.dropped = ours[0] + theirs[0], ours[1] + theirs[1], max(ours[2], theirs[2])

    def most_common(self, n: int | None = None) -> list[tuple[str, int]]:
        """Words that are equally common come in the order of their code points."""
        return self.native.most_common(len(self) if n is None else n)

    def characters(self) -> dict[str, int]:
        return {char: count for char, count, _ in self.native.characters()}

    def drop_to_fit(self, memory_limit: int | None) -> None:
        self.native.drop_to_fit(memory.for_counting(memory_limit), 0, 0)

    def warn_of_dropped(self) -> None:
        words, occurrences, highest = self.native.dropped
        if words:
            warn(
                f"To stay within memory_limit, training dropped {words:,} rare words with {occurrences:,} occurrences "
                f"in all, and kept {len(self):,}. The commonest dropped word had a count of {highest:,}."
            )

    def __getstate__(self) -> tuple[Any, ...]:
        return PICKLE_VERSION, dict(self.most_common()), self.native.dropped

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_pickle_version(state[0])
        WordCounts.__init__(self, state[1])
        self.native.dropped = state[2]


def batches(texts: Texts) -> Iterator[tuple[str, ...]]:
    """Regroups texts, or batches of them, into batches of about a million characters."""
    if isinstance(texts, str | bytes) or not (isinstance(texts, Iterable) or hasattr(texts, "__getitem__")):
        raise checks.wrong_type(texts, "The texts to learn from", "a list or an iterator of texts")
    batch, size = [], 0
    for number, item in enumerate(texts):
        is_batch = not isinstance(item, str) and isinstance(item, Iterable) and not isinstance(item, bytes | Mapping)
        for text in item if is_batch else (item,):
            if not isinstance(text, str):
                raise checks.wrong_type(text, f"Item {number} of the texts", "a str or a list of str")
            batch.append(text)
            if (size := size + len(text) + _TEXT_OVERHEAD) >= _BATCH_CHARS:
                yield tuple(batch)
                batch, size = [], 0
    if batch:
        yield tuple(batch)


class _Counter:
    """Counts the words of one pipeline, batch by batch."""

    def __init__(self, pipeline: Pipeline, memory_limit: int | None, with_added_tokens: bool) -> None:
        splitting = Pipeline(WordLevel(), pipeline.normalizer, pipeline.pre_tokenizer, added=pipeline.added)
        splitter, _, stages = Compiler(splitting).encoder(words_only=True)
        threads = memory.thread_count(memory_limit) if all(stage.native for stage in stages) else 1
        budget = None if memory_limit is None else memory.for_counting(memory_limit)
        self.counts, self._surrogates = WordCounts(), pipeline.surrogates
        self._native = _kernel.WordCounter(splitter, self.counts.native, with_added_tokens, threads, budget)

    def add(self, batch: tuple[str, ...], texts_before: int) -> None:
        if self._surrogates == "replace":
            batch = without_surrogates(batch, "replace")
        try:
            self._native.add(batch)
        except _kernel.InvalidText:
            without_surrogates(batch, self._surrogates, texts_before)
            raise

    def finish(self) -> WordCounts:
        self._native.flush()
        del self._native  # with its tables
        return self.counts


def count_words(
    pipeline: Pipeline,
    texts: Texts,
    *,
    memory_limit: int | None = None,
    with_added_tokens: bool = True,
    length: int | None = None,
    report: Report = silent,
) -> WordCounts:
    """Added tokens in the text count as words, as in `tokenizers`. `length` is the number of texts, for `report`."""
    return _count([_Counter(pipeline, memory_limit, with_added_tokens)], texts, length, report)[0]


def count_words_of_each(
    pipelines: Sequence[Pipeline], texts: Texts, memory_limit: int | None, report: Report
) -> list[WordCounts]:
    """Reads the texts once. The pipelines share the `memory_limit`."""
    limit = memory.part_of(memory_limit, len(pipelines))
    return _count([_Counter(pipeline, limit, True) for pipeline in pipelines], texts, None, report)


def _count(counters: list[_Counter], texts: Texts, length: int | None, report: Report) -> list[WordCounts]:
    if length is None and isinstance(texts, list | tuple):
        length = sum(len(item) if isinstance(item, list | tuple) else 1 for item in texts)
    report("Counting words", done := 0, length or 0)
    for batch in batches(texts):
        for counter in counters:
            counter.add(batch, done)
        report("Counting words", done := done + len(batch), length or 0)
    counts = [counter.finish() for counter in counters]
    _kernel.release_free_memory()
    return counts
