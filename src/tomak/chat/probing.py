"""Finds one answer in a rendered chat whose template does not mark it, by rendering variants of the chat.

An answer runs from where the generation prompt ends through the token at which the model must stop. Each variant puts
a mark in place of some text, and only what is near the mark is compared, since templates rewrite earlier turns.
"""

from __future__ import annotations

import re
import secrets
from bisect import bisect_left
from itertools import takewhile
from typing import Any, Protocol

from tomak.chat.allowance import ChatTemplateError
from tomak.chat.messages import Message
from tomak.encoding.runs import Span


class Render(Protocol):
    def __call__(self, messages: list[Message], prompt: bool, marks: tuple[str, str] = ...) -> str:
        """`prompt` is `add_generation_prompt`, and the marks go around each generation block."""


def new_mark() -> str:
    """A text that no chat has. Digits pass unchanged through escaping and changes of case."""
    return str(10**30 + secrets.randbelow(10**30))


_QUESTION, ANSWER = new_mark(), new_mark()


def attempt(render: Render, messages: list[Message], *, prompt: bool = False, marks: tuple[str, str] = ("", "")) -> str:
    """Templates may refuse a variant; then it tells nothing."""
    try:
        return render(messages, prompt, marks)
    except ChatTemplateError:
        return ""


def blank(message: Message) -> Message:
    """A plain answer by the same speaker, whose whole text is the mark ANSWER."""
    return {name: message[name] for name in ("role", "name") if name in message} | _content(message, ANSWER)


def _content(like: Message, text: str) -> Message:
    return {"content": [{"type": "text", "text": text}] if isinstance(like.get("content"), list) else text}


def _without_replies(message: Message) -> Message:
    return {name: value for name, value in message.items() if name != "tool_responses"}


def _marked_call(call: Any) -> Any:
    if not isinstance(call, dict):
        return call
    if "function" in call:
        return call | {"function": _marked_call(call["function"])}
    return call | {"name": f"{call.get('name')}{ANSWER}"}


def _after(mark: str, text: str) -> str | None:
    _, found, rest = text.partition(mark)
    return rest.replace(mark, "") if found else None


def shared_length(one: str, other: str) -> int:
    """The length of the longest common start."""
    return bisect_left(range(1, len(one) + 1), True, key=lambda size: not other.startswith(one[:size]))


