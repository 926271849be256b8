from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from tomak import _kernel
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.models import Unigram
from tomak.models.base import BYTE_TOKENS
from tomak.trainers import memory
from tomak.trainers.base import Tokens, Trainer, choose_alphabet, first_characters, share
from tomak.trainers.counting import WordCounts
from tomak.trainers.progress import Report

SCORE_DIGITS = 9  # so few that every JSON reader gets the same number back
_WORD_COST = 40, 12  # bytes for a word, and for each character: its cell and its suffix
_SEED_COST = 400  # its text, scores and sums, and its nodes in the trie
_SEEDS_PER_PIECE, _LEAST_SEEDS = 6, 20_000


class ScoredToken(NamedTuple):
    text: str
    score: float
    expected_count: float


def _shrinking(value: Any, name: str) -> float:
    if share(value, name) == 1:
        raise InvalidValueError(f"{name} must be below 1")
    return float(value)


class UnigramTrainer(Trainer):
    """Seeds many pieces, estimates their probabilities by EM, and prunes those whose loss would cost the least.

    The seeds are the `seed_size` repeated substrings of up to `max_piece_length` characters that cover the most
    text. Each round has `n_sub_iterations` of EM, and keeps `shrinking_factor` of the pieces. The alphabet, which is
    never pruned, has `initial_alphabet` and the commonest characters that make up `character_coverage` of the text.
    `byte_fallback` adds the 256 tokens that spell any other character; by default it follows the model.

    >>> tokenizer = tomak.Tokenizer(tomak.models.Unigram())
    >>> tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> tokenizer.train_from_iterator(["low lower lowest"] * 9, UnigramTrainer(vocab_size=9, show_progress=False))
    >>> tokenizer.encode("lower").tokens
    ['lower']
    """

    initial_alphabet = Setting(first_characters)
    shrinking_factor = Setting(_shrinking)
    unk_token = Setting(checks.optional(checks.text))
    max_piece_length = Setting(checks.whole(1, 1024))
    n_sub_iterations = Setting(checks.whole(1))
    byte_fallback = Setting(checks.optional(checks.flag))
    character_coverage = Setting(share)
    seed_size = Setting(checks.optional(checks.whole(1)))
    _trains = Unigram

    def __init__(
        self,
        vocab_size: int = 8000,
        show_progress: bool = True,
        special_tokens: Tokens = (),
        initial_alphabet: Iterable[str] = (),
        shrinking_factor: float = 0.75,
        unk_token: str | None = None,
        max_piece_length: int = 16,
        n_sub_iterations: int = 2,
        *,
        byte_fallback: bool | None = None,
        character_coverage: float = 1.0,
        seed_size: int | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        super().__init__(vocab_size, show_progress, special_tokens, memory_limit)
        self.initial_alphabet, self.shrinking_factor, self.unk_token = initial_alphabet, shrinking_factor, unk_token
        self.max_piece_length, self.n_sub_iterations, self.seed_size = max_piece_length, n_sub_iterations, seed_size
        self.byte_fallback, self.character_coverage = byte_fallback, character_coverage

    def learn_tokens(
        self,
        counts: WordCounts,
        required: list[str],
        refused: list[str],
        new_pieces: int,
        report: Report,
        *,
        plain: str = "",
        min_frequency: int = 2,
    ) -> list[ScoredToken]:
        """The `required` pieces, then new ones, each of which has some other character than the `plain` ones."""
        new_pieces = min(max(new_pieces, 0), _kernel.ID_LIMIT)
        budget = memory.for_learning(self.memory_limit, len(required) + new_pieces)
        seeds = self.seed_size or max(_SEEDS_PER_PIECE * new_pieces, _LEAST_SEEDS)
        seeds = min(seeds, max(new_pieces, budget // 2 // _SEED_COST)) if new_pieces else 0
        counts.native.drop_to_fit(max(budget // 2, budget - seeds * _SEED_COST), *_WORD_COST)
        sizes = new_pieces, seeds, self.max_piece_length, self.n_sub_iterations, memory.thread_count(self.memory_limit)
        learned = _kernel.learn_pieces(
            counts.native, required, refused, plain, *sizes, min_frequency, self.shrinking_factor, report
        )
        _kernel.release_free_memory()
        return [ScoredToken(*piece) for piece in learned]

    def learn_model(self, counts: WordCounts, model: Unigram, report: Report) -> None:
        byte_fallback = model.byte_fallback if self.byte_fallback is None else self.byte_fallback
        # Characters outside the alphabet become the unknown token, even on their way to bytes.
        unknown = self.unk_token or ("<unk>" if byte_fallback or self.character_coverage < 1 else None)
        reserved = self.special_texts()
        if unknown and unknown not in reserved:
            reserved.insert(0, unknown)
        reserved = list(dict.fromkeys(reserved + (BYTE_TOKENS if byte_fallback else [])))

        alphabet = choose_alphabet(counts.characters(), self.initial_alphabet, self.character_coverage)
        if len(alphabet) > self.vocab_size:
            raise InvalidValueError(
                f"vocab_size is {self.vocab_size:,}, but the alphabet alone has {len(alphabet):,} characters. "
                "Raise vocab_size, or lower character_coverage."
            )
        pieces = self.learn_tokens(counts, alphabet, reserved, self.vocab_size - len({*reserved, *alphabet}), report)
        vocab = dict.fromkeys(reserved, 0.0)
        for text, score, _ in sorted(pieces, key=lambda piece: (-piece.score, piece.text)):
            vocab.setdefault(text, round(score, SCORE_DIGITS))
        model.byte_fallback = byte_fallback
        model.load_tables({"vocab": list(vocab.items()), "unk_id": reserved.index(unknown) if unknown else None})
