"""T5, XLM-R, ALBERT and the other encoders whose older repositories have a SentencePiece model."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from tomak import normalizers
from tomak._formats import families
from tomak.pretrained import _keywords, _pieces
from tomak.pretrained._families.shared import (
    BERT_TEMPLATES,
    PADDED_TOKENS,
    PADS_LEFT,
    ROBERTA_TEMPLATES,
    ROBERTA_TOKENS,
    T5_TOKENS,
    WITH_TYPE_IDS,
    PiecesFamily,
    Settings,
    after_space,
    exported,
    name_sentinels,
    roles,
    sentinels,
)
from tomak.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tomak._formats.sentencepiece import Description

_BRACKETS = roles(bos="[CLS]", eos="[SEP]", cls="[CLS]", sep="[SEP]", mask="[MASK]")
_ALBERT_TOKENS = _BRACKETS | roles(unk="<unk>", pad="<pad>")
_NOT_USED = ("<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED")


@exported
class T5Tokenizer(PiecesFamily):
    vocab_files_names = {"vocab_file": "spiece.model"}
    _defaults = T5_TOKENS | {"extra_ids": 100}
    _pipeline_tokens = ("eos_token",)
    _templates = ("$A eos", "$A eos $B eos")

    def _arrange(self, model: Description, settings: Settings) -> None:
        _pieces.insert_controls(model, len(model.pieces), sentinels(settings)[::-1])

    def _is_legacy(self, settings: Settings) -> bool:
        return settings.get("legacy") is not False

    def _adapt(self, settings: Settings) -> None:
        name_sentinels(settings)

    def get_sentinel_tokens(self) -> list[str]:
        return [token for token in self.extra_special_tokens if re.fullmatch(r"<extra_id_\d+>", token)]

    def get_sentinel_token_ids(self) -> list[int]:
        return [self.convert_tokens_to_ids(token) for token in self.get_sentinel_tokens()]


@exported
class XLMRobertaTokenizer(PiecesFamily):
    vocab_files_names = {"vocab_file": "sentencepiece.bpe.model"}
    _defaults = ROBERTA_TOKENS
    _pipeline_tokens = ("bos_token", "eos_token")
    _templates = ROBERTA_TEMPLATES

    def _arrange(self, model: Description, settings: Settings) -> None:
        _pieces.arrange_as_fairseq(model, ["<mask>"])


@exported
class CamembertTokenizer(XLMRobertaTokenizer):
    _defaults = ROBERTA_TOKENS | {"additional_special_tokens": _NOT_USED}

    def _arrange(self, model: Description, settings: Settings) -> None:
        # fairseq put four tokens of its own before all the pieces, and its <unk> is the one in use.
        _pieces.insert_controls(model, 0, [_NOT_USED[0], "<pad>", _NOT_USED[1]])
        _pieces.insert_controls(model, 4, [_NOT_USED[2]])
        _pieces.insert_controls(model, len(model.pieces), ["<mask>"])


class _Cleaned(PiecesFamily):
    """Straightens quotes, and may take off accents and capitals."""

    vocab_files_names = {"vocab_file": "spiece.model"}
    _heeded = _keywords.FOR_ALL | {"do_lower_case", "keep_accents"}
    _pipeline_tokens = ("cls_token", "sep_token")
    _lowers_by_default = False

    def _cleaning(self, settings: Settings) -> list[normalizers.Normalizer]:
        steps = families.xlnet_cleaning(keep_accents=bool(settings.get("keep_accents")))
        return [*steps, normalizers.Lowercase()] if settings.get("do_lower_case", self._lowers_by_default) else steps

    @property
    def do_lower_case(self) -> bool:
        return _keywords.lowers(self._tokenizer)


@exported
class XLNetTokenizer(_Cleaned):
    _defaults = {
        **PADDED_TOKENS,
        **roles(sep="<sep>", cls="<cls>", mask=after_space("<mask>")),
        **WITH_TYPE_IDS,
        **PADS_LEFT,
        "additional_special_tokens": ("<eop>", "<eod>"),
        "pad_token_type_id": 3,
    }
    _templates = ("$A sep cls:2", "$A sep $B:1 sep:1 cls:2")


@exported
class AlbertTokenizer(_Cleaned):
    _defaults = _ALBERT_TOKENS | WITH_TYPE_IDS
    _templates = BERT_TEMPLATES
    _lowers_by_default = True


@exported
class FNetTokenizer(AlbertTokenizer):
    _defaults = _ALBERT_TOKENS | {"model_input_names": ("input_ids", "token_type_ids")}


@exported
class RemBertTokenizer(_Cleaned):
    vocab_files_names = {"vocab_file": "sentencepiece.model"}
    _defaults = _ALBERT_TOKENS | {"keep_accents": True}
    _templates = BERT_TEMPLATES


@exported
class DebertaV2Tokenizer(PiecesFamily):
    """DeBERTa 2 and 3, whose repositories have only an spm.model."""

    vocab_files_names = {"vocab_file": "spm.model"}
    _defaults = _BRACKETS | roles(unk="[UNK]", pad="[PAD]") | WITH_TYPE_IDS
    _heeded = _keywords.FOR_ALL | {"do_lower_case", "split_by_punct", "unk_id"}
    _pipeline_tokens = ("cls_token", "sep_token")
    _templates = BERT_TEMPLATES

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        tokenizer = super()._build(vocab, merges, settings)
        for name in ("do_lower_case", "split_by_punct"):
            _keywords.obey(tokenizer, name, bool(settings.get(name)))
        return tokenizer


AlbertTokenizerFast = AlbertTokenizer
CamembertTokenizerFast = CamembertTokenizer
DebertaV2TokenizerFast = DebertaV2Tokenizer
T5TokenizerFast = MT5Tokenizer = T5Tokenizer
XLMRobertaTokenizerFast = XLMRobertaTokenizer
XLNetTokenizerFast = XLNetTokenizer
