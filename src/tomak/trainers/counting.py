"""Counts the words that a pipeline's normalizer and pre-tokenizer make of some texts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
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
            self.native.add_counts(counts.native)
            ours, theirs = self.native.dropped, counts.native.dropped
            self.native.dropped = ours[0] + theirs[0], ours[1] + theirs[1], max(ours[2], theirs[2])
        else:
            for word, count in counts.items():
                self.native.add(checks.text(word, "each word"), _large_count(count, "each count"))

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
    if length is None and isinstance(texts, list | tuple):
        length = sum(len(item) if isinstance(item, list | tuple) else 1 for item in texts)
    splitting = Pipeline(WordLevel(), pipeline.normalizer, pipeline.pre_tokenizer, added=pipeline.added)
    splitter, _, stages = Compiler(splitting).encoder(words_only=True)
    is_native = all(stage.native for stage in stages)
    threads, budget = memory.thread_count(memory_limit) if is_native else 1, memory.for_counting(memory_limit)

    counts, done = WordCounts(), 0
    report("Counting words", done, length or 0)
    for batch in batches(texts):
        if pipeline.surrogates == "replace":
            batch = without_surrogates(batch, "replace")
        try:
            counts.native.add_texts(splitter, batch, with_added_tokens, threads, budget)
        except _kernel.InvalidText:
            without_surrogates(batch, pipeline.surrogates, done)
            raise
        report("Counting words", done := done + len(batch), length or 0)
    _kernel.release_free_memory()
    return counts
