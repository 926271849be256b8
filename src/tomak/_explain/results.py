"""What `Tokenizer.explain` returns."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from tomak.encoding import Encoding
from tomak.encoding.runs import Span


class ShownPiece(NamedTuple):
    """A stretch of the text between two stages. It has an `id` if it is an added token."""

    text: str
    readable: str  # the same, with the byte alphabet turned back into characters
    offsets: Span
    id: int | None = None


class Snapshot(NamedTuple):
    """The text after one block: `role` is "added_tokens", "normalizer" or "pre_tokenizer"."""

    role: str
    block: str
    pieces: list[ShownPiece]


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


class Word(NamedTuple):
    """A pre-token, the model's steps on it, and its tokens. An added token has no steps."""

    text: str
    readable: str
    offsets: Span
    steps: list[Move]
    tokens: list[str]
    ids: list[int]


class Finish(NamedTuple):
    """All tokens after the "model", "truncation", "post_processor" or "padding"."""

    role: str
    block: str
    tokens: list[str]
    readable: list[str]
    ids: list[int]


@dataclass(frozen=True, repr=False)
class Explanation:
    """A text's way to its ids. Print it, or let a notebook show it.

    `stages` lead up to the model, `words` hold its steps, `finish` follows it, and `encoding` is the result.
    """

    text: str
    stages: list[Snapshot]
    words: list[Word]
    finish: list[Finish]
    encoding: Encoding

    @property
    def ids(self) -> list[int]:
        return self.finish[-1].ids

    @property
    def tokens(self) -> list[str]:
        return self.finish[-1].tokens

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, ready for JSON."""
        names = ("text", "stages", "words", "finish", "tokens", "ids")
        return {name: _plain(getattr(self, name)) for name in names} | {"offsets": _plain(self.encoding.offsets)}

    def __str__(self) -> str:
        return str(importlib.import_module("tomak._explain.terminal").explanation_text(self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return str(importlib.import_module("tomak._explain.html").explanation_html(self))


Explanation.__module__ = "tomak"  # pickles name the public path


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(field) for name, field in value._asdict().items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
