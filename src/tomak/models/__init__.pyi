from ._base import Model as Model
from ._bpe import BPE as BPE
from ._unigram import Unigram as Unigram
from ._words import WordLevel as WordLevel
from ._words import WordPiece as WordPiece
