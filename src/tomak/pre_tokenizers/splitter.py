from functools import lru_cache

from tomak import _steps
from tomak._support.named_tuple import NamedTuple
from tomak._text.regex.pattern import Pattern
from tomak.encoding.pretokenized import PreTokenizedString
from tomak.pre_tokenizers.base import PreTokenizer

pattern_of = lru_cache(64)(Pattern)


class SplitRule(NamedTuple):
    pattern: Pattern
    behavior: str = "isolated"
    invert: bool = False


def keeping(words: Pattern) -> SplitRule:
    """Each match is a piece, and the rest is dropped."""
    return SplitRule(words, "removed", invert=True)


class Splitter(PreTokenizer):
    def split_rule(self) -> SplitRule:
        raise NotImplementedError

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        rule = self.split_rule()
        pretok.split(lambda _, piece: piece.split_by(*rule))

    def kernel_steps(self) -> list[_steps.Step]:
        return [_steps.Split(*self.split_rule())]
