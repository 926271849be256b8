from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text.charset import EVERYTHING
from tomak._text.regex.tree import Repeat
from tomak.pre_tokenizers.splitter import SplitRule, Splitter, pattern_of


class FixedLength(Splitter, name="FixedLength"):
    """Cuts after every `length` characters.

    >>> FixedLength(3).pre_tokenize_str("GATTACA")
    [('GAT', (0, 3)), ('TAC', (3, 6)), ('A', (6, 7))]
    """

    length = Setting(checks.whole(1, 2**31))

    def __init__(self, length: int = 5) -> None:
        self.length = length

    def split_rule(self) -> SplitRule:
        return SplitRule(pattern_of(Repeat(EVERYTHING, 1, self.length)))
