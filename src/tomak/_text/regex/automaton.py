"""Compiles a regex to a deterministic automaton that prefers the matches a backtracking engine would.

A state is the ordered list of ways in which the match may go on. Assertions may look at one
character on either side; a match is therefore reported on reading the character after it.
Longer look-aheads are settled beforehand, and their outcome at each place is read with its character.
"""

from typing import NamedTuple

import numpy as np

from tomak._text.charset import CharSet, Codes, Flags, range_starts
from tomak._text.regex.instructions import Instructions, NotRegularError
from tomak._text.regex.look_aheads import LookAheads, Outcome, build_look_aheads
from tomak._text.regex.tree import Node

MOST_WORK = 2_000_000  # instructions visited while the states are found
DEAD = 0


class Alphabet(NamedTuple):
    """The classes of characters that a regex can tell apart."""

    range_starts: Codes
    range_classes: Codes

    def classes_of(self, codes: Codes) -> Codes:
        return self.range_classes[self.range_starts.searchsorted(codes, "right") - 1]

    def chars(self, classes: Flags) -> CharSet:
        return CharSet.from_ranges(self.range_starts, classes[self.range_classes])


class Automaton(NamedTuple):
    alphabet: Alphabet
    targets: Codes  # by state, outcome and class; the last class is the end of the text
    matches: Flags  # likewise: whether a match ends before that character
    starts: Codes  # by whether `\G` holds, and the class of the character before; the last is the start of the text
    look_aheads: LookAheads


class _State(NamedTuple):
    threads: tuple[int, ...]
    before: frozenset[int]  # the sets that hold the last character, of those that are looked behind at
    at_search_start: bool = False


# The set and the next instruction of each read that comes next; whether a match ends here; the instructions visited.
_Reads = tuple[list[tuple[int, int]], bool, int]


class _Builder:
    def __init__(self, root: Node) -> None:
        self.program = program = Instructions(root)
        if len(program.sets) > 2000:
            raise NotRegularError("it has too many different characters for an automaton")
        starts = range_starts(list(program.sets))
        inside = np.zeros((len(starts), len(program.sets) + 1), bool)
        for chars, number in program.sets.items():
            inside[:, number] = chars.holds(starts)
        classes: dict[bytes, int] = {}
        signatures = inside.view(f"V{inside.shape[1]}").ravel().tolist()
        range_classes = [classes.setdefault(signature, len(classes)) for signature in signatures]
        self.alphabet = Alphabet(starts, np.array(range_classes, np.uint32))
        # A class is its membership of each set. The edge of the text is in none.
        self.classes = [*classes, bytes(inside.shape[1])]
        own = program.outside_look_aheads()
        self.behind = frozenset(each.other for each in own if each.kind == "behind")
        ahead = {each.other for each in own if each.kind == "ahead"}
        self.looked_at = [bytes(char[number] for number in ahead) for char in self.classes]
        self.minds_search_start = any(each.kind == "search_start" for each in own)
        self.states = [_State((), frozenset())]
        self.numbers: dict[tuple[object, ...], int] = {self.states[DEAD]: DEAD}
        self.work = 0
        self.look_aheads, self.outcomes = build_look_aheads(program, self.classes, self.spend)

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK:
            raise NotRegularError("it has too many states for an automaton")

    def state(self, threads: tuple[int, ...], before: bytes, at_search_start: bool = False) -> int:
        key = threads, self.behind and frozenset(number for number in self.behind if before[number]), at_search_start
        if key not in self.numbers:
            self.numbers[key] = len(self.states)
            self.states.append(_State(*key))
        return self.numbers[key]

    def reads(self, state: _State, outcome: Outcome, char: bytes) -> _Reads:
        pending, seen, reads, matched = list(reversed(state.threads)), set(), [], False
        while pending and not matched:  # a match ends every less preferred thread
            if (at := pending.pop()) in seen:
                continue
            seen.add(at)
            kind, then, other, negated = self.program.all[at]
            if kind == "read":
                reads.append((other, then))
            elif kind == "fork":
                pending += other, then
            elif kind == "match":
                matched = True
            elif kind == "search_start":
                pending += [then] * state.at_search_start
            elif (
                char[other] if kind == "ahead" else other in (state.before if kind == "behind" else outcome)
            ) != negated:
                pending.append(then)
        return reads, matched, len(seen) + 1

    def moves(self, state: _State, outcome: Outcome) -> list[int]:
        """By class: twice the next state, plus 1 if a match ends before that character."""
        known: dict[bytes, _Reads] = {}
        row, total = [], 0
        for char, looked_at in zip(self.classes, self.looked_at, strict=True):
            if looked_at not in known:
                known[looked_at] = self.reads(state, outcome, char)
            reads, matched, work = known[looked_at]
            total += work
            moved = {then: True for chars, then in reads if char[chars]}
            row.append(2 * self.state(tuple(moved), char) + matched if moved else matched)
        self.spend(total)
        return row


def build_automaton(root: Node) -> Automaton:
    builder = _Builder(root)
    starts = [
        [builder.state((builder.program.start,), before, at_search_start) for before in builder.classes]
        for at_search_start in (False, builder.minds_search_start)
    ]
    # The list of states grows while it is read.
    moves = np.array([[builder.moves(state, each) for each in builder.outcomes] for state in builder.states], np.uint32)
    targets = (moves >> 1).astype(np.uint32)
    return Automaton(builder.alphabet, targets, moves & 1 > 0, np.array(starts, np.uint32), builder.look_aheads)
