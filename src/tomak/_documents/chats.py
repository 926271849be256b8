"""Records that hold a chat, in the layouts that data sets use."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tomak._documents.fields import named_field, value_at
from tomak._documents.options import ReadOptions
from tomak._support import checks

LISTS = ("messages", "conversations", "conversation")
_VARIABLES = ("tools", "documents")
_COLUMNS = (*LISTS, "prompt", "completion", "system", *_VARIABLES, "chat_template_kwargs")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "observation": "tool", "function_response": "tool"}
_SHAREGPT_ROLES |= dict.fromkeys(("chatgpt", "bing", "bard"), "assistant")


class ChatRecord(str):
    """As a document, a chat is the texts of its messages with a blank line between them."""

    messages: list[dict[str, Any]]
    variables: dict[str, Any]
    """For the template, such as `tools`."""
    prompt_length: int
    """How many of the messages are the record's `prompt`."""
    unweighted: list[int]
    """The places of the messages that have the weight 0."""
    where: str


class BadChat(ValueError):
    """Says what is wrong with a record. Its reader adds the place."""


def chat_field(names: Iterable[str], wanted: str | None) -> str | None:
    """The field that holds the messages, or "prompt" for a prompt with its completion."""
    names = list(names)
    if wanted:
        return wanted if named_field(names, wanted) or wanted.partition(".")[0] in names else None
    found = [name for name in LISTS if name in names] + ["prompt"] * ("prompt" in names and "completion" in names)
    return found[0] if len(found) == 1 else None


def no_chat(names: Iterable[str], wanted: str | None) -> str:
    listed = ", ".join(f"{name!r:.60}" for name in list(names)[:30])
    problem = f"there is no field {wanted!r}" if wanted else "cannot tell which field holds the chat"
    return (
        f"{problem}. The fields are {listed}. A chat is 'messages', 'conversations', or 'prompt' with 'completion'; "
        "--field chooses one, or names another list of messages"
    )


def chat_columns(names: Iterable[str], wanted: str | None) -> list[str]:
    asked = {(wanted or "").casefold(), (wanted or "").casefold().partition(".")[0]}
    return [name for name in names if name in _COLUMNS or name.casefold() in asked]


def without_nulls(value: Any) -> Any:
    """Arrow gives every object in a column the keys of all the others, which a template would print as nulls."""
    if type(value) is dict:
        return {
            key: item if type(item) is str else without_nulls(item) for key, item in value.items() if item is not None
        }
    return list(map(without_nulls, value)) if type(value) is list else value


def _parsed(value: Any, kind: type, name: str, options: ReadOptions) -> Any:
    """Tables, and many other data sets, keep a list or an object as a string of JSON."""
    if type(value) is str:
        may_hold_surrogates = "\\ud" in value or "\\uD" in value
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
        if options.fold_newlines or options.on_error == "replace":  # its escapes hid what there is to mend
            value = _mended(value, options)
        if may_hold_surrogates and re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False)):
            raise BadChat(f"{name} has half of a surrogate pair. --on-error replace reads it as U+FFFD")
    if type(value) is not kind:
        raise BadChat(f"{name} must be {'a list' if kind is list else 'an object'}, not {value!r:.60}")
    return value


def _from_sharegpt(turn: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
    speaker, value = str(turn["from"]), turn.get("value")
    others = {name: item for name, item in turn.items() if name not in ("from", "value") and item is not None}
    if speaker != "function_call":
        return {"role": _SHAREGPT_ROLES.get(speaker, speaker), "content": value, **others}
    is_list = type(value) is list or (type(value) is str and value.lstrip().startswith("["))
    calls = _parsed(value, list if is_list else dict, "a function_call", options)
    wrapped = [{"type": "function", "function": call} for call in (calls if is_list else [calls])]
    return {"role": "assistant", "content": "", "tool_calls": wrapped, **others}


def _message(given: Any, options: ReadOptions) -> dict[str, Any]:
    message: dict[str, Any] = _parsed(given, dict, "each message", options)
    if "role" not in message and "from" in message:
        message = _from_sharegpt(message, options)
    if type(message.get("role")) is not str:
        raise BadChat(f"a message needs a 'role', or a 'from' with a 'value', but one has {list(message)!r:.80}")
    content = message.get("content")
    if not (isinstance(content, (str, list)) or message.get("tool_calls") or (content and message["role"] == "tool")):
        raise BadChat(f"the content of a message must be text or a list of blocks, not {content!r:.60}")
    if message.get("weight") not in (None, 0, 1):
        raise BadChat(f"the weight of a message must be 0 or 1, not {message['weight']!r:.60}")
    return message


def _side(value: Any, role: str, name: str, options: ReadOptions) -> list[Any]:
    """A prompt or a completion. In a table, a list of messages is a string too."""
    if type(value) is str and not value.startswith(('[{"role"', '[{"content"')):
        return [{"role": role, "content": value}]
    return list(_parsed(value, list, f"the field {name!r}", options))


def _text_of(content: Any) -> str:
    blocks = content if type(content) is list else ()
    return "\n\n".join(each["text"] for each in blocks if type(each) is dict and type(each.get("text")) is str)


def _mended(value: Any, options: ReadOptions) -> Any:
    if type(value) is dict:
        return {_mended(key, options): _mended(item, options) for key, item in value.items()}
    if type(value) is str:
        if options.on_error == "replace":
            value = checks.replace_surrogates(value)
        return value.replace("\r\n", "\n").replace("\r", "\n") if options.fold_newlines else value
    return [_mended(item, options) for item in value] if type(value) is list else value


def chat_of(record: Any, options: ReadOptions, where: str) -> ChatRecord:
    if type(record) is not dict:
        raise BadChat(f"the record is of type {type(record).__name__}, not an object with a chat")
    filled = [name for name, value in record.items() if value is not None]
    if (field := chat_field(filled, options.field)) is None:
        raise BadChat(no_chat(filled, options.field))
    if options.fold_newlines or options.on_error == "replace":
        record = _mended(record, options)
    if field == "prompt" and "completion" in filled:
        prompt = _side(record["prompt"], "user", "prompt", options)
        given = prompt + _side(record["completion"], "assistant", "completion", options)
    else:
        prompt, given = [], _parsed(value_at(record, field), list, f"the field {field!r}", options)
    if not given:
        raise BadChat("the chat has no messages")
    messages = [
        each
        if type(each) is dict and len(each) == 2 and type(each.get("role")) is type(each.get("content")) is str
        else _message(each, options)
        for each in given
    ]
    if type(system := record.get("system")) is str and system and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": system})
    chat = ChatRecord(
        "\n\n".join([text if type(text := each.get("content")) is str else _text_of(text) for each in messages])
    )
    chat.messages, chat.where, chat.variables = messages, where, _variables(record, options)
    chat.prompt_length = len(prompt) + len(messages) - len(given)
    chat.unweighted = [at for at, each in enumerate(messages) if "weight" in each and each.pop("weight") == 0]
    return chat


def _variables(record: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
    variables = {}
    if given := record.get("chat_template_kwargs"):
        variables.update(_parsed(given, dict, "chat_template_kwargs", options))
    for name in _VARIABLES:
        if record.get(name) and (items := _parsed(record[name], list, name, options)):
            variables[name] = [_parsed(each, dict, f"each of {name}", options) for each in items]
    return variables
