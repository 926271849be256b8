"""SentencePiece's compiled normalization rules.

The bytes are a little-endian u32 size, a double-array trie of that size over UTF-8 keys, and the
NUL-terminated replacements.
"""

import binascii
import sys
from array import array
from collections.abc import Iterator
from typing import Any

from tomak._support import checks
from tomak.errors import InvalidValueError

LONGEST_WHOLE_GRAPHEME = 5  # in bytes
_LONGEST_KEY = 1024  # in bytes; the kernel refuses longer ones
_NO_RULES = bytes([4, 0, 0, 0, 0, 0, 0, 0])


def _jump(cell: int) -> int:
    return cell >> 10 << (cell >> 6 & 8)


class Charsmap:
    def __init__(self, data: bytes) -> None:
        data = data or _NO_RULES
        size = int.from_bytes(data[:4], "little")
        if size % 4 or not 0 < size <= len(data) - 4:
            raise InvalidValueError(
                f"the charsmap is damaged: it has {len(data):,} bytes, and claims a trie of {size:,}"
            )
        self.cells = array("I", data[4 : 4 + size])
        if sys.byteorder == "big":
            self.cells.byteswap()
        self._bytes = data[4 + size :] + b"\0"
        try:
            self.replacements = self._bytes.decode()
        except UnicodeDecodeError:
            raise InvalidValueError("the charsmap is damaged: its replacements are not UTF-8") from None

    def _cell(self, at: int) -> int:
        return self.cells[at] if at < len(self.cells) else 1 << 31

    def prefixes(self, text: bytes) -> Iterator[tuple[int, str]]:
        """The size and the replacement of each key that `text` starts with, shortest first."""
        at = _jump(self._cell(0))
        for size, byte in enumerate(text, 1):
            cell = self._cell(at := at ^ byte)
            if not byte or cell & 0x800000FF != byte:
                return
            at ^= _jump(cell)
            if cell & 0x100:
                start = self._cell(at) & 0x7FFFFFFF
                if start >= len(self._bytes) or self._bytes[start] & 0xC0 == 0x80:
                    raise InvalidValueError("the charsmap is damaged: a key points outside its replacements")
                yield size, self._bytes[start : self._bytes.index(0, start)].decode()

    def longest(self, text: str, at: int) -> tuple[int, str] | None:
        """The length and the replacement of the longest key that starts at `at`."""
        data = text[at : at + _LONGEST_KEY].encode()
        size, replacement = max(self.prefixes(data), default=(0, ""))
        return (len(data[:size].decode(errors="replace")), replacement) if size else None

    def apply(self, text: str) -> str:
        parts, at, length = [], 0, 0
        while at < len(text):
            size, replacement = self.longest(text, at) or (1, text[at])
            checks.growth(length := length + len(replacement), len(text))
            parts.append(replacement)
            at += size
        return "".join(parts)

    def for_grapheme(self, grapheme: str) -> str | None:
        """What stands for the whole of a short grapheme: the replacement of the shortest key that it starts with."""
        text = grapheme.encode()
        return next((found for _, found in self.prefixes(text)), None) if len(text) <= LONGEST_WHOLE_GRAPHEME else None


def check_charsmap(value: Any, name: str) -> bytes:
    try:
        data = binascii.a2b_base64(value) if isinstance(value, str) else bytes(memoryview(value or b""))
    except (ValueError, TypeError):
        raise InvalidValueError(f"{name} must be bytes or base64, not {value!r:.40}") from None
    Charsmap(data)
    return data


def to_base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()
