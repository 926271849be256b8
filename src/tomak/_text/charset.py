"""Sets of code points, and maps from code points to strings."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Codes = NDArray[np.uint32]
Flags = NDArray[np.bool_]
END = 0x110000


def codes_of(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def distinct(codes: Codes) -> Codes:
    """Like `np.unique`, whose first call imports a further 10 ms of NumPy."""
    codes = np.sort(codes)
    return codes[np.concatenate([[True], codes[1:] != codes[:-1]])] if len(codes) else codes


class CharSet:
    """An immutable set, stored as the code points at which membership flips.

    >>> consonants = CharSet.between("a", "z") - CharSet.of("aeiou")
    >>> "b" in consonants, "e" in consonants
    (True, False)
    """

    def __init__(self, flips: ArrayLike = ()) -> None:
        self.flips: Codes = np.asarray(flips, np.uint32)

    @staticmethod
    def of(chars: str | Codes) -> CharSet:
        codes = distinct(codes_of(chars) if isinstance(chars, str) else chars)
        keep = np.ones((len(codes), 2), bool)
        keep[1:, 0] = keep[:-1, 1] = codes[1:] != codes[:-1] + 1
        return CharSet(np.column_stack([codes, codes + 1])[keep])

    @staticmethod
    def between(first: str, last: str) -> CharSet:
        return CharSet([ord(first), ord(last) + 1])

    @staticmethod
    def from_ranges(starts: Codes, inside: Flags) -> CharSet:
        """The set of those ranges, from one start to the next, that are `inside`."""
        padded = np.concatenate([[False], inside, [False]])
        return CharSet(np.concatenate([starts, [END]])[padded[1:] != padded[:-1]])

    @staticmethod
    def union(sets: Iterable[CharSet]) -> CharSet:
        return reduce(CharSet.__or__, sets, NOTHING)

    def holds(self, codes: Codes) -> Flags:
        return (self.flips.searchsorted(codes, "right") & 1).astype(bool)

    def ranges(self) -> Iterator[tuple[int, int]]:
        return zip(self._flip_list[::2], self._flip_list[1::2], strict=True)

    def chars(self) -> str:
        return "".join(chr(code) for start, end in self.ranges() for code in range(start, end))

    @cached_property
    def _flip_list(self) -> list[int]:
        return list(self.flips.tolist())

    def _combine(self, other: CharSet, rule: Callable[[Any, Any], Flags]) -> CharSet:
        """`rule` must leave out what is in neither set."""
        flips = np.concatenate([self.flips, other.flips])
        flips.sort(kind="stable")  # which merges the two runs
        inside = np.zeros(len(flips) + 1, bool)
        inside[1:] = rule(self.holds(flips), other.holds(flips))
        return CharSet(flips[inside[1:] != inside[:-1]])

    def __or__(self, other: CharSet) -> CharSet:
        return self._combine(other, np.logical_or) if self and other else self or other

    def __and__(self, other: CharSet) -> CharSet:
        return self._combine(other, np.logical_and)

    def __sub__(self, other: CharSet) -> CharSet:
        return self._combine(other, np.greater) if other else self

    def __invert__(self) -> CharSet:
        return EVERYTHING - self

    def __contains__(self, char: str) -> bool:
        return bisect_right(self._flip_list, ord(char)) % 2 == 1

    def __bool__(self) -> bool:
        return len(self.flips) > 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CharSet) and self.flips.tobytes() == other.flips.tobytes()

    def __hash__(self) -> int:
        return hash(self.flips.tobytes())


NOTHING = CharSet()
EVERYTHING = CharSet([0, END])


def range_starts(sets: Sequence[CharSet]) -> Codes:
    """The starts of the ranges within which none of the sets changes."""
    return distinct(np.concatenate([EVERYTHING.flips, *(chars.flips for chars in sets)]))[:-1]


class CharMap:
    """Replaces each of `sources` by a string. The strings stand end to end in `outputs`."""

    def __init__(self, sources: ArrayLike, lengths: ArrayLike, outputs: ArrayLike) -> None:
        self.sources: Codes = np.asarray(sources, np.uint32)
        self.lengths: Codes = np.asarray(lengths, np.uint32)
        self.outputs: Codes = np.asarray(outputs, np.uint32)

    @staticmethod
    def of(changes: dict[str, str]) -> CharMap:
        return CharMap(
            codes_of("".join(changes)), list(map(len, changes.values())), codes_of("".join(changes.values()))
        )

    @cached_property
    def changes(self) -> dict[str, str]:
        text, ends = "".join(map(chr, self.outputs.tolist())), self.lengths.cumsum().tolist()
        entries = zip(self.sources.tolist(), self.lengths.tolist(), ends, strict=True)
        return {chr(source): text[end - length : end] for source, length, end in entries}

    def __call__(self, char: str) -> str:
        return self.changes.get(char, char)

    def edges(self) -> tuple[Codes, Codes, Codes]:
        """The sources that are not deleted, with the first and the last character of what they become."""
        kept = self.lengths > 0
        ends = self.lengths.cumsum(dtype=np.int64)[kept]
        return self.sources[kept], self.outputs[ends - self.lengths[kept]], self.outputs[ends - 1]
