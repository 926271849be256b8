"""Finds the assistant's answers in a rendered chat."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable

from tomak._runs import Span
from tomak.errors import InvalidValueError
from tomak.pretrained._chat.allowance import ChatTemplateError
from tomak.pretrained._chat.messages import Message

Render = Callable[[list[Message], bool], str]  # the flag is `add_generation_prompt`


def between_marks(marked: str, opening: str, closing: str) -> tuple[str, list[Span]]:
    """The text without the marks, and the stretches that they enclosed."""
    parts = re.split(f"([{opening}{closing}])", marked)
    spans, starts, at = [], [], len(parts[0])
    for mark, text in zip(parts[1::2], parts[2::2], strict=True):
        if mark == opening:
            starts.append(at)
        elif starts:
            spans.append((starts.pop(), at))
        at += len(text)
    return "".join(parts[::2]), spans


def _shared_length(one: str, other: str) -> int:
    """The length of the longest common start."""
    return bisect_left(range(1, len(one) + 1), True, key=lambda size: not other.startswith(one[:size]))


class Prober:
    """For templates that do not mark the answers: renders variants of a chat, and sees what changes.

    An answer runs from where the generation prompt ends through the control token that closes the turn.
    """

    def __init__(
        self, render: Render, messages: list[Message], text: str, mark: str, controls: re.Pattern[str]
    ) -> None:
        self.render, self.messages, self.text, self.mark, self.controls = render, messages, text, mark, controls

    def answers(self) -> list[Span]:
        roles = [message.get("role") for message in self.messages]
        return [self._answer(turn) for turn, role in enumerate(roles) if role in ("assistant", "model")]

    def _attempt(self, messages: list[Message], *, prompt: bool = False) -> str:
        """Templates may refuse a variant; then it tells nothing."""
        try:
            return self.render(messages, prompt)
        except ChatTemplateError:
            return ""

    def _answer(self, turn: int) -> Span:
        before, message, after = self.messages[:turn], self.messages[turn], self.messages[turn + 1 :]
        in_blocks = isinstance(message.get("content"), list)
        blank: Message = {name: message[name] for name in ("role", "name") if name in message}
        blank["content"] = [{"type": "text", "text": self.mark}] if in_blocks else self.mark
        head, marked, tail = self._attempt([*before, blank, *after]).partition(self.mark)
        start, end = self._start(before, head if marked else ""), None
        if marked:
            ending = self._attempt([*before, blank]).partition(self.mark)[2] if after else tail
            rest = tail[self._closing_length(ending, tail) :]
            end = len(self.text) - len(rest) if self.text.endswith(rest) else None
        if end is None or "tool_calls" in message:  # some templates write a tool's reply into the calling turn
            through = self._attempt([*before, message])
            if through and self.text.startswith(through):
                end = min(len(through.rstrip()), end or len(through))
        if start is None or end is None:
            raise InvalidValueError(
                f"Cannot tell where the chat template puts message {turn}. "
                "Enclose the assistant's part of the template in {% generation %} and {% endgeneration %}."
            )
        return start, max(start, end)

    def _start(self, before: list[Message], head: str) -> int | None:
        """`head` is what comes before a blank answer."""
        starts = []
        prompt = self._attempt(before, prompt=True)
        if prompt and self.text.startswith(prompt) and (not head or prompt != self._attempt(before)):
            starts.append(len(prompt))
        # A tool call may part from a blank answer within the turn's header, but not in an earlier turn.
        shared = _shared_length(head, self.text)
        if head and (shared == len(head) or shared >= len(self._attempt(before).rstrip())):
            starts.append(shared)
        return min(starts, default=None)

    def _closing_length(self, ending: str, tail: str) -> int:
        """How much of the `tail` after an answer closes it. `ending` follows the answer when it is the last."""
        shared = _shared_length(ending, tail)
        first = self.controls.search(tail)
        if first and (first.end() <= shared or self.controls.match(ending, first.start())):
            return first.end()
        return shared
