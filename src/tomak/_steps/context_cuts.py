"""Cuts in ASCII text that take three characters to be sure of, such as the one before the last space of an indent.

Without them a line's end, the next line's indent and its first word are one chunk, which seldom comes again.
They are read off one splitter's automaton, and hold where the steps before it leave those characters alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tomak._steps.base import ASCII, Step
from tomak._steps.cuts import MOST_RULES, TYPICAL
from tomak._steps.patterns import Split
from tomak._text.charset import Flags

_MOST_KINDS = 15  # the kernel looks kinds up in 16 bytes, and keeps 0 for all that is not ASCII
_MOST_WORK = 1 << 23
_PLACES = 5  # two characters before the cut, and three after it

Box = list[Flags]  # a set of classes for each of three neighbouring characters


def context_cuts(steps: Sequence[Step]) -> tuple[bytes, bytes]:
    """The kind of each ASCII character, and for each place and kind a bit for every rule that allows it there."""
    rules = sorted(_rules(steps), key=lambda rule: -rule[0])[:MOST_RULES]
    while True:
        bits = np.zeros((len(ASCII), _PLACES), np.uint8)
        for bit, (_, allowed) in enumerate(rules):
            bits[allowed] |= 1 << bit
        firsts, kinds = _distinct(bits)
        if len(firsts) <= _MOST_KINDS:
            table = np.zeros((_PLACES, _MOST_KINDS + 1), np.uint8)
            table[:, 1 : len(firsts) + 1] = bits[firsts].T
            return bytes((kinds + 1).tolist()), table.tobytes()
        rules.pop()


def _distinct(rows: NDArray[np.generic]) -> tuple[list[int], NDArray[np.intp]]:
    """The first row of each kind, and every row's kind."""
    firsts: dict[bytes, int] = {}
    leaders = [firsts.setdefault(row.tobytes(), at) for at, row in enumerate(rows)]
    return list(firsts.values()), np.searchsorted(list(firsts.values()), leaders)


def _rules(steps: Sequence[Step]) -> Iterator[tuple[float, Flags]]:
    """Each rule's worth, and by character and place whether it allows it."""
    splits = [
        step for step in steps if isinstance(step, Split) and step.behavior == "isolated" and step.pattern.is_regular
    ]
    if not splits:
        return
    split = max(splits, key=lambda step: step.pattern.automaton.targets.size)
    passing = np.ones((len(ASCII), len(ASCII)), bool)
    for step in steps[: steps.index(split)]:
        passing &= step.passing_pairs()
    if not passing.any():
        return
    own = split.alphabet.classes_of(ASCII)
    firsts, class_of = _distinct(np.column_stack([own, passing, passing.T]))
    if len(firsts) ** 3 * len(split.pattern.automaton.targets) > _MOST_WORK:
        return
    passing = passing[firsts][:, firsts]
    weights = np.bincount(class_of[np.concatenate([TYPICAL[len(ASCII) > TYPICAL], firsts])])
    likelihood = weights[:, None, None] * weights[:, None] * weights
    for first_place, (safe, known) in enumerate(split.parted_triples(own[firsts])):
        for worth, box in _cover(safe & passing[:, :, None] & passing, likelihood * ~known):
            # Every other place takes any ASCII character, so no accent can follow the three and change the last.
            allowed = np.ones((len(ASCII), _PLACES), bool)
            allowed[:, first_place : first_place + 3] = np.array(box).T[class_of]
            yield worth, allowed


def _cover(safe: Flags, worth: NDArray[np.int64]) -> Iterator[tuple[float, Box]]:
    """Boxes within `safe`, each grown around the most valuable triple that is left."""
    worth = worth * safe
    for _ in range(MOST_RULES):
        if not worth.any():
            return
        first, middle, _last = np.unravel_index(worth.argmax(), worth.shape)
        complete = np.asarray(safe[:, :, worth[first, middle] > 0].all(axis=2))
        firsts = complete[:, middle]
        middles = np.asarray(complete[firsts].all(axis=0))
        box = [firsts, middles, np.asarray(safe[firsts][:, middles].all(axis=(0, 1)))]
        yield worth[np.ix_(*box)].sum(), box
        worth[np.ix_(*box)] = 0
