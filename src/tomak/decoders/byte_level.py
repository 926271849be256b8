from tomak._blocks.shared_settings import ByteLevelSettings
from tomak._kernel import EditKind
from tomak._text.byte_alphabet import ALPHABET, from_alphabet
from tomak.decoders.base import Decoder
from tomak.decoders.rules import DecodeRules


class Verbatim(str):
    """An added token: its characters are text, not stand-ins for bytes."""


class ByteLevel(ByteLevelSettings, Decoder, name="ByteLevel"):
    """Reads tokens in the byte alphabet. Each stretch of invalid bytes becomes one U+FFFD.

    >>> ByteLevel().decode(["n", "Ã", "©", "Ġok"])
    'né ok'
    """

    def decode_chain(self, tokens: list[str]) -> list[str]:
        data = b"".join(token.encode() if isinstance(token, Verbatim) else from_alphabet(token) for token in tokens)
        return [data.decode(errors="replace")]

    def add_rules(self, rules: DecodeRules) -> bool:
        possible = not rules.edits and rules.add(EditKind.ALPHABET, ALPHABET)
        rules.fuse()
        return possible
