"""Safe cuts: places where encoding the two sides apart gives what encoding them together would."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from tomak._text.charset import NOTHING, CharPairs, CharSet, codes_of
from tomak._text.masks import Mask, mask_of, members

Rule = tuple[CharSet, CharSet]
RuleSide = Callable[[CharSet], CharSet]

MOST_RULES = 8  # one bit each in the kernel
_KEPT_WHILE_PLANNING = 16
# Rules are ranked by the pairs that they allow among these, in which spaces and letters count most.
TYPICAL = codes_of(" " * 24 + "▁Ġ" * 12 + "\n\n\n\t.,.,()'\"-_=:019" + "etaoinsrhldu" * 2 + "ETAéя가나中文の。")


class Cuts:
    """A cut between two characters is safe if one rule holds the first on its left and the second on its right.

    Dropping a rule, or part of one, never makes the rest unsafe.
    """

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        by_right: dict[CharSet, CharSet] = {}
        for left, right in rules:
            if left and right:
                by_right[right] = by_right.get(right, NOTHING) | left
        self.rules = [(left, right) for right, left in by_right.items()]
        if len(self.rules) > _KEPT_WHILE_PLANNING:
            self.rules = self.best(_KEPT_WHILE_PLANNING)

    def best(self, count: int) -> list[Rule]:
        """The rules that together allow the most cuts in typical text."""
        if len(self.rules) <= count:
            return self.rules
        allowed = dict(enumerate(map(_typical_pairs, self.rules)))
        chosen: list[Rule] = []
        while len(chosen) < count:
            index = max(allowed, key=lambda index: allowed[index].bit_count())
            chosen.append(self.rules[index])
            taken = allowed.pop(index)
            allowed = {index: pairs & ~taken for index, pairs in allowed.items()}
        return chosen

    def allow(self, before: str, after: str) -> bool:
        return any(before in left and after in right for left, right in self.rules)

    def __or__(self, other: Cuts) -> Cuts:
        return Cuts(self.rules + other.rules)

    def __and__(self, other: Cuts) -> Cuts:
        return Cuts((left & left2, right & right2) for left, right in self.rules for left2, right2 in other.rules)

    def mapped(self, left_side: RuleSide, right_side: RuleSide) -> Cuts:
        left_side, right_side = cache(left_side), cache(right_side)
        return Cuts((left_side(left), right_side(right)) for left, right in self.rules)

    def without(self, before: CharSet, after: CharSet) -> Cuts:
        """Forbid the cuts between any of `before` and any of `after`."""
        rules = []
        for left, right in self.rules:
            touched = left & before if right & after else NOTHING
            rules += [(left - touched, right), (touched, right - after)]
        return Cuts(rules)

    def without_pairs(self, pairs: CharPairs) -> Cuts:
        """Forbid the cut within each of `pairs`, and some more."""
        rules = []
        for left, right in self.rules:
            touched = left & pairs.before(right)
            rules += [(left - touched, right), (touched, right - pairs.after(left))]
        return Cuts(rules)


def _typical_pairs(rule: Rule) -> Mask:
    left, right = (mask_of(side.holds(TYPICAL)) for side in rule)
    return sum(right << place * len(TYPICAL) for place in members(left))


def becoming(chars: CharSet, changes: CharPairs, unknown: CharSet = NOTHING) -> CharSet:
    """The characters that surely end up in `chars`.

    A character becomes one of those that `changes` pairs it with; nothing is known of `unknown`; the rest stay.
    """
    return (chars | changes.before(chars)) - changes.before(~chars) - unknown


def if_all_in(chars: CharSet, needed: CharSet, group: CharSet) -> CharSet:
    """`chars` with the whole of `group` if it holds all that is `needed`, and with none of it otherwise."""
    return chars - group if needed - chars else chars | group


def inner_pairs(strings: Sequence[str]) -> CharPairs:
    """The characters before and after each place inside one of `strings`."""
    befores, afters = "".join([text[:-1] for text in strings]), "".join([text[1:] for text in strings])
    return CharPairs(codes_of(befores), codes_of(afters))
