"""Gives each source of text a chosen share in what a tokenizer learns from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from tomak._support import checks
from tomak._training.recipes.recipe import Recipe
from tomak.errors import InvalidValueError
from tomak.trainers import memory
from tomak.trainers.base import positive
from tomak.trainers.counting import WordCounts

_MOST_REPEATS = 1e9


def checked_weights(weights: Any, sources: Collection[str]) -> dict[str, float]:
    if not isinstance(weights, Mapping):
        raise checks.wrong_type(weights, "weights", "a dict from a source's name to its share")
    for name in weights:
        if name not in sources:
            raise InvalidValueError(f"{name!r:.80} has a weight, but is not among the inputs: {list(sources)!r:.200}")
    shares = {name: positive(share, f"The weight of {name!r:.80}") for name, share in weights.items()}
    if len(shares) < len(sources) and sum(shares.values()) > 1 - 1e-9:
        rest = next(name for name in sources if name not in shares)
        raise InvalidValueError(
            f"The weights add up to {sum(shares.values()):g}, which leaves no share for {rest!r:.80}. "
            "Give every input a weight, or keep their sum below 1."
        )
    return shares


def repeats(sizes: Mapping[str, int], weights: Mapping[str, float]) -> dict[str, float]:
    """How often to read each source. Those without a weight divide the rest by size, and none is read less than once.

    >>> repeats({"en": 600, "de": 200, "ko": 100}, {"ko": 0.5})
    {'en': 1.0, 'de': 1.0, 'ko': 8.0}
    """
    for name in weights:
        if not sizes[name]:
            raise InvalidValueError(f"{name!r:.80} has a weight, but no text. Leave it out.")
    rest = sum(size for name, size in sizes.items() if name not in weights)
    rates = {
        name: weights[name] / size if name in weights else (1 - sum(weights.values())) / rest
        for name, size in sizes.items()
        if size
    }
    least = min(rates.values(), default=1)
    if not least or max(rates.values(), default=1) / least > _MOST_REPEATS:
        raise InvalidValueError("These weights would repeat an input over a billion times. Bring them closer together.")
    return {name: rate / least for name, rate in rates.items()}


def _size(counts: WordCounts, byte_level: bool) -> int:
    """The bytes of the text. A byte-level character, or the mark for a space, stands for one."""
    characters = counts.characters().items()
    return sum(count * (1 if byte_level or char == "▁" else len(char.encode())) for char, count in characters)


def count_mixed(
    recipe: Recipe,
    sources: Collection[str],
    weights: Mapping[str, float],
    count: Callable[[str, int | None], list[WordCounts]],
) -> list[WordCounts]:
    """`count(source, memory_limit)` counts one source as the recipe does."""
    limit = memory.part_of(recipe.trainer.memory_limit, len(sources) + 1)
    counted = {name: count(name, limit) for name in sources}
    byte_level, mixes = recipe.tokenizer.to_pipeline().is_byte_level, []
    for _ in recipe.cutters():
        own = {name: counts.pop(0) for name, counts in counted.items()}
        mixes.append(mix := WordCounts())
        for name, times in repeats({name: _size(own[name], byte_level) for name in own}, weights).items():
            mix.add_repeated(own.pop(name), times)
    return mixes
