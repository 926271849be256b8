from tomak._blocks.setting import Setting
from tomak._kernel import EditKind
from tomak._support import checks
from tomak.decoders.base import Decoder
from tomak.decoders.rules import LAST, NOT_LAST, DecodeRules


class BPEDecoder(Decoder, name="BPEDecoder"):
    """Turns the end-of-word suffix into a space, and in the last token into nothing.

    >>> BPEDecoder().decode(["red</w>", "f", "ox</w>"])
    'red fox'
    """

    suffix = Setting(checks.text)

    def __init__(self, suffix: str = "</w>") -> None:
        self.suffix = suffix

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return [token.replace(self.suffix, " " if at < len(tokens) else "") for at, token in enumerate(tokens, 1)]

    def add_rules(self, rules: DecodeRules) -> bool:
        rules.add(EditKind.REPLACE, self.suffix, "", LAST)
        return rules.add(EditKind.REPLACE, self.suffix, " ", NOT_LAST)
