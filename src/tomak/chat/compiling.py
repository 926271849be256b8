"""Puts checks around the steps that Jinja would compile to plain Python, and keeps the usual steps cheap.

A step on a short text needs no check. Every turn of a loop and every call is checked, so between two checks each step
runs at most once, and the length that counts as short is chosen to make all of them together harmless.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import LoopContext
from jinja2.visitor import NodeTransformer

from tomak.chat import allowance, costs
from tomak.chat.allowance import check, note_cut

_ESCAPING = 8  # the most that escaping multiplies a text's length by
LOOP_FACTS = {"first", "index", "index0", "last", "length", "nextitem", "previtem", "revindex", "revindex0"}
SMALL_NUMBER = 1 << 60
_SIMPLE = (bool, type(None), float, LoopContext)


def _step(value: Any) -> Any:
    check()
    return value


def _slice(value: Any) -> Any:
    check()
    if not isinstance(value, (list, tuple)):
        note_cut()
    return value


def _unpacked(value: Any) -> Any:
    note_cut()
    return _step(value)


def _text(value: Any) -> Any:
    check(costs.of_text(value))
    return value


def _key(value: Any) -> Any:
    if not (-SMALL_NUMBER < value < SMALL_NUMBER if type(value) is int else type(value) in _SIMPLE):
        check(costs.size_of(value))
    return value


def _items(value: Any) -> Any:
    if isinstance(value, (str, bytes)):
        check(costs.GROWTH * len(value))
        note_cut()
    return value


def _joined(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    check(sum(map(costs.of_text, parts)))
    return parts


# No template can spell these names as filters.
GUARDS: dict[str, Callable[[Any], Any]] = {
    f"checked as {guard.__name__}": guard for guard in (_step, _slice, _unpacked, _text, _key, _items, _joined)
}
_NOT_FOR_SHORT_TEXTS = {f"checked as {guard.__name__}" for guard in (_step, _text, _key)}


def _guarded(node: Any, guard: Callable[[Any], Any]) -> Any:
    if isinstance(node, nodes.TemplateData) or (guard in (_text, _key) and _is_literal(node)):
        return node
    return nodes.Filter(node, f"checked as {guard.__name__}", [], [], None, None, lineno=node.lineno)


def _statement(guard: Callable[[Any], Any], line: int) -> nodes.Node:
    return nodes.ExprStmt(_guarded(nodes.Const(None, lineno=line), guard), lineno=line)


def _is_literal(node: Any) -> bool:
    return (
        all(map(_is_literal, node.items)) if isinstance(node, nodes.List | nodes.Tuple) else type(node) is nodes.Const
    )


def _guard_comparison(node: Any) -> None:
    """Comparing with a literal reads no more of a value than the literal holds. Searching for one reads its top."""
    first = node.ops[0]
    if len(node.ops) == 1 and _is_literal(first.expr):
        return
    if len(node.ops) == 1 and _is_literal(node.expr):
        first.expr = _guarded(first.expr, _step)
        return
    for side in (node, *node.ops):
        side.expr = _guarded(side.expr, _key)


class AddGuards(NodeTransformer):
    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        node = self.generic_visit(node)
        match node:
            case nodes.Output():
                node.nodes = [_guarded(part, _text) for part in node.nodes]
            case nodes.For():
                node.iter = _guarded(node.iter, _items)
                node.test = node.test and _guarded(node.test, _step)
                whole = isinstance(node.target, nodes.Name) and not node.recursive
                node.body.insert(0, _statement(_step if whole else _unpacked, node.lineno))
            case nodes.Assign(target=nodes.Tuple()) | nodes.AssignBlock(target=nodes.Tuple()) | nodes.With():
                return [_statement(_unpacked, node.lineno), node]
            case nodes.Concat():
                return _guarded(node, _joined)
            case nodes.Compare():
                _guard_comparison(node)
            case nodes.Pair():
                node.key = _guarded(node.key, _key)
            case nodes.Getitem(arg=nodes.Slice()):
                return _guarded(node, _slice)
            case nodes.Neg():
                return _guarded(node, _step)
            case nodes.Call() | nodes.Filter() | nodes.Test() if node.dyn_args:
                node.dyn_args = _guarded(node.dyn_args, _items)
        return node


class Generator(CodeGenerator):
    """Writes the commonest steps in line. Each falls back on the environment for any value that it did not expect."""

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        steps = sum(1 for _ in node.find_all(nodes.Expr))
        self._short = allowance.LARGEST_VALUE // (_ESCAPING * (steps + 1))
        super().visit_Template(node, frame)

    def _around(self, before: str, node: nodes.Node, after: str, frame: Frame) -> None:
        self.write(before)
        self.visit(node, frame)
        self.write(after)

    def _field(self, node: nodes.Node, name: str, otherwise: str, frame: Frame) -> None:
        it = self.temporary_identifier()
        ending = f") is dict and {name!r} in {it} else environment.{otherwise}({it}, {name!r}))"
        self._around(f"({it}[{name!r}] if type({it} := ", node, ending, frame)

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        if hasattr(dict, node.attr):
            super().visit_Getattr(node, frame)
        elif node.attr in LOOP_FACTS:
            it = self.temporary_identifier()
            ending = f") is LoopContext else environment.getattr({it}, {node.attr!r}))"
            self._around(f"({it}.{node.attr} if type({it} := ", node.node, ending, frame)
        else:
            self._field(node.node, node.attr, "getattr", frame)

    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:
        if isinstance(node.arg, nodes.Const) and type(node.arg.value) is str:
            self._field(node.node, node.arg.value, "getitem", frame)
        else:
            super().visit_Getitem(node, frame)

    def _counting(self, node: Any, frame: Frame) -> bool:
        """Writes a step such as `loop.index0 + 1`, if this is one."""
        step = node.right.value if isinstance(node.right, nodes.Const) else None
        if type(step) is not int or abs(step) > SMALL_NUMBER:
            return False
        it, sign = self.temporary_identifier(), node.operator
        ending = (
            f") is int and abs({it}) < {SMALL_NUMBER} else environment.call_binop(context, {sign!r}, {it}, {step}))"
        )
        self._around(f"({it} {sign} {step} if type({it} := ", node.left, ending, frame)
        return True

    def visit_Sub(self, node: Any, frame: Frame) -> None:
        if not self._counting(node, frame):
            super().visit_Sub(node, frame)

    def visit_Add(self, node: Any, frame: Frame) -> None:
        if self._counting(node, frame):
            return
        terms = []
        while isinstance(node, nodes.Add):
            terms.append(node.right)
            node = node.left
        self.write(f"environment.add(context, {self._short}")
        for term in (node, *reversed(terms)):
            self._around(", ", term, "", frame)
        self.write(")")

    def visit_Filter(self, node: Any, frame: Frame) -> None:
        if isinstance(node.node, nodes.Concat) and GUARDS.get(node.name) is _joined:
            parts = nodes.Tuple(node.node.nodes, "load")
            self._around(f"environment.join(context, {self.filters[node.name]}(", parts, "))", frame)
        elif node.name in _NOT_FOR_SHORT_TEXTS and not isinstance(node.node, nodes.Const):
            it = self.temporary_identifier()
            ending = f") is str and len({it}) < {self._short} else {self.filters[node.name]}({it}))"
            self._around(f"({it} if type({it} := ", node.node, ending, frame)
        else:
            super().visit_Filter(node, frame)
