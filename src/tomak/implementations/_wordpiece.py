"""BERT's tokenizer, ready-made."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from tomak._engine.added_tokens import AddedToken
from tomak._formats import families
from tomak._support.files import PathLike
from tomak.errors import InvalidTypeError
from tomak.implementations._base import BaseTokenizer, Files, Texts, Tokens, listed, mark_special
from tomak.models import WordPiece
from tomak.tokenizer import Tokenizer
from tomak.trainers import WordPieceTrainer

_SPECIAL_TOKENS = tuple(families.BERT_TOKENS.values())


def _with_id(model: WordPiece, token: str | AddedToken, role: str) -> tuple[str, int]:
    if (id := model.token_to_id(str(token))) is None:
        raise InvalidTypeError(f"{role} not found in the vocabulary: add {str(token)!r:.80} or name another token")
    return str(token), id


def _trainer(
    size: int,
    min_frequency: int,
    limit_alphabet: int,
    alphabet: Iterable[str],
    special_tokens: Tokens,
    show_progress: bool,
    prefix: str,
) -> WordPieceTrainer:
    return WordPieceTrainer(
        vocab_size=size,
        min_frequency=min_frequency,
        limit_alphabet=limit_alphabet,
        initial_alphabet=alphabet,
        special_tokens=special_tokens,
        show_progress=show_progress,
        continuing_subword_prefix=prefix,
    )


class BertWordPieceTokenizer(BaseTokenizer):
    """WordPiece as in BERT. Only one that is made with a `vocab` puts [CLS] and [SEP] around a text."""

    def __init__(
        self,
        vocab: Mapping[str, int] | PathLike | None = None,
        unk_token: str | AddedToken = "[UNK]",
        sep_token: str | AddedToken = "[SEP]",
        cls_token: str | AddedToken = "[CLS]",
        pad_token: str | AddedToken = "[PAD]",
        mask_token: str | AddedToken = "[MASK]",
        clean_text: bool = True,
        handle_chinese_chars: bool = True,
        strip_accents: bool | None = None,
        lowercase: bool = True,
        wordpieces_prefix: str = "##",
    ) -> None:
        named = {
            "unk_token": unk_token, "sep_token": sep_token, "cls_token": cls_token, "pad_token": pad_token,
            "mask_token": mask_token,
        }  # fmt: skip
        cleaning: dict[str, Any] = {
            "clean_text": clean_text, "handle_chinese_chars": handle_chinese_chars, "strip_accents": strip_accents,
            "lowercase": lowercase,
        }  # fmt: skip
        model = WordPiece(vocab, str(unk_token), continuing_subword_prefix=wordpieces_prefix)
        ends = [] if vocab is None else [_with_id(model, named[role], role) for role in ("sep_token", "cls_token")]
        tokenizer = Tokenizer.from_pipeline(families.bert(model, *ends, **cleaning))
        mark_special(tokenizer, *named.values())
        shown = {"model": "BertWordPiece", **named, **cleaning, "wordpieces_prefix": wordpieces_prefix}
        super().__init__(tokenizer, shown)

    @classmethod
    def from_file(cls, vocab: PathLike, **kwargs: Any) -> BertWordPieceTokenizer:
        """Read a vocab.txt. `kwargs` go to the constructor."""
        return cls(WordPiece.read_file(vocab), **kwargs)

    def train(
        self,
        files: Files,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        limit_alphabet: int = 1000,
        initial_alphabet: Iterable[str] = (),
        special_tokens: Tokens = _SPECIAL_TOKENS,
        show_progress: bool = True,
        wordpieces_prefix: str = "##",
    ) -> None:
        """Learn a new vocabulary from the lines of files."""
        trainer = _trainer(
            vocab_size,
            min_frequency,
            limit_alphabet,
            initial_alphabet,
            special_tokens,
            show_progress,
            wordpieces_prefix,
        )
        self._tokenizer.train(listed(files), trainer)

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        limit_alphabet: int = 1000,
        initial_alphabet: Iterable[str] = (),
        special_tokens: Tokens = _SPECIAL_TOKENS,
        show_progress: bool = True,
        wordpieces_prefix: str = "##",
        length: int | None = None,
    ) -> None:
        """Learn a new vocabulary from texts or batches of texts."""
        trainer = _trainer(
            vocab_size,
            min_frequency,
            limit_alphabet,
            initial_alphabet,
            special_tokens,
            show_progress,
            wordpieces_prefix,
        )
        self._tokenizer.train_from_iterator(iterator, trainer, length)
