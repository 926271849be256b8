"""Sets of small numbers, such as a regex's classes of characters, as the bits of an int."""

from collections.abc import Iterable
from functools import reduce
from operator import and_, or_

Mask = int
EVERY: Mask = -1


def mask_of(flags: Iterable[object]) -> Mask:
    """The places of the true ones.

    >>> members(mask_of([True, False, True]))
    [0, 2]
    """
    return sum([1 << place for place, flag in enumerate(flags) if flag])


def below(count: int) -> Mask:
    return (1 << count) - 1


def members(mask: Mask) -> list[int]:
    return [place for place, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]


def has(mask: Mask, number: int) -> bool:
    return mask >> number & 1 == 1


def covers(mask: Mask, other: Mask) -> bool:
    return mask & other == other


def in_all(masks: Iterable[Mask]) -> Mask:
    return reduce(and_, masks, EVERY)


def in_any(masks: Iterable[Mask]) -> Mask:
    return reduce(or_, masks, 0)


def picked(mask: Mask, numbers: Iterable[int]) -> Mask:
    """The places in `numbers` of those that are in the mask."""
    return sum([1 << place for place, number in enumerate(numbers) if mask >> number & 1])
