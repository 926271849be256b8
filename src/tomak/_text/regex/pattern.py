"""Patterns that blocks search for: users' regexes, plain strings, and built-in classes of characters."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from tomak._support import checks
from tomak._support.pickling import public
from tomak._text.regex import tree as regex_tree
from tomak._text.regex.automaton import Automaton, build_automaton
from tomak._text.regex.instructions import NotRegularError
from tomak._text.regex.tree import Node
from tomak.errors import InvalidValueError, TimeLimitError

BACKTRACKING_SECONDS = 5.0  # and one more for each 10,000 characters
LARGEST_UNROLLED = 1_000_000
_SYNTAXES = checks.one_of("oniguruma", "fancy_regex")


class Pattern:
    """The `regex` module defines what matches; the kernel runs the automaton, or backtracks if there is none."""

    def __init__(self, tree: Node, source: str = "") -> None:
        self.tree, self.source = tree, source

    @cached_property
    def automaton(self) -> Automaton:
        return build_automaton(self.tree)

    @cached_property
    def is_regular(self) -> bool:
        """Whether it has an automaton, and so is searched for in linear time."""
        try:
            return self.automaton is not None
        except NotRegularError:
            return False

    def check_size(self) -> None:
        """The `regex` module unrolls repeats as it compiles, and has no time limit for that."""
        if regex_tree.unrolled_size(self.tree) > LARGEST_UNROLLED:
            raise InvalidValueError(
                f"The regex {self.source!r:.200} is over the limit of {LARGEST_UNROLLED:,} ranges of characters "
                "once its repeats are written out. Use smaller counts, or fewer large classes."
            )

    def spelled_out(self) -> str:
        """For the `regex` module."""
        self.check_size()
        return regex_tree.to_python(self.tree)

    @cached_property
    def _backtracker(self) -> Any:
        import regex

        try:
            return regex.compile(self.spelled_out())
        except regex.error as error:
            raise InvalidValueError(f"The regex {self.source!r:.200} is not valid: {error.msg}") from None

    def matches(self, text: str) -> Iterator[tuple[int, int]]:
        """Left to right. An empty match right after another is skipped, and empty text has none."""
        search, at, last_end = self._backtracker.search, 0, -1
        deadline = time.monotonic() + _seconds_for(len(text))
        try:
            while text and at <= len(text) and (found := search(text, at, timeout=max(deadline - time.monotonic(), 0))):
                start, at = found.span()
                if start == at == last_end:
                    at += 1
                else:
                    yield start, at
                    last_end = at
        except TimeoutError:
            raise self._too_slow(len(text)) from None

    def check_time(self, seconds: float, length: int) -> None:
        """The kernel calls this now and then while it backtracks in a text."""
        if seconds > _seconds_for(length):
            raise self._too_slow(length)

    def _too_slow(self, length: int) -> TimeLimitError:
        return TimeLimitError(
            f"The regex {self.source!r:.200} backtracked past its time limit on {length:,} characters. "
            "Simplify it, for example by removing nested repeats."
        )


def _seconds_for(length: int) -> float:
    return BACKTRACKING_SECONDS + length / 10_000


@lru_cache(256)
def _parsed(source: str, syntax: str | None) -> Pattern:
    if syntax is None:
        return Pattern(regex_tree.literal(source), source)
    from tomak._text.regex.parser import parse

    return Pattern(parse(source, oniguruma=syntax == "oniguruma"), source)


@public("tomak")
class Regex:
    """A regular expression for `Split` and `Replace`.

    `syntax` is "oniguruma", as in tokenizer.json, or "fancy_regex", as in tiktoken.

    >>> tomak.normalizers.Replace(Regex("[0-9]+"), "#").normalize_str("room 101")
    'room #'
    """

    def __init__(self, pattern: str, *, syntax: str = "oniguruma") -> None:
        self._source, self._syntax = checks.text(pattern, "pattern"), _SYNTAXES(syntax, "syntax")
        _parsed(self._source, self._syntax)

    @property
    def pattern(self) -> str:
        return self._source

    @property
    def syntax(self) -> str:
        return self._syntax

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Regex) and (self.pattern, self.syntax) == (other.pattern, other.syntax)

    def __hash__(self) -> int:
        return hash((self.pattern, self.syntax))

    def __repr__(self) -> str:
        return f"Regex({self.pattern!r}{'' if self.syntax == 'oniguruma' else f', syntax={self.syntax!r}'})"


def compiled(pattern: str | Regex | Pattern) -> Pattern:
    if isinstance(pattern, Pattern):
        return pattern
    pattern = check_pattern(pattern, "pattern")
    return _parsed(pattern, None) if isinstance(pattern, str) else _parsed(pattern.pattern, pattern.syntax)


def check_pattern(value: Any, name: str) -> str | Regex:
    """Also accepts the forms that `pattern_to_json` writes."""
    match value:
        case Regex():
            return value
        case {"Regex": {"pattern": source, "syntax": syntax}}:
            return Regex(source, syntax=syntax)
        case {"Regex": source}:
            return Regex(source)
        case {"String": text} | (str() as text):
            return checks.text(text, name)
    raise checks.wrong_type(value, name, "a str or a tomak.Regex")


def pattern_to_json(pattern: str | Regex) -> dict[str, Any]:
    if isinstance(pattern, str):
        return {"String": pattern}
    if pattern.syntax == "oniguruma":
        return {"Regex": pattern.pattern}
    return {"Regex": {"pattern": pattern.pattern, "syntax": pattern.syntax}}
