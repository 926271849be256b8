"""A rendered chat, ready to be encoded."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import accumulate

from tomak.encoding.runs import Span


@lru_cache(256)
def any_of(texts: frozenset[str]) -> re.Pattern[str]:
    """A pattern with one group, which finds the longest of the texts."""
    return re.compile(f"({'|'.join(map(re.escape, sorted(texts, key=len, reverse=True))) or '(?!)'})")


def between(tokens: frozenset[str], text: str) -> list[Span]:
    edges = [0, *accumulate(map(len, any_of(tokens).split(text)))]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


class Chat:
    """No token of `guarded` may be made where it would overlap one of the sorted `text_spans`.

    Those spans are all that lies between the guarded tokens that are meant, so they also cover a look-alike that
    the normalizer would fold. Spaces that a token absorbs do not count as an overlap.
    """

    def __init__(self, text: str, guarded: frozenset[str], answers: list[Span], disguised: str | None = None) -> None:
        """`disguised` is the text with only the meant tokens spelled out. Without it, all are meant."""
        self.text, self.guarded, self.answers, self.disguised = text, guarded, answers, disguised

    @cached_property
    def text_spans(self) -> list[Span]:
        return between(self.guarded, self.disguised or self.text) if self.guarded else []

    def must_stay_text(self, start: int, end: int) -> bool:
        before = bisect_left(self.text_spans, (end,))
        return before > 0 and self.text_spans[before - 1][1] > start

    def meant_tokens(self) -> list[str] | None:
        """The guarded tokens of the text in order, or None if it spells one that must stay text."""
        found = list(any_of(self.guarded).finditer(self.text))
        return None if any(self.must_stay_text(*each.span()) for each in found) else [each[0] for each in found]

    def answer_mask(self, offsets: Iterable[Span]) -> list[int]:
        """1 for each token that has a character of an answer."""
        inside = bytearray(len(self.text) + 1)
        for start, end in self.answers:
            inside[start:end] = b"\1" * (end - start)
        # A token of spaces may have had its offsets trimmed to nothing, at its end.
        return [int(1 in inside[min(start, max(end - 1, 0)) : end]) for start, end in offsets]
