"""Compiles a regex to a deterministic automaton that prefers the matches a backtracking engine would.

A state is the ordered list of ways in which the match may go on. Assertions may look at one
character on either side; a match is therefore reported on reading the character after it.
"""

from typing import NamedTuple

import numpy as np

from tomak._text.charset import CharSet, Codes, Flags, range_starts
from tomak._text.regex import tree as tree
from tomak._text.regex.tree import Node

MOST_INSTRUCTIONS = 20_000
MOST_WORK = 2_000_000  # instructions visited while the states are found
DEAD = 0


class NotRegularError(Exception):
    """The regex needs a backtracking engine. The message says why."""


class Automaton(NamedTuple):
    range_starts: Codes
    range_classes: Codes
    targets: Codes  # by state and class; the last column is for the end of the text
    matches: Flags  # likewise: whether a match ends before that character
    starts: Codes  # by the class of the character before; the last is for the start of the text

    def classes_of(self, codes: Codes) -> Codes:
        return self.range_classes[self.range_starts.searchsorted(codes, "right") - 1]

    def chars(self, classes: Flags) -> CharSet:
        return CharSet.from_ranges(self.range_starts, classes[self.range_classes])


class _Instruction(NamedTuple):
    kind: str  # match, fork, read, ahead or behind
    next: int = 0
    other: int = 0  # a fork's second choice, or the number of a set
    negated: bool = False


def _may_be_empty(node: Node) -> bool:
    match node:
        case CharSet():
            return False
        case tree.Concat(items):
            return all(map(_may_be_empty, items))
        case tree.Choice(options):
            return any(map(_may_be_empty, options))
        case tree.Repeat(item, least):
            return least == 0 or _may_be_empty(item)
        case tree.Atomic(item) | tree.Capture(item):
            return _may_be_empty(item)
    return True


def _one_character(node: Node) -> CharSet:
    match node:
        case CharSet():
            return node
        case tree.Capture(item):
            return _one_character(item)
        case tree.Choice(options):
            return CharSet.union(map(_one_character, options))
    raise NotRegularError("its regex has a look-around or possessive repeat of more than one character")


class _Program:
    """Instructions are added back to front, so each is made after the one that follows it."""

    def __init__(self, root: Node) -> None:
        self.instructions = [_Instruction("match")]
        self.sets: dict[CharSet, int] = {}
        self.effort = 0
        self.start = self.compile(root, 0)

    def add(self, kind: str, then: int, other: int | CharSet, negated: bool = False) -> int:
        if isinstance(other, CharSet):
            other = self.sets.setdefault(other, len(self.sets))
        self.instructions.append(_Instruction(kind, then, other, negated))
        return len(self.instructions) - 1

    def compile(self, node: Node, then: int) -> int:
        self.effort += 1
        if self.effort > MOST_INSTRUCTIONS:
            raise NotRegularError("its regex is too large for an automaton")
        match node:
            case CharSet():
                return self.add("read", then, node)
            case tree.Concat(items):
                for item in reversed(items):
                    then = self.compile(item, then)
                return then
            case tree.Choice(options):
                rest = self.compile(options[-1], then)
                for option in reversed(options[:-1]):
                    rest = self.add("fork", self.compile(option, then), rest)
                return rest
            case tree.Repeat():
                return self.repeat(node, then, then)
            case tree.Atomic(tree.Repeat(item, least, most, lazy=False)):
                # A possessive repeat may stop short of its limit only where it could not go on.
                chars = _one_character(item)
                return self.repeat(tree.Repeat(chars, least, most), then, self.add("ahead", then, chars, True))
            case tree.Look(item, behind, negated):
                return self.add("behind" if behind else "ahead", then, _one_character(item), negated)
            case tree.Capture(item):
                return self.compile(item, then)
        raise NotRegularError("its regex has a back-reference or an atomic group")

    def repeat(self, node: tree.Repeat, then: int, stop_early: int) -> int:
        item, least, most, lazy = node
        if most != 1 and _may_be_empty(item):
            raise NotRegularError("its regex repeats something that may be empty")
        for _ in range(1 if most is None else most - least):
            fork = self.add("fork", 0, 0)
            again = self.compile(item, fork if most is None else then)
            self.instructions[fork] = _Instruction("fork", *((stop_early, again) if lazy else (again, stop_early)))
            then = fork
        for _ in range(least):
            then = self.compile(item, then)
        return then


