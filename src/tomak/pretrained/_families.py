"""The familiar classes. Each has its defaults, and a pipeline for when there is no tokenizer.json."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from tomak import normalizers, processors
from tomak._engine.added_tokens import AddedToken
from tomak._engine.pipeline import Pipeline
from tomak._formats import families
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.models import BPE, Model, WordPiece
from tomak.pretrained import _edges, _keywords, _pieces
from tomak.pretrained._fast import PreTrainedTokenizerFast
from tomak.tokenizer import Tokenizer

Settings = dict[str, Any]
WITH_TYPE_IDS = {"model_input_names": ("input_ids", "token_type_ids", "attention_mask")}
_END_OF_TEXT = "<|endoftext|>"
_SENTENCE_TOKENS = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
_MASKED_TOKENS = _SENTENCE_TOKENS | {
    "pad_token": "<pad>",
    "mask_token": AddedToken("<mask>", lstrip=True, special=True),
}
_ROBERTA_TOKENS = _MASKED_TOKENS | {"sep_token": "</s>", "cls_token": "<s>"}


def _sentinels(settings: Settings) -> list[str]:
    count = checks.whole(0, 1 << 20)(settings["extra_ids"] or 0, "extra_ids")
    return [f"<extra_id_{number}>" for number in range(count)]


def _with_template(tokenizer: Tokenizer, settings: Settings, *templates: str) -> Tokenizer:
    """The templates, for a text and for a pair, name tokens by their roles."""
    single, pair = (
        [
            (role if role[0] == "$" else _special(tokenizer, settings, role)[0], int(type_id or 0))
            for role, _, type_id in (part.partition(":") for part in template.split())
        ]
        for template in templates
    )
    tokenizer.post_processor = _edges.template(tokenizer, single, pair)
    return tokenizer


def _special(tokenizer: Tokenizer | Model, settings: Settings, role: str) -> tuple[str, int]:
    token = str(settings[f"{role}_token"])
    if (id := tokenizer.token_to_id(token)) is None:
        raise InvalidValueError(f"The vocabulary lacks {token!r}. Pass a {role}_token that it has.")
    return token, id


def _sep_and_cls(model: Model, settings: Settings) -> tuple[tuple[str, int], tuple[str, int]]:
    return _special(model, settings, "sep"), _special(model, settings, "cls")


class BertTokenizer(PreTrainedTokenizerFast):
    vocab_files_names = {"vocab_file": "vocab.txt"}
    _defaults = WITH_TYPE_IDS | families.BERT_TOKENS
    _heeded = _keywords.FOR_ALL | families.BERT_CLEANING.keys()
    _pipeline_tokens = ("cls_token", "sep_token", "unk_token")

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        model = WordPiece(vocab, unk_token=str(settings["unk_token"]))
        return Tokenizer.from_pipeline(families.bert(model, *_sep_and_cls(model, settings)))

    def _adapt(self, settings: Settings) -> None:
        if isinstance(normalizer := self._tokenizer.normalizer, normalizers.BertNormalizer):
            for keyword, name in families.BERT_CLEANING.items():
                if settings.get(keyword) is not None:
                    setattr(normalizer, name, settings[keyword])
                settings[keyword] = getattr(normalizer, name)
        self.do_lower_case = settings.get("do_lower_case", False)


class GPT2Tokenizer(PreTrainedTokenizerFast):
    vocab_files_names = {"vocab_file": "vocab.json", "merges_file": "merges.txt"}
    _heeded = _keywords.FOR_ALL
    _defaults = dict.fromkeys(("bos_token", "eos_token", "unk_token"), _END_OF_TEXT)

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        if merges is None:
            raise InvalidValueError(f"{type(self).__name__} needs merges as well as a vocabulary.")
        return Tokenizer.from_pipeline(self._pipeline_of(BPE(vocab, merges), settings))

    def _pipeline_of(self, model: BPE, settings: Settings) -> Pipeline:
        return families.gpt2(model)


class RobertaTokenizer(GPT2Tokenizer):
    _defaults = _ROBERTA_TOKENS
    _pipeline_tokens = ("cls_token", "sep_token")

    def _pipeline_of(self, model: BPE, settings: Settings) -> Pipeline:
        return families.roberta(model, *_sep_and_cls(model, settings))

    def _adapt(self, settings: Settings) -> None:
        for block in _edges.blocks_of(self._tokenizer.post_processor, processors.RobertaProcessing):
            block.trim_offsets = settings.get("trim_offsets", block.trim_offsets)


class CodeGenTokenizer(GPT2Tokenizer):
    def _adapt(self, settings: Settings) -> None:
        if settings.pop("return_token_type_ids", False):
            settings |= WITH_TYPE_IDS

    def decode(self, *args: Any, truncate_before_pattern: Iterable[str] | None = None, **options: Any) -> Any:
        """With patterns, a completion ends before the first match, and before a second `def` or `print`."""
        texts = super().decode(*args, **options)
        if not (patterns := list(truncate_before_pattern or ())):
            return texts

        def shortened(text: str) -> str:
            ends = [found.start() for start in ("^def", "^print") for found in [*re.finditer(start, text, re.M)][1:2]]
            ends += [first.start() for pattern in patterns if (first := re.search(pattern, text, re.M))]
            return text[: min(ends, default=None)]

        return shortened(texts) if isinstance(texts, str) else list(map(shortened, texts))


class Qwen2Tokenizer(GPT2Tokenizer):
    _defaults = dict.fromkeys(("eos_token", "unk_token", "pad_token"), _END_OF_TEXT)

    def _pipeline_of(self, model: BPE, settings: Settings) -> Pipeline:
        return families.qwen2(model)


class T5Tokenizer(PreTrainedTokenizerFast):
    vocab_files_names = {"vocab_file": "spiece.model"}
    _defaults = {"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>", "extra_ids": 100}
    _heeded = _keywords.FOR_ALL
    _pipeline_tokens = ("eos_token",)

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        model = _pieces.read(vocab)
        _pieces.insert_controls(model, len(model.pieces), _sentinels(settings)[::-1])
        tokenizer = _pieces.tokenizer_of(model, settings, legacy=settings.get("legacy") is not False)
        return _with_template(tokenizer, settings, "$A eos", "$A eos $B eos")

    def _adapt(self, settings: Settings) -> None:
        given = [
            token
            for name in ("additional_special_tokens", "extra_special_tokens")
            for token in settings.get(name) or ()
        ]
        if not any(str(token).startswith("<extra_id_") for token in given):
            settings["additional_special_tokens"] = [
                *(settings.get("additional_special_tokens") or ()),
                *_sentinels(settings),
            ]

    def get_sentinel_tokens(self) -> list[str]:
        return [token for token in self.extra_special_tokens if re.fullmatch(r"<extra_id_\d+>", token)]

    def get_sentinel_token_ids(self) -> list[int]:
        return [self.convert_tokens_to_ids(token) for token in self.get_sentinel_tokens()]


class XLMRobertaTokenizer(PreTrainedTokenizerFast):
    vocab_files_names = {"vocab_file": "sentencepiece.bpe.model"}
    _heeded = _keywords.FOR_ALL
    _pipeline_tokens = ("bos_token", "eos_token")
    _defaults = _ROBERTA_TOKENS

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        model = _pieces.read(vocab)
        if model.pieces[:3] == ["<unk>", "<s>", "</s>"]:  # the model was trained with fairseq's order of these
            model.pieces[:3] = ["<s>", "</s>", "<unk>"]
            _pieces.insert_controls(model, 1, ["<pad>"])
        _pieces.insert_controls(model, len(model.pieces), ["<mask>"])
        tokenizer = _pieces.tokenizer_of(model, settings)
        return _with_template(tokenizer, settings, "cls $A sep", "cls $A sep sep $B sep")


class XLNetTokenizer(PreTrainedTokenizerFast):
    vocab_files_names = {"vocab_file": "spiece.model"}
    _defaults = {
        **_MASKED_TOKENS,
        **WITH_TYPE_IDS,
        "sep_token": "<sep>",
        "cls_token": "<cls>",
        "additional_special_tokens": ("<eop>", "<eod>"),
        "padding_side": "left",
        "pad_token_type_id": 3,
    }
    _heeded = _keywords.FOR_ALL | {"do_lower_case", "keep_accents"}
    _pipeline_tokens = ("cls_token", "sep_token")

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        tokenizer = _pieces.tokenizer_of(_pieces.read(vocab), settings)
        steps = families.xlnet_cleaning(keep_accents=bool(settings.get("keep_accents")))
        if settings.get("do_lower_case"):
            steps.append(normalizers.Lowercase())
        tokenizer.normalizer = normalizers.Sequence(
            steps + _edges.blocks_of(tokenizer.normalizer, normalizers.Normalizer)
        )
        return _with_template(tokenizer, settings, "$A sep cls:2", "$A sep $B:1 sep:1 cls:2")


class LlamaTokenizer(PreTrainedTokenizerFast):
    vocab_files_names = {"vocab_file": "tokenizer.model"}
    _defaults = _SENTENCE_TOKENS | {"padding_side": "left"}
    _heeded = _keywords.FOR_ALL | {"legacy"}

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        settings.setdefault("add_bos_token", True)
        return _pieces.tokenizer_of(_pieces.read(vocab), settings, legacy=settings.get("legacy") is not False)
