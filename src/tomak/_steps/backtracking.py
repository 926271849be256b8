"""Compiles a regex that has no automaton for the kernel's backtracker. `backtracker.h` explains the instructions."""

from itertools import chain

from tomak import _kernel
from tomak._kernel import RegexOp
from tomak._text.charset import CharSet, as_codes
from tomak._text.regex import tree
from tomak._text.regex.pattern import Pattern

_NO_LIMIT = 2**32 - 1
_TARGET = 3


def native_backtracker(pattern: Pattern) -> _kernel.Backtracker:
    pattern.check_size()  # what the eager run refuses is refused here too
    code = _Code(pattern.tree)
    sizes = as_codes(len(chars.flips) for chars in code.sets)
    flips = as_codes(chain.from_iterable(chars.flips for chars in code.sets))
    return _kernel.Backtracker(as_codes(chain.from_iterable(code.instructions)), sizes, flips, pattern.check_time)


class _Code:
    def __init__(self, root: tree.Node) -> None:
        self.instructions: list[list[int]] = []
        self.sets: dict[CharSet, int] = {}
        nodes = list(tree.walk(root))
        self.groups = [node for node in nodes if isinstance(node, tree.Capture)]
        # Loops, and the groups that are referred to, are numbered by their node's identity.
        referred = {id(self.groups[node.group - 1]) for node in nodes if isinstance(node, tree.BackReference)}
        self.numbers = {group: number for number, group in enumerate(referred)}
        self.compile(root, backward=False)
        self.add(RegexOp.MATCH)

    def add(
        self, op: int, operand: int | CharSet = 0, backward: bool = False, least: int = 0, most: int | None = 0
    ) -> int:
        if isinstance(operand, CharSet):
            operand = self.sets.setdefault(operand, len(self.sets))
        self.instructions.append([op, backward, operand, 0, least, _NO_LIMIT if most is None else most])
        return len(self.instructions) - 1

    def point_here(self, instruction: int) -> None:
        self.instructions[instruction][_TARGET] = len(self.instructions)

    def compile(self, node: tree.Node, backward: bool) -> None:
        match node:
            case CharSet():
                self.add(RegexOp.READ, node, backward)
            case tree.Concat(items):
                for item in reversed(items) if backward else items:
                    self.compile(item, backward)
            case tree.Choice(options):
                self.choice(options, backward)
            case tree.Repeat(CharSet() as chars, least, most, lazy=False):
                self.add(RegexOp.READ_MANY, chars, backward, least, most)
            case tree.Repeat():
                self.loop(node, backward)
            case tree.Look(item, behind, negated):
                self.body(RegexOp.LOOK_NOT if negated else RegexOp.LOOK, item, behind)
            case tree.Atomic(item):
                self.body(RegexOp.ATOMIC, item, backward)
            case tree.Capture(item) if id(node) in self.numbers:
                self.add(RegexOp.OPEN_GROUP, self.numbers[id(node)])
                self.compile(item, backward)
                self.add(RegexOp.CLOSE_GROUP, self.numbers[id(node)])
            case tree.Capture(item):
                self.compile(item, backward)
            case tree.BackReference(group):
                self.add(RegexOp.READ_GROUP, self.numbers[id(self.groups[group - 1])], backward)
            case tree.SearchStart():
                self.add(RegexOp.SEARCH_START)

    def choice(self, options: tuple[tree.Node, ...], backward: bool) -> None:
        jumps = []
        for option in options[:-1]:
            fork = self.add(RegexOp.FORK)
            self.compile(option, backward)
            jumps.append(self.add(RegexOp.JUMP))
            self.point_here(fork)
        self.compile(options[-1], backward)
        for jump in jumps:
            self.point_here(jump)

    def loop(self, node: tree.Repeat, backward: bool) -> None:
        number = self.numbers.setdefault(id(node), len(self.numbers))
        self.add(RegexOp.ENTER_LOOP, number)
        top = self.add(RegexOp.LAZY_LOOP if node.lazy else RegexOp.LOOP, number, backward, node.least, node.most)
        self.add(RegexOp.COUNT_ROUND, number)
        self.compile(node.item, backward)
        self.instructions[self.add(RegexOp.JUMP)][_TARGET] = top
        self.point_here(top)

    def body(self, op: int, item: tree.Node, backward: bool) -> None:
        head = self.add(op)
        self.compile(item, backward)
        self.add(RegexOp.MATCH)
        self.point_here(head)
