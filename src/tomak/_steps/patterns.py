"""Steps that search for a pattern. Their safe cuts follow from what `match_edges` proves about it."""

import numpy as np

from tomak import _kernel
from tomak._steps.base import ASCII, Step
from tomak._steps.cuts import Cuts
from tomak._steps.match_edges import edges_of_automaton, edges_of_tree, unseen_from_the_left
from tomak._steps.scripts import NO_SCRIPT, Script
from tomak._text.charset import NOTHING, CharSet, Codes, Flags, distinct, range_starts
from tomak._text.regex.automaton import DEAD, Automaton
from tomak._text.regex.pattern import Pattern


def native_automaton(automaton: Automaton) -> _kernel.Automaton:
    alphabet, targets, matches, (starts, search_starts), look_aheads = automaton
    return _kernel.Automaton(_kernel.CodeTable(*alphabet), targets << 1 | matches, starts, search_starts, *look_aheads)


class _Search(Step):
    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        edges = edges_of_automaton(pattern.automaton) if pattern.is_regular else edges_of_tree(pattern.tree)
        self.alphabet, self.apart, self.always_matched, self.matched_if_last, self.never_matched = edges

    def _matcher(self) -> _kernel.Automaton | _kernel.Backtracker:
        if self.pattern.is_regular:
            return native_automaton(self.pattern.automaton)
        from tomak._steps.backtracking import native_backtracker

        return native_backtracker(self.pattern)

    def _classes_of(self, script: Script) -> Flags:
        starts = range_starts([script.chars])
        firsts = np.concatenate([starts, self.alphabet.range_starts])
        classes = np.zeros(len(self.apart), bool)
        classes[self.alphabet.classes_of(firsts[script.chars.holds(firsts)])] = True
        return classes

    def _passes_over(self, classes: Flags) -> bool:
        """Whether no search touches a run of these, or minds a cut within it."""
        return bool(self.never_matched[classes].all() and self.apart[classes][:, classes].all())

    def _as_cuts(self, pairs: Flags) -> Cuts:
        rows = {row.tobytes(): row for row in pairs if row.any()}.values()
        return Cuts((self.alphabet.chars((pairs >= row).all(axis=1)), self.alphabet.chars(row)) for row in rows)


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

    def _parted(self) -> Flags:
        """The pairs of classes that never share a piece."""
        delimiter, plain = self.delimiter, self.plain
        at_edge_of_match = self.matched_if_last[:, None] | self.always_matched
        parted: Flags = {
            "removed": at_edge_of_match | self.invert,
            "isolated": at_edge_of_match,
            "merged_with_previous": at_edge_of_match & (delimiter[:, None] | plain),
            "merged_with_next": at_edge_of_match & (plain[:, None] | delimiter),
            "contiguous": (delimiter[:, None] & plain) | (plain[:, None] & delimiter),
        }[self.behavior]
        return self.apart & parted

    def cuts(self, later: Cuts) -> Cuts:
        parted = self._parted()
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
        largest = np.arange(len(classes)) == self.alphabet.classes_of(np.array([start], np.uint32))
        for tried in (classes, largest):
            lost = later.chars - self.alphabet.chars(tried)
            if self._passes_over(tried) and not self.invert:
                return later.before(lost)
            if (spoilers := self._spoilers_of_matched(tried)) is not None:
                return later.before(lost, spoilers=self.alphabet.chars(spoilers))
        return NO_SCRIPT

    def _spoilers_of_matched(self, classes: Flags) -> Flags | None:
        """None, unless every run of `classes` lies within one match that becomes a piece of its own.

        That is so if a search that begins in the run lives, and every search that lives in it may end a match at
        each place and goes on living. The right side's search then leaves the run in another of those states than
        the whole text's. So the class after the run must lead all of them to one state, or it is a spoiler.
        """
        if not self.pattern.is_regular or not (
            self.behavior == "isolated" or (self.behavior == "removed" and self.invert)
        ):
            return None
        _, targets, matches, starts, _ = self.pattern.automaton
        if targets.shape[1] > 1 or (starts != starts[0, 0]).any() or matches[starts].any() or not classes.any():
            return None
        targets, matches = targets[:, 0, :-1], matches[:, 0]
        living = distinct(targets[:, classes].ravel())
        living = living[living != DEAD]
        if (targets[[starts[0, 0], *living]][:, classes] == DEAD).any() or not matches[living][
            :, [*classes, True]
        ].all():
            return None
        agree = (targets[living] == targets[living[0]]) & matches[living, :-1]
        return np.asarray(~agree.all(axis=0) & ~classes)

    def passing_pairs(self) -> Flags:
        classes = self.alphabet.classes_of(ASCII)
        untouched = self.never_matched & (not self.invert)
        return np.asarray((self.apart & untouched[:, None] & untouched)[classes][:, classes])

    def parted_triples(self, classes: Codes) -> list[tuple[Flags, Flags]]:
        """By three of `classes`: whether a cut after the second, and whether one after the first, is safe.

        Each comes with the cuts that two characters already tell. Matches must be isolated, and found by an automaton.
        """
        _, targets, matches, starts, look_aheads = self.pattern.automaton
        start = starts[0, 0]
        # The reasoning below leaves long look-aheads out. So it is applied where the first two characters lead
        # only to states that ignore them, and where the cut changes no outcome before it.
        steady = (targets == targets[:, :1]).all(axis=1)
        ignores = (steady & (matches == matches[:, :1]).all(axis=1)).all(axis=1)
        if (starts != start).any() or matches[start].any() or not ignores[start]:
            return []
        targets, matches = targets[:, 0], matches[:, 0]
        simple = (steady & ignores[targets]).all(axis=0)[classes]
        both_simple = (simple[:, None] & simple)[:, :, None]
        unseen = unseen_from_the_left(look_aheads)[classes][:, classes]
        moves, ends, as_at_end = targets[:, classes], matches[:, classes], matches[:, classes] == matches[:, -1:]
        always, known = self.always_matched[classes], self._parted()[classes][:, classes]
        two_on = moves[moves]  # by state and two classes, the state after them

        # A search that has read the first and the second stops at the third, and none starts at the second.
        stops = ((moves == DEAD) & as_at_end)[two_on]
        covers_second = ends[two_on]
        ends_earlier = ~ends[moves]
        ends_earlier[start] = False
        behind = (stops & (covers_second | ends_earlier[..., None])).all(axis=0)

        # A search that has read the first finds no longer match than if the text ended there.
        gives_up = as_at_end[:, :, None] & ((moves == DEAD) & ~ends)[moves]
        ahead = gives_up[moves].all(axis=0)
        at_edge_of_match = always[:, None] | always
        return [
            (behind & both_simple & unseen & at_edge_of_match | known, known),
            (ahead & both_simple & (unseen & at_edge_of_match)[:, :, None], known[:, :, None]),
        ]
