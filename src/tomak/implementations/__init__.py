"""Ready-made tokenizers, with the classes and arguments of `tokenizers.implementations`."""

from tomak.implementations._base import BaseTokenizer
from tomak.implementations._bpe import ByteLevelBPETokenizer, CharBPETokenizer, SentencePieceBPETokenizer
from tomak.implementations._unigram import SentencePieceUnigramTokenizer
from tomak.implementations._wordpiece import BertWordPieceTokenizer

__all__ = [
    "BaseTokenizer", "BertWordPieceTokenizer", "ByteLevelBPETokenizer", "CharBPETokenizer",
    "SentencePieceBPETokenizer", "SentencePieceUnigramTokenizer",
]  # fmt: skip
