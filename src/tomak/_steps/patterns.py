"""Steps that search for a pattern. Their safe cuts follow from what `match_edges` proves about it."""

from collections.abc import Iterable
from functools import cache
from itertools import chain

from tomak import _kernel
from tomak._steps.base import ASCII, Step
from tomak._steps.cuts import Cuts
from tomak._steps.match_edges import edges_of_automaton, edges_of_tree
from tomak._steps.scripts import NO_SCRIPT, Script
from tomak._text.charset import NOTHING, CharSet, as_codes
from tomak._text.masks import EVERY, Mask, covers, has, in_all, mask_of, members, picked
from tomak._text.regex.automaton import DEAD, Automaton
from tomak._text.regex.pattern import Pattern


def automaton_tables(automaton: Automaton) -> list[Iterable[int]]:
    alphabet, targets, matches, starts, look_aheads = automaton
    rows = zip(chain.from_iterable(targets), chain.from_iterable(matches), strict=True)
    moves = [target << 1 | ends >> number & 1 for row, ends in rows for number, target in enumerate(row)]
    return [alphabet.range_starts, alphabet.range_classes, moves, *starts, *map(chain.from_iterable, look_aheads)]


def native_automaton(tables: list[Iterable[int]]) -> _kernel.Automaton:
    range_starts, range_classes, *others = map(as_codes, tables)
    return _kernel.Automaton(_kernel.CodeTable(range_starts, range_classes), *others)


class _Search(Step):
    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        edges = edges_of_automaton(pattern.automaton) if pattern.is_regular else edges_of_tree(pattern.tree)
        self.alphabet, self.apart, self.always_matched, self.matched_if_last, self.never_matched = edges

    def _matcher(self) -> _kernel.Automaton | _kernel.Backtracker:
        if self.pattern.is_regular:
            return native_automaton(automaton_tables(self.pattern.automaton))
        from tomak._steps.backtracking import native_backtracker

        return native_backtracker(self.pattern)

    def _classes_of(self, script: Script) -> Mask:
        return mask_of(chars & script.chars for chars in self.alphabet.sets)

    def _passes_over(self, classes: Mask) -> bool:
        """Whether no search touches a run of these, or minds a cut within it."""
        return covers(self.never_matched & in_all(self.apart[x] for x in members(classes)), classes)

    def _as_cuts(self, pairs: list[Mask]) -> Cuts:
        rules = ((mask_of(covers(row, right) for row in pairs), right) for right in dict.fromkeys(pairs) if right)
        return Cuts((self.alphabet.chars(left), self.alphabet.chars(right)) for left, right in rules)


class Replace(_Search):
    def __init__(self, pattern: Pattern, content: str) -> None:
        super().__init__(pattern)
        self.content = content

    def native(self) -> _kernel.Step:
        return _kernel.replace_step(self._matcher(), self.content)

    def cuts(self, later: Cuts) -> Cuts:
        maybe, surely = self.alphabet.chars(~self.never_matched), self.alphabet.chars(self.always_matched)

        def side(chars: CharSet, edge: str) -> CharSet:
            return chars | surely if edge and edge in chars else chars - maybe

        ends = later.mapped(lambda left: side(left, self.content[-1:]), lambda right: side(right, self.content[:1]))
        return ends & self._as_cuts(self.apart)

    def keeps(self, later: Script) -> Script:
        kept = later.before(self.alphabet.chars(~self.never_matched))
        return kept if self._passes_over(self._classes_of(kept)) else NO_SCRIPT


class Split(_Search):
    def __init__(self, pattern: Pattern, behavior: str = "isolated", invert: bool = False) -> None:
        super().__init__(pattern)
        self.behavior, self.invert = behavior, invert
        always, never = self.always_matched, self.never_matched
        self.delimiter, self.plain = (never, always) if invert else (always, never)

    def native(self) -> _kernel.Step:
        return _kernel.split_step(self._matcher(), _kernel.Behavior[self.behavior.upper()], self.invert)

    def _parted_from(self, x: int) -> Mask:
        delimiter, plain = self.delimiter, self.plain
        at_edge_of_match = EVERY if has(self.matched_if_last, x) else self.always_matched
        return {
            "removed": EVERY if self.invert else at_edge_of_match,
            "isolated": at_edge_of_match,
            "merged_with_previous": at_edge_of_match & (EVERY if has(delimiter, x) else plain),
            "merged_with_next": at_edge_of_match & (EVERY if has(plain, x) else delimiter),
            "contiguous": (plain if has(delimiter, x) else 0) | (delimiter if has(plain, x) else 0),
        }[self.behavior]

    def parted(self) -> list[Mask]:
        """By class: those that never share a piece with it when they follow it."""
        return [apart & self._parted_from(x) for x, apart in enumerate(self.apart)]

    def cuts(self, later: Cuts) -> Cuts:
        parted = self.parted()
        if not later.rules:
            return self._as_cuts(parted)
        # The rest may or may not share a piece, so the later stages must allow the cut. Whether two parts are
        # joined depends on those two alone, so a cut undoes no other join.
        return self._as_cuts(parted) | (later & self._as_cuts(self.apart))

    def cuts_within_words(self, later: Cuts) -> Cuts:
        untouched = NOTHING if self.invert else self.alphabet.chars(self.never_matched)
        return later & Cuts([(untouched, untouched)]) & self._as_cuts(self.apart)

    def keeps(self, later: Script) -> Script:
        # A regex may part a script, as Han from kana. Then its largest part is tried.
        classes = self._classes_of(later)
        start, _ = max(later.chars.ranges(), key=lambda range: range[1] - range[0], default=(0, 0))
        largest = 1 << self.alphabet.classes_of([start])[0]
        for tried in (classes, largest):
            lost = later.chars - self.alphabet.chars(tried)
            if self._passes_over(tried) and not self.invert:
                return later.before(lost)
            if (spoilers := self._spoilers_of_matched(tried)) is not None:
                return later.before(lost, spoilers=self.alphabet.chars(spoilers))
        return NO_SCRIPT

    def _spoilers_of_matched(self, classes: Mask) -> Mask | None:
        """None, unless every run of `classes` lies within one match that becomes a piece of its own.

        That is so if a search that begins in the run lives, and every search that lives in it may end a match at
        each place and goes on living. The right side's search then leaves the run in another of those states than
        the whole text's. So the class after the run must lead all of them to one state, or it is a spoiler.
        That goes for the run's own classes too, since they may hold letters that are not of the script.
        """
        if not self.pattern.is_regular or not (
            self.behavior == "isolated" or (self.behavior == "removed" and self.invert)
        ):
            return None
        alphabet, targets, matches, starts, _ = automaton = self.pattern.automaton
        start, numbers = starts[0][0], members(classes)
        if len(targets[start]) > 1 or automaton.first_states != {start} or matches[start][0] or not classes:
            return None
        living = {rows[0][x] for rows in targets for x in numbers} - {DEAD}
        always_ending = in_all(matches[state][0] for state in living)
        dies = any(targets[state][0][x] == DEAD for state in (start, *living) for x in numbers)
        if dies or not covers(always_ending, classes | 1 << alphabet.size):
            return None
        agree = mask_of(len({targets[state][0][y] for state in living}) == 1 for y in range(alphabet.size))
        return ~(agree & always_ending)

    def passing_pairs(self) -> list[Mask]:
        classes, untouched = self.alphabet.classes_of(ASCII), 0 if self.invert else self.never_matched
        in_ascii = cache(lambda row: picked(row, classes))
        return [in_ascii(self.apart[x] & untouched) if has(untouched, x) else 0 for x in classes]
