"""A text on its way to tokens: a list of pieces, some of which may have their tokens already."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum

from tomak._support import checks
from tomak._support.named_tuple import NamedTuple
from tomak._support.pickling import public, set_state
from tomak._text.normalized import NormalizedString
from tomak._text.token import CharToken, Token, byte_positions, in_bytes, in_chars
from tomak.encoding import Encoding
from tomak.encoding.runs import ListedTokens
from tomak.errors import InvalidValueError


@public("tomak")
class OffsetReferential(Enum):
    ORIGINAL = "original"
    NORMALIZED = "normalized"


@public("tomak")
class OffsetType(Enum):
    BYTE = "byte"
    CHAR = "char"


@public("tomak.types")
class Piece(NamedTuple):
    text: NormalizedString
    tokens: list[CharToken] | None = None


def _placed(part: NormalizedString, whole: NormalizedString, done: int) -> tuple[NormalizedString, int]:
    """Give a part that was made afresh the offsets of its text's next occurrence, or else of the rest of `whole`."""
    spans = whole.spans
    if part.source and (at := whole.normalized.find(part.source, done)) >= 0:
        found = [
            (spans[at + min(start, end - 1)][0], spans[at + end - 1][1]) if end else spans[at]
            for start, end in part.spans
        ]
        done = at + len(part.source)
    else:
        found = [(spans[min(done, len(spans) - 1)][0], spans[-1][1]) if spans else whole.extent] * len(part.spans)
    return NormalizedString.within(whole.source, part.normalized, found), done


@public("tomak")
class PreTokenizedString:
    """The pieces of a text. Every method leaves those that have their tokens alone, and drops empty ones.

    >>> text = PreTokenizedString("a-b")
    >>> text.split(lambda index, piece: piece.split("-", "removed"))
    >>> text.get_splits()
    [('a', (0, 1), None), ('b', (2, 3), None)]
    """

    def __init__(self, sequence: str) -> None:
        self.source = sequence
        self.pieces = [Piece(NormalizedString(sequence))]

    __setstate__ = set_state

    def split(self, func: Callable[[int, NormalizedString], Iterable[NormalizedString]]) -> None:
        """Replace each piece by those that `func(index, piece)` returns: slices of it, or new NormalizedStrings."""
        pieces = []
        for index, piece in enumerate(self.pieces):
            if piece.tokens is not None:
                pieces.append(piece)
                continue
            done = 0
            for part in checks.items(func(index, piece.text), "the result of a split function"):
                if not isinstance(part, NormalizedString):
                    raise checks.wrong_type(part, "each new piece", "a NormalizedString")
                if part.source is not piece.text.source:
                    part, done = _placed(part, piece.text, done)
                pieces += [Piece(part)] * bool(part.normalized)
        self.pieces = pieces

    def normalize(self, func: Callable[[NormalizedString], object]) -> None:
        """Let `func` change each piece in place."""
        for piece in self.pieces:
            if piece.tokens is None:
                func(piece.text)

    def check_growth(self) -> None:
        checks.growth(sum(len(piece.text.normalized) for piece in self.pieces), len(self.source))

    def tokenize(self, func: Callable[[str], Iterable[Token]]) -> None:
        self.tokenize_pieces(lambda text: in_chars(text, func(text)))

    def tokenize_pieces(self, func: Callable[[str], list[CharToken]]) -> None:
        self.pieces = [
            Piece(text, func(text.normalized) if tokens is None else tokens)
            for text, tokens in self.pieces
            if text.normalized
        ]

    def listed_tokens(self, word: int | None = None) -> ListedTokens:
        result = ListedTokens([], [], [], [], self.source)
        for index, (text, tokens) in enumerate(self.pieces):
            if tokens is None:
                raise InvalidValueError(f"The piece {text.normalized!r:.80} has no tokens yet: call tokenize first")
            for token in tokens:
                result.ids.append(token.id)
                result.tokens.append(token.value)
                result.offsets.append((text.spans[token.start][0], text.spans[token.end - 1][1]))
                result.words.append(index if word is None else word)
        return result

    def to_encoding(self, type_id: int = 0, word_idx: int | None = None) -> Encoding:
        return Encoding.from_tokens(self.listed_tokens(word_idx), type_id)

    def get_splits(
        self, offset_referential: str | OffsetReferential = "original", offset_type: str | OffsetType = "char"
    ) -> list[tuple[str, tuple[int, int], list[Token] | None]]:
        """Each piece's text, offsets and tokens."""
        original = checks.one_of("original", "normalized")(offset_referential, "offset_referential") == "original"
        whole = self.source if original else "".join(text.normalized for text, _ in self.pieces)
        by_byte = checks.one_of("byte", "char")(offset_type, "offset_type") == "byte"
        positions = byte_positions(whole) if by_byte else range(len(whole) + 1)
        splits, end = [], 0
        for text, tokens in self.pieces:
            start, end = text.extent if original else (end, end + len(text.normalized))
            listed = None if tokens is None else in_bytes(text.normalized, tokens)
            splits.append((text.normalized, (positions[start], positions[end]), listed))
        return splits
