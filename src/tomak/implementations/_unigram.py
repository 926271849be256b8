"""The ready-made Unigram tokenizer."""

from __future__ import annotations

from collections.abc import Iterable

from tomak import normalizers
from tomak._support.files import PathLike, read_bytes, reading
from tomak._text.regex.pattern import Regex
from tomak.errors import InvalidValueError
from tomak.implementations._base import BaseTokenizer, Files, Texts, Tokens, listed, show_spaces
from tomak.models import Unigram
from tomak.tokenizer import Tokenizer
from tomak.trainers import UnigramTrainer


def _single_spaces() -> normalizers.Replace:
    return normalizers.Replace(Regex(" {2,}"), " ")


def _trainer(
    size: int, show_progress: bool, special_tokens: Tokens | None, alphabet: Iterable[str] | None, unk_token: str | None
) -> UnigramTrainer:
    return UnigramTrainer(
        vocab_size=size,
        show_progress=show_progress,
        special_tokens=special_tokens or (),
        initial_alphabet=alphabet or (),
        unk_token=unk_token,
    )


class SentencePieceUnigramTokenizer(BaseTokenizer):
    """Unigram on NFKC text in which spaces are written as `replacement`."""

    def __init__(
        self, vocab: Iterable[tuple[str, float]] | None = None, replacement: str = "▁", add_prefix_space: bool = True
    ) -> None:
        tokenizer = Tokenizer(Unigram(vocab))
        tokenizer.normalizer = normalizers.Sequence([normalizers.Nmt(), normalizers.NFKC(), _single_spaces()])
        show_spaces(tokenizer, replacement, add_prefix_space)
        shown = {"model": "SentencePieceUnigram", "replacement": replacement, "add_prefix_space": add_prefix_space}
        super().__init__(tokenizer, shown)

    def train(
        self,
        files: Files,
        vocab_size: int = 8000,
        show_progress: bool = True,
        special_tokens: Tokens | None = None,
        initial_alphabet: Iterable[str] | None = None,
        unk_token: str | None = None,
    ) -> None:
        """Learn a new vocabulary from the lines of files."""
        trainer = _trainer(vocab_size, show_progress, special_tokens, initial_alphabet, unk_token)
        self._tokenizer.train(listed(files), trainer)

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 8000,
        show_progress: bool = True,
        special_tokens: Tokens | None = None,
        initial_alphabet: Iterable[str] | None = None,
        unk_token: str | None = None,
        length: int | None = None,
    ) -> None:
        """Learn a new vocabulary from texts or batches of texts."""
        trainer = _trainer(vocab_size, show_progress, special_tokens, initial_alphabet, unk_token)
        self._tokenizer.train_from_iterator(iterator, trainer, length)

    @classmethod
    def from_spm(cls, filename: PathLike) -> SentencePieceUnigramTokenizer:
        """Convert a Unigram `.model` as `tokenizers` does. For its exact ids use `Tokenizer.from_sentencepiece`."""
        from tomak._formats.model_proto import Description

        with reading(filename):
            model = Description.from_bytes(read_bytes(filename))
            if model.model_type != "unigram":
                raise InvalidValueError(f"this is a {model.model_type} model. Use Tokenizer.from_sentencepiece")
            vocab, result = list(zip(model.pieces, model.scores, strict=True)), cls()
            result.model = Unigram(vocab, model.pieces.index(model.unknown), model.byte_fallback)
            rules = [normalizers.Precompiled(model.charsmap)] if model.charsmap else []
            result.normalizer = normalizers.Sequence([*rules, _single_spaces()])
        return result
