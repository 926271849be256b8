"""Decoders turn tokens back into text."""

from tomak.decoders._base import Decoder, Sequence
from tomak.decoders._bytes import ByteFallback, ByteLevel
from tomak.decoders._edits import Fuse, Replace, Strip
from tomak.decoders._sentencepiece import SentencePiece
from tomak.decoders._stream import DecodeStream
from tomak.decoders._words import CTC, BPEDecoder, Metaspace, WordPiece

__all__ = [
    "CTC", "BPEDecoder", "ByteFallback", "ByteLevel", "DecodeStream", "Decoder", "Fuse", "Metaspace", "Replace",
    "SentencePiece", "Sequence", "Strip", "WordPiece",
]  # fmt: skip
