"""BERT and the other families with a vocab.txt of word pieces."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tomak import normalizers, processors
from tomak._formats import families
from tomak.models import WordPiece
from tomak.pretrained import _keywords
from tomak.pretrained._families.shared import (
    PADDED_TOKENS,
    ROBERTA_TOKENS,
    WITH_TYPE_IDS,
    Family,
    Settings,
    exported,
    roles,
    sep_and_cls,
    with_templates,
)
from tomak.pretrained._folder import SavedTokenizer
from tomak.tokenizer import Tokenizer


@exported
class BertTokenizer(Family):
    """BERT, ELECTRA and their kin.

    >>> tomak.BertTokenizer({"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "red": 3}).encode("Red")
    [1, 3, 2]
    """

    vocab_files_names = {"vocab_file": "vocab.txt"}
    _defaults = WITH_TYPE_IDS | families.BERT_TOKENS
    _heeded = _keywords.FOR_ALL | families.BERT_CLEANING.keys()
    _pipeline_tokens = ("cls_token", "sep_token", "unk_token")

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        model = WordPiece(vocab, unk_token=str(settings["unk_token"]))
        tokenizer = Tokenizer.from_pipeline(families.bert(model, *sep_and_cls(model, settings)))
        return with_templates(tokenizer, settings, self._templates)

    def _adapt(self, settings: Settings) -> None:
        if isinstance(normalizer := self._tokenizer.normalizer, normalizers.BertNormalizer):
            for keyword, name in families.BERT_CLEANING.items():
                if settings.get(keyword) is not None:
                    setattr(normalizer, name, settings[keyword])
                settings[keyword] = getattr(normalizer, name)
        self.do_lower_case = settings.get("do_lower_case", False)


@exported
class DistilBertTokenizer(BertTokenizer):
    _defaults = families.BERT_TOKENS


@exported
class DPRQuestionEncoderTokenizer(BertTokenizer):
    @classmethod
    def _from_folder(cls, folder: SavedTokenizer, inputs: Iterable[Any] = ()) -> Any:
        if folder.tokenizer_file:  # transformers 5 saves a false here, and lowers the case all the same
            folder.config.pop("do_lower_case", None)
        return super()._from_folder(folder, inputs)


@exported
class DPRContextEncoderTokenizer(DPRQuestionEncoderTokenizer):
    pass


@exported
class MPNetTokenizer(BertTokenizer):
    _defaults = ROBERTA_TOKENS | roles(unk="[UNK]")

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        tokenizer = super()._build(vocab, merges, settings)
        sep, cls = sep_and_cls(tokenizer.model, settings)
        tokenizer.post_processor = processors.RobertaProcessing(sep, cls, add_prefix_space=False)
        return tokenizer


@exported
class FunnelTokenizer(BertTokenizer):
    _defaults = PADDED_TOKENS | roles(sep="<sep>", cls="<cls>", mask="<mask>")
    _heeded = BertTokenizer._heeded | {"clean_text", "wordpieces_prefix"}
    _templates = ("cls:2 $A sep", "cls:2 $A sep $B:1 sep:1")


BertTokenizerFast = ConvBertTokenizer = ConvBertTokenizerFast = ElectraTokenizer = ElectraTokenizerFast = BertTokenizer
LxmertTokenizer = MobileBertTokenizer = SqueezeBertTokenizer = BertTokenizer
DistilBertTokenizerFast = DistilBertTokenizer
DPRContextEncoderTokenizerFast = DPRContextEncoderTokenizer
DPRQuestionEncoderTokenizerFast = DPRQuestionEncoderTokenizer
MPNetTokenizerFast = MPNetTokenizer
