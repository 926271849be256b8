"""What an Encoding is made of: runs of tokens, each a slice of some source.

Truncating, templating and padding rearrange runs, and never touch single tokens.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Literal, Protocol

from tomak._support.named_tuple import NamedTuple
from tomak._text import unicode

Span = tuple[int, int]


class Tokens(Protocol):
    """The tokens of one text, by column. A column may be computed only when it is first read."""

    @property
    def length(self) -> int: ...
    @property
    def ids(self) -> list[int]: ...
    @property
    def tokens(self) -> list[str]: ...
    @property
    def offsets(self) -> list[Span]: ...
    @property
    def words(self) -> list[int | None]: ...
    @property
    def text(self) -> str | Sequence[str] | None:
        """What the offsets point into: a text, or one for each word."""

    def trimmed_offsets(self, start: int, stop: int, spares_first_space: bool) -> list[Span] | None:
        """What `Run._trim` gives, if there is a quicker way to it."""


class ListedTokens(NamedTuple):
    ids: list[int]
    tokens: list[str]
    offsets: list[Span]
    words: list[int | None]
    text: str | Sequence[str] | None = None

    @property
    def length(self) -> int:
        return len(self.ids)

    def trimmed_offsets(self, start: int, stop: int, spares_first_space: bool) -> None:
        return None

    @staticmethod
    def inserted(ids: list[int], tokens: list[str]) -> ListedTokens:
        """Tokens that come from no text."""
        return ListedTokens(ids, tokens, [(0, 0)] * len(ids), [None] * len(ids))


class Run(NamedTuple):
    source: Tokens
    start: int
    stop: int
    type_id: int = 0
    role: Literal["text", "special", "padding"] = "text"
    trims: tuple[bool, ...] = ()  # one for each trimming of the offsets: whether it spares a first space
    shift: int = 0

    @property
    def length(self) -> int:
        return self.stop - self.start

    def offsets(self) -> list[Span]:
        offsets = self.source.trimmed_offsets(self.start, self.stop, *self.trims) if len(self.trims) == 1 else None
        if offsets is None:
            offsets = self.source.offsets[self.start : self.stop]
            for spares_first_space in self.trims:
                self._trim(offsets, spares_first_space)
        return [(start + self.shift, end + self.shift) for start, end in offsets] if self.shift else offsets

    def _trim(self, offsets: list[Span], spares_first_space: bool) -> None:
        """Move each span inward by the spaces at its token's ends, but never past the token's own characters."""
        spaces, texts = trimmed_spaces(), self.source.text
        for at, token in enumerate(self.source.tokens[self.start : self.stop]):
            if len(bare := token.strip(spaces)) == len(token):
                continue
            start, end = offsets[at]
            leading = token.index(bare) if bare else len(token)
            trailing = len(token) - len(bare) - leading if bare else len(token)
            if spares_first_space and leading == 1 and (at == 0 or start == 0):
                leading = 0
            if bare and texts is not None:
                text = (texts if isinstance(texts, str) else texts[self.source.words[self.start + at] or 0])[start:end]
                leading = min(leading, len(text) - len(text.lstrip(spaces)))
                trailing = trailing and min(trailing, len(text) - len(text.rstrip(spaces)))
            start = min(start + leading, end)
            offsets[at] = (start, max(end - trailing, start) if end >= trailing else end)


@cache
def trimmed_spaces() -> str:
    return "Ġ" + unicode.char_set("white_space").chars()