# The set and the next instruction of each read that comes next; whether a match ends here; the instructions visited.
_Reads = tuple[list[tuple[int, int]], bool, int]


class _Builder:
    def __init__(self, root: Node) -> None:
        self.program = program = _Program(root)
        if len(program.sets) > 2000:
            raise NotRegularError("its regex has too many different characters for an automaton")
        self.range_starts = range_starts(list(program.sets))
        inside = np.zeros((len(self.range_starts), len(program.sets) + 1), bool)
        for chars, number in program.sets.items():
            inside[:, number] = chars.holds(self.range_starts)
        classes: dict[bytes, int] = {}
        signatures = inside.view(f"V{inside.shape[1]}").ravel().tolist()
        self.range_classes = [classes.setdefault(signature, len(classes)) for signature in signatures]
        # A class is its membership of each set. The edge of the text is in none.
        self.classes = [*classes, bytes(inside.shape[1])]
        self.behind = frozenset(each.other for each in program.instructions if each.kind == "behind")
        ahead = {each.other for each in program.instructions if each.kind == "ahead"}
        self.looked_at = [bytes(char[number] for number in ahead) for char in self.classes]
        self.states: list[tuple[tuple[int, ...], frozenset[int]]] = [((), frozenset())]
        self.numbers = {self.states[DEAD]: DEAD}
        self.work = 0

    def state(self, threads: tuple[int, ...], before: bytes) -> int:
        key = threads, self.behind and frozenset(number for number in self.behind if before[number])
        if key not in self.numbers:
            self.numbers[key] = len(self.states)
            self.states.append(key)
        return self.numbers[key]

    def reads(self, threads: tuple[int, ...], before: frozenset[int], char: bytes) -> _Reads:
        pending, seen, reads, matched = list(reversed(threads)), set(), [], False
        while pending and not matched:  # a match ends every less preferred thread
            if (at := pending.pop()) in seen:
                continue
            seen.add(at)
            kind, then, other, negated = self.program.instructions[at]
            if kind == "read":
                reads.append((other, then))
            elif kind == "fork":
                pending += other, then
            elif kind == "match":
                matched = True
            elif (char[other] if kind == "ahead" else other in before) != negated:
                pending.append(then)
        return reads, matched, len(seen) + 1

    def moves(self, threads: tuple[int, ...], before: frozenset[int]) -> list[int]:
        """By class: twice the next state, plus 1 if a match ends before that character."""
        known: dict[bytes, _Reads] = {}
        row = []
        for char, looked_at in zip(self.classes, self.looked_at, strict=True):
            if looked_at not in known:
                known[looked_at] = self.reads(threads, before, char)
            reads, matched, work = known[looked_at]
            self.work += work
            if self.work > MOST_WORK:
                raise NotRegularError("its regex has too many states for an automaton")
            moved = {then: True for chars, then in reads if char[chars]}
            row.append(2 * self.state(tuple(moved), char) + matched if moved else matched)
        return row


def build_automaton(root: Node) -> Automaton:
    builder = _Builder(root)
    starts = [builder.state((builder.program.start,), before) for before in builder.classes]
    # The list of states grows while it is read.
    moves = np.array([builder.moves(*state) for state in builder.states], np.uint32)
    classes = np.array(builder.range_classes, np.uint32)
    return Automaton(
        builder.range_starts, classes, (moves >> 1).astype(np.uint32), moves & 1 > 0, np.array(starts, np.uint32)
    )
