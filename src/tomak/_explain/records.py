"""What an explanation is made of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from tomak._support.pickling import public
from tomak.encoding import Encoding
from tomak.encoding.runs import Span


@public("tomak.types")
class ShownPiece(NamedTuple):
    """A stretch of the text between two stages. It has an `id` if it is an added token."""

    text: str
    readable: str  # the same, with the byte alphabet turned back into characters
    offsets: Span
    id: int | None = None


@public("tomak.types")
class TextState(NamedTuple):
    """The text after one block: `role` is "added_tokens", "normalizer" or "pre_tokenizer"."""

    role: str
    block: str
    pieces: list[ShownPiece]


@public("tomak.types")
class Move(NamedTuple):
    """A word's state after one move of the model.

    `kind` is "start" or "merge" (BPE); "match" or "dead_end" (WordPiece); "best" or "runner_up" (Unigram);
    "whole" for a word that is one token outright; or "result" for tokens that the steps before do not show.
    """

    kind: str
    note: str
    tokens: list[str]
    readable: list[str]
    focus: int | None = None  # which of the tokens this step is about
    rank: int | None = None
    score: float | None = None
    omitted: tuple[int, int] = (0, 0)  # in a long word, how many tokens before and after are not listed


@public("tomak.types")
class Word(NamedTuple):
    """A pre-token, the model's steps on it, and its tokens. An added token has no steps."""

    text: str
    readable: str
    offsets: Span
    steps: list[Move]
    tokens: list[str]
    ids: list[int]


@public("tomak.types")
class Finish(NamedTuple):
    """All tokens after the "model", "truncation", "post_processor" or "padding"."""

    role: str
    block: str
    tokens: list[str]
    readable: list[str]
    ids: list[int]


@dataclass(frozen=True, repr=False)
class Records:
    text: str
    stages: list[TextState]
    words: list[Word]
    finish: list[Finish]
    encoding: Encoding
