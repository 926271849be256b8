"""The training part of tomak._kernel."""

from collections.abc import Callable

from tomak._kernel import Encoder, Model

__all__ = ["OverBudget", "WordCounts", "learn_merges", "learn_pieces", "release_free_memory"]

_Report = Callable[[str, int, int], None]

class OverBudget(Exception): ...

class WordCounts:
    dropped: tuple[int, int, int]
    def __len__(self) -> int: ...
    def add(self, word: str, count: int, /) -> None: ...
    def add_texts(
        self, splitter: Encoder, texts: tuple[str, ...], with_added: bool, threads: int, budget: int, /
    ) -> None: ...
    def add_counts(self, other: WordCounts, /) -> None: ...
    def bytes_needed(self, per_word: int, per_char: int, /) -> int: ...
    def drop_to_fit(self, budget: int, per_word: int, per_char: int, /) -> None: ...
    def most_common(self, most: int, /) -> list[tuple[str, int]]: ...
    def characters(self) -> list[tuple[str, int, int]]: ...

def release_free_memory() -> None: ...
def learn_merges(
    counts: WordCounts,
    model: Model,
    tokens: list[str],
    roles: list[int],
    prefix: str,
    new_tokens: int,
    longest: int,
    least_count: int,
    by_likelihood: bool,
    budget: int,
    report: _Report,
) -> list[tuple[int, int, str, int]]: ...
def learn_pieces(
    counts: WordCounts,
    required: list[str],
    refused: list[str],
    plain: str,
    new_pieces: int,
    seeds: int,
    longest: int,
    iterations: int,
    threads: int,
    least_count: int,
    shrinking: float,
    report: _Report,
) -> list[tuple[str, float, float]]: ...
