from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text import unicode
from tomak._text.regex.tree import one_or_more
from tomak.pre_tokenizers.splitter import SplitRule, Splitter, pattern_of


class Digits(Splitter, name="Digits"):
    """Cuts out numbers, whole or digit by digit.

    >>> Digits(individual_digits=True).pre_tokenize_str("no42")
    [('no', (0, 2)), ('4', (2, 3)), ('2', (3, 4))]
    """

    individual_digits = Setting(checks.flag)

    def __init__(self, individual_digits: bool = False) -> None:
        self.individual_digits = individual_digits

    def split_rule(self) -> SplitRule:
        digit = unicode.char_set("digits")
        return SplitRule(pattern_of(digit if self.individual_digits else one_or_more(digit)))
