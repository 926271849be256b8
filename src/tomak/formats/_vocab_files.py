"""The files that hold only a model: BERT's vocab.txt, and GPT-2's vocab.json with merges.txt.

They say nothing of the other blocks, so those are the ones that BERT and GPT-2 use.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tomak import decoders, normalizers, pre_tokenizers, processors
from tomak._engine.added_tokens import Entry
from tomak._engine.pipeline import Pipeline
from tomak._files import read_json, reading
from tomak._text.byte_alphabet import ALPHABET
from tomak.errors import FormatError, InvalidValueError
from tomak.models import BPE, Model, WordPiece

_BERT_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_ROBERTA_TOKENS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")


def _special(model: Model, tokens: Iterable[str]) -> tuple[Entry, ...]:
    found = [(token, id) for token in tokens if (id := model.token_to_id(token)) is not None]
    return tuple(Entry.of(token, special=True)._replace(id=id) for token, id in found)


def _options(config: Path | None) -> dict[str, Any]:
    options = {} if config is None else read_json(config)
    if not isinstance(options, dict):
        raise FormatError(f"{config} is not a JSON object.")
    return options


def read_vocab_txt(path: Path, config: Path | None) -> Pipeline:
    """`config` is a tokenizer_config.json."""
    options, model = _options(config), WordPiece.from_file(path)
    if model.token_to_id("[UNK]") is None:
        raise FormatError(
            f"{path} has no line [UNK]. Is it cut short or not a vocab.txt? "
            "For another unknown token, use models.WordPiece.from_file(path, unk_token=...)."
        )
    with reading(config):
        return as_bert(model, options)


def as_bert(model: WordPiece, options: dict[str, Any]) -> Pipeline:
    """Unless the options say, text is lowercased if no word in the vocabulary has a capital."""
    cased = any(re.fullmatch("[A-Z][a-z]*", token) for token in model._vocabulary.tokens())
    normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=options.get("tokenize_chinese_chars", True),
        strip_accents=options.get("strip_accents"),
        lowercase=options.get("do_lower_case", not cased),
    )
    ends = [(entry.content, entry.id) for entry in _special(model, ["[SEP]", "[CLS]"])]
    processor = processors.BertProcessing(*ends) if len(ends) == 2 else None
    splitter = pre_tokenizers.BertPreTokenizer()
    return Pipeline(model, normalizer, splitter, processor, decoders.WordPiece(), _special(model, _BERT_TOKENS))


def read_vocab_json(vocab: Path, merges: Path, config: Path | None) -> Pipeline:
    options, tables = _options(config), BPE.read_file(vocab, merges)
    with reading(f"{vocab} with {merges.name}"):
        return as_gpt2(BPE(*tables), options)


def as_gpt2(model: BPE, options: dict[str, Any]) -> Pipeline:
    """With `<s>` and `</s>` in a RoBERTa's places, they go around each text."""
    marked = any(token.endswith("</w>") and token != "</w>" for token in model._vocabulary.tokens())
    if marked or model.token_to_id(ALPHABET[ord(" ")]) is None:
        raise InvalidValueError(
            "this is not a byte-level vocabulary like GPT-2's, and the files do not say how to split text. "
            "Build a Tokenizer around models.BPE.from_file(vocab, merges)."
        )
    prefix = options.get("add_prefix_space", False)
    processor: processors.PostProcessor = processors.ByteLevel(trim_offsets=False)
    added = _special(model, ["<|endoftext|>"])
    if (model.token_to_id("<s>"), model.token_to_id("</s>")) == (0, 2):
        processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=prefix)
        added = tuple(entry._replace(lstrip=entry.content == "<mask>") for entry in _special(model, _ROBERTA_TOKENS))
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=prefix)
    return Pipeline(model, None, splitter, processor, decoders.ByteLevel(), added)
