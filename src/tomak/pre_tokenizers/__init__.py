"""Pre-tokenizers cut a text into words. No token spans two of them."""

from tomak.pre_tokenizers._base import PreTokenizer, Sequence
from tomak.pre_tokenizers._spaces import ByteLevel, Metaspace
from tomak.pre_tokenizers._splitters import (
    BertPreTokenizer,
    CharDelimiterSplit,
    Digits,
    FixedLength,
    Punctuation,
    Split,
    UnicodeScripts,
    Whitespace,
    WhitespaceSplit,
)
from tomak.pre_tokenizers._units import Characters, Morphemes, NGram

__all__ = [
    "BertPreTokenizer", "ByteLevel", "CharDelimiterSplit", "Characters", "Digits", "FixedLength", "Metaspace",
    "Morphemes", "NGram", "PreTokenizer", "Punctuation", "Sequence", "Split", "UnicodeScripts", "Whitespace",
    "WhitespaceSplit",
]  # fmt: skip
