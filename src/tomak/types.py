"""The types that results and pickles hold, and that no other public module exports. Programs seldom name them."""

from tomak._engine.compile.plan import Stage
from tomak._engine.decode.streams import ByteStreamState, WindowStreamState
from tomak._explain.records import Finish, Move, ShownPiece, TextState, Word
from tomak._text.token import CharToken
from tomak._training.extension import Extension
from tomak._training.pruning import Pruning
from tomak.decoders.base import CustomDecoder
from tomak.encoding.pretokenized import Piece
from tomak.models.base import CustomModel
from tomak.normalizers.base import CustomNormalizer
from tomak.pre_tokenizers.base import CustomPreTokenizer
from tomak.pretrained.batch_encoding import CharSpan, TokenSpan
from tomak.processors.base import CustomPostProcessor
from tomak.processors.template import TemplateItem
from tomak.tokenizer.chunking import TextChunk

__all__ = [
    "ByteStreamState", "CharSpan", "CharToken", "CustomDecoder", "CustomModel", "CustomNormalizer",
    "CustomPostProcessor", "CustomPreTokenizer", "Extension", "Finish", "Move", "Piece", "Pruning", "ShownPiece",
    "Stage", "TemplateItem", "TextChunk", "TextState", "TokenSpan", "WindowStreamState", "Word",
]  # fmt: skip
