"""Runs a chat template, which is a stranger's code, with no reach beyond the data that it is given."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from datetime import datetime
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context

from tomak.chat.allowance import Allowance, ChatTemplateError
from tomak.chat.metering import MeteredEnvironment
from tomak.errors import TimeLimitError

LONGEST_TEMPLATE = 250_000  # characters
_SPLITTING = ("split", "rsplit", "partition", "rpartition")
# Filters and methods that treat a sign otherwise than a letter.
_READING_CHARACTERS = {
    *("e", "escape", "forceescape", "striptags", "urlencode", "urlize", "xmlattr", "encode", "title", "wordcount"),
    *("dictsort", "sort", "isalnum", "isalpha", "isascii"),
}
_CAPTURING = (nodes.Macro, nodes.CallBlock, nodes.FilterBlock, nodes.AssignBlock, nodes.Block, nodes.For)
_generation_marks: ContextVar[tuple[str, str]] = ContextVar("generation_marks", default=("", ""))


class _Generation(Extension):
    """`{% generation %}` encloses what the assistant says."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        opening, closing = (nodes.Output([self.attr(name, line)], lineno=line) for name in ("opening", "closing"))
        return nodes.Scope([opening, *body, closing], lineno=line)

    @property
    def opening(self) -> str:
        return _generation_marks.get()[0]

    @property
    def closing(self) -> str:
        return _generation_marks.get()[1]


def _refuse(message: str) -> None:
    raise ChatTemplateError(message)


def _to_json(
    value: Any, ensure_ascii: bool = False, indent: Any = None, separators: Any = None, sort_keys: bool = False
) -> str:
    """Jinja's own filter escapes HTML, which models were not trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


_sandbox = MeteredEnvironment(
    {"tojson": _to_json}, trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
)
_sandbox.globals |= {"raise_exception": _refuse, "strftime_now": lambda form: datetime.now().strftime(form)}


def _texts(expressions: Iterable[nodes.Node]) -> frozenset[str]:
    constants = (node for each in expressions for node in (each, *each.find_all(nodes.Const)))
    return frozenset(node.value for node in constants if type(node) is nodes.Const and type(node.value) is str) - {""}


class ChatTemplate:
    def __init__(self, source: str) -> None:
        if len(source) > LONGEST_TEMPLATE:
            raise ChatTemplateError(f"A chat template may have {LONGEST_TEMPLATE:,} characters, not {len(source):,}.")
        self.source = source
        try:
            tree = _sandbox.parse(source)
            self._read(tree)
            self._compiled = _sandbox.from_tree(tree)
        except jinja2.TemplateSyntaxError as error:
            raise ChatTemplateError(f"The chat template, line {error.lineno}: {error.message}") from error
        except (RecursionError, SyntaxError) as error:
            raise ChatTemplateError(f"The chat template cannot be compiled: {error}") from error

    def _read(self, tree: nodes.Template) -> None:
        constants = [node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)]
        self.literal_text = "\0".join(constants + [node.data for node in tree.find_all(nodes.TemplateData)])
        self.has_generation_blocks = tree.find(nodes.ExtensionAttribute) is not None
        # Only where its output is captured can a template see the marks around those blocks.
        self.sees_marks = any(
            node.find(nodes.ExtensionAttribute) and (not isinstance(node, nodes.For) or node.recursive)
            for node in tree.find_all(_CAPTURING)
        )
        self.names = frozenset(node.name for node in tree.find_all(nodes.Name))
        calls = [(node.node.attr, node.args) for node in tree.find_all(nodes.Call) if type(node.node) is nodes.Getattr]
        filters = [(node.name, node.args) for node in tree.find_all(nodes.Filter)]
        compared = [
            side for node in tree.find_all(nodes.Compare) for side in (node.expr, *(each.expr for each in node.ops))
        ]
        # The texts, such as </think>, at which the template takes a message apart, and all that it looks for in one.
        self.delimiters = _texts(part for name, args in calls if name in _SPLITTING for part in args[:1])
        self.sought = _texts([*compared, *(part for _, args in calls + filters for part in args[:1])])
        self.reads_characters = any(name in _READING_CHARACTERS for name, _ in calls + filters)

    def render(
        self, variables: Mapping[str, Any], generation_marks: tuple[str, str] = ("", ""), cuts: list[bool] | None = None
    ) -> str:
        """`cuts` is told whether the template did more with some text than to trim, quote and join it."""
        _generation_marks.set(generation_marks)
        allowance, compiled = Allowance(variables), self._compiled
        context = Context(_sandbox, {**_sandbox.globals, **variables}, None, compiled.blocks)
        try:
            return allowance.spend_on(lambda: _sandbox.concat(compiled.root_render_func(context)))
        except (ChatTemplateError, TimeLimitError, MemoryError):
            raise
        except Exception as error:
            raise ChatTemplateError(
                f"The chat template failed on these messages: {type(error).__name__}: {error!s:.1000}"
            ) from error
        finally:
            if cuts is not None:
                cuts.append(allowance.has_cut)


compiled = lru_cache(64)(ChatTemplate)
