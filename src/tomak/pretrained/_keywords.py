"""The keywords with which the classes of transformers change ids. Each is obeyed, or refused by name."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from tomak import normalizers, pre_tokenizers
from tomak._formats.families import BERT_CLEANING
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.pretrained import _edges
from tomak.tokenizer import Tokenizer

# Each keyword, with BertNormalizer's name for it.
LANGUAGES = ("language", "task", "predict_timestamps", "src_lang", "tgt_lang")
_IN_A_CALL = (
    *("src_lang", "tgt_lang", "suffix", "suffix_first", "boxes", "word_labels", "xpaths", "node_labels"),
    *("entities", "entities_pair", "entity_spans", "entity_spans_pair"),
)


def _normalized(tokenizer: Tokenizer, text: str) -> str:
    return tokenizer.normalizer.normalize_str(text) if tokenizer.normalizer is not None else text


def _strips_accents(tokenizer: Tokenizer) -> bool:
    return _normalized(tokenizer, "é").endswith("e")


def _splits_at_capitals(tokenizer: Tokenizer) -> bool:
    """The pattern that `fix_mistral_regex` puts in does, and the one that it replaces does not."""
    return tokenizer.pre_tokenizer is not None and len(tokenizer.pre_tokenizer.pre_tokenize_str("aB")) == 2


# For each keyword, the value that a pipeline already has.
_IN_EFFECT: dict[str, Callable[[Tokenizer], object]] = {
    "do_lower_case": lambda tokenizer: "a" in _normalized(tokenizer, "A"),
    "strip_accents": _strips_accents,
    "keep_accents": lambda tokenizer: not _strips_accents(tokenizer),
    "tokenize_chinese_chars": lambda tokenizer: " 中 " in _normalized(tokenizer, "中"),
    "clean_text": lambda tokenizer: "\0" not in _normalized(tokenizer, "\0"),
    "split_by_punct": lambda tokenizer: bool(_edges.blocks_of(tokenizer.pre_tokenizer, pre_tokenizers.Punctuation)),
    "wordpieces_prefix": lambda tokenizer: getattr(tokenizer.model, "continuing_subword_prefix", None),
    "unk_id": lambda tokenizer: getattr(tokenizer.model, "unk_id", None),
    "legacy_behaviour": lambda tokenizer: not _edges.ends(tokenizer)[0],
    "fix_mistral_regex": _splits_at_capitals,
}
_NEVER_IN_EFFECT = (*LANGUAGES, "sp_model_kwargs", "entity_vocab", "fill_token", "offset")

FOR_ALL = frozenset({"fix_mistral_regex"})
ALL = frozenset({*_IN_EFFECT, *_NEVER_IN_EFFECT, "legacy"})


def refusal(name: str, value: object, *, saved: bool = False) -> InvalidValueError:
    where, leave_out = (" in tokenizer_config.json", f"pass {name}=None") if saved else ("", "leave it out")
    return InvalidValueError(
        f"tomak cannot apply {name}={value!r:.80}{where} to this tokenizer. Load it with transformers, and pass it to "
        f"tomak.accelerate; or {leave_out} to run the pipeline as it is."
    )


def obey(tokenizer: Tokenizer, name: str, value: Any) -> None:
    """Apply a caller's keyword, or raise unless the pipeline agrees with it as it is."""
    if name == "legacy":
        _edges.set_legacy(tokenizer, checks.flag(value, name))
    elif name in (*BERT_CLEANING, "clean_text") and isinstance(tokenizer.normalizer, normalizers.BertNormalizer):
        setattr(tokenizer.normalizer, BERT_CLEANING.get(name, name), value)
    elif name == "fix_mistral_regex" and not value:
        pass  # it asks for the file as it is
    elif value != _IN_EFFECT[name](tokenizer) if name in _IN_EFFECT else value:
        raise refusal(name, value)


def check_saved(tokenizer: Tokenizer, name: str, value: Any) -> None:
    """The pipeline wins over its configuration, unless that chooses a prefix or a repair that the pipeline lacks."""
    before, after = _edges.ends(tokenizer)
    template = before + after
    if name == "fix_mistral_regex":
        lacking = value and not _splits_at_capitals(tokenizer)
    elif name == "predict_timestamps":
        lacking = value and "<|notimestamps|>" in template
    elif name == "language" and tokenizer.token_to_id(f"<|{value}|>") is None:  # a name, and not its code
        has_codes = tokenizer.token_to_id("<|en|>") is not None
        lacking = has_codes and not any(re.fullmatch(r"<\|[a-z]{2,3}\|>", token) for token in template)
    else:
        spellings = (f"{value}", f"<|{value}|>", f"__{value}__") if name in ("language", "task", "src_lang") else ()
        added = {token.content for token in tokenizer.get_added_tokens_decoder().values()} if spellings else set()
        lacking = added.intersection(spellings).difference(template)
    if lacking:
        raise refusal(name, value, saved=True)


def refuse_in_a_call(keywords: Mapping[str, Any]) -> None:
    for name in _IN_A_CALL:
        if keywords.get(name) is not None:
            raise refusal(name, keywords[name])
