"""The ready-made BPE tokenizers: on bytes, on words with a suffix, and on text with visible spaces."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from tomak import decoders, normalizers, pre_tokenizers
from tomak._engine.added_tokens import AddedToken
from tomak._formats import families
from tomak._support.files import PathLike
from tomak.errors import InvalidValueError
from tomak.implementations._base import BaseTokenizer, Files, Texts, Tokens, listed, mark_special, show_spaces
from tomak.models import BPE
from tomak.tokenizer import Tokenizer
from tomak.trainers import BpeTrainer

T = TypeVar("T", bound="_BPETokenizer")
Vocab = Mapping[str, int] | PathLike | None
Merges = Iterable[tuple[str, str]] | PathLike | None


def _model(vocab: Vocab, merges: Merges, **options: Any) -> BPE:
    if (vocab is None) != (merges is None):
        raise InvalidValueError("Give both vocab and merges, or neither of them to train later")
    return BPE(vocab, merges, **options)


def _normalizer(form: str | None, *, bert: bool = False, lowercase: bool) -> normalizers.Normalizer | None:
    chain: list[normalizers.Normalizer] = [normalizers.unicode_normalizer_from_str(form)] if form else []
    if bert:
        chain.append(normalizers.BertNormalizer(lowercase=False))
    if lowercase:
        chain.append(normalizers.Lowercase())
    return normalizers.Sequence(chain) if len(chain) > 1 else next(iter(chain), None)


def _byte_trainer(size: int, min_frequency: int, show_progress: bool, special_tokens: Tokens) -> BpeTrainer:
    return _trainer(size, min_frequency, special_tokens, None, pre_tokenizers.ByteLevel.alphabet(), None, show_progress)


def _trainer(
    size: int,
    min_frequency: int,
    special_tokens: Tokens,
    limit_alphabet: int | None,
    alphabet: Iterable[str],
    suffix: str | None,
    show_progress: bool,
) -> BpeTrainer:
    return BpeTrainer(
        vocab_size=size,
        min_frequency=min_frequency,
        special_tokens=special_tokens,
        limit_alphabet=limit_alphabet,
        initial_alphabet=alphabet,
        end_of_word_suffix=suffix,
        show_progress=show_progress,
    )


class _BPETokenizer(BaseTokenizer):
    @classmethod
    def from_file(cls: type[T], vocab_filename: PathLike, merges_filename: PathLike, **kwargs: Any) -> T:
        """Read a vocab.json and a merges.txt. `kwargs` go to the constructor."""
        make: Any = cls
        return make(*BPE.read_file(vocab_filename, merges_filename), **kwargs)  # type: ignore[no-any-return]


class ByteLevelBPETokenizer(_BPETokenizer):
    """BPE on bytes, as in GPT-2. No text is unknown to it."""

    def __init__(
        self,
        vocab: Vocab = None,
        merges: Merges = None,
        add_prefix_space: bool = False,
        lowercase: bool = False,
        dropout: float | None = None,
        unicode_normalizer: str | None = None,
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        trim_offsets: bool = False,
    ) -> None:
        affixes = {"continuing_subword_prefix": continuing_subword_prefix, "end_of_word_suffix": end_of_word_suffix}
        options = {} if vocab is None else {name: affix or "" for name, affix in affixes.items()}
        model = _model(vocab, merges, dropout=dropout, **options)
        tokenizer = Tokenizer.from_pipeline(
            families.gpt2(model, add_prefix_space=add_prefix_space, trim_offsets=trim_offsets)
        )
        tokenizer.normalizer = _normalizer(unicode_normalizer, lowercase=lowercase)
        shown = {
            "model": "ByteLevelBPE", "add_prefix_space": add_prefix_space, "lowercase": lowercase, "dropout": dropout,
            "unicode_normalizer": unicode_normalizer, **affixes, "trim_offsets": trim_offsets,
        }  # fmt: skip
        super().__init__(tokenizer, shown)

    def train(
        self,
        files: Files,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        show_progress: bool = True,
        special_tokens: Tokens = (),
    ) -> None:
        """Learn a new vocabulary from the lines of files."""
        trainer = _byte_trainer(vocab_size, min_frequency, show_progress, special_tokens)
        self._tokenizer.train(listed(files), trainer)

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        show_progress: bool = True,
        special_tokens: Tokens = (),
        length: int | None = None,
    ) -> None:
        """Learn a new vocabulary from texts or batches of texts."""
        trainer = _byte_trainer(vocab_size, min_frequency, show_progress, special_tokens)
        self._tokenizer.train_from_iterator(iterator, trainer, length)


class CharBPETokenizer(_BPETokenizer):
    """The original BPE: on the characters of words, with a suffix that marks a word's end."""

    def __init__(
        self,
        vocab: Vocab = None,
        merges: Merges = None,
        unk_token: str | AddedToken = "<unk>",
        suffix: str = "</w>",
        dropout: float | None = None,
        lowercase: bool = False,
        unicode_normalizer: str | None = None,
        bert_normalizer: bool = True,
        split_on_whitespace_only: bool = False,
    ) -> None:
        model = _model(vocab, merges, dropout=dropout, unk_token=str(unk_token), end_of_word_suffix=suffix)
        tokenizer = Tokenizer(model)
        mark_special(tokenizer, unk_token)
        tokenizer.normalizer = _normalizer(unicode_normalizer, bert=bert_normalizer, lowercase=lowercase)
        splitter = pre_tokenizers.WhitespaceSplit if split_on_whitespace_only else pre_tokenizers.BertPreTokenizer
        tokenizer.pre_tokenizer = splitter()
        tokenizer.decoder = decoders.BPEDecoder(suffix=suffix)
        shown = {
            "model": "BPE", "unk_token": unk_token, "suffix": suffix, "dropout": dropout, "lowercase": lowercase,
            "unicode_normalizer": unicode_normalizer, "bert_normalizer": bert_normalizer,
            "split_on_whitespace_only": split_on_whitespace_only,
        }  # fmt: skip
        super().__init__(tokenizer, shown)

    def train(
        self,
        files: Files,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        special_tokens: Tokens = ("<unk>",),
        limit_alphabet: int = 1000,
        initial_alphabet: Iterable[str] = (),
        suffix: str | None = "</w>",
        show_progress: bool = True,
    ) -> None:
        """Learn a new vocabulary from the lines of files."""
        trainer = _trainer(
            vocab_size, min_frequency, special_tokens, limit_alphabet, initial_alphabet, suffix, show_progress
        )
        self._tokenizer.train(listed(files), trainer)

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        special_tokens: Tokens = ("<unk>",),
        limit_alphabet: int = 1000,
        initial_alphabet: Iterable[str] = (),
        suffix: str | None = "</w>",
        show_progress: bool = True,
        length: int | None = None,
    ) -> None:
        """Learn a new vocabulary from texts or batches of texts."""
        trainer = _trainer(
            vocab_size, min_frequency, special_tokens, limit_alphabet, initial_alphabet, suffix, show_progress
        )
        self._tokenizer.train_from_iterator(iterator, trainer, length)