class Probe:
    """`text` is the rendering of `messages`, with the generation prompt if `prompt`. `turn` is the answer's place."""

    def __init__(
        self,
        render: Render,
        controls: re.Pattern[str],
        eos: str | None,
        messages: list[Message],
        turn: int,
        text: str,
        *,
        prompt: bool,
    ) -> None:
        self.render, self.controls, self.eos, self.text, self.prompt = render, controls, eos, text, prompt
        self.before, self.message, self.after = messages[:turn], messages[turn], messages[turn + 1 :]
        self.cue = ""  # what comes between the message before and the answer, once `_start` has found it

    def spans(self) -> list[Span] | None:
        """One stretch, and a second if the answer's text comes after replies that the template folds into its turn."""
        start, calls = self._start(), self.message.get("tool_calls")
        late = self._text_after_replies() if calls or "tool_responses" in self.message else None
        if late and not calls:
            return [late]
        if start is None or (end := self._end(has_late_text=late is not None)) is None:
            return None
        return [(start, max(start, end)), *([late] if late and late[0] >= end else [])]

    def _text_after_replies(self) -> Span | None:
        """The place of the message's text, if other replies from the tools would change what precedes it."""
        if not self.message.get("content"):
            return None
        marked = self.message | _content(self.message, ANSWER)
        head, found, tail = self._whole(self.before, marked).partition(ANSWER)
        if not (found and self.text.startswith(head) and self.text.endswith(tail)):
            return None
        count = len(list(takewhile(lambda message: message.get("role") == "tool", self.after)))
        others = [reply | _content(reply, _QUESTION) for reply in self.after[:count]]
        variant = [*self.before, _without_replies(marked), *others, *self.after[count:]]
        if (attempt(self.render, variant, prompt=self.prompt) or head).startswith(head):
            return None
        closing = self._shared((self._ending(blank(self.message)) or "").rstrip(), tail)
        return len(head), len(self.text) - len(tail) + closing

    def _whole(self, before: list[Message], message: Message) -> str:
        return attempt(self.render, [*before, message, *self.after], prompt=self.prompt)

    def _shared(self, one: str, other: str) -> int:
        """The length of the common start, without half of a control token."""
        size = shared_length(one, other)
        for text in (one, other):
            near = self.controls.finditer(text, max(size - 100, 0), size + 100)
            size = next((found.start() for found in near if found.start() < size < found.end()), size)
        return size

    def _start(self) -> int | None:
        if self.before:
            before = [*self.before[:-1], self.before[-1] | _content(self.before[-1], _QUESTION)]
            rest = _after(_QUESTION, self._whole(before, self.message))
            size = None if rest is None else self._cue_length(before, _QUESTION, rest)
            if rest is not None and size is not None and self.text.endswith(rest[size:]):
                return len(self.text) - len(rest) + size
        return self._cue_length(self.before, "", self.text)

    def _cue_length(self, before: list[Message], mark: str, rest: str) -> int | None:
        """How much of `rest` comes before the answer. It follows `mark`, or with no mark it is the whole chat."""

        def following(text: str) -> str:
            return (_after(mark, text) or "") if mark else text

        prompted, closed = (following(attempt(self.render, before, prompt=flag)) for flag in (True, False))
        self.cue = prompted if mark else ""
        if prompted and prompted != closed and rest.startswith(prompted):
            return len(prompted)
        plain = blank(self.message)
        variant = self._whole(before, plain) or attempt(self.render, [*before, plain])
        head, found, _ = following(variant).partition(ANSWER)
        # A tool call may part from a plain answer within the turn's header, but not in an earlier turn.
        size = self._shared(head, rest)
        return size if found and size >= self._shared(head, closed.rstrip()) else None

    def _end(self, *, has_late_text: bool) -> int | None:
        calls = self.message.get("tool_calls")
        if calls and isinstance(calls, list | tuple):
            marked = self.message | {"tool_calls": list(map(_marked_call, calls))}
            end = self._end_of(marked, marked | _content(marked, "") if has_late_text else marked)
            if end := end or self._end_of_prefix():
                return end
        plain = blank(self.message)  # also for a template that leaves calls out
        return self._end_of(plain, plain) or self._end_of_prefix()

    def _end_of(self, marked: Message, last: Message) -> int | None:
        """Compares what follows the mark in the chat with what follows it when `last` ends the chat."""
        tail, ending = _after(ANSWER, self._whole(self.before, marked)), self._ending(last)
        if tail is None or ending is None:
            return None
        rest = tail[self._closing_length(ending, tail, is_call="tool_calls" in marked) :]
        return len(self.text) - len(rest) if self.text.endswith(rest) else None

    def _end_of_prefix(self) -> int | None:
        through = attempt(self.render, [*self.before, self.message]).rstrip()
        return len(through) if through and self.text.startswith(through) else None

    def _ending(self, marked: Message) -> str | None:
        """What follows the mark when the chat ends with this answer."""
        ending = _after(ANSWER, attempt(self.render, [*self.before, _without_replies(marked)]))
        first = self.controls.search(self.cue)
        header = self.cue[first.end() :] if first else ""
        # Some templates write the generation prompt even when it is not asked for.
        return ending.removesuffix(header) if ending and header.strip() else ending

    def _closing_length(self, ending: str, tail: str, *, is_call: bool) -> int:
        """How much of the `tail` after the mark belongs to the answer."""
        size = self._shared(ending, tail)
        shared = tail[:size].rstrip()
        if self.eos and self.eos in shared and not is_call:
            return shared.index(self.eos) + len(self.eos)
        closers = [found.end() for found in self.controls.finditer(shared)]
        closed = ends_in_token = closers[-1:] == [len(shared)]
        if closed and is_call:  # the token may only close the call, in a template that never closes a turn
            plain = self._ending(blank(self.message))
            closed = plain is None or bool(self.controls.search(plain))
        if not closed and self.after and (is_call or not closers):
            # The model stops at the token that opens the next turn, or at one that differs in the last turn.
            following = self.controls.match(tail, len(tail) - len(tail[size:].lstrip()))
            if following:
                return following.end()
        if is_call:
            return len(shared) if ends_in_token else size
        return closers[-1] if closers else size
