"""Parity-aware BPE (Foroutan et al., 2025): each merge goes to the language that is worst off."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tomak import _kernel, normalizers
from tomak._blocks.setting import HasSettings, Setting
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.models import BPE
from tomak.trainers import memory
from tomak.trainers.base import (
    Tokens,
    choose_alphabet,
    first_characters,
    large_count,
    positive,
    settings_repr,
    special_tokens,
)
from tomak.trainers.counting import Texts, WordCounts, count_words
from tomak.trainers.merges import BpeTrainer, first_vocabulary
from tomak.trainers.progress import Report, progress, warn

if TYPE_CHECKING:
    from tomak.tokenizer import Tokenizer

Pair = tuple[str, str]


def _ratios(value: Any, name: str) -> list[float]:
    return [positive(each, f"each {name}") for each in checks.items(value, name)]


class _Turns:
    """Decides whose turn it is. With a window, a language that had too many of the last turns must wait."""

    def __init__(self, languages: int, window_size: int | None, alpha: float) -> None:
        self.open = list(range(languages))  # those that still have a pair to offer
        self._languages, self._window_size, self._most = languages, window_size, alpha / languages
        self._window: deque[int] = deque()
        self._had: Counter[int] = Counter()

    def next(self, needs: Sequence[float]) -> int:
        neediest = sorted(self.open, key=needs.__getitem__, reverse=True)
        if (size := self._window_size) is None:
            return neediest[0]
        # If all must wait, `tokenizers` tries the first language, or if none has run out takes the least needy.
        # Where it would loop forever, the neediest gets the turn.
        last_resort = neediest[-1] if len(self.open) == self._languages else neediest[0]
        chosen = next((each for each in (*neediest, 0) if self._had[each] / size <= self._most), last_resort)
        self._window.append(chosen)
        self._had[chosen] += 1
        if len(self._window) > size:
            self._had[self._window.popleft()] -= 1
        return chosen


class _Learned(BpeTrainer):
    """Hands a finished vocabulary to a tokenizer, which then treats its added tokens as after any training."""

    tables: dict[str, Any]

    def learn_model(self, counts: WordCounts, model: BPE, report: Report) -> None:
        model.continuing_subword_prefix = self.continuing_subword_prefix
        model.end_of_word_suffix = self.end_of_word_suffix
        model.load_tables(self.tables)


class ParityBpeTrainer(HasSettings):
    """BPE that treats languages alike: it merges the commonest pair of the language that is compressed worst.

    That is the one whose text in `dev_iterators` has the most tokens, or the one that is furthest below its
    compression `ratio`, or else the one whose training text has the most tokens. The first `global_merges` are
    chosen on all the text. With `variant="window"`, a language waits while it has had more than `alpha` times its
    share of the last `window_size` merges. With `total_symbols`, `num_merges` is the size of the whole vocabulary.

    >>> tokenizer = tomak.Tokenizer(tomak.models.BPE())
    >>> ParityBpeTrainer(num_merges=2).train_from_iterator(tokenizer, [["abcd"] * 99, ["xy"]], ratio=[1, 1])
    >>> tokenizer.encode("abcdxy").tokens
    ['a', 'b', 'cd', 'xy']
    """

    num_merges = Setting(large_count)
    variant = Setting(checks.one_of("base", "window"))
    min_frequency = Setting(large_count)
    ratio = Setting(checks.optional(_ratios))
    global_merges = Setting(large_count)
    window_size = Setting(large_count)
    alpha = Setting(lambda value, name: 0.0 if value == 0 else positive(value, name))
    total_symbols = Setting(checks.flag)
    special_tokens = Setting(special_tokens)
    show_progress = Setting(checks.flag)
    limit_alphabet = Setting(checks.optional(large_count))
    initial_alphabet = Setting(first_characters)
    continuing_subword_prefix = Setting(checks.optional(checks.text))
    end_of_word_suffix = Setting(checks.optional(checks.text))
    max_token_length = Setting(checks.optional(large_count))

    def __init__(
        self,
        num_merges: int = 32000,
        variant: str = "base",
        min_frequency: int = 0,
        ratio: Iterable[float] | None = None,
        global_merges: int = 0,
        window_size: int = 100,
        alpha: float = 2.0,
        total_symbols: bool = False,
        special_tokens: Tokens | None = None,
        show_progress: bool = True,
        limit_alphabet: int | None = None,
        initial_alphabet: Iterable[str] | None = None,
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        max_token_length: int | None = None,
    ) -> None:
        self.num_merges, self.variant, self.min_frequency, self.ratio = num_merges, variant, min_frequency, ratio
        self.global_merges, self.window_size, self.alpha = global_merges, window_size, alpha
        self.total_symbols, self.show_progress, self.limit_alphabet = total_symbols, show_progress, limit_alphabet
        self.special_tokens = () if special_tokens is None else special_tokens
        self.initial_alphabet = () if initial_alphabet is None else initial_alphabet
        self.continuing_subword_prefix, self.end_of_word_suffix = continuing_subword_prefix, end_of_word_suffix
        self.max_token_length = max_token_length

    def __repr__(self) -> str:
        return settings_repr(self)

    def train_from_iterator(
        self,
        tokenizer: Tokenizer,
        train_iterators: Sequence[Texts],
        dev_iterators: Sequence[Texts] | None = None,
        ratio: Iterable[float] | None = None,
    ) -> None:
        """Give `tokenizer` a new BPE vocabulary. Each list has an item for each language.

        `dev_iterators` should say the same in every language. If they are given, no `ratio` is used.
        """
        if not hasattr(tokenizer, "to_pipeline"):
            raise checks.wrong_type(tokenizer, "tokenizer", "a tomak.Tokenizer")
        training = checks.items(train_iterators, "train_iterators")
        judging = checks.optional(checks.items)(dev_iterators, "dev_iterators")
        ratios = None if judging else self.ratio if ratio is None else _ratios(ratio, "ratio")
        self._check(len(training), dev_iterators=judging, ratio=ratios)

        pipeline = tokenizer.to_pipeline()._replace(added=())
        if pipeline.pre_tokenizer is None:  # `tokenizers` then trims each text, which is one word
            cleaning = [] if pipeline.normalizer is None else [pipeline.normalizer]
            pipeline = pipeline._replace(normalizer=normalizers.Sequence([*cleaning, normalizers.Strip()]))
        learned = _Learned(
            show_progress=False,
            special_tokens=self.special_tokens,
            continuing_subword_prefix=self.continuing_subword_prefix,
            end_of_word_suffix=self.end_of_word_suffix,
        )
        with progress(self.show_progress) as report:
            counts = [count_words(pipeline, texts, report=report) for texts in training]
            dev_counts = [count_words(pipeline, texts, report=report) for texts in judging or ()]
            vocab, merges = self._learn(learned.special_texts(), counts, dev_counts, ratios, report)
        learned.vocab_size, learned.tables = len(vocab), {"vocab": vocab, "merges": merges}
        if not isinstance(tokenizer.model, BPE):
            tokenizer.model = BPE()
        tokenizer.train_from_iterator([], learned)

    def _check(self, languages: int, **lists: list[Any] | None) -> None:
        if not languages:
            raise InvalidValueError("train_iterators must not be empty: give the texts of each language")
        for name, given in lists.items():
            if given is not None and len(given) != languages:
                raise InvalidValueError(f"{name} has length {len(given)}, but train_iterators has length {languages}")
        if self.variant == "window" and not (self.window_size and self.alpha):
            raise InvalidValueError('With variant="window", window_size and alpha must be above 0')

    def _learn(
        self,
        specials: list[str],
        counts: list[WordCounts],
        dev_counts: list[WordCounts],
        ratios: list[float] | None,
        report: Report,
    ) -> tuple[dict[str, int], list[Pair]]:
        prefix, suffix = self.continuing_subword_prefix or "", self.end_of_word_suffix or ""
        together, characters = WordCounts(), Counter[str]()
        for each in counts:
            together.update(each)
        for each in (together, *dev_counts):
            characters.update(each.characters())
        alphabet = choose_alphabet(characters, self.initial_alphabet, 1, self.limit_alphabet)
        vocab = first_vocabulary([*specials, *alphabet], together.native.characters(), prefix, suffix)
        start, tokens = BPE(vocab, [], continuing_subword_prefix=prefix, end_of_word_suffix=suffix), list(vocab)
        wanted = max(0, self.num_merges - len(vocab) * self.total_symbols)
        longest = memory.UNLIMITED if self.max_token_length is None else max(2, self.max_token_length - 1)
        model = start.kernel_model(frozenset())

        def index(words: WordCounts) -> _kernel.PairIndex:
            assert model is not None
            return _kernel.PairIndex(words.native, model, tokens, prefix, longest, memory.thread_count(None))

        languages, judges = list(map(index, counts)), [index(_spellable(each, start)) for each in dev_counts]
        merges: list[Pair] = []

        def merge_commonest(chooser: _kernel.PairIndex, *more: _kernel.PairIndex) -> bool:
            best = chooser.commonest()
            if best is None or best[3] < self.min_frequency:
                return False
            left, right, token, _ = best
            for each in (*languages, *judges, *more):
                each.merge(left, right)
            merges.append((tokens[left], tokens[right]))
            if vocab.setdefault(token, len(tokens)) == len(tokens):
                tokens.append(token)
            if len(merges) % 256 == 1:
                report("Merging pairs", len(merges), wanted)
            return True

        first_lengths = [each.length for each in languages]
        turns = _Turns(len(languages), self.window_size if self.variant == "window" else None, self.alpha)
        if self.global_merges:
            everyone = index(together)
            while turns.open and len(merges) < min(wanted, self.global_merges):
                if not merge_commonest(everyone, everyone):
                    turns.open.clear()
            del everyone
        if ratios:  # a language without text has no compression rate
            turns.open = [each for each in turns.open if first_lengths[each]]
        while turns.open and len(merges) < wanted:
            needs: list[float] = [each.length for each in judges or languages]
            if ratios:
                rates = zip(first_lengths, needs, ratios, strict=True)
                needs = [-(first / now / ratio) if now else -math.inf for first, now, ratio in rates]
            if (chosen := turns.next(needs)) in turns.open and not merge_commonest(languages[chosen]):
                turns.open.remove(chosen)
        if len(merges) < wanted:
            warn(f"The text offers {len(merges):,} merges, not {wanted:,}. Train on more text, or lower num_merges.")
        return vocab, list(dict.fromkeys(merges))


def _spellable(counts: WordCounts, start: BPE) -> WordCounts:
    """The words that have a token for each of their characters."""
    known = {char for char in counts.characters() if start.token_to_id(char) is not None}
    words = ((word, count) for word, count in counts.most_common() if known.issuperset(word))
    if start.continuing_subword_prefix or start.end_of_word_suffix:
        words = ((word, count) for word, count in words if len(start.first_symbols(word)) == len(word))
    return WordCounts(dict(words))
