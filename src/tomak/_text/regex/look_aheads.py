"""Settles all of a regex's long look-aheads in one pass over the text, from its end to its start.

A look-ahead holds at a place if its `match` can be reached from there. Which instructions can reach it at one place
follows from which can at the next, so those sets are the states of an automaton that reads backwards.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from tomak._support.named_tuple import NamedTuple
from tomak._text.regex.instructions import Instructions

TEXT_END = 0  # the first state
Outcome = frozenset[int]  # the look-aheads that hold at a place


class LookAheads(NamedTuple):
    """By the state at a place, and the class of the character before it; the last is for the start of the text."""

    targets: list[list[int]]  # the state before that character
    outcomes: list[list[int]]  # the number of the outcome at the place


# For each look-ahead, the reads that lead from this place to its match; and the sets that hold the next character.
_State = tuple[tuple[frozenset[int], ...], frozenset[int]]


def build_look_aheads(
    program: Instructions, classes: Sequence[bytes], spend: Callable[[int], None]
) -> tuple[LookAheads, list[Outcome]]:
    """A class is its membership of each set. `spend` is told how many instructions were visited."""
    if not program.look_aheads:
        nothing = [[0] * len(classes)]
        return LookAheads(nothing, nothing), [frozenset()]
    reader = _BackwardReader(program, spend)
    states: list[_State] = [((frozenset(),) * len(program.look_aheads), frozenset())]
    numbers = {states[TEXT_END]: TEXT_END}
    outcomes: dict[Outcome, int] = {}
    tables = LookAheads([], [])
    for state in states:  # the list grows while it is read
        tables.targets.append([])
        tables.outcomes.append([])
        for char in classes:
            target, outcome = reader.move(state, char)
            if numbers.setdefault(target, len(states)) == len(states):
                states.append(target)
            tables.targets[-1].append(numbers[target])
            tables.outcomes[-1].append(outcomes.setdefault(outcome, len(outcomes)))
    return tables, list(outcomes)


class _BackwardReader:
    def __init__(self, program: Instructions, spend: Callable[[int], None]) -> None:
        self.program, self.spend = program, spend
        self.leading_to: dict[int, list[int]] = defaultdict(list)
        for at, each in enumerate(program.all):
            for following in {"match": (), "fork": (each.next, each.other)}.get(each.kind, (each.next,)):
                self.leading_to[following].append(at)
        self.looked_at = {each.other for each in program.all if each.kind == "ahead"}

    def move(self, state: _State, before: bytes) -> tuple[_State, Outcome]:
        holding: set[int] = set()
        earlier = []
        for number, (look, reads) in enumerate(zip(self.program.look_aheads, state[0], strict=True)):
            reaching = {look.match, *reads}
            pending, earlier_reads = list(reaching), []
            while pending:
                for at in self.leading_to[pending.pop()]:
                    kind, _, other, negated = self.program.all[at]
                    if kind == "read":
                        earlier_reads += [at] * before[other]
                        continue
                    seen = before[other] if kind == "behind" else other in (state[1] if kind == "ahead" else holding)
                    if at not in reaching and (kind == "fork" or seen != negated):
                        reaching.add(at)
                        pending.append(at)
            self.spend(2 * len(reaching) + len(earlier_reads) + len(self.looked_at) + 8)
            earlier.append(frozenset(earlier_reads))
            if look.start in reaching:
                holding.add(number)
        return (tuple(earlier), frozenset(chars for chars in self.looked_at if before[chars])), frozenset(holding)
