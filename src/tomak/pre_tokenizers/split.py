from tomak._blocks.block import camel_case
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text.normalized import SplitDelimiterBehavior, check_behavior
from tomak._text.regex.pattern import Regex, check_pattern, compiled, pattern_to_json
from tomak.pre_tokenizers.splitter import SplitRule, Splitter


class Split(Splitter, name="Split", required=2):
    """Cuts at a string or a `Regex`. With `invert`, the text between matches counts as the delimiter.

    >>> [piece for piece, _ in Split("-", "merged_with_next").pre_tokenize_str("a--b-c")]
    ['a', '-', '-b', '-c']
    """

    pattern = Setting(check_pattern, save=pattern_to_json)
    behavior = Setting(check_behavior, save=camel_case)
    invert = Setting(checks.flag)

    def __init__(self, pattern: str | Regex, behavior: str | SplitDelimiterBehavior, invert: bool = False) -> None:
        self.pattern, self.behavior, self.invert = pattern, behavior, invert

    def split_rule(self) -> SplitRule:
        return SplitRule(compiled(self.pattern), self.behavior, self.invert)
