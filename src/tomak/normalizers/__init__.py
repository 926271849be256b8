"""Normalizers clean a text before it is cut up. Offsets still refer to the original."""

from tomak.normalizers._base import Normalizer, Sequence
from tomak.normalizers._bert import BertNormalizer
from tomak.normalizers._edits import ByteLevel, Prepend, Replace, Strip
from tomak.normalizers._precompiled import Nmt, Precompiled
from tomak.normalizers._sentencepiece import SentencePiece
from tomak.normalizers._unicode import (
    NFC,
    NFD,
    NFKC,
    NFKD,
    NORMALIZERS,
    Lowercase,
    StripAccents,
    unicode_normalizer_from_str,
)

__all__ = [
    "NFC", "NFD", "NFKC", "NFKD", "NORMALIZERS", "BertNormalizer", "ByteLevel", "Lowercase", "Nmt", "Normalizer",
    "Precompiled", "Prepend", "Replace", "SentencePiece", "Sequence", "Strip", "StripAccents",
    "unicode_normalizer_from_str",
]  # fmt: skip
