"""Runs a chat template, which is a stranger's code, with no reach beyond the data that it is given."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from datetime import datetime
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tomak.errors import InvalidValueError, TimeLimitError

SECONDS = 20
LARGEST_VALUE = 1 << 28  # characters, items or bits
_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))
_generation_marks: ContextVar[tuple[str, str]] = ContextVar("generation_marks", default=("", ""))


class ChatTemplateError(InvalidValueError, jinja2.TemplateError):
    """A template is broken, or refuses the messages."""


def _check_limits(size: int = 0) -> None:
    if size > LARGEST_VALUE:
        raise ChatTemplateError(f"The chat template makes a value over the size limit of {LARGEST_VALUE:,}.")
    if time.monotonic() > _deadline.get():
        raise TimeLimitError(f"The chat template ran for more than {SECONDS} seconds. Check its loops.")


def _within_limits(value: Any) -> Any:
    _check_limits(len(value) if isinstance(value, str | list) else 0)
    return value


class _Generation(Extension):
    """`{% generation %}` encloses what the assistant says."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("enclose"), [], [], body, lineno=line)

    def enclose(self, caller: Callable[[], str]) -> str:
        opening, closing = _generation_marks.get()
        return opening + caller() + closing


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["+", "*", "**"])

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _within_limits(super().call(context, function, *args, **_within_limits(kwargs)))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        match operator, left, right:
            case ("*", str() | list() | tuple() as part, int(times)) | (
                "*",
                int(times),
                str() | list() | tuple() as part,
            ):
                _check_limits(len(part) * times)
            case "*", int(), int():
                _check_limits(left.bit_length() * right.bit_length())
            case "**", int(), int():
                _check_limits((left.bit_length() * max(right, 0)) ** 2)
        return _within_limits(super().call_binop(context, operator, left, right))


def _refuse(message: str) -> None:
    raise ChatTemplateError(message)


def _to_json(
    value: Any, ensure_ascii: bool = False, indent: Any = None, separators: Any = None, sort_keys: bool = False
) -> str:
    """Jinja's own filter escapes HTML, which models were not trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


_sandbox = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols])
_sandbox.filters |= {"tojson": _to_json, "within_limits": _within_limits}
_sandbox.globals |= {"raise_exception": _refuse, "strftime_now": lambda form: datetime.now().strftime(form)}


class Template:
    def __init__(self, source: str) -> None:
        self.source = source
        try:
            tree = _sandbox.parse(source)
            self._read(tree)
            for loop in list(tree.find_all(nodes.For)):
                loop.iter = _checked(loop.iter)
            for assignment in list(tree.find_all(nodes.Assign)):
                assignment.node = _checked(assignment.node)
            self._compiled = _sandbox.from_string(tree.set_environment(_sandbox))  # type: ignore[arg-type]
        except jinja2.TemplateSyntaxError as error:
            raise ChatTemplateError(f"The chat template, line {error.lineno}: {error.message}") from error
        except (RecursionError, SyntaxError) as error:
            raise ChatTemplateError(f"The chat template cannot be compiled: {error}") from error

    def _read(self, tree: nodes.Template) -> None:
        constants = [node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)]
        self.literal_text = "\0".join(constants + [node.data for node in tree.find_all(nodes.TemplateData)])
        self.has_generation_blocks = any(node.name == "enclose" for node in tree.find_all(nodes.ExtensionAttribute))
        # The texts, such as </think>, at which the template takes a message apart.
        self.delimiters = {
            call.args[0].value
            for call in tree.find_all(nodes.Call)
            if isinstance(call.node, nodes.Getattr) and call.node.attr in ("split", "rsplit", "partition", "rpartition")
            if call.args and isinstance(call.args[0], nodes.Const) and isinstance(call.args[0].value, str)
        }

    def render(self, variables: Mapping[str, Any], generation_marks: tuple[str, str] = ("", "")) -> str:
        _deadline.set(time.monotonic() + SECONDS)
        _generation_marks.set(generation_marks)
        parts, size = [], 0
        try:
            for part in self._compiled.generate(variables):
                parts.append(part)
                _check_limits(size := size + len(part))
        except (ChatTemplateError, TimeLimitError):
            raise
        except Exception as error:
            raise ChatTemplateError(
                f"The chat template failed on these messages: {type(error).__name__}: {error}"
            ) from error
        finally:
            _deadline.set(float("inf"))
        return "".join(parts)


def _checked(expression: nodes.Node) -> nodes.Filter:
    return nodes.Filter(expression, "within_limits", [], [], None, None, lineno=expression.lineno)


compiled = lru_cache(64)(Template)
