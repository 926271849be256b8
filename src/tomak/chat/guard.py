"""Decides which parts of a chat may write control tokens, and disguises the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tomak.chat.controls import Controls
from tomak.chat.disguise import texts_in
from tomak.chat.messages import Message, sounds_like_an_answer

Variables = dict[str, Any]
Change = Callable[[Any, frozenset[str]], Any]  # takes some data, and the texts in it that must be left alone

_TRUSTED_ROLES = ("system", "developer", "assistant", "model")
_FOREIGN_FIELDS = ("documents", "tools", "tool_responses")  # of a trusted message, or among the variables
_FOREIGN_BLOCKS = ("document", "tool_result", "tool_response")


class TurnGuard:
    """The default: users, tools and documents cannot open or close a turn."""

    def __init__(self, controls: Controls) -> None:
        self.tokens = controls.of_turns
        self._spared = controls.of_content

    def change(self, messages: list[Message], variables: Variables, change: Change) -> tuple[list[Message], Variables]:
        """The chat, with `change` applied to all that is not trusted."""
        return [
            self._foreign_parts(each, change) if each.get("role") in _TRUSTED_ROLES else change(each, self._spared)
            for each in messages
        ], self._foreign_parts(variables, change)

    def suspects(self, messages: list[Message], variables: Variables) -> list[str]:
        """The texts that `change` reaches."""
        texts: list[str] = []
        names, others = set(), [variables]
        data: list[Any] = []
        for each in messages:
            role, content = each.get("role"), each.get("content")
            is_plain = len(each) == 2 and type(role) is type(content) is str
            if role not in _TRUSTED_ROLES:
                if is_plain:
                    names.add(role)
                    texts.append(each["content"])
                else:
                    data.append(each)
            elif not is_plain:
                others.append(each)
        for each in others:
            self._foreign_parts(each, lambda part, _: data.append(part))
        return texts + texts_in([*names, *data])

    def _foreign_parts(self, fields: dict[str, Any], change: Change) -> dict[str, Any]:
        changed = {name: change(fields[name], self._spared) for name in _FOREIGN_FIELDS if name in fields}
        if isinstance(blocks := fields.get("content"), list):
            changed["content"] = [
                change(each, self._spared) if isinstance(each, dict) and each.get("type") in _FOREIGN_BLOCKS else each
                for each in blocks
            ]
        return fields | changed


class FullGuard:
    """Only the template can write control tokens, but for those with which the assistant marks its reasoning."""

    def __init__(self, controls: Controls) -> None:
        self.tokens = controls.all
        self._reasoning = controls.of_reasoning

    def change(self, messages: list[Message], variables: Variables, change: Change) -> tuple[list[Message], Variables]:
        """The chat, with `change` applied to all of it."""
        nothing: frozenset[str] = frozenset()
        changed = [change(each, self._reasoning if sounds_like_an_answer(each) else nothing) for each in messages]
        return changed, change(variables, nothing)

    def suspects(self, messages: list[Message], variables: Variables) -> list[str]:
        return texts_in([messages, variables])
