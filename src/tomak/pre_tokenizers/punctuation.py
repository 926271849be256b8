from tomak._blocks.block import camel_case
from tomak._blocks.setting import Setting
from tomak._text import unicode
from tomak._text.normalized import SplitDelimiterBehavior, check_behavior
from tomak.pre_tokenizers.splitter import SplitRule, Splitter, pattern_of


class Punctuation(Splitter, name="Punctuation"):
    """Cuts at each punctuation mark or ASCII symbol.

    >>> Punctuation().pre_tokenize_str("a fox!")
    [('a fox', (0, 5)), ('!', (5, 6))]
    """

    behavior = Setting(check_behavior, save=camel_case)

    def __init__(self, behavior: str | SplitDelimiterBehavior = "isolated") -> None:
        self.behavior = behavior

    def split_rule(self) -> SplitRule:
        return SplitRule(pattern_of(unicode.char_set("punctuation")), self.behavior)
