"""Tokens as a person reads them."""

from collections.abc import Callable

from tomak._text.byte_alphabet import from_alphabet

Spell = Callable[[str], str]
_BLANKS = {" ": "·", "\t": "→", "\n": "↵"}


def bytes_as_text(data: bytes) -> str:
    r"""The bytes of half a character are written as in Python.

    >>> bytes_as_text("a한".encode()[:3])
    'a\\xed\\x95'
    """
    return data.decode(errors="backslashreplace")


def alphabet_as_text(token: str) -> str:
    return bytes_as_text(from_alphabet(token))


def visible(text: str) -> str:
    r"""Give blanks a sign, and escape whatever else has no shape or could drive a terminal.

    >>> visible("a b\n\x1b")
    'a·b↵\\x1b'
    """
    return "".join(_BLANKS.get(char) or (char if char.isprintable() else ascii(char)[1:-1]) for char in text)
