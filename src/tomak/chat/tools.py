"""Describes a Python function to a model, as a JSON schema made from its type hints and its docstring."""

from __future__ import annotations

import enum
import inspect
import json
import re
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

from tomak.errors import InvalidValueError

Schema = dict[str, Any]
_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_TYPES = _SCALARS | {list: "array", tuple: "array", dict: "object", Any: None}


def describe_function(function: Callable[..., Any]) -> Schema:
    """The docstring is in Google's style: a description, then `Args:` and perhaps `Returns:`."""
    name = getattr(function, "__name__", type(function).__name__)
    if not (docstring := inspect.getdoc(function)):
        raise InvalidValueError(f"The tool {name} needs a docstring, which tells the model what it does.")
    description, *rest = re.split(r"^[ \t]*(Args|Returns|Raises):", docstring, flags=re.M)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    hints, notes = typing.get_type_hints(function), _argument_notes(sections.get("Args", ""))

    properties, required = {}, []
    for argument, parameter in inspect.signature(function).parameters.items():
        if argument in ("self", "cls") and argument not in hints:
            continue
        if argument not in hints or argument not in notes:
            raise InvalidValueError(
                f"The argument {argument} of the tool {name} needs a type hint and a line in Args:."
            )
        if (schema := _schema(hints[argument])) is None:
            raise InvalidValueError(f"The type of {argument} in the tool {name} has no JSON form: {hints[argument]}")
        properties[argument] = schema | _described(notes[argument])
        if parameter.default is parameter.empty:
            required.append(argument)

    parameters = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    tool = {"name": name, "description": description.strip(), "parameters": parameters}
    if "return" in hints and (result := _schema(hints["return"])) is not None:
        tool["return"] = result | ({"description": sections["Returns"].strip()} if "Returns" in sections else {})
    return {"type": "function", "function": tool}


def _argument_notes(section: str) -> dict[str, str]:
    notes: dict[str, str] = {}
    name, margin = "", len(section)
    for line in filter(str.strip, section.splitlines()):
        start = re.match(r"(\s*)(\w+)\s*(?:\([^()]*\))?:(.*)", line)
        if start and len(start[1]) <= margin:
            name, margin = start[2], len(start[1])
            notes[name] = start[3].strip()
        elif name:
            notes[name] = f"{notes[name]} {line.strip()}".lstrip()
    return notes


def _described(note: str) -> Schema:
    """A note may end with its choices, as in `(choices: ["c", "f"])`."""
    if not (found := re.search(r"\(choices:(.*)\)$", note, re.I)):
        return {"description": note}
    try:
        choices = [choice.strip() if isinstance(choice, str) else choice for choice in json.loads(found[1])]
    except (ValueError, TypeError):
        raise InvalidValueError(
            f"The choices in a tool's docstring must be a JSON list, not {found[1]!r:.80}"
        ) from None
    return {"enum": choices, "description": note[: found.start()].strip()}


def _one_or_all(names: Sequence[str]) -> Any:
    return names[0] if len(names) == 1 else list(names)


def _choices(values: Sequence[Any]) -> Schema | None:
    if not values or any(type(value) not in _SCALARS for value in values):
        return None
    return {"type": _one_or_all([*dict.fromkeys(_SCALARS[type(value)] for value in values)]), "enum": list(values)}


def _schema(hint: Any) -> Schema | None:
    """None for a type that JSON cannot hold."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return _choices(arguments)
    if isinstance(hint, enum.EnumMeta):
        return _choices([member.value for member in hint])  # type: ignore[var-annotated]
    is_union = origin in (typing.Union, types.UnionType)
    found = [_schema(argument) for argument in arguments if not (is_union and argument is type(None))]
    parts = [part for part in found if part is not None]
    if len(parts) < len(found) or not (is_union or origin in _TYPES):
        return None
    if is_union:
        return _union(parts) | ({"nullable": True} if len(parts) < len(arguments) else {})
    schema: Schema = {"type": _TYPES[origin]} if _TYPES[origin] else {}
    if parts and origin is tuple:
        schema["prefixItems"] = parts
    elif parts:
        schema["items" if origin is list else "additionalProperties"] = parts[-1]
    return schema


def _union(parts: list[Schema]) -> Schema:
    if len(parts) == 1:
        return parts[0]
    if all(list(part) == ["type"] and isinstance(part["type"], str) for part in parts):
        return {"type": _one_or_all(sorted({part["type"] for part in parts}))}
    return {"anyOf": parts}
