"""Each library's way to train. A trainer takes documents and a size, and returns a function that counts tokens."""

import tempfile
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from contestants import cores

Counter = Callable[[str], int]
GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def _train_blocks(library: Any, model: str, texts: list[str], size: int) -> Counter:
    quiet = {"vocab_size": size, "show_progress": False}
    if model == "bpe":
        tok = library.Tokenizer(library.models.BPE())
        tok.pre_tokenizer = library.pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer = library.trainers.BpeTrainer(initial_alphabet=library.pre_tokenizers.ByteLevel.alphabet(), **quiet)
    elif model == "wordpiece":
        tok = library.Tokenizer(library.models.WordPiece(unk_token="[UNK]"))
        tok.normalizer = library.normalizers.BertNormalizer()
        tok.pre_tokenizer = library.pre_tokenizers.BertPreTokenizer()
        trainer = library.trainers.WordPieceTrainer(special_tokens=["[UNK]"], **quiet)
    else:
        tok = library.Tokenizer(library.models.Unigram())
        tok.normalizer = library.normalizers.NFKC()
        tok.pre_tokenizer = library.pre_tokenizers.Metaspace()
        trainer = library.trainers.UnigramTrainer(special_tokens=["<unk>"], unk_token="<unk>", **quiet)
    tok.train_from_iterator(texts, trainer=trainer)
    return lambda text: len(tok.encode(text).ids)


def train_tomak(model: str, texts: list[str], size: int) -> Counter:
    import tomak as library

    return _train_blocks(library, model, texts, size)


def train_tokenizers(model: str, texts: list[str], size: int) -> Counter:
    import tokenizers as library

    return _train_blocks(library, model, texts, size)


def train_rustbpe(model: str, texts: list[str], size: int) -> Counter:
    from rustbpe import Tokenizer

    tok = Tokenizer()
    tok.train_from_iterator(iter(texts), size, pattern=GPT2_PATTERN)
    return lambda text: len(tok.encode(text))


def train_gigatoken(model: str, texts: list[str], size: int) -> Counter:
    from gigatoken import train_bpe

    vocab, _ = train_bpe("\0".join(texts).encode(), size, [], separator=b"\0")

    @cache
    def encoder() -> Any:
        from tiktoken import Encoding

        ranks = {token: rank for rank, token in vocab.items()}
        return Encoding("trained", pat_str=GPT2_PATTERN, mergeable_ranks=ranks, special_tokens={})

    return lambda text: len(encoder().encode_ordinary(text))


def train_sentencepiece(model: str, texts: list[str], size: int) -> Counter:
    import io

    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    proto = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=proto, vocab_size=size, character_coverage=1.0,
        normalization_rule_name="nfkc", split_by_unicode_script=False, split_by_number=False,
        num_threads=cores(), max_sentence_length=1 << 20, minloglevel=2,
    )  # fmt: skip
    tok = SentencePieceProcessor(model_proto=proto.getvalue())
    return lambda text: len(tok.encode(text))


def train_gigabpe(model: str, texts: list[str], size: int) -> Counter:
    import gigabpe

    folder = Path(tempfile.mkdtemp())
    source, saved = folder / "texts.txt", str(folder / "trained.json")
    source.write_text("\n".join(texts), encoding="utf-8")  # it takes no text from memory
    gigabpe.train_tokenizer([str(source)], output=saved, vocab_size=size, pretokenizer="bytelevel")
    trained = cache(lambda: import_module("tokenizers").Tokenizer.from_file(saved))
    return lambda text: len(trained().encode(text).ids)


TRAINERS = {
    "bpe": {"gigabpe": train_gigabpe, "gigatoken": train_gigatoken, "rustbpe": train_rustbpe},
    "wordpiece": {},
    "unigram": {"sentencepiece": train_sentencepiece},
}
for trainers in TRAINERS.values():
    trainers.update(tokenizers=train_tokenizers, tomak=train_tomak)
