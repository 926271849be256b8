"""Finds the answers of plain chats without probing each one.

An outline is a chat with a mark for the text of each message. It is probed once, and serves every chat with the same
roles whose rendering turns out to be the outline's with the texts filled in.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from tomak.chat.messages import Message
from tomak.chat.probing import new_mark, shared_length
from tomak.encoding.runs import Span

Answers = list[list[Span]]  # the stretches of each answer
_MARK = new_mark()
_NUMBERED = re.compile(rf"{_MARK}(\d{{9}})")


def is_plain(messages: list[Message]) -> bool:
    return all(len(each) == 2 and type(each.get("role")) is type(each.get("content")) is str for each in messages)


def marked_chat(roles: Sequence[str]) -> list[Message]:
    return [{"role": role, "content": f"{_MARK}{at:09}"} for at, role in enumerate(roles)]


class Outline:
    """`text` is the rendering of a `marked_chat`, and `prompted` that of what precedes its first answer."""

    def __init__(self, text: str, prompted: str, turns: list[int], answers: Answers) -> None:
        self._parts, self._turns = _NUMBERED.split(text), turns
        self._order = [int(number) for number in self._parts[1::2]]
        self._parts[1::2] = [_MARK + number for number in self._parts[1::2]]
        starts = [0, *accumulate(map(len, self._parts))]

        def anchored(at: int) -> tuple[int, int]:
            part = bisect_right(starts, at) - 1
            return part, at - starts[part]

        self._answers = [[(*anchored(start), *anchored(end)) for start, end in spans] for spans in answers]
        # An answer that begins with what the generation prompt fills in, such as <think>, starts after that.
        cues = (_NUMBERED.split(prompted)[-1], self._cue(turns[0]))
        self._filled_in = cues[0][shared_length(*cues) :].strip()[:1]

    def _cue(self, turn: int) -> str:
        return self._parts[2 * self._order.index(turn)] if turn in self._order else ""

    def answers(self, messages: list[Message], text: str) -> Answers | None:
        """None if the template did more with the messages than write them, trimmed or not."""
        if not all(self._begins_plainly(messages[turn]["content"]) for turn in self._turns):
            return None
        parts = self._parts.copy()
        parts[1::2] = [messages[at]["content"] for at in self._order]
        if "".join(parts) != text:
            parts[1::2] = map(str.strip, parts[1::2])
            if "".join(parts) != text:
                return None
        starts = [0, *accumulate(map(len, parts))]
        return [
            [(starts[first] + into_first, starts[last] + into_last) for first, into_first, last, into_last in spans]
            for spans in self._answers
        ]

    def _begins_plainly(self, answer: str) -> bool:
        return answer.lstrip()[:1] not in ("", self._filled_in)
