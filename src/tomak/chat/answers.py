"""Finds the assistant's answers in a rendered chat."""

from __future__ import annotations

import re
from itertools import pairwise

from tomak.chat.messages import Message, sounds_like_an_answer
from tomak.chat.probing import ANSWER, Probe, Render, attempt, blank, new_mark
from tomak.encoding.runs import Span
from tomak.errors import InvalidValueError

_OPENING, _CLOSING = _MARKS = new_mark(), new_mark()
_NEVER_ANSWERS = ("user", "system", "developer", "tool")
_ANSWERS_PER_EXCERPT = 4


def _between_marks(marked: str) -> tuple[str, list[Span]]:
    """The text without the marks, and the stretches that they enclosed."""
    parts = re.split(f"({_OPENING}|{_CLOSING})", marked)
    spans, starts, at = [], [], len(parts[0])
    for mark, text in zip(parts[1::2], parts[2::2], strict=True):
        if mark == _OPENING:
            starts.append(at)
        elif starts:
            spans.append((starts.pop(), at))
        at += len(text)
    return "".join(parts[::2]), spans


def _role(message: Message) -> str:
    return str(message.get("role"))


def _no_answer(messages: list[Message], problem: str) -> InvalidValueError:
    roles = list(dict.fromkeys(map(_role, messages)))
    return InvalidValueError(
        f"Cannot make the assistant mask: {problem}. The chat has the roles {roles!r:.200}. "
        "Give each answer the role 'assistant', and leave out chats that have none."
    )


class Finder:
    """`controls` finds the control tokens, and `prompt` says whether the chat ends with the generation prompt."""

    def __init__(self, render: Render, controls: re.Pattern[str], eos: str | None, *, prompt: bool) -> None:
        self.render, self.controls, self.eos, self.prompt = render, controls, eos, prompt

    def answers(self, messages: list[Message], text: str, *, marked: bool) -> list[Span]:
        """`marked` says that the template has generation blocks."""
        turns, spans = self._turns(messages, marked), None
        if marked:
            unmarked, enclosed = _between_marks(self.render(messages, self.prompt, _MARKS))
            spans = enclosed if unmarked == text else None  # or else the marks got in the way of a filter
        if spans is None:
            spans = self._probed(messages, turns, text)
        if not spans:
            raise _no_answer(messages, "the chat template finds no answer")
        return spans

    def _turns(self, messages: list[Message], marked: bool) -> list[int]:
        """The places of the answers among the messages."""
        known = {"assistant": True} | dict.fromkeys(_NEVER_ANSWERS, False)
        for at, message in enumerate(messages):
            if (role := _role(message)) not in known:
                known[role] = self._is_answer(messages[:at], message, marked)
                if not known[role] and sounds_like_an_answer(message):
                    raise _no_answer(messages, f"the chat template does not take the role {role!r} for the assistant")
        return [at for at, message in enumerate(messages) if known[_role(message)]]

    def _is_answer(self, before: list[Message], message: Message, marked: bool) -> bool:
        """Whether the template writes this role as it does the assistant's, or right after its generation prompt."""
        own, usual, unknown = (
            attempt(self.render, [*before, blank(message) | {"role": role}], marks=_MARKS)
            for role in (message.get("role"), "assistant", "nobody")
        )
        if ANSWER not in own or (own == unknown and not sounds_like_an_answer(message)):
            return False
        if marked:
            return own.rfind(_OPENING, 0, own.index(ANSWER)) > own.rfind(_CLOSING, 0, own.index(ANSWER))
        prompted = attempt(self.render, before, prompt=True)
        return own == usual or (own.partition(ANSWER)[0].rstrip() == prompted.rstrip() != "" and own != unknown)

    def _spans(self, messages: list[Message], turn: int, text: str) -> list[Span] | None:
        return Probe(self.render, self.controls, self.eos, messages, turn, text, prompt=self.prompt).spans()

    def _probed(self, messages: list[Message], turns: list[int], text: str) -> list[Span]:
        """Probing the whole chat for each answer would take quadratic time, so a long chat is probed in excerpts."""
        # A round is an answer with the messages that follow it. The first has those before any answer.
        rounds = [range(start, end) for start, end in pairwise([0, *turns, len(messages)])]
        asking = [at for at, each in enumerate(rounds) if any(_role(messages[turn]) == "user" for turn in each)]
        always = {0, *asking[-1:], len(turns)}  # templates treat the last question and the last answer apart
        spans: list[Span] = []
        for first in range(0, len(turns), _ANSWERS_PER_EXCERPT):
            wanted = turns[first : first + _ANSWERS_PER_EXCERPT]
            kept = [at for each in sorted({*always, *range(first, first + len(wanted) + 1)}) for at in rounds[each]]
            found = None
            if len(kept) < len(messages):
                previous = (turns[first - 1], spans[-1][1]) if spans else None
                found = self._in_excerpt(messages, kept, wanted, previous, text)
            spans += found or [span for turn in wanted for span in self._in_whole(messages, turn, text)]
        return spans

    def _in_excerpt(
        self, messages: list[Message], kept: list[int], wanted: list[int], previous: tuple[int, int] | None, text: str
    ) -> list[Span] | None:
        """`previous` is the place of the answer before those wanted, and its end in `text`.

        Returns None unless the excerpt and `text` agree in every character from there on through the wanted answers.
        """
        excerpt = [messages[at] for at in kept]
        if not (short := attempt(self.render, excerpt, prompt=self.prompt)):
            return None
        turns = [previous[0], *wanted] if previous else wanted
        found = [each for turn in turns if (each := self._spans(excerpt, kept.index(turn), short))]
        if len(found) < len(turns):
            return None
        here, there = (found.pop(0)[-1][1], previous[1]) if previous else (0, 0)
        spans = [span for each in found for span in each]
        if not text.startswith(short[here : spans[-1][1]], there):
            return None
        return [(start + there - here, end + there - here) for start, end in spans]

    def _in_whole(self, messages: list[Message], turn: int, text: str) -> list[Span]:
        if (spans := self._spans(messages, turn, text)) is None:
            raise InvalidValueError(
                f"Cannot tell where the chat template puts message {turn}. "
                "Enclose the assistant's part of the template in {% generation %} and {% endgeneration %}."
            )
        return spans
