"""The decoders for tokens that stand for bytes."""

import codecs
import re
from itertools import groupby

from tomak._shared_settings import ByteLevelSettings
from tomak._text.byte_alphabet import ALPHABET, from_alphabet
from tomak.decoders._base import Decoder
from tomak.decoders._recipe import Edit, Recipe

_REPLACE_EACH_BYTE = "tomak.replace_each_byte"


def _replace_each_byte(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return "\ufffd" * (error.end - error.start), error.end


codecs.register_error(_REPLACE_EACH_BYTE, _replace_each_byte)


class Verbatim(str):
    """An added token: its characters are text, not stand-ins for bytes."""


def byte_of(token: str) -> int | None:
    """The byte that a token such as <0x41> stands for."""
    return int(token[3:5], 16) if re.fullmatch(r"<0x[0-9a-fA-F]{2}>", token) else None


class ByteLevel(ByteLevelSettings, Decoder, name="ByteLevel"):
    """Reads tokens in the byte alphabet. Each stretch of invalid bytes becomes one U+FFFD.

    >>> ByteLevel().decode(["n", "Ã", "©", "Ġok"])
    'né ok'
    """

    def decode_chain(self, tokens: list[str]) -> list[str]:
        data = b"".join(token.encode() if isinstance(token, Verbatim) else from_alphabet(token) for token in tokens)
        return [data.decode(errors="replace")]

    def _extend(self, recipe: Recipe) -> bool:
        possible = not recipe.edits and recipe.add(Edit.ALPHABET, ALPHABET)
        recipe.fuse()
        return possible


class ByteFallback(Decoder, name="ByteFallback"):
    """Reads runs of tokens such as <0x41> as UTF-8. Each invalid byte becomes one U+FFFD."""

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

    def _extend(self, recipe: Recipe) -> bool:
        possible = recipe.add(Edit.BYTE_FALLBACK)
        recipe.tokens_apart, recipe.errors = False, _REPLACE_EACH_BYTE
        return possible
