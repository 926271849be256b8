from tomak.decoders.base import Decoder
from tomak.decoders.rules import DecodeRules


class Fuse(Decoder, name="Fuse"):
    """Joins all tokens, so that later decoders see the whole text.

    >>> Fuse().decode(["f", "ox"])
    'fox'
    """

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return ["".join(tokens)]

    def add_rules(self, rules: DecodeRules) -> bool:
        rules.fuse()
        return True
