"""What one step of a template could take, in characters. It must be known beforehand: a step cannot be interrupted."""

from __future__ import annotations

import re
from collections.abc import ItemsView, KeysView, Mapping, Sequence, ValuesView
from typing import Any

from jinja2 import Environment
from jinja2.runtime import LoopContext
from jinja2.sandbox import SandboxedFormatter
from jinja2.utils import Namespace

from tomak.chat import allowance

ITEM = 8
_FEW = 1000  # items, which may be listed before their number is checked
GROWTH = 50  # the most that escaping a text, or making an object of each of its characters, multiplies its size by
COLLECTIONS = (list, tuple, set, frozenset, KeysView, ValuesView, ItemsView)

# Filters, tests and methods, by what they cost. For any other, the arguments' size multiplies the subject's.
_ADDING = {
    *("count", "endswith", "find", "index", "partition", "removeprefix", "removesuffix", "split", "startswith"),
    *("truncate", "in", "eq", "equalto", "ne", "==", "!="),
}
_TAKING_WIDTHS = {"batch", "center", "expandtabs", "indent", "ljust", "rjust", "round", "slice", "to_bytes", "tojson"}
_TAKING_WIDTHS |= {"zfill"}
_QUADRATIC = {"striptags", "sum", "unique", "urlize", "wordwrap"}


def size_of(value: Any) -> int:
    """About the length of its text. A part that is there twice counts twice, so a short list can be huge."""
    if type(value) is str:
        return len(value)
    size, level, per_item = 0, [value], ITEM
    while level:
        below: list[Any] = []
        for part in level:
            if isinstance(part, (str, bytes)):
                size += len(part)
            elif type(part) in (dict, list) and len(part) < _FEW and len(below) < _FEW:
                size += per_item * len(part)
                below += part
                below += part.values() if type(part) is dict else ()
            elif isinstance(part, (dict, *COLLECTIONS)):
                allowance.check(size := size + per_item * len(part))
                below += [*part, *part.values()] if isinstance(part, dict) else part
            elif isinstance(part, int):
                size += _size_of_number(part.bit_length())
            elif isinstance(part, Namespace):
                below.append(part._Namespace__attrs)
            else:
                size += ITEM * len(part) if isinstance(part, (range, LoopContext)) else len(repr(part))
                allowance.check(size)
        allowance.check(size)
        level, per_item = below, per_item + 1  # deeper items are indented further
    return size


def _size_of_number(bits: int) -> int:
    return 1 + bits * bits // 64  # dividing and printing take quadratic time


def of_text(value: Any) -> int:
    return len(value) if isinstance(value, str) else GROWTH * size_of(value)


def of_operator(operator: str, left: Any, right: Any) -> int:
    match operator, left, right:
        case "+", str() | bytes(), str() | bytes():
            return len(left) + len(right)
        case "+", list() | tuple(), list() | tuple():
            return ITEM * (len(left) + len(right))
        case ("*", Sequence() as part, int(times)) | ("*", int(times), Sequence() as part):
            return times * len(part) * (1 if isinstance(part, str | bytes) else ITEM)
        case "**", int(), int():
            return _size_of_number(left.bit_length() * max(right, 0))
        case "%", str() | bytes(), _:
            return _of_percent(left, right)
        case _, int(), int():
            return _size_of_number(left.bit_length() + right.bit_length())
    return GROWTH * (size_of(left) + size_of(right))


def of_call(name: str, subject: Any, arguments: list[Any]) -> int:
    """For a method or a test. Filters take the same arguments as their namesakes, but for `join` and `format`."""
    size, given = size_of(subject), sum(map(size_of, arguments))
    linear = GROWTH * (size + given)
    allowance.check(linear)
    if name in _ADDING or not (arguments or name in _QUADRATIC):
        return linear
    if name == "join":
        return size * len(arguments[0]) if hasattr(arguments[0], "__len__") else linear
    if name == "replace":
        return _of_replace(subject, arguments)
    if name in ("encode", "decode") and re.search("puny|idna", str(arguments), re.IGNORECASE):
        return size * size
    if name in _TAKING_WIDTHS:
        given += sum(abs(each) for each in arguments if isinstance(each, int))
    return (size + 1) * (GROWTH + given + (size // 1000 if name in _QUADRATIC else 0))


def of_filter(name: str, subject: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> int:
    if name == "format":
        return _of_percent(subject, dict(kwargs) or args)
    if name == "join" and len(args) + len(kwargs) == 1 and "attribute" not in kwargs:
        return of_call(name, (*args, *kwargs.values())[0], [subject])
    if name == "replace":
        args, kwargs = [*args, *(kwargs[key] for key in ("old", "new") if key in kwargs)], {}
    return of_call(name, subject, [*args, *kwargs.values()])


def _of_replace(subject: Any, arguments: list[Any]) -> int:
    match subject, *arguments:
        case str(text), str(old), str(new), *_:
            return len(text) + str.count(text, old) * len(new)
    return (of_text(subject) + 1) * sum(map(of_text, arguments))


def _of_percent(form: Any, values: Any) -> int:
    allowance.check(GROWTH * (size := size_of(form) + size_of(values)))
    text: str = form.decode("latin-1") if isinstance(form, bytes) else str(form)
    widths = _sum_of_numbers(" ".join(re.findall(r"[%)][-#+ ]*([\d.*]+)", text)))
    if "*" in text and isinstance(values, tuple):
        widths += sum(abs(value) for value in values if isinstance(value, int))
    return widths + size * (GROWTH + 10 * text.count("%("))  # a value with a name can be used many times


def _sum_of_numbers(text: str) -> int:
    return sum(int(digits.lstrip("0")[:20] or 0) for digits in re.findall(r"\d+", text))


class FormatTrial(SandboxedFormatter):
    """Tries `str.format` one field at a time, since one field can make up the width of another."""

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self.size = 0

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        allowance.check(GROWTH * size_of(value))
        return super().convert_field(value, conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        allowance.check(self.size + _sum_of_numbers(format_spec))
        text = super().format_field(value, format_spec)
        self.size += len(text)
        return text
