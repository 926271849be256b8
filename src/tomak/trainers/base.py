from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, ClassVar

from tomak._blocks.setting import HasSettings, Setting
from tomak._engine.added_tokens import AddedToken, Entry
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.models.base import TableModel
from tomak.trainers import memory
from tomak.trainers.counting import WordCounts
from tomak.trainers.progress import Report

Tokens = Iterable[str | AddedToken]
large_count = checks.whole(0, 2**64 - 1)


def special_tokens(value: Any, name: str) -> list[AddedToken]:
    return [Entry.of(token, special=True).to_token() for token in checks.items(value, name)]


def first_characters(value: Any, name: str) -> list[str]:
    """As in `tokenizers`, a longer string stands for its first character."""
    return sorted({text[0] for text in checks.items(value, name) if checks.text(text, f"each of {name}")})


def share(value: Any, name: str) -> float:
    if not checks.probability(value, name):
        raise InvalidValueError(f"{name} must be above 0")
    return float(value)


def positive(value: Any, name: str) -> float:
    if not 0 < float(checks.real(value, name)) < math.inf:
        raise InvalidValueError(f"{name} must be a finite number above 0, not {value}")
    return float(value)


def settings_repr(trainer: HasSettings) -> str:
    settings = (f"{name}={value!r:.200}" for name, value in vars(trainer).items() if not name.startswith("_"))
    return f"{type(trainer).__name__}({', '.join(settings)})"


class Trainer(HasSettings):
    """What all trainers share.

    `vocab_size` counts every token, the `special_tokens` too, which get the first ids. `memory_limit`, in bytes or
    as a size such as "500MB", bounds the memory that training adds, by dropping the rarest words.
    """

    vocab_size = Setting(large_count)
    show_progress = Setting(checks.flag)
    special_tokens = Setting(special_tokens)
    memory_limit = Setting(memory.checked_limit)

    _trains: ClassVar[type[TableModel]]
    _word_count = 0

    def __init__(
        self, vocab_size: int, show_progress: bool, special_tokens: Tokens, memory_limit: int | str | None
    ) -> None:
        self.vocab_size, self.show_progress = vocab_size, show_progress
        self.special_tokens, self.memory_limit = special_tokens, memory_limit

    def get_word_count(self) -> int:
        """The number of distinct words in the last training run."""
        return self._word_count

    def learn_model(self, counts: WordCounts, model: Any, report: Report) -> None:
        """Give `model`, a copy of the tokenizer's, its new vocabulary."""
        raise NotImplementedError

    def _progress_format(self) -> str:
        return "indicatif"

    def special_texts(self) -> list[str]:
        return list(dict.fromkeys(token.content for token in self.special_tokens if token.content))

    def __repr__(self) -> str:
        return settings_repr(self)


def choose_alphabet(counts: dict[str, int], initial: list[str], coverage: float, limit: int | None = None) -> list[str]:
    """The `initial` characters, then the commonest until they cover enough of the text; in code point order.

    >>> choose_alphabet({"a": 6, "b": 1, "c": 3}, ["z"], 0.9)
    ['a', 'c', 'z']
    """
    chosen = dict.fromkeys(initial)
    spare = (1 - coverage) * sum(counts.values()) * (1 + 1e-9)
    uncovered = sum(count for char, count in counts.items() if char not in chosen)
    for char in sorted(counts.keys() - chosen.keys(), key=lambda char: (-counts[char], char)):
        if uncovered <= spare:
            break
        chosen[char] = None
        uncovered -= counts[char]
    return sorted(list(chosen)[:limit])
