"""Steps that search for a pattern. Their safe cuts are read off its automaton."""

import numpy as np

from tomak import _kernel
from tomak._steps.base import ASCII, Step
from tomak._steps.cuts import Cuts
from tomak._text.charset import NOTHING, CharSet, Codes, Flags
from tomak._text.regex.automaton import DEAD, Automaton
from tomak._text.regex.pattern import Pattern


def native_automaton(automaton: Automaton) -> _kernel.Automaton:
    classes = _kernel.CodeTable(automaton.range_starts, automaton.range_classes)
    return _kernel.Automaton(classes, automaton.targets << 1 | automaton.matches, automaton.starts)


class _Search(Step):
    def __init__(self, pattern: Pattern) -> None:
        self.automaton = automaton = pattern.automaton
        targets, matches, starts = automaton.targets[:, :-1], automaton.matches, automaton.starts
        # By state and next class: whether that character acts just as the end of the text would.
        like_end = (targets == DEAD) & (matches[:, :-1] == matches[:, -1:])
        # By pair of classes: whether searching the two sides apart finds the same matches.
        self.apart: Flags = np.array([like_end[states].all(axis=0) for states in targets.T])
        self.apart &= (starts[:-1] == starts[-1])[:, None] & ~matches[starts].any()
        self.always_matched: Flags = np.asarray(matches[targets[starts]].all(axis=(0, 2)))
        self.never_matched: Flags = np.asarray((targets == DEAD).all(axis=0))

    def _as_cuts(self, pairs: Flags) -> Cuts:
        rows = {row.tobytes(): row for row in pairs if row.any()}.values()
        return Cuts((self.automaton.chars((pairs >= row).all(axis=1)), self.automaton.chars(row)) for row in rows)


class Replace(_Search):
    def __init__(self, pattern: Pattern, content: str) -> None:
        super().__init__(pattern)
        self.content = content

    def native(self) -> _kernel.Step:
        return _kernel.replace_step(native_automaton(self.automaton), self.content)

    def cuts(self, later: Cuts) -> Cuts:
        maybe, surely = self.automaton.chars(~self.never_matched), self.automaton.chars(self.always_matched)

        def side(chars: CharSet, edge: str) -> CharSet:
            return chars | surely if edge and edge in chars else chars - maybe

        ends = later.mapped(lambda left: side(left, self.content[-1:]), lambda right: side(right, self.content[:1]))
        return ends & self._as_cuts(self.apart)


class Split(_Search):
    def __init__(self, pattern: Pattern, behavior: str = "isolated", invert: bool = False) -> None:
        super().__init__(pattern)
        self.behavior, self.invert = behavior, invert
        always, never = self.always_matched, self.never_matched
        self.delimiter, self.plain = (never, always) if invert else (always, never)

    def native(self) -> _kernel.Step:
        return _kernel.split_step(
            native_automaton(self.automaton), _kernel.Behavior[self.behavior.upper()], self.invert
        )

    def _parted(self) -> Flags:
        """The pairs of classes that never share a piece."""
        delimiter, plain = self.delimiter, self.plain
        at_edge_of_match = self.always_matched[:, None] | self.always_matched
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
        # These may or may not share a piece, so the later stages must allow the cut.
        undecided = self.apart
        if self.behavior not in ("removed", "isolated"):
            undecided = undecided & self.plain[:, None] & self.plain
        return self._as_cuts(parted) | (later & self._as_cuts(undecided))

    def cuts_within_words(self, later: Cuts) -> Cuts:
        untouched = NOTHING if self.invert else self.automaton.chars(self.never_matched)
        return later & Cuts([(untouched, untouched)]) & self._as_cuts(self.apart)

    def passing_pairs(self) -> Flags:
        classes = self.automaton.classes_of(ASCII)
        untouched = self.never_matched & (not self.invert)
        return np.asarray((self.apart & untouched[:, None] & untouched)[classes][:, classes])

    def parted_triples(self, classes: Codes) -> list[tuple[Flags, Flags]]:
        """By three of `classes`: whether a cut after the second, and whether one after the first, is safe.

        Each comes with the cuts that two characters already tell. Matches must be isolated.
        """
        targets, matches, starts = self.automaton.targets, self.automaton.matches, self.automaton.starts
        if (starts != starts[0]).any() or matches[starts].any():
            return []
        moves, ends, as_at_end = targets[:, classes], matches[:, classes], matches[:, classes] == matches[:, -1:]
        always, known = self.always_matched[classes], self._parted()[classes][:, classes]
        two_on = moves[moves]  # by state and two classes, the state after them

        # A search that has read the first and the second stops at the third, and none starts at the second.
        stops = ((moves == DEAD) & as_at_end)[two_on]
        covers_second = ends[two_on]
        ends_earlier = ~ends[moves]
        ends_earlier[starts[0]] = False
        behind = (stops & (covers_second | ends_earlier[..., None])).all(axis=0)

        # A search that has read the first finds no longer match than if the text ended there.
        gives_up = as_at_end[:, :, None] & ((moves == DEAD) & ~ends)[moves]
        ahead = gives_up[moves].all(axis=0)
        at_edge_of_match = always[:, None] | always
        return [
            (behind & at_edge_of_match | known, known),
            (ahead & at_edge_of_match[:, :, None], known[:, :, None]),
        ]
