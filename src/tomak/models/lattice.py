"""Searches over all the ways to write a word, given the tokens that could begin at each place."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from tomak._support.named_tuple import NamedTuple
from tomak._text.token import CharToken

if TYPE_CHECKING:
    import random

Edges = Callable[[int], Iterable[tuple[CharToken, float]]]  # from a start, to tokens with their scores


class Path(NamedTuple):
    score: float
    last: CharToken | None = None
    before: Path | None = None

    def tokens(self) -> list[CharToken]:
        tokens, path = [], self
        while path.last and path.before:
            tokens.append(path.last)
            path = path.before
        return tokens[::-1]


def best_paths(size: int, edges: Edges, count: int) -> list[Path]:
    """The `count` paths with the highest sums, best first. On a tie the longer last token comes first."""
    to: list[list[Path]] = [[Path(0.0)], *([] for _ in range(size))]
    for start in range(size):
        for token, score in edges(start):
            longer = [Path(path.score + score, token, path) for path in to[start]]
            to[token.end] = sorted(to[token.end] + longer, key=lambda path: -path.score)[:count]
        to[start] = []
    return to[size]


def draw_from_best(size: int, edges: Edges, count: int, alpha: float, source: random.Random) -> Path:
    paths = best_paths(size, edges, count)
    return source.choices(paths, [math.exp(alpha * (path.score - paths[0].score)) for path in paths])[0]


def draw_from_all(size: int, edges: Edges, alpha: float, source: random.Random) -> Path:
    """Each position draws its last token by the weight of all the paths that end with it."""
    totals, drawn = [0.0] + [-math.inf] * size, [Path(0.0)] * (size + 1)
    for start in range(size):
        for token, score in edges(start):
            weight = totals[start] + alpha * score
            low, high = sorted((totals[token.end], weight))
            totals[token.end] = high + math.log1p(math.exp(low - high))
            if source.random() < math.exp(weight - totals[token.end]):
                drawn[token.end] = Path(drawn[start].score + score, token, drawn[start])
    return drawn[size]
