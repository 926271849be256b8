"""The pre-tokenizers that only cut. Each is one search for a pattern."""

from functools import cache, lru_cache
from typing import NamedTuple

from tomak import _checks, _steps
from tomak._block import Setting, camel_case
from tomak._pretokenized import PreTokenizedString
from tomak._text import unicode
from tomak._text.charset import EVERYTHING, CharSet
from tomak._text.normalized import SplitDelimiterBehavior, check_behavior
from tomak._text.pattern import Pattern, Regex, check_pattern, compiled, pattern_to_json
from tomak._text.regex_tree import Repeat, any_number, choice, concat, one_or_more
from tomak.pre_tokenizers._base import PreTokenizer

_pattern = lru_cache(64)(Pattern)


class Rule(NamedTuple):
    pattern: Pattern
    behavior: str = "isolated"
    invert: bool = False


def keeping(words: Pattern) -> Rule:
    """Each match is a piece, and the rest is dropped."""
    return Rule(words, "removed", invert=True)


class Splitter(PreTokenizer):
    def _rule(self) -> Rule:
        raise NotImplementedError

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        rule = self._rule()
        pretok.split(lambda _, piece: piece._split(*rule))

    def _steps(self) -> list[_steps.Step]:
        return [_steps.Split(*self._rule())]


class Split(Splitter, name="Split", required=2):
    """Cuts at a string or a `Regex`. With `invert`, the text between matches counts as the delimiter.

    >>> [piece for piece, _ in Split("-", "merged_with_next").pre_tokenize_str("a--b-c")]
    ['a', '-', '-b', '-c']
    """

    pattern = Setting(check_pattern, save=pattern_to_json)
    behavior = Setting(check_behavior, save=camel_case)
    invert = Setting(_checks.flag)

    def __init__(self, pattern: str | Regex, behavior: str | SplitDelimiterBehavior, invert: bool = False) -> None:
        self.pattern, self.behavior, self.invert = pattern, behavior, invert

    def _rule(self) -> Rule:
        return Rule(compiled(self.pattern), self.behavior, self.invert)


class Whitespace(Splitter, name="Whitespace"):
    """Gives runs of word characters and runs of other visible characters.

    >>> [piece for piece, _ in Whitespace().pre_tokenize_str("Don't stop!?")]
    ['Don', "'", 't', 'stop', '!?']
    """

    def _rule(self) -> Rule:
        word, spaces = unicode.char_set("word"), unicode.char_set("white_space")
        return keeping(_pattern(choice(one_or_more(word), one_or_more(~(word | spaces)))))


class WhitespaceSplit(Splitter, name="WhitespaceSplit"):
    """Cuts at white space, and drops it."""

    def _rule(self) -> Rule:
        return keeping(_pattern(one_or_more(~unicode.char_set("white_space"))))


class BertPreTokenizer(Splitter, name="BertPreTokenizer"):
    """Cuts at white space, and makes each punctuation mark a piece."""

    def _rule(self) -> Rule:
        punctuation, spaces = unicode.char_set("punctuation"), unicode.char_set("white_space")
        return keeping(_pattern(choice(punctuation, one_or_more(~(punctuation | spaces)))))


class Punctuation(Splitter, name="Punctuation"):
    """Cuts at each punctuation mark or ASCII symbol."""

    behavior = Setting(check_behavior, save=camel_case)

    def __init__(self, behavior: str | SplitDelimiterBehavior = "isolated") -> None:
        self.behavior = behavior

    def _rule(self) -> Rule:
        return Rule(_pattern(unicode.char_set("punctuation")), self.behavior)


class Digits(Splitter, name="Digits"):
    """Cuts out numbers, whole or digit by digit."""

    individual_digits = Setting(_checks.flag)

    def __init__(self, individual_digits: bool = False) -> None:
        self.individual_digits = individual_digits

    def _rule(self) -> Rule:
        digit = unicode.char_set("digits")
        return Rule(_pattern(digit if self.individual_digits else one_or_more(digit)))


class CharDelimiterSplit(Splitter, name="CharDelimiterSplit", required=1):
    """Cuts at one character, and drops it."""

    delimiter = Setting(_checks.character)

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter

    def _rule(self) -> Rule:
        return Rule(compiled(self.delimiter), "removed")


class FixedLength(Splitter, name="FixedLength"):
    """Cuts after every `length` characters."""

    length = Setting(_checks.whole(1, 2**31))

    def __init__(self, length: int = 5) -> None:
        self.length = length

    def _rule(self) -> Rule:
        return Rule(_pattern(Repeat(EVERYTHING, 1, self.length)))


class UnicodeScripts(Splitter, name="UnicodeScripts"):
    """Cuts where the script changes. Kana count as Han. Spaces join the run before them, or are dropped."""

    def _rule(self) -> Rule:
        return keeping(_script_runs())


@cache
def _script_runs() -> Pattern:
    scripts = [CharSet(flips) for flips in unicode.table("script_runs")]
    neutral = ~CharSet.union(scripts)
    return Pattern(choice(*(concat(script, any_number(script | neutral)) for script in scripts)))
