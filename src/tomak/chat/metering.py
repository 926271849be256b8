"""Jinja's sandbox, with every step of a template held to its allowance."""

from __future__ import annotations

import io
import pprint
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from itertools import islice
from types import BuiltinMethodType, GeneratorType
from typing import Any

from jinja2 import nodes
from jinja2.filters import sync_do_join
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace, generate_lorem_ipsum

from tomak.chat import costs
from tomak.chat.allowance import check, note_cut
from tomak.chat.compiling import GUARDS, SMALL_NUMBER, AddGuards, Generator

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
# Filters and tests that leave every text whole, if they are given nothing but their subject.
_KEEPING_WHOLE = {"count", "even", "items", "length", "odd", "safe", "string", "trim"}
_KEEPING_WHOLE_ALWAYS = {"d", "default", "eq", "equalto", "in", "ne", "tojson"}
_SEARCHING, _STRIPPING = {"count", "endswith", "find", "startswith"}, {"lstrip", "rstrip", "strip"}
_TEXT_METHODS = {*_SEARCHING, *_STRIPPING, "split"}
_HARMLESS_ATTRIBUTES: dict[type, set[str]] = {str: _TEXT_METHODS, dict: _SHALLOW_METHODS}
_OF_DICTS = frozenset(dir(dict))
_SHORT_KEY = 1000
_PARTS_AT_ONCE = 256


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

    is_shallow, is_linear = name in _SHALLOW_FILTERS, name in ("safe", "string", "trim")

    @wraps(function)
    def metered(*args: Any, **kwargs: Any) -> Any:
        is_bare = len(args) == start + 1 and not kwargs
        if not (name in _KEEPING_WHOLE_ALWAYS or (is_bare and name in _KEEPING_WHOLE)):
            note_cut()
        if is_linear and is_bare and type(args[start]) is str:
            check(len(args[start]))
            return function(*args)
        if is_shallow:
            is_free = is_bare or name in ("d", "default")
            check(0 if is_free else costs.GROWTH * costs.size_of((args[start + 1 :], kwargs)))
            return _lazily(function(*args, **kwargs))
        (subject, *others), given = _measurable(args[start:])
        check(costs.of_filter(name, subject, others, kwargs))
        return _lazily(function(*args[:start], *given, **kwargs))

    return metered


def _lazily(result: Any) -> Any:
    if type(result) in (str, int, bool, list):
        return result
    return _stepwise(result) if isinstance(result, Iterator) and not isinstance(result, LoopContext) else result


def _search_or_trim(method: Any, args: tuple[Any, ...]) -> Any:
    """Calls one of _TEXT_METHODS with at most one argument, which is a text."""
    name, size, given = method.__name__, len(method.__self__), len(args[0]) if args else 0
    check((size + 1) * (costs.GROWTH + given) if name in _STRIPPING else costs.GROWTH * (size + given))
    result = method(*args)
    if len(result) > 1 if name == "split" else name in _STRIPPING and given and not args[0].isspace():
        note_cut()
    return result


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


class MeteredEnvironment(ImmutableSandboxedEnvironment):
    """Compile templates with `from_tree`, and render them inside `Allowance.spend_on`."""

    intercepted_binops = frozenset(ImmutableSandboxedEnvironment.default_binop_table)
    code_generator_class = Generator

    def __init__(self, filters: dict[str, Callable[..., Any]], **options: Any) -> None:
        super().__init__(optimized=False, **options)
        self.globals["lipsum"] = _filler
        self.filters = {
            name: _metered(name, each) for name, each in (self.filters | filters | {"pprint": _pretty}).items()
        }
        self.filters |= GUARDS
        tests: dict[str, Any] = self.tests
        self.tests = tests | {name: _metered(name, tests[name]) for name in tests.keys() - _TYPE_TESTS}

    def from_tree(self, tree: nodes.Template) -> Any:
        return self.from_string(AddGuards().visit(tree).set_environment(self))

    def concat(self, parts: Iterable[str]) -> str:
        if type(parts) is list:
            check(sum(map(len, parts)))
            return "".join(parts)
        kept, size, coming = [], 0, iter(parts)
        while more := list(islice(coming, _PARTS_AT_ONCE)):
            kept += more
            check(size := size + sum(map(len, more)))
        return "".join(kept)

    def add(self, context: Context, short: int, *terms: Any) -> Any:
        """A chain of `+`."""
        for term in terms:
            if type(term) is not str or len(term) > short:
                total = terms[0]
                for each in terms[1:]:
                    total = self.call_binop(context, "+", total, each)
                return total
        return "".join(terms)

    def join(self, context: Context, parts: tuple[Any, ...]) -> str:
        """A chain of `~`, whose size has been checked."""
        return sync_do_join(context.eval_ctx, parts) if context.eval_ctx.autoescape else "".join(map(str, parts))

    def getattr(self, obj: Any, attribute: str) -> Any:
        """The sandbox's own way is slow, so what it is known to allow is answered first."""
        kind = type(obj)
        if kind is dict and attribute not in _OF_DICTS:
            return obj[attribute] if attribute in obj else self.undefined(None, obj, attribute)
        if kind is Namespace and not attribute.startswith("_"):
            if attribute in (values := object.__getattribute__(obj, "_Namespace__attrs")):
                return values[attribute]
        elif attribute in _HARMLESS_ATTRIBUTES.get(kind, ()):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if type(obj) is dict and type(argument) is str and len(argument) < _SHORT_KEY and argument not in _OF_DICTS:
            return self.getattr(obj, argument)
        if type(obj) is list and type(argument) is int and 0 <= argument < len(obj):
            return obj[argument]
        check(costs.size_of(argument) if isinstance(argument, tuple) else 0)  # hashing reads all of it
        if isinstance(obj, (str, bytes)):
            note_cut()
        return super().getitem(obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if not (type(left) is type(right) is int and operator != "**" and abs(left) + abs(right) < SMALL_NUMBER):
            check(costs.of_operator(operator, left, right))
            if operator == "%":
                note_cut()
        return self.binop_table[operator](left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        named, kind = kwargs, type(function)
        if kwargs:
            named = {key: value for key, value in kwargs.items() if key not in ("_loop_vars", "_block_vars")}
        if kind is BuiltinMethodType and not named and (not args or type(args[0]) is str):
            if type(function.__self__) is str and function.__name__ in _TEXT_METHODS and len(args) < 2:
                return _search_or_trim(function, args)
            if type(function.__self__) is dict and function.__name__ in _SHALLOW_METHODS:
                check()
                return function(*args)
        if kind is Macro:  # the template's own code
            check()
            return function(context.eval_ctx, *args, **named)
        if function is Namespace and not args:  # it only holds its values
            check()
            return Namespace(named)
        if kind is LoopContext:
            check()
            return super().call(context, function, *args, **kwargs)
        if function is not self.globals["range"]:
            note_cut()
        method = getattr(function, "__wrapped__", function)  # the sandbox wraps `str.format`
        name, subject = getattr(method, "__name__", ""), getattr(method, "__self__", None)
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
