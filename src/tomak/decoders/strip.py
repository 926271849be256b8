from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak.decoders.base import Decoder
from tomak.decoders.rules import DecodeRules, strip


class Strip(Decoder, name="Strip"):
    """Removes up to `left` leading and `right` trailing copies of a character from each token.

    >>> Strip("#", left=2).decode(["f", "##ox"])
    'fox'
    """

    content = Setting(checks.character)
    start = Setting(checks.count)
    stop = Setting(checks.count)

    def __init__(self, content: str = " ", left: int = 0, right: int = 0) -> None:
        self.content, self.start, self.stop = content, left, right

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return [strip(token, self.content, self.start, self.stop) for token in tokens]

    def add_rules(self, rules: DecodeRules) -> bool:
        rules.strips.append((self.content, self.start, self.stop))
        return rules.fused
