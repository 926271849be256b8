"""Turns what a user passes into plain data, so that a template can reach no live object."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterable, Mapping
from typing import Any

from tomak._support import checks
from tomak.chat.tools import describe_function
from tomak.errors import InvalidValueError

Message = dict[str, Any]
REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
# What datasets call the assistant. Whether a template knows one of these is another matter.
_ANSWER_ROLES = ("assistant", "model", "chatbot", "gpt", "bot", "ai")
_DEEPEST = 100


def sounds_like_an_answer(message: Message) -> bool:
    return str(message.get("role")).lower() in _ANSWER_ROLES


def _plain(value: Any, depth: int = 0) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if depth > _DEEPEST:
        raise InvalidValueError(f"The data for a chat template may nest {_DEEPEST} deep at most.")
    if type(value) is dict:
        copy = {}
        for key, item in value.items():
            copy[key if type(key) is str else _plain(key, depth + 1)] = (
                item if type(item) is str else _plain(item, depth + 1)
            )
        return copy
    if type(value) is list:
        return [item if type(item) is str else _plain(item, depth + 1) for item in value]
    if isinstance(value, enum.Enum):
        value = value.value
    elif isinstance(value, Mapping):
        return {_plain(key, depth + 1): _plain(item, depth + 1) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        items = [_plain(item, depth + 1) for item in value]
        return items if isinstance(value, list) else tuple(items)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "model_dump"):
        value = value.model_dump()
    elif type(value).__module__ == "numpy":
        value = value.tolist()
    else:
        kind = next((kind for kind in (str, int, float) if isinstance(value, kind)), None)
        return kind(value) if kind else f"<{type(value).__name__}>"
    return _plain(value, depth + 1)


def _message(given: Any) -> Message:
    if not isinstance(fields := _plain(given), dict):
        raise checks.wrong_type(given, "Each message", 'a dict like {"role": "user", "content": "Hi"}')
    message = {name: value for name, value in fields.items() if value is not None}
    # Templates know reasoning by several names.
    if (name := next((name for name in REASONING_FIELDS if name in message), None)) is not None:
        return {"thinking": message[name]} | message | {"reasoning_content": message[name]}
    return message


def read_messages(given: Iterable[Any]) -> list[Message]:
    """A message of just a role and a text is taken as it is, since nothing changes a message in place."""
    return [
        each
        if type(each) is dict and len(each) == 2 and type(each.get("role")) is type(each.get("content")) is str
        else _message(each)
        for each in given
    ]


def read_conversations(given: Any) -> tuple[list[list[Message]], bool]:
    """The conversations, and whether they came as a batch."""
    items = checks.items(getattr(given, "messages", given), "conversation")
    batched = bool(items) and (isinstance(items[0], list | tuple) or hasattr(items[0], "messages"))
    conversations = [
        read_messages(checks.items(getattr(each, "messages", each), "Each conversation"))
        for each in (items if batched else [items])
    ]
    if not all(conversations):
        raise InvalidValueError("A conversation needs at least one message.")
    return conversations, batched


def read_variables(tools: Any, documents: Any, others: Mapping[str, Any]) -> dict[str, Any]:
    if tools is not None:
        tools = [describe_function(tool) if callable(tool) else tool for tool in checks.items(tools, "tools")]
    if documents is not None:
        documents = checks.items(documents, "documents")
    variables: dict[str, Any] = _plain({**others, "tools": tools, "documents": documents})
    for name in ("tools", "documents"):
        for item in variables[name] or ():
            if not isinstance(item, dict):
                raise checks.wrong_type(item, f"Each of {name}", "a dict")
    return variables
