import codecs
import re
from itertools import groupby

from tomak._kernel import EditKind
from tomak.decoders.base import Decoder
from tomak.decoders.rules import DecodeRules

_REPLACE_EACH_BYTE = "tomak.replace_each_byte"


def _replace_each_byte(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return "\ufffd" * (error.end - error.start), error.end


codecs.register_error(_REPLACE_EACH_BYTE, _replace_each_byte)


def byte_of(token: str) -> int | None:
    """The byte that a token such as <0x41> stands for."""
    return int(token[3:5], 16) if re.fullmatch(r"<0x[0-9a-fA-F]{2}>", token) else None


class ByteFallback(Decoder, name="ByteFallback"):
    """Reads runs of tokens such as <0x41> as UTF-8. Each invalid byte becomes one U+FFFD.

    >>> ByteFallback().decode(["caf", "<0xC3>", "<0xA9>"])
    'café'
    """

    def decode_chain(self, tokens: list[str]) -> list[str]:
        result: list[str] = []
        for are_bytes, run in groupby(tokens, lambda token: byte_of(token) is not None):
            if not are_bytes:
                result += run
                continue
            data = bytes(byte_of(token) or 0 for token in run)
            try:
                result.append(data.decode())
            except UnicodeDecodeError:
                result += data.decode(errors=_REPLACE_EACH_BYTE)
        return result

    def add_rules(self, rules: DecodeRules) -> bool:
        possible = rules.add(EditKind.BYTE_FALLBACK)
        rules.tokens_apart, rules.errors = False, _REPLACE_EACH_BYTE
        return possible
