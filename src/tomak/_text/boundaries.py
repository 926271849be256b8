"""The places where a reader would part a text: after a paragraph, a line, a sentence, a word or a grapheme.

Line breaks stay with the text before them. A space goes with the word after it, as it does in most vocabularies.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

_CLOSERS = "[\"')\\]”’»」』）]{0,3}"
# Best first. Each ends at its boundary, and needs a character after that.
_KINDS = (
    r"\n[ \t\r]*\n(?=.)",
    r"[\n\r\f\v\x85\u2028\u2029](?=.)",
    rf"[.!?…।؟۔。！？](?:{_CLOSERS}(?=\s(?![a-z]))|(?<=[。！？]){_CLOSERS}(?=[^。！？”’」』）]))",
    r"\S(?:(?=[^\S\xa0\u202f])|(?<=[，、；：])(?=.))",
)
_FIRST = [re.compile(kind, re.DOTALL) for kind in _KINDS]
_LAST = [re.compile(f".*{kind}", re.DOTALL) for kind in _KINDS]
_LAST_MARK = re.compile(r".*\W(?=.)", re.DOTALL)  # for want of a word's end, as in a URL
_VISIBLE = re.compile(r"\S")


@cache
def _grapheme_patterns() -> tuple[Any, Any, Any]:
    import regex

    # Except in a run of flags, no rule for graphemes looks further back than the last character that is none of these.
    base = r"(?r)[^\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]"
    return regex.compile(base), regex.compile(r"(?r)\p{GCB=Regional_Indicator}*"), regex.compile(r"\X")


def grapheme_around(text: str, at: int, floor: int, ceiling: int) -> tuple[int, int]:
    """The nearest boundaries between graphemes before and after `at`, or twice `at` if it is one.

    Nothing outside `floor` and `ceiling` is read, and both count as boundaries.

    >>> grapheme_around("a🇰🇷🇯🇵", 2, 0, 5), grapheme_around("a🇰🇷🇯🇵", 3, 0, 5)
    ((1, 3), (3, 3))
    """
    if not floor < at < ceiling or ("\r" != text[at - 1] < "\u0300" and text[at] < "\u0300"):
        return at, at
    bases, flag_halves, graphemes = _grapheme_patterns()
    start = at
    while True:
        start = base.start() if (base := bases.search(text, floor, start)) else floor
        if "🇦" <= text[start] <= "🇿":  # counted here, because \X takes quadratic time over such a run
            start -= (start - flag_halves.match(text, floor, start).start()) % 2
        begin = start + [found.start() for found in graphemes.finditer(text[start : at + 1])][-1]
        if begin == at:
            return at, at
        if begin > start or start == floor:
            break
        start = max(floor, 2 * start - at)  # the grapheme may have begun earlier, as in a chain of emoji
    width = at - begin
    while (end := begin + graphemes.match(text[begin : min(ceiling, at + width)]).end()) == at + width < ceiling:
        width *= 2
    return begin, end


def best_end(text: str, start: int, after: int, limit: int) -> int:
    """Where a piece that begins at `start` should end: past `after`, and at `limit` at the latest.

    That is the last of the best boundaries in the second half of this stretch, or failing any, in the first half.
    The result is `after` or less if the stretch holds no whole grapheme.

    >>> best_end("One two. Three four five", 0, 0, 14)
    8
    """
    middle = (after + limit) // 2
    for pattern in _LAST:
        if end := _last(pattern, text, start, middle, limit):
            return end
    if visible := _VISIBLE.search(text, after, middle):
        for pattern in _LAST:
            if end := _last(pattern, text, start, visible.start(), middle):
                return end
    return _last(_LAST_MARK, text, start, middle, limit) or grapheme_around(text, limit, start, limit + 1)[0]


def _last(pattern: re.Pattern[str], text: str, start: int, low: int, high: int) -> int | None:
    while found := pattern.match(text, low, high + 1):
        end = found.end()
        if (high := grapheme_around(text, end, start, end + 1)[0]) == end:
            return end
    return None


def best_start(text: str, start: int, earliest: int, end: int) -> int:
    """Where the repeated tail of the piece from `start` to `end` should begin: at `earliest` or soon after it."""
    last_visible = earliest + len(text[earliest:end].rstrip()) - 1
    for high in ((earliest + last_visible) // 2, last_visible):
        for at in _boundaries(text, max(start, earliest - 4), high):
            if at >= earliest and grapheme_around(text, at, start, at + 1)[0] == at:
                return at
    return grapheme_around(text, earliest, start, end)[1]


def _boundaries(text: str, low: int, high: int) -> Iterator[int]:
    return (found.end() for pattern in _FIRST for found in pattern.finditer(text, low, high + 1))
