"""Fits a chat into a budget of tokens by dropping its oldest exchanges."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate, pairwise

from tomak.chat.messages import Message
from tomak.errors import InvalidValueError

_INSTRUCTING, _ASKING = ("system", "developer"), ("user", "human")
_CHARACTERS_PER_TOKEN = 4  # only chooses where the search starts


def _role(message: Message) -> str:
    """Some APIs send the reply of a tool as a user's message. It asks nothing, and belongs with its call."""
    content = message.get("content")
    blocks = content if isinstance(content, list | tuple) else ()
    if any(isinstance(block, dict) and block.get("type") == "tool_result" for block in blocks):
        return "tool"
    return str(message.get("role")).lower()


def _exchange_starts(messages: list[Message]) -> list[int]:
    """Where each exchange begins. Before the first are the opening instructions, which belong to none.

    An exchange begins with a question, or with the instructions that come right before one.
    """
    roles = list(map(_role, messages))
    first = next((at for at, role in enumerate(roles) if role not in _INSTRUCTING), len(roles))
    starts, after_reply = [first], None
    for at in range(first, len(roles)):
        if roles[at] in _ASKING:
            if after_reply is not None:
                starts.append(after_reply)
            after_reply = None
        elif roles[at] not in _INSTRUCTING:
            after_reply = at + 1
    return starts


def newest_that_fit(messages: list[Message], budget: int, count: Callable[[list[Message]], int]) -> list[Message]:
    """The opening instructions, and as many of the last exchanges as fit. `count` gives the tokens of a chat.

    A template may write a message differently by its place, so counts of single exchanges do not add up. Whole
    candidates are counted instead: their size doubles until one is too long, and then the gap is halved.
    """
    starts = _exchange_starts(messages)

    def last(exchanges: int) -> list[Message]:
        return messages[: starts[0]] + messages[starts[-exchanges] :]

    sizes = (len(str(messages[start:end])) for end, start in pairwise([len(messages), *reversed(starts)]))
    trial = sum(size <= budget * _CHARACTERS_PER_TOKEN for size in accumulate(sizes)) or 1
    fitting, too_many = 0, len(starts) + 1
    while fitting + 1 < too_many:
        if (tokens := count(last(trial))) <= budget:
            fitting = trial
        else:
            too_many = trial
        trial = min(2 * fitting, len(starts)) if too_many > len(starts) else (fitting + too_many) // 2
    if not fitting:
        raise InvalidValueError(
            f"With only its system message and its last exchange, the chat has {tokens} tokens, and max_length is "
            f"{budget}. Raise max_length, or shorten those messages, the tools or the documents."
        )
    return last(fitting)
