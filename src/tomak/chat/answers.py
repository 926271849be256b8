"""Finds the assistant's answers in a rendered chat."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import pairwise

from tomak.chat.controls import Controls
from tomak.chat.messages import Message, sounds_like_an_answer
from tomak.chat.outlines import Answers, Outline, is_plain, marked_chat
from tomak.chat.probing import ANSWER, Probe, Render, attempt, blank, new_mark
from tomak.chat.rendered import any_of
from tomak.chat.sandbox import ChatTemplate
from tomak.encoding.runs import Span
from tomak.errors import InvalidValueError

_OPENING, _CLOSING = _MARKS = new_mark(), new_mark()
_NEVER_ANSWERS = ("user", "system", "developer", "tool")
_ANSWERS_PER_EXCERPT = 4
_MOST_OUTLINES = 256

Choice = Callable[[list[int]], Collection[int]]  # from the places of the answers among the messages to those wanted


def _between_marks(marked: str) -> tuple[str, list[Span]]:
    """The text without the marks, and the stretches that they enclosed."""
    pieces, spans, starts, at = [], [], [], 0
    for number, opened in enumerate(marked.split(_OPENING)):
        if number:
            starts.append(at)
        for closings, piece in enumerate(opened.split(_CLOSING)):
            if closings and starts:
                spans.append((starts.pop(), at))
            pieces.append(piece)
            at += len(piece)
    return "".join(pieces), spans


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

    def __init__(
        self, render: Render, template: ChatTemplate, controls: Controls, eos: str | None, *, prompt: bool
    ) -> None:
        self.render, self.template, self.eos, self.prompt = render, template, eos, prompt
        self.controls, self.outlines = any_of(controls.all), controls.outlines

    def rendered(self, messages: list[Message], setting: str, choose: Choice | None) -> tuple[str, list[Span]]:
        """The text, and the stretches of its answers. Without `choose`, a chat that has none is an error.

        `setting` stands for all that the rendering depends on beside the messages.
        """
        marked, enclosed = self.template.has_generation_blocks, None
        if marked:
            text, enclosed = _between_marks(self.render(messages, self.prompt, _MARKS))
            if self.template.sees_marks and text != (unmarked := self.render(messages, self.prompt)):
                text, enclosed = unmarked, None  # the marks got in the way of a filter
        else:
            text = self.render(messages, self.prompt)
        turns = self._turns(messages, marked)
        wanted = set(turns if choose is None else choose(turns))
        if enclosed is not None and len(wanted) == len(turns):
            spans = enclosed
        elif enclosed is not None and len(enclosed) == len(turns):
            spans = [span for turn, span in zip(turns, enclosed, strict=True) if turn in wanted]
        elif wanted:
            answers = self._outlined(messages, turns, text, setting) or self._probed(messages, turns, text)
            spans = [span for turn, found in zip(turns, answers, strict=True) if turn in wanted for span in found]
        else:
            spans = []
        if not spans and choose is None:
            raise _no_answer(messages, "the chat template finds no answer")
        return text, spans

    def _outlined(self, messages: list[Message], turns: list[int], text: str, setting: str) -> Answers | None:
        if not is_plain(messages):
            return None
        roles = tuple([message["role"] for message in messages])
        key = roles, setting, self.prompt
        if (outline := self.outlines.get(key)) is None and key not in self.outlines:
            if len(self.outlines) >= _MOST_OUTLINES:
                self.outlines.clear()
            outline = self.outlines[key] = self._outline(marked_chat(roles), turns)
        return outline.answers(messages, text) if outline else None

    def _outline(self, messages: list[Message], turns: list[int]) -> Outline | None:
        try:
            text, prompted = self.render(messages, self.prompt), attempt(self.render, messages[: turns[0]], prompt=True)
            return Outline(text, prompted, turns, self._probed(messages, turns, text))
        except InvalidValueError:  # the chat itself may fare better
            return None

    def _turns(self, messages: list[Message], marked: bool) -> list[int]:
        """The places of the answers among the messages."""
        known = {"assistant": True} | dict.fromkeys(_NEVER_ANSWERS, False)
        roles = [str(message.get("role")) for message in messages]
        for at, role in enumerate(roles):
            if role not in known:
                known[role] = self._is_answer(messages[:at], messages[at], marked)
                if not known[role] and sounds_like_an_answer(messages[at]):
                    raise _no_answer(messages, f"the chat template does not take the role {role!r} for the assistant")
        return [at for at, role in enumerate(roles) if known[role]]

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

    def _probed(self, messages: list[Message], turns: list[int], text: str) -> Answers:
        """Probing the whole chat for each answer would take quadratic time, so a long chat is probed in excerpts."""
        # A round is an answer with the messages that follow it. The first has those before any answer.
        rounds = [range(start, end) for start, end in pairwise([0, *turns, len(messages)])]
        asking = [at for at, each in enumerate(rounds) if any(_role(messages[turn]) == "user" for turn in each)]
        always = {0, *asking[-1:], len(turns)}  # templates treat the last question and the last answer apart
        spans: Answers = []
        for first in range(0, len(turns), _ANSWERS_PER_EXCERPT):
            wanted = turns[first : first + _ANSWERS_PER_EXCERPT]
            kept = [at for each in sorted({*always, *range(first, first + len(wanted) + 1)}) for at in rounds[each]]
            found = None
            if len(kept) < len(messages):
                previous = (turns[first - 1], spans[-1][-1][1]) if spans else None
                found = self._in_excerpt(messages, kept, wanted, previous, text)
            spans += found or [self._in_whole(messages, turn, text) for turn in wanted]
        return spans

    def _in_excerpt(
        self, messages: list[Message], kept: list[int], wanted: list[int], previous: tuple[int, int] | None, text: str
    ) -> Answers | None:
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
        if not text.startswith(short[here : found[-1][-1][1]], there):
            return None
        return [[(start + there - here, end + there - here) for start, end in each] for each in found]

    def _in_whole(self, messages: list[Message], turn: int, text: str) -> list[Span]:
        if (spans := self._spans(messages, turn, text)) is None:
            raise InvalidValueError(
                f"Cannot tell where the chat template puts message {turn}. "
                "Enclose the assistant's part of the template in {% generation %} and {% endgeneration %}."
            )
        return spans
