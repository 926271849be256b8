"""The families that tomak loads from a tokenizer.json only. They differ in little but their defaults."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

from itertools import groupby
from typing import Any

from tomak.pretrained import _keywords
from tomak.pretrained._families.llama import GEMMA_TOKENS
from tomak.pretrained._families.shared import (
    END_OF_TEXT,
    PADDED_TOKENS,
    PADS_LEFT,
    ROBERTA_TOKENS,
    T5_TOKENS,
    Family,
    Settings,
    after_space,
    exported,
    name_sentinels,
    roles,
)
from tomak.pretrained._id_lists import plain


@exported
class BarthezTokenizer(Family):
    _defaults = ROBERTA_TOKENS


@exported
class BigBirdTokenizer(Family):
    _defaults = PADDED_TOKENS | roles(sep="[SEP]", cls="[CLS]", mask=after_space("[MASK]"))


@exported
class BlenderbotTokenizer(Family):
    _defaults = ROBERTA_TOKENS


@exported
class CohereTokenizer(Family):
    _defaults = {
        **roles(bos="<BOS_TOKEN>", eos="<|END_OF_TURN_TOKEN|>", unk="<UNK>", pad="<PAD>"),
        **roles(cls="<CLS>", sep="<SEP>", mask="<MASK_TOKEN>"),
        **PADS_LEFT,
    }


@exported
class ErgoTokenizer(Family):
    _defaults = roles(bos="<bos>", eos="<ctrl100>", unk="<unk>", pad="<pad>") | PADS_LEFT


@exported
class EsmcTokenizer(Family):
    _defaults = roles(bos="<cls>", eos="<eos>", unk="<unk>", pad="<pad>", cls="<cls>", mask="<mask>", chain_break="|")


@exported
class HerbertTokenizer(Family):
    _defaults = roles(unk="<unk>", sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")


@exported
class NougatTokenizer(Family):
    _defaults = PADDED_TOKENS
    _saved_as = "NougatTokenizer"  # transformers' class also tidies the generated Markdown


@exported
class OpenAIGPTTokenizer(Family):
    _defaults = roles(unk="<unk>")


@exported
class PegasusTokenizer(Family):
    _defaults = T5_TOKENS | {
        "mask_token": "<mask_2>",
        "additional_special_tokens": ("<mask_1>", *(f"<unk_{number}>" for number in range(2, 103))),
    }
    _heeded = _keywords.FOR_ALL | {"offset"}


@exported
class Qwen3_5Tokenizer(Family):
    _defaults = roles(eos=END_OF_TEXT, unk=END_OF_TEXT, pad=END_OF_TEXT)


@exported
class ReformerTokenizer(Family):
    _defaults = roles(eos="</s>", unk="<unk>")


@exported
class Siglip2Tokenizer(Family):
    _defaults = GEMMA_TOKENS | PADS_LEFT

    def _adapt(self, settings: Settings) -> None:
        # The models were trained on lower case, and their repositories have Gemma's file, which keeps capitals.
        _keywords.obey(self._tokenizer, "do_lower_case", True)


@exported
class Tipsv2Tokenizer(Family):
    _defaults = roles(unk="<unk>", pad="<pad>") | {"model_max_length": 64}
    _heeded = _keywords.FOR_ALL | {"do_lower_case"}


@exported
class VideoPrismTokenizer(Family):
    _defaults = T5_TOKENS | {"extra_ids": 100}

    def _adapt(self, settings: Settings) -> None:
        name_sentinels(settings)


@exported
class XGLMTokenizer(Family):
    _defaults = {
        **PADDED_TOKENS,
        **roles(sep="</s>", cls="<s>"),
        "additional_special_tokens": tuple(f"<madeupword{number}>" for number in range(7)),
    }


@exported
class ParakeetTokenizer(Family):
    """For a speech model that gives a token for each frame. Decoding joins repeats, and drops the padding."""

    _saved_as = "ParakeetTokenizer"

    def decode(self, token_ids: Any, *args: Any, group_tokens: bool = True, **options: Any) -> Any:
        blank = self.pad_token_id

        def spoken(ids: Any) -> Any:
            if not isinstance(ids, list):
                return [] if ids == blank else ids
            if ids and isinstance(ids[0], list):
                return list(map(spoken, ids))
            return [id for id in ((id for id, _ in groupby(ids)) if group_tokens else ids) if id != blank]

        return super().decode(spoken(plain(token_ids)), *args, **options)


@exported
class LasrTokenizer(ParakeetTokenizer):
    _defaults = T5_TOKENS | {"extra_ids": 100}
    _saved_as = "LasrTokenizer"

    def _adapt(self, settings: Settings) -> None:
        name_sentinels(settings)


CohereTokenizerFast = CohereTokenizer
PegasusTokenizerFast = PegasusTokenizer
