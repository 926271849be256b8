"""BPE and WordPiece: the trainers that start from characters and join the best pair, again and again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from tomak import _kernel
from tomak._blocks.setting import Setting
from tomak._kernel import MergeRole, WordEdge
from tomak._support import checks
from tomak.models import BPE, WordPiece
from tomak.models.base import BYTE_TOKENS
from tomak.trainers import memory
from tomak.trainers.base import Tokens, Trainer, choose_alphabet, first_characters, large_count, share
from tomak.trainers.counting import WordCounts
from tomak.trainers.progress import Report

_WORD_COST = 40, 10  # bytes for a word, and for each character: its cell, and its place in the list of positions


class Merge(NamedTuple):
    left: str
    right: str
    token: str
    occurrences: int


def learn_merges(
    counts: WordCounts,
    start: _kernel.Model | None,
    tokens: list[str],
    roles: Sequence[MergeRole],
    new_tokens: int,
    *,
    prefix: str,
    min_frequency: int,
    memory_limit: int | None,
    report: Report,
    longest: int = memory.UNLIMITED,
    longest_text: int = memory.UNLIMITED,
    by_likelihood: bool = False,
) -> list[Merge]:
    """Goes on from the way that `start` cuts each word. `tokens` and `roles` are by id.

    Two plain tokens do not merge with each other. A frozen one neither merges nor is made by a merge.
    `longest` bounds a new token in the tokens that words start as, and `longest_text` in characters.
    """
    assert start is not None
    new_tokens = min(max(new_tokens, 0), _kernel.ID_LIMIT)
    budget = memory.for_learning(memory_limit, len(tokens) + new_tokens)
    for_words = budget * 2 // 3
    threads = memory.thread_count(None) if memory_limit is None else 1  # each thread keeps a heap of its own
    while True:
        if memory_limit is not None:
            counts.native.drop_to_fit(for_words, *_WORD_COST)
            for_words = counts.native.bytes_needed(*_WORD_COST)
        options = prefix, new_tokens, longest, min_frequency, by_likelihood, budget - for_words, longest_text
        try:
            learned = _kernel.learn_merges(counts.native, start, tokens, list(roles), *options, threads, report)
            break
        except _kernel.OverBudget:  # the words hold more distinct pairs than is usual
            for_words = for_words * 2 // 3
        finally:
            _kernel.release_free_memory()
    return list(map(Merge._make, learned))


def spellings(char: str, places: int, prefix: str, suffix: str) -> list[str]:
    """The tokens that a character starts as, given a bit for each place in a word where it occurs."""
    return [
        ("" if place & WordEdge.FIRST else prefix) + char + (suffix if place & WordEdge.LAST else "")
        for place in range(4)
        if places >> place & 1
    ]


def first_vocabulary(plain: list[str], found: list[tuple[str, int, int]], prefix: str, suffix: str) -> dict[str, int]:
    """The `plain` tokens, and then those characters among them that were `found` where they get an affix."""
    tokens = dict.fromkeys(plain)
    affixed = {
        token for char, _, places in found if char in tokens for token in spellings(char, places, prefix, suffix)
    }
    return {token: id for id, token in enumerate(tokens | dict.fromkeys(sorted(affixed)))}


class _MergeTrainer(Trainer):
    min_frequency = Setting(large_count)
    limit_alphabet = Setting(checks.optional(large_count))
    initial_alphabet = Setting(first_characters)
    continuing_subword_prefix = Setting(checks.optional(checks.text))
    end_of_word_suffix = Setting(checks.optional(checks.text))

    def _learning_limit(self) -> int | None:
        return self.memory_limit

    def _vocabulary(
        self,
        counts: WordCounts,
        report: Report,
        *,
        size: int | None = None,
        byte_tokens: Sequence[str] = (),
        coverage: float = 1,
        longest: int = memory.UNLIMITED,
        by_likelihood: bool = False,
    ) -> tuple[dict[str, int], list[Merge]]:
        """Ids go to the special tokens, the bytes, the characters, those with affixes, and then the merges."""
        prefix, suffix = self.continuing_subword_prefix or "", self.end_of_word_suffix or ""
        found = counts.native.characters()
        frequencies = {char: count for char, count, _ in found}
        alphabet = choose_alphabet(frequencies, self.initial_alphabet, coverage, self.limit_alphabet)
        vocab = first_vocabulary([*self.special_texts(), *byte_tokens, *alphabet], found, prefix, suffix)

        start = BPE(vocab, [], continuing_subword_prefix=prefix, end_of_word_suffix=suffix)
        frozen = set(byte_tokens)
        merges = learn_merges(
            counts,
            start.kernel_model(frozenset()),
            list(vocab),
            [MergeRole.FROZEN if token in frozen else MergeRole.FREE for token in vocab],
            (self.vocab_size if size is None else size) - len(vocab),
            prefix=prefix,
            min_frequency=self.min_frequency,
            memory_limit=self._learning_limit(),
            report=report,
            longest=longest,
            by_likelihood=by_likelihood,
        )
        for merge in merges:
            vocab.setdefault(merge.token, len(vocab))
        return vocab, merges


class BpeTrainer(_MergeTrainer):
    """Merges the commonest pair of tokens until the vocabulary is full. On a tie the lowest ids win.

    `min_frequency` is the count that a pair needs. The alphabet has `initial_alphabet` and then the commonest
    characters, up to `limit_alphabet` of them, or until they make up `character_coverage` of the text.
    `byte_fallback=True` adds the 256 tokens that spell any other character. Tokens are shorter than
    `max_token_length`, as in `tokenizers`, but a limit of 2 allows 2 characters.

    >>> tokenizer = tomak.Tokenizer(tomak.models.BPE())
    >>> tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> tokenizer.train_from_iterator(["low lower lowest"] * 9, BpeTrainer(vocab_size=10, show_progress=False))
    >>> tokenizer.encode("lower").tokens
    ['lowe', 'r']
    """

    progress_format = Setting(checks.one_of("indicatif", "json", "silent"))
    max_token_length = Setting(checks.optional(large_count))
    byte_fallback = Setting(checks.optional(checks.flag))
    character_coverage = Setting(share)
    _trains = BPE

    def __init__(
        self,
        vocab_size: int = 30000,
        min_frequency: int = 0,
        show_progress: bool = True,
        progress_format: str = "indicatif",
        special_tokens: Tokens = (),
        limit_alphabet: int | None = None,
        initial_alphabet: Iterable[str] = (),
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        max_token_length: int | None = None,
        *,
        byte_fallback: bool | None = None,
        character_coverage: float = 1.0,
        memory_limit: int | str | None = None,
    ) -> None:
        super().__init__(vocab_size, show_progress, special_tokens, memory_limit)
        self.progress_format, self.max_token_length = progress_format, max_token_length
        self.byte_fallback, self.character_coverage = byte_fallback, character_coverage
        self.min_frequency, self.limit_alphabet, self.initial_alphabet = min_frequency, limit_alphabet, initial_alphabet
        self.continuing_subword_prefix, self.end_of_word_suffix = continuing_subword_prefix, end_of_word_suffix

    def _progress_format(self) -> str:
        return self.progress_format

    def learn_model(self, counts: WordCounts, model: BPE, report: Report) -> None:
        limit = memory.UNLIMITED if self.max_token_length is None else self.max_token_length
        vocab, merges = self._vocabulary(
            counts,
            report,
            byte_tokens=BYTE_TOKENS if self.byte_fallback else (),
            coverage=self.character_coverage,
            longest=limit - (limit > 2),
        )
        model.continuing_subword_prefix = self.continuing_subword_prefix
        model.end_of_word_suffix = self.end_of_word_suffix
        if self.byte_fallback is not None:
            model.byte_fallback = self.byte_fallback
        model.load_tables({"vocab": vocab, "merges": list(dict.fromkeys(map(itemgetter(0, 1), merges)))})


class WordPieceTrainer(_MergeTrainer):
    """Merges pairs as `BpeTrainer` does, and keeps only the tokens.

    `score="frequency"` takes the commonest pair, as `tokenizers` does. `score="likelihood"` takes the pair whose
    merge most raises the likelihood of the text under a unigram model, as WordPiece was defined.

    >>> tokenizer = tomak.Tokenizer(tomak.models.WordPiece())
    >>> tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> tokenizer.train_from_iterator(["low lower lowest"] * 9, WordPieceTrainer(vocab_size=16, show_progress=False))
    >>> tokenizer.encode("lower").tokens
    ['lowe', '##r']
    """

    score = Setting(checks.one_of("frequency", "likelihood"))
    _trains = WordPiece

    def __init__(
        self,
        vocab_size: int = 30000,
        min_frequency: int = 0,
        show_progress: bool = True,
        special_tokens: Tokens = (),
        limit_alphabet: int | None = None,
        initial_alphabet: Iterable[str] = (),
        continuing_subword_prefix: str | None = "##",
        end_of_word_suffix: str | None = None,
        *,
        score: str = "frequency",
        memory_limit: int | str | None = None,
    ) -> None:
        super().__init__(vocab_size, show_progress, special_tokens, memory_limit)
        self.continuing_subword_prefix, self.end_of_word_suffix = continuing_subword_prefix, end_of_word_suffix
        self.min_frequency, self.limit_alphabet, self.initial_alphabet = min_frequency, limit_alphabet, initial_alphabet
        self.score = score

    def learn_model(self, counts: WordCounts, model: WordPiece, report: Report) -> None:
        vocab, _ = self._vocabulary(counts, report, by_likelihood=self.score == "likelihood")
        if self.continuing_subword_prefix is not None:
            model.continuing_subword_prefix = self.continuing_subword_prefix
        model.load_tables({"vocab": vocab})
