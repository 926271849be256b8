from functools import cache

from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text import graphemes as clusters
from tomak._text.charset import EVERYTHING
from tomak._text.regex.pattern import Pattern
from tomak.pre_tokenizers._only_in_tomak import OnlyInTomak
from tomak.pre_tokenizers.splitter import SplitRule, Splitter


@cache
def code_points() -> Pattern:
    return Pattern(EVERYTHING)


class Characters(OnlyInTomak, Splitter, name="Characters"):
    """Makes each code point a piece, spaces too. With `graphemes`, each character as a reader sees it.

    >>> [piece for piece, _ in Characters(graphemes=True).pre_tokenize_str("a 🇰🇷")]
    ['a', ' ', '🇰🇷']
    """

    graphemes = Setting(checks.flag)

    def __init__(self, graphemes: bool = False) -> None:
        self.graphemes = graphemes

    def split_rule(self) -> SplitRule:
        return SplitRule(clusters.graphemes() if self.graphemes else code_points())
