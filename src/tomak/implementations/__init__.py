"""Ready-made tokenizers, with the classes and arguments of `tokenizers.implementations`."""

from tomak._support.pickling import make_public
from tomak.implementations._base import BaseTokenizer
from tomak.implementations._bpe import ByteLevelBPETokenizer, CharBPETokenizer, SentencePieceBPETokenizer
from tomak.implementations._unigram import SentencePieceUnigramTokenizer
from tomak.implementations._wordpiece import BertWordPieceTokenizer

__all__ = [
    "BaseTokenizer", "BertWordPieceTokenizer", "ByteLevelBPETokenizer", "CharBPETokenizer",
    "SentencePieceBPETokenizer", "SentencePieceUnigramTokenizer",
]  # fmt: skip
make_public(globals())
