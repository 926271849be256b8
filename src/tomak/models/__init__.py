"""Models turn each word into tokens from a vocabulary."""

from tomak.models import _sentencepiece  # noqa: F401 (files and pickles name its models)
from tomak.models._base import Model
from tomak.models._bpe import BPE
from tomak.models._unigram import Unigram
from tomak.models._words import WordLevel, WordPiece

__all__ = ["BPE", "Model", "Unigram", "WordLevel", "WordPiece"]
