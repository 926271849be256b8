"""Jinja's sandbox, with every step of a template held to its allowance."""

from __future__ import annotations

import io
import pprint
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from types import GeneratorType
from typing import Any

from jinja2 import nodes
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import generate_lorem_ipsum
from jinja2.visitor import NodeTransformer

from tomak.chat import costs
from tomak.chat.allowance import check

# These look at one item at a time, if at any, so the size of their subject does not matter.
_SHALLOW_FILTERS = {
    *("attr", "count", "d", "default", "first", "items", "last", "length", "random"),
    *("map", "reject", "rejectattr", "select", "selectattr"),
}
_SHALLOW_METHODS = {"get", "items", "keys", "values"}
_TYPE_TESTS = {
    *("boolean", "callable", "defined", "escaped", "false", "float", "integer", "iterable", "mapping", "none"),
    *("number", "sameas", "sequence", "string", "true", "undefined"),
}
_DATA = (str, bytes, int, dict, *costs.COLLECTIONS)


def _stepwise(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        check()
        yield item


def _measurable(values: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    """The values with their generators run to the end: as lists, to be measured, and as generators again."""
    pairs = [(list(value) if isinstance(value, GeneratorType) else value, value) for value in values]
    return [listed for listed, _ in pairs], [value if listed is value else _stepwise(listed) for listed, value in pairs]


def _metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A filter or a test that first checks its cost."""
    start = int(hasattr(function, "jinja_pass_arg"))  # Jinja then passes an object of its own first

    @wraps(function)
    def shallow(*args: Any, **kwargs: Any) -> Any:
        check(0 if name in ("d", "default") else costs.GROWTH * costs.size_of((args[start + 1 :], kwargs)))
        return _lazily(function(*args, **kwargs))

    @wraps(function)
    def deep(*args: Any, **kwargs: Any) -> Any:
        (subject, *others), given = _measurable(args[start:])
        check(costs.of_filter(name, subject, others, kwargs))
        return _lazily(function(*args[:start], *given, **kwargs))

    return shallow if name in _SHALLOW_FILTERS else deep


def _lazily(result: Any) -> Any:
    return _stepwise(result) if isinstance(result, Iterator) and not isinstance(result, LoopContext) else result


class _Paper(io.StringIO):
    def write(self, text: str) -> int:
        check(self.tell() + len(text))
        return super().write(text)


def _pretty(value: Any) -> str:
    """Jinja's `pprint`. It indents by the length of keys, so only the writing tells its size."""
    pprint.pprint(value, paper := _Paper())
    return paper.getvalue().removesuffix("\n")


def _filler(n: int = 5, html: bool = True, min: int = 20, max: int = 100) -> str:
    """Jinja's `lipsum`: `n` paragraphs of up to `max` words, which it draws one by one."""
    check(100 * abs(n) * (abs(max) + 1))
    return generate_lorem_ipsum(n, html, min, max)


def _guard(cost: Callable[[Any], int]) -> Callable[[Any], Any]:
    def guarded(value: Any) -> Any:
        check(cost(value))
        return value

    return guarded


# For the steps that Jinja compiles to plain Python. No template can spell these names as filters.
_GUARDS = {
    "a step": _guard(lambda _: 0),
    "a text": _guard(costs.of_text),
    "texts": _guard(lambda parts: sum(map(costs.of_text, parts))),
    "a key": _guard(lambda value: 0 if isinstance(value, LoopContext) else costs.size_of(value)),
    "items": _guard(lambda value: costs.GROWTH * len(value) if isinstance(value, str | bytes) else 0),
}


def _guarded(node: Any, guard: str) -> Any:
    return nodes.Filter(node, f"checked as {guard}", [], [], None, None, lineno=node.lineno)


class _AddGuards(NodeTransformer):
    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        node = self.generic_visit(node)
        match node:
            case nodes.Output():
                node.nodes = [_guarded(part, "a text") for part in node.nodes]
            case nodes.For():
                node.iter = _guarded(node.iter, "items")
                node.test = node.test and _guarded(node.test, "a step")
                node.body.insert(0, nodes.ExprStmt(_guarded(nodes.Const(None), "a step"), lineno=node.lineno))
            case nodes.Concat():
                parts = _guarded(nodes.Tuple(node.nodes, "load", lineno=node.lineno), "texts")
                return nodes.Filter(parts, "join", [], [], None, None, lineno=node.lineno)
            case nodes.Compare() | nodes.Operand() if not isinstance(node.expr, nodes.Const):
                node.expr = _guarded(node.expr, "a key")
            case nodes.Pair():
                node.key = _guarded(node.key, "a key")
            case nodes.Getitem(arg=nodes.Slice()) | nodes.Neg():
                return _guarded(node, "a step")
            case nodes.Call() | nodes.Filter() | nodes.Test() if node.dyn_args:
                node.dyn_args = _guarded(node.dyn_args, "items")
        return node


class MeteredEnvironment(ImmutableSandboxedEnvironment):
    """Compile templates with `from_tree`, and render them inside `allowance.granted`."""

    intercepted_binops = frozenset(ImmutableSandboxedEnvironment.default_binop_table)

    def __init__(self, filters: dict[str, Callable[..., Any]], **options: Any) -> None:
        super().__init__(optimized=False, **options)
        self.globals["lipsum"] = _filler
        self.filters = {
            name: _metered(name, each) for name, each in (self.filters | filters | {"pprint": _pretty}).items()
        }
        self.filters |= {f"checked as {name}": guard for name, guard in _GUARDS.items()}
        tests: dict[str, Any] = self.tests
        self.tests = tests | {name: _metered(name, tests[name]) for name in tests.keys() - _TYPE_TESTS}

    def from_tree(self, tree: nodes.Template) -> Any:
        return self.from_string(_AddGuards().visit(tree).set_environment(self))

    def concat(self, parts: Iterable[str]) -> str:
        kept, size = [], 0
        for part in parts:
            kept.append(part)
            check(size := size + len(part))
        return "".join(kept)

    def getitem(self, obj: Any, argument: Any) -> Any:
        check(costs.size_of(argument) if isinstance(argument, tuple) else 0)  # hashing reads all of it
        return super().getitem(obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        check(costs.of_operator(operator, left, right))
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(function, Macro | LoopContext):  # the template's own code
            check()
            return super().call(context, function, *args, **kwargs)
        method = getattr(function, "__wrapped__", function)  # the sandbox wraps `str.format`
        name, subject = getattr(method, "__name__", ""), getattr(method, "__self__", None)
        named = {key: value for key, value in kwargs.items() if key not in ("_loop_vars", "_block_vars")}
        listed, given = _measurable(args)
        if isinstance(subject, str) and name in ("format", "format_map"):
            fields = (args, named) if name == "format" else ((), *args)
            check(costs.GROWTH * len(subject))
            costs.FormatTrial(self).vformat(subject, *fields)
        elif isinstance(subject, _DATA) and name not in _SHALLOW_METHODS:
            check(costs.of_call(name, subject, [*listed, *named.values()]))
        else:
            check(costs.GROWTH * sum(map(costs.size_of, [*listed, *named.values()])))
        return super().call(context, function, *given, **kwargs)