class SentencePieceBPETokenizer(_BPETokenizer):
    """BPE on NFKC text in which spaces are written as `replacement`."""

    def __init__(
        self,
        vocab: Vocab = None,
        merges: Merges = None,
        unk_token: str | AddedToken = "<unk>",
        replacement: str = "▁",
        add_prefix_space: bool = True,
        dropout: float | None = None,
        fuse_unk: bool | None = False,
    ) -> None:
        tokenizer = Tokenizer(_model(vocab, merges, dropout=dropout, unk_token=str(unk_token), fuse_unk=fuse_unk))
        mark_special(tokenizer, unk_token)
        tokenizer.normalizer = normalizers.NFKC()
        show_spaces(tokenizer, replacement, add_prefix_space)
        shown = {"model": "SentencePieceBPE", "unk_token": unk_token, "replacement": replacement}
        super().__init__(tokenizer, shown | {"add_prefix_space": add_prefix_space, "dropout": dropout})

    def train(
        self,
        files: Files,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        special_tokens: Tokens = ("<unk>",),
        limit_alphabet: int = 1000,
        initial_alphabet: Iterable[str] = (),
        show_progress: bool = True,
    ) -> None:
        """Learn a new vocabulary from the lines of files."""
        trainer = _trainer(
            vocab_size, min_frequency, special_tokens, limit_alphabet, initial_alphabet, None, show_progress
        )
        self._tokenizer.train(listed(files), trainer)

    def train_from_iterator(
        self,
        iterator: Texts,
        vocab_size: int = 30000,
        min_frequency: int = 2,
        special_tokens: Tokens = ("<unk>",),
        limit_alphabet: int = 1000,
        initial_alphabet: Iterable[str] = (),
        show_progress: bool = True,
        length: int | None = None,
    ) -> None:
        """Learn a new vocabulary from texts or batches of texts."""
        trainer = _trainer(
            vocab_size, min_frequency, special_tokens, limit_alphabet, initial_alphabet, None, show_progress
        )
        self._tokenizer.train_from_iterator(iterator, trainer, length)
