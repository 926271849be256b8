"""Compiles a regex to a deterministic automaton that prefers the matches a backtracking engine would.

A state is the ordered list of ways in which the match may go on. Assertions may look at one
character on either side; a match is therefore reported on reading the character after it.
Longer look-aheads are settled beforehand, and their outcome at each place is read with its character.
"""

from bisect import bisect_right
from collections.abc import Iterable

from tomak._support.named_tuple import NamedTuple
from tomak._text.charset import END, CharSet, as_codes, range_starts
from tomak._text.masks import Mask, below, members
from tomak._text.regex.instructions import Instructions, NotRegularError
from tomak._text.regex.look_aheads import LookAheads, Outcome, build_look_aheads
from tomak._text.regex.tree import Node

MOST_WORK = 2_000_000  # instructions visited while the states are found
DEAD = 0


class Alphabet:
    """The classes of characters that a regex can tell apart, given as the class of each range."""

    def __init__(self, range_starts: Iterable[int], range_classes: Iterable[int]) -> None:
        self.range_starts, self.range_classes = as_codes(range_starts), as_codes(range_classes)
        self.size = max(self.range_classes) + 1
        self.all_classes = below(self.size)
        flips: list[list[int]] = [[] for _ in range(self.size)]
        for number, start, end in zip(
            self.range_classes, self.range_starts, [*self.range_starts[1:], END], strict=True
        ):
            flips[number] += start, end
        self.sets = list(map(CharSet, flips))

    def classes_of(self, codes: Iterable[int]) -> list[int]:
        return [self.range_classes[bisect_right(self.range_starts, code) - 1] for code in codes]

    def chars(self, classes: Mask) -> CharSet:
        return CharSet.union(self.sets[number] for number in members(classes & self.all_classes))


class Automaton(NamedTuple):
    alphabet: Alphabet
    targets: list[list[list[int]]]  # by state, outcome and class; the last class is the end of the text
    matches: list[list[Mask]]  # by state and outcome: the classes before which a match ends
    starts: list[list[int]]  # by whether `\G` holds, and the class before; the last is the start of the text
    look_aheads: LookAheads

    @property
    def first_states(self) -> set[int]:
        return {*self.starts[0], *self.starts[1]}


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
        starts = range_starts(program.sets)
        inside = b"".join(chars.holds(starts) for chars in program.sets)
        # A class is its membership of each set. The edge of the text is in none.
        classes: dict[bytes, int] = {}
        signatures = (inside[at :: len(starts)] for at in range(len(starts)))
        self.alphabet = Alphabet(starts, [classes.setdefault(signature, len(classes)) for signature in signatures])
        self.classes = [*classes, bytes(len(program.sets))]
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

    def moves(self, state: _State, outcome: Outcome) -> tuple[list[int], Mask]:
        """The next state by class, and the classes before which a match ends."""
        known: dict[bytes, _Reads] = {}
        targets, matches, total = [], 0, 0
        for number, (char, looked_at) in enumerate(zip(self.classes, self.looked_at, strict=True)):
            if looked_at not in known:
                known[looked_at] = self.reads(state, outcome, char)
            reads, matched, work = known[looked_at]
            total += work
            moved = {then: True for chars, then in reads if char[chars]}
            targets.append(self.state(tuple(moved), char) if moved else DEAD)
            matches |= matched << number
        self.spend(total)
        return targets, matches


def build_automaton(root: Node) -> Automaton:
    builder = _Builder(root)
    starts = [
        [builder.state((builder.program.start,), before, at_search_start) for before in builder.classes]
        for at_search_start in (False, builder.minds_search_start)
    ]
    # The list of states grows while it is read.
    moves = [[builder.moves(state, outcome) for outcome in builder.outcomes] for state in builder.states]
    targets, matches = [[row for row, _ in each] for each in moves], [[ends for _, ends in each] for each in moves]
    return Automaton(builder.alphabet, targets, matches, starts, builder.look_aheads)
