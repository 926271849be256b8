"""GPT-2 and the other families whose older repositories have a vocab.json and a merges.txt."""

# ruff: noqa: RUF012 (the base classes declare these tables as class variables)

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from tomak import normalizers, processors
from tomak._engine.pipeline import Pipeline
from tomak._formats import families
from tomak.errors import InvalidValueError
from tomak.models import BPE
from tomak.pretrained import _edges
from tomak.pretrained._families.shared import (
    END_OF_TEXT,
    ROBERTA_TEMPLATES,
    ROBERTA_TOKENS,
    WITH_TYPE_IDS,
    Family,
    Settings,
    exported,
    roles,
    sep_and_cls,
    token_and_id,
    with_templates,
)
from tomak.tokenizer import Tokenizer


@exported
class GPT2Tokenizer(Family):
    """GPT-2, GPT-J, OPT and their kin.

    >>> tomak.GPT2Tokenizer({"a": 0, "Ġ": 1, "Ġa": 2}, [("Ġ", "a")]).tokenize("a a")
    ['a', 'Ġa']
    """

    vocab_files_names = {"vocab_file": "vocab.json", "merges_file": "merges.txt"}
    _defaults = roles(bos=END_OF_TEXT, eos=END_OF_TEXT, unk=END_OF_TEXT)

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        if merges is None:
            raise InvalidValueError(f"{type(self).__name__} needs merges as well as a vocabulary.")
        tokenizer = Tokenizer.from_pipeline(self._pipeline_of(BPE(vocab, merges), settings))
        return with_templates(tokenizer, settings, self._templates)

    def _pipeline_of(self, model: BPE, settings: Settings) -> Pipeline:
        return families.gpt2(model)

    def _older_files(self) -> dict[str, bytes]:
        """For the readers that know no tokenizer.json, such as the slow classes of transformers 4."""
        return model.to_files() if type(model := self._tokenizer.model) is BPE else {}


@exported
class RobertaTokenizer(GPT2Tokenizer):
    _defaults = ROBERTA_TOKENS
    _pipeline_tokens = ("cls_token", "sep_token")

    def _pipeline_of(self, model: BPE, settings: Settings) -> Pipeline:
        return families.roberta(model, *sep_and_cls(model, settings))

    def _adapt(self, settings: Settings) -> None:
        for block in _edges.blocks_of(self._tokenizer.post_processor, processors.RobertaProcessing):
            block.trim_offsets = settings.get("trim_offsets", block.trim_offsets)


@exported
class CodeGenTokenizer(GPT2Tokenizer):
    _saved_as = "CodeGenTokenizer"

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


@exported
class Qwen2Tokenizer(GPT2Tokenizer):
    _defaults = roles(eos=END_OF_TEXT, unk=END_OF_TEXT, pad=END_OF_TEXT)

    def _pipeline_of(self, model: BPE, settings: Settings) -> Pipeline:
        return families.qwen2(model)


@exported
class GPTNeoXTokenizer(GPT2Tokenizer):
    """Pythia, OLMo and Mamba. `add_bos_token` and `add_eos_token` are off by default, whatever the file's template."""

    _defaults = GPT2Tokenizer._defaults | roles(pad="<|padding|>") | {"add_bos_token": False, "add_eos_token": False}
    _settings_choose_ends = True

    def _pipeline_of(self, model: BPE, settings: Settings) -> Pipeline:
        return families.gpt2(model)._replace(normalizer=normalizers.NFC())

    def saved_settings(self) -> Settings:
        return super().saved_settings() | {"add_bos_token": self.add_bos_token, "add_eos_token": self.add_eos_token}


@exported
class DebertaTokenizer(GPT2Tokenizer):
    _defaults = families.BERT_TOKENS | roles(bos="[CLS]", eos="[SEP]") | WITH_TYPE_IDS
    _pipeline_tokens = ("cls_token", "sep_token")
    _templates = ROBERTA_TEMPLATES


@exported
class CLIPTokenizer(GPT2Tokenizer):
    """CLIP and Stable Diffusion. A token that ends a word carries `</w>`, which decodes as a space.

    >>> clip = tomak.CLIPTokenizer({"a": 0, "a</w>": 1, "<|startoftext|>": 2, "<|endoftext|>": 3}, [])
    >>> clip.encode("AA a"), clip.decode([0, 1, 1])
    ([2, 0, 1, 1, 3], 'aa a')
    """

    _defaults = roles(bos="<|startoftext|>", eos=END_OF_TEXT, unk=END_OF_TEXT, pad=END_OF_TEXT)
    _pipeline_tokens = ("bos_token", "eos_token")
    _saved_as = "CLIPTokenizer"

    def _pipeline_of(self, model: BPE, settings: Settings) -> Pipeline:
        model.end_of_word_suffix, model.unk_token = families.END_OF_WORD, str(settings["unk_token"])
        return families.clip(model, token_and_id(model, settings, "eos"), token_and_id(model, settings, "bos"))

    def _decode_rows(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        texts = super()._decode_rows(rows, skip_special_tokens)
        return [text.replace(families.END_OF_WORD, " ").strip() for text in texts]

    def _more_files(self) -> dict[str, bytes]:
        return self._older_files()


BartTokenizer = BartTokenizerFast = LEDTokenizer = LongformerTokenizer = MvpTokenizer = RobertaTokenizer
CLIPTokenizerFast = CLIPTokenizer
CodeGenTokenizerFast = CodeGenTokenizer
DebertaTokenizerFast = DebertaTokenizer
GPT2TokenizerFast = GPT2Tokenizer
GPTNeoXTokenizerFast = GPTNeoXTokenizer
Qwen2TokenizerFast = Qwen2Tokenizer
RobertaTokenizerFast = RobertaTokenizer
