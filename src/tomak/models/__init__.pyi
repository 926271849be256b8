from .base import Model as Model
from .bpe import BPE as BPE
from .unigram import Unigram as Unigram
from .word_level import WordLevel as WordLevel
from .word_piece import WordPiece as WordPiece
