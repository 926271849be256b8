"""What a model makes of a piece of text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

from tomak._support import checks
from tomak._support.named_tuple import NamedTuple
from tomak._support.pickling import public


@public("tomak")
class Token:
    """One token of a piece. Its offsets count the piece's UTF-8 bytes."""

    def __init__(self, id: int, value: str, offsets: tuple[int, int]) -> None:
        self.id, self.value = checks.count(id, "id"), checks.text(value, "value")
        self.offsets = (checks.count(offsets[0], "offsets"), checks.count(offsets[1], "offsets"))

    def as_tuple(self) -> tuple[int, str, tuple[int, int]]:
        return self.id, self.value, self.offsets

    def __repr__(self) -> str:
        return f"Token{self.as_tuple()}"


@public("tomak.types")
class CharToken(NamedTuple):
    """A token whose offsets count characters, as they do everywhere inside tomak."""

    id: int
    value: str
    start: int
    end: int


def byte_positions(text: str) -> list[int]:
    return [0, *accumulate(len(char.encode()) for char in text)]


def in_bytes(text: str, tokens: Iterable[CharToken]) -> list[Token]:
    positions = byte_positions(text)
    return [Token(id, value, (positions[start], positions[end])) for id, value, start, end in tokens]


def in_chars(text: str, tokens: Iterable[Token]) -> list[CharToken]:
    """Offsets are widened to whole characters, and to at least one."""
    positions, result = byte_positions(text), []
    for token in checks.items(tokens, "a model's result"):
        if not hasattr(token, "as_tuple"):
            raise checks.wrong_type(token, "each item of a model's result", "a Token")
        start = min(bisect_right(positions, token.offsets[0]), len(text)) - 1
        end = min(max(bisect_left(positions, token.offsets[1]), start + 1), len(text))
        result.append(CharToken(token.id, token.value, start, end))
    return result
