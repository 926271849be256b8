"""Turns a regex's tree into the instructions from which its automata are built."""

from __future__ import annotations

from tomak._support.named_tuple import NamedTuple
from tomak._text.charset import CharSet
from tomak._text.regex import tree as tree
from tomak._text.regex.tree import Look, Node, Repeat, concat

MOST_INSTRUCTIONS = 20_000
_NOTHING_MORE = concat()


class NotRegularError(Exception):
    """The regex has no automaton, and needs a backtracking engine. The message says why."""


class Instruction(NamedTuple):
    kind: str  # match, fork, read, search_start, or a look: ahead or behind at one character, or far_ahead
    next: int = 0
    other: int = 0  # a fork's second choice, or the number of a set or of a long look-ahead
    negated: bool = False


class LookAhead(NamedTuple):
    """The first and last of the instructions of a look-ahead that may read more than one character."""

    start: int
    match: int


class Instructions:
    """They are added back to front, so each is made after the one that follows it."""

    def __init__(self, root: Node) -> None:
        self.all = [Instruction("match")]
        self._inside = [False]
        self.sets: dict[CharSet, int] = {}
        self.look_aheads: list[LookAhead] = []  # each comes after those inside it
        self._look_numbers: dict[object, int] = {}
        self._effort = self._looking = 0
        try:
            self.start = self._compile(root, 0)
        except RecursionError:
            raise NotRegularError("its atomic groups nest too deep for an automaton") from None

    def outside_look_aheads(self) -> list[Instruction]:
        return [each for each, inside in zip(self.all, self._inside, strict=True) if not inside]

    def _add(self, kind: str, then: int = 0, other: int | CharSet = 0, negated: bool = False) -> int:
        if isinstance(other, CharSet):
            other = self.sets.setdefault(other, len(self.sets))
        self.all.append(Instruction(kind, then, other, negated))
        self._inside.append(self._looking > 0)
        return len(self.all) - 1

    def _compile(self, node: Node, then: int, rest: Node | None = None) -> int:
        """Within an atomic group, `rest` is what follows `node` there.

        Such a group keeps only its first match. So a second choice is open only where the first could not reach
        the group's end, which is a negative look-ahead.
        """
        self._effort += 1
        if self._effort > MOST_INSTRUCTIONS:
            raise NotRegularError("it is too large for an automaton")
        match node:
            case CharSet():
                return self._add("read", then, node)
            case tree.Concat(items):
                for item in reversed(items):
                    then, rest = self._compile(item, then, rest), _joined(item, rest)
                return then
            case tree.Choice(options):
                second = self._compile(options[-1], then, rest)
                for option in reversed(options[:-1]):
                    second = self._add("fork", self._compile(option, then, rest), self._unless(option, rest, second))
                return second
            case Repeat():
                return self._repeat(node, then, rest)
            case tree.Atomic(item):
                return self._compile(item, then, _NOTHING_MORE)
            case Look():
                return self._look(node, then)
            case tree.Capture(item):
                return self._compile(item, then, rest)
            case tree.SearchStart() if not self._looking:
                return self._add("search_start", then)
        raise NotRegularError(r"it has a back reference, or \G in a look-ahead")

    def _unless(self, first: Node, rest: Node | None, second: int) -> int:
        return second if rest is None else self._look(Look(concat(first, rest), negated=True), second)

    def _look(self, node: Look, then: int) -> int:
        item = node.item if node.behind else _without_optional_end(node.item)
        if (chars := tree.one_character(item)) is not None:
            return self._add("behind" if node.behind else "ahead", then, chars, node.negated)
        if node.behind:
            raise NotRegularError("it looks behind at more than one character")
        self._effort += sum(1 for _ in tree.walk(item))
        if (key := tree.key_of(item)) not in self._look_numbers:
            match = self._add("match")
            self._looking += 1
            self.look_aheads.append(LookAhead(self._compile(item, match), match))
            self._looking -= 1
            self._look_numbers[key] = len(self.look_aheads) - 1
        return self._add("far_ahead", then, self._look_numbers[key], node.negated)

    def _repeat(self, node: Repeat, then: int, rest: Node | None) -> int:
        item, least, most, lazy = node
        # An empty round ends the repeat, whereas an automaton just drops it. That is the same if it was tried last.
        if most != 1 and tree.may_be_empty(item) and (rest is not None or not _tries_empty_last(item)):
            raise NotRegularError("it repeats something that prefers to be empty")
        stop = then
        for later in range(1 if most is None else most - least):
            after = _joined(Repeat(item, 0, None if most is None else later, lazy), rest)
            fork = self._add("fork")
            again = self._compile(item, fork if most is None else then, after)
            choices = (
                (stop, self._unless(_NOTHING_MORE, rest, again)) if lazy else (again, self._unless(item, after, stop))
            )
            self.all[fork] = Instruction("fork", *choices)
            then = fork
        for later in range(least):
            after = _joined(Repeat(item, later, None if most is None else most - least + later, lazy), rest)
            then = self._compile(item, then, after)
        return then


def _tries_empty_last(node: Node) -> bool:
    if not tree.may_be_empty(node):
        return True
    match node:
        case tree.Concat(items):
            return all(map(_tries_empty_last, items))
        case tree.Choice(options):
            return not any(map(tree.may_be_empty, options[:-1])) and _tries_empty_last(options[-1])
        case Repeat(item, lazy=lazy):
            return not lazy and _tries_empty_last(item)
        case tree.Capture(item) | tree.Atomic(item):
            return _tries_empty_last(item)
    return True


def _joined(first: Node, rest: Node | None) -> Node | None:
    return None if rest is None else concat(first, rest)


def _without_optional_end(node: Node) -> Node:
    """A shorter regex that matches at the same places. `\\d\\d*` becomes `\\d`, so `\\d++` needs no long look-ahead."""
    match node:
        case tree.Concat(items):
            for at in reversed(range(len(items))):
                last = _without_optional_end(items[at])
                if not (isinstance(last, tree.Concat) and not last.items):
                    return concat(*items[:at], last)
            return _NOTHING_MORE
        case Repeat(_, 0):
            return _NOTHING_MORE
    return node
