from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text.regex.pattern import compiled
from tomak.pre_tokenizers.splitter import SplitRule, Splitter


class CharDelimiterSplit(Splitter, name="CharDelimiterSplit", required=1):
    """Cuts at one character, and drops it.

    >>> CharDelimiterSplit("-").pre_tokenize_str("red-fox")
    [('red', (0, 3)), ('fox', (4, 7))]
    """

    delimiter = Setting(checks.character)

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter

    def split_rule(self) -> SplitRule:
        return SplitRule(compiled(self.delimiter), "removed")
