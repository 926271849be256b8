"""Text that knows, for each of its characters, where it came from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum
from typing import SupportsIndex

from tomak._support import checks
from tomak._support.pickling import public, set_state
from tomak._text import unicode
from tomak._text.normal_forms import Span, normal_form
from tomak._text.regex.pattern import Pattern, Regex, compiled
from tomak.errors import InvalidValueError


@public("tomak")
class SplitDelimiterBehavior(Enum):
    REMOVED = "removed"
    ISOLATED = "isolated"
    MERGED_WITH_PREVIOUS = "merged_with_previous"
    MERGED_WITH_NEXT = "merged_with_next"
    CONTIGUOUS = "contiguous"


BEHAVIORS = [behavior.value for behavior in SplitDelimiterBehavior]
check_behavior = checks.one_of(*BEHAVIORS)


@public("tomak")
class NormalizedString:
    """A text under normalization. Offsets refer to the original through every change.

    >>> text = NormalizedString("ﬁne")
    >>> text.nfkc()
    >>> text.normalized, text[1:3].original
    ('fine', 'ﬁn')
    """

    def __init__(self, sequence: str) -> None:
        self.source = self.text = checks.text(sequence, "sequence")
        self.spans: list[Span] = [(at, at + 1) for at in range(len(sequence))]
        self.extent: Span = (0, len(sequence))  # the part of the source that this text stands for

    __setstate__ = set_state

    @staticmethod
    def within(source: str, text: str, spans: list[Span]) -> NormalizedString:
        piece = object.__new__(NormalizedString)
        piece.source, piece.text, piece.spans = source, text, spans
        piece.extent = (spans[0][0], spans[-1][1]) if spans else (0, 0)
        return piece

    @property
    def normalized(self) -> str:
        return self.text

    @property
    def original(self) -> str:
        return self.source[slice(*self.extent)]

    def part(self, start: int, end: int) -> NormalizedString:
        return self.within(self.source, self.text[start:end], self.spans[start:end])

    def rewrite(self, parts: Iterable[tuple[str, Span]]) -> None:
        """Every character of a part gets that part's span."""
        texts: list[str] = []
        spans: list[Span] = []
        for text, span in parts:
            self.allow_size(len(spans) + len(text))
            texts.append(text)
            spans += [span] * len(text)
        self.text, self.spans = "".join(texts), spans

    def allow_size(self, size: int) -> None:
        if size > len(self.text):
            checks.growth(size, len(self.source))

    def substitute(self, change: Callable[[str], str]) -> None:
        self.rewrite(zip(map(change, self.text), self.spans, strict=True))

    def to_normal_form(self, *, compatible: bool, compose: bool) -> None:
        self.text, self.spans = normal_form(self.text, self.spans, compatible=compatible, compose=compose)

    def nfc(self) -> None:
        self.to_normal_form(compatible=False, compose=True)

    def nfd(self) -> None:
        self.to_normal_form(compatible=False, compose=False)

    def nfkc(self) -> None:
        self.to_normal_form(compatible=True, compose=True)

    def nfkd(self) -> None:
        self.to_normal_form(compatible=True, compose=False)

    def lowercase(self) -> None:
        self.substitute(unicode.char_map("lowercase"))

    def uppercase(self) -> None:
        self.substitute(unicode.char_map("uppercase"))

    def map(self, func: Callable[[str], str]) -> None:
        """Replace each character by the one that `func` returns."""
        self.substitute(lambda char: checks.character(func(char), "the result of func"))

    def filter(self, func: Callable[[str], bool]) -> None:
        """Keep the characters for which `func` is true."""
        self.substitute(lambda char: char if func(char) else "")

    def for_each(self, func: Callable[[str], object]) -> None:
        for char in self.text:
            func(char)

    def prepend(self, s: str) -> None:
        """Put `s` in front, with the first character's span. Empty text stays empty."""
        if checks.text(s, "s") and self.text:
            self.text, self.spans = s + self.text, self.spans[:1] * len(s) + self.spans

    def append(self, s: str) -> None:
        self.spans = self.spans + (self.spans[-1:] or [self.extent]) * len(checks.text(s, "s"))
        self.text += s

    def clear(self) -> None:
        self.text, self.spans = "", []

    def lstrip(self) -> None:
        start = len(self.text) - len(self.text.lstrip(unicode.char_set("white_space").chars()))
        self.text, self.spans = self.text[start:], self.spans[start:]

    def rstrip(self) -> None:
        self.text = self.text.rstrip(unicode.char_set("white_space").chars())
        self.spans = self.spans[: len(self.text)]

    def strip(self) -> None:
        self.lstrip()
        self.rstrip()

    def replace(self, pattern: str | Regex, content: str) -> None:
        """Replace every match by the literal `content`, which gets the span of the last character matched."""
        checks.text(content, "content")
        parts: list[tuple[str, Span]] = []
        done = 0
        for start, end in compiled(pattern).matches(self.text):
            parts += zip(self.text[done:start], self.spans[done:start], strict=True)
            parts.append((content, self.spans[end - 1] if end else (self.extent[0], self.extent[0])))
            done = end
        self.rewrite([*parts, *zip(self.text[done:], self.spans[done:], strict=True)])

    def split(self, pattern: str | Regex, behavior: str | SplitDelimiterBehavior) -> list[NormalizedString]:
        """Cut at each match. `behavior` says what becomes of the match itself."""
        return self.split_by(compiled(pattern), check_behavior(behavior, "behavior"))

    def split_by(self, pattern: Pattern, behavior: str, invert: bool = False) -> list[NormalizedString]:
        stretches, done = [], 0
        for start, end in pattern.matches(self.text):
            stretches += [(done, start, invert)] * (start > done) + [(start, end, not invert)]
            done = end
        stretches += [(done, len(self.text), invert)] * (len(self.text) > done)

        pieces: list[Span] = []
        after_delimiter = False
        for start, end, delimiter in stretches:
            joins = {
                "merged_with_previous": delimiter and not after_delimiter,
                "merged_with_next": after_delimiter and not delimiter,
                "contiguous": delimiter == after_delimiter,
            }.get(behavior)
            if joins and pieces:
                pieces[-1] = (pieces[-1][0], end)
            elif not (delimiter and behavior == "removed"):
                pieces.append((start, end))
            after_delimiter = delimiter
        return [self.part(start, end) for start, end in pieces if start < end]

    def __getitem__(self, key: SupportsIndex | slice | tuple[int, int]) -> NormalizedString:
        if isinstance(key, SupportsIndex):
            start = range(len(self.text))[key]
            return self.part(start, start + 1)
        if not isinstance(key, slice) and not (isinstance(key, tuple) and len(key) == 2):
            raise checks.wrong_type(key, "a position", "an int, a slice or a (start, end) pair")
        start, end, step = (slice(*key) if isinstance(key, tuple) else key).indices(len(self.text))
        if step != 1:
            raise InvalidValueError(f"A NormalizedString is sliced with a step of 1, not {step}")
        return self.part(start, end)

    def __repr__(self) -> str:
        return f"NormalizedString(original={self.original!r}, normalized={self.normalized!r})"

    def __str__(self) -> str:
        return self.text

    def slice(self, range: int | slice | tuple[int, int]) -> NormalizedString:
        """The part at these positions of the normalized text."""
        return self[range]
