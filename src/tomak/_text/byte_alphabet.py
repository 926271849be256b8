"""GPT-2's way to write any byte as a visible character: a space is `Ġ`, a newline `Ċ`."""

_VISIBLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_STAND_INS = iter(range(0x100, 0x200))
ALPHABET = "".join(chr(byte if byte in _VISIBLE else next(_STAND_INS)) for byte in range(256))
_BYTES = {char: byte for byte, char in enumerate(ALPHABET)}


def to_alphabet(text: str) -> str:
    return "".join(ALPHABET[byte] for byte in text.encode())


def from_alphabet(token: str) -> bytes:
    """The bytes that a token stands for. A token with any other character stands for itself."""
    try:
        return bytes(_BYTES[char] for char in token)
    except KeyError:
        return token.encode()
