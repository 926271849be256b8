"""Sets of code points, and maps from code points to strings.

Like all that compiles a tokenizer, they do without NumPy, which takes longer to import than most tokenizers to load.
"""

from __future__ import annotations

import sys
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from itertools import accumulate
from typing import TypeAlias

from tomak import _kernel

Codes: TypeAlias = "array[int]"  # of 32 bits each
END = 0x110000
_UTF_32 = "utf-32-le" if sys.byteorder == "little" else "utf-32-be"


def as_codes(numbers: Iterable[int] = ()) -> Codes:
    return array("I", numbers)


def codes_of(text: str) -> Codes:
    return array("I", text.encode("utf-32", "surrogatepass")[4:])  # the one name that needs no codec's import


def text_of(codes: Codes) -> str:
    return str(codes, _UTF_32, "surrogatepass")


class CharSet:
    """An immutable set, stored as the code points at which membership flips.

    >>> consonants = CharSet.between("a", "z") - CharSet.of("aeiou")
    >>> "b" in consonants, "e" in consonants
    (True, False)
    """

    def __init__(self, flips: Iterable[int] = ()) -> None:
        self.flips = as_codes(flips)

    @staticmethod
    def of(chars: str | Codes) -> CharSet:
        return CharSet(_kernel.set_of(codes_of(chars) if isinstance(chars, str) else chars))

    @staticmethod
    def between(first: str, last: str) -> CharSet:
        return CharSet([ord(first), ord(last) + 1])

    @staticmethod
    def union(sets: Iterable[CharSet]) -> CharSet:
        return reduce(CharSet.__or__, sets, NOTHING)

    def holds(self, codes: Codes) -> bytes:
        """A 1 for each of `codes` that is in the set, and a 0 for each other."""
        return _kernel.holds(self.flips, codes)

    def ranges(self) -> Iterator[tuple[int, int]]:
        return zip(self.flips[::2], self.flips[1::2], strict=True)

    def chars(self) -> str:
        return "".join(chr(code) for start, end in self.ranges() for code in range(start, end))

    def __or__(self, other: CharSet) -> CharSet:
        return CharSet(_kernel.in_either(self.flips, other.flips)) if self and other else self or other

    def __and__(self, other: CharSet) -> CharSet:
        return CharSet(_kernel.in_both(self.flips, other.flips))

    def __sub__(self, other: CharSet) -> CharSet:
        return CharSet(_kernel.in_first_only(self.flips, other.flips)) if other else self

    def __invert__(self) -> CharSet:
        return EVERYTHING - self

    def __contains__(self, char: str) -> bool:
        return bisect_right(self.flips, ord(char)) % 2 == 1

    def __bool__(self) -> bool:
        return len(self.flips) > 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CharSet) and self.flips == other.flips

    def __hash__(self) -> int:
        return hash(self.flips.tobytes())


NOTHING = CharSet()
EVERYTHING = CharSet([0, END])


def range_starts(sets: Iterable[CharSet]) -> Codes:
    """The starts of the ranges within which none of the sets changes."""
    return _kernel.distinct(array("I", b"".join(chars.flips for chars in (EVERYTHING, *sets))))[:-1]


class CharPairs:
    """Each of `firsts` with its partner in `seconds`: two neighbours, say, or a character and what it becomes."""

    def __init__(self, firsts: Codes, seconds: Codes) -> None:
        self.firsts, self.seconds = firsts, seconds

    @staticmethod
    def alike(codes: Codes) -> CharPairs:
        return CharPairs(codes, codes)

    def __add__(self, other: CharPairs) -> CharPairs:
        return CharPairs(self.firsts + other.firsts, self.seconds + other.seconds)

    def before(self, seconds: CharSet) -> CharSet:
        """The first characters of the pairs that end with one of `seconds`."""
        return CharSet(_kernel.set_of_partners(seconds.flips, self.seconds, self.firsts))

    def after(self, firsts: CharSet) -> CharSet:
        """The second characters of the pairs that begin with one of `firsts`."""
        return CharSet(_kernel.set_of_partners(firsts.flips, self.firsts, self.seconds))


class CharMap:
    """Replaces each of `sources` by a string. The strings stand end to end in `outputs`."""

    def __init__(self, sources: Iterable[int], lengths: Iterable[int], outputs: Iterable[int]) -> None:
        self.sources, self.lengths, self.outputs = as_codes(sources), as_codes(lengths), as_codes(outputs)

    @staticmethod
    def of(changes: dict[str, str]) -> CharMap:
        return CharMap(codes_of("".join(changes)), map(len, changes.values()), codes_of("".join(changes.values())))

    @cached_property
    def changes(self) -> dict[str, str]:
        text, entries = text_of(self.outputs), zip(self.sources, self.lengths, accumulate(self.lengths), strict=True)
        return {chr(source): text[end - length : end] for source, length, end in entries}

    def __call__(self, char: str) -> str:
        return self.changes.get(char, char)

    @cached_property
    def deleted(self) -> CharSet:
        return CharPairs(self.sources, self.lengths).before(CharSet([0, 1]))

    @cached_property
    def edges(self) -> tuple[CharPairs, CharPairs]:
        """The sources that are not deleted: each with the first character of what it becomes, and with the last."""
        sources, firsts, lasts = _kernel.edges_of_strings(self.sources, self.lengths, self.outputs)
        return CharPairs(sources, firsts), CharPairs(sources, lasts)
