"""The keywords with which the classes of transformers change ids. Each is obeyed, or refused by name."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from tomak import normalizers, pre_tokenizers
from tomak._formats.families import BERT_CLEANING
from tomak._support import checks
from tomak._text.regex.pattern import Regex
from tomak.errors import InvalidValueError
from tomak.pretrained import _edges
from tomak.tokenizer import Tokenizer

LANGUAGES = ("language", "task", "predict_timestamps", "src_lang", "tgt_lang")
_IN_A_CALL = (
    *("src_lang", "tgt_lang", "suffix", "suffix_first", "boxes", "word_labels", "xpaths", "node_labels"),
    *("entities", "entities_pair", "entity_spans", "entity_spans_pair"),
)

# How Mistral's models were trained to split text. Some of their tokenizer.json files have another pattern.
_MISTRAL_WORDS = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def _normalized(tokenizer: Tokenizer, text: str) -> str:
    return tokenizer.normalizer.normalize_str(text) if tokenizer.normalizer is not None else text


def _strips_accents(tokenizer: Tokenizer) -> bool:
    return _normalized(tokenizer, "é").endswith("e")


def lowers(tokenizer: Tokenizer) -> bool:
    return "a" in _normalized(tokenizer, "A")


def _set_steps(tokenizer: Tokenizer, wanted: bool, *steps: normalizers.Normalizer) -> None:
    """Take such steps out of the normalizer, or put them in before it lowers the case or applies a model's rules."""
    blocks = _edges.blocks_of(tokenizer.normalizer, normalizers.Normalizer)
    kept = [block for block in blocks if not isinstance(block, tuple(map(type, steps)))]
    later = (normalizers.Lowercase, normalizers.Precompiled, normalizers.SentencePiece, normalizers.ByteLevel)
    at = next((at for at, block in enumerate(kept) if isinstance(block, later)), len(kept))
    if wanted or len(kept) < len(blocks):
        tokenizer.normalizer = normalizers.Sequence([*kept[:at], *(steps if wanted else ()), *kept[at:]])


def _set_split_by_punct(tokenizer: Tokenizer, wanted: bool) -> None:
    blocks = _edges.blocks_of(tokenizer.pre_tokenizer, pre_tokenizers.PreTokenizer)
    kept = [block for block in blocks if not isinstance(block, pre_tokenizers.Punctuation)]
    if wanted:  # each part gets a prefix space, which the normalizer of a `.model` gives only to the whole text
        kept = [pre_tokenizers.Punctuation(), *(kept or [pre_tokenizers.Metaspace()])]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(kept)


def _fix_mistral_regex(tokenizer: Tokenizer) -> None:
    """The models from before Mistral's byte-level vocabulary have no pattern to mend."""
    if _edges.blocks_of(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        for block in _edges.blocks_of(tokenizer.pre_tokenizer, pre_tokenizers.Split)[:1]:
            block.pattern = Regex(_MISTRAL_WORDS)


# For each keyword, the value that a pipeline already has.
_IN_EFFECT: dict[str, Callable[[Tokenizer], object]] = {
    "do_lower_case": lowers,
    "strip_accents": _strips_accents,
    "keep_accents": lambda tokenizer: not _strips_accents(tokenizer),
    "tokenize_chinese_chars": lambda tokenizer: " 中 " in _normalized(tokenizer, "中"),
    "clean_text": lambda tokenizer: "\0" not in _normalized(tokenizer, "\0"),
    "split_by_punct": lambda tokenizer: bool(_edges.blocks_of(tokenizer.pre_tokenizer, pre_tokenizers.Punctuation)),
    "wordpieces_prefix": lambda tokenizer: getattr(tokenizer.model, "continuing_subword_prefix", None),
    "unk_id": lambda tokenizer: getattr(tokenizer.model, "unk_id", None),
    "legacy_behaviour": lambda tokenizer: not _edges.ends(tokenizer)[0],
}
# For some of them, how to give a pipeline the other value.
_CHANGES: dict[str, Callable[[Tokenizer, bool], None]] = {
    "do_lower_case": lambda tokenizer, value: _set_steps(tokenizer, value, normalizers.Lowercase()),
    "keep_accents": lambda tokenizer, value: _set_steps(
        tokenizer, not value, normalizers.NFKD(), normalizers.StripAccents()
    ),
    "split_by_punct": _set_split_by_punct,
}
_NEVER_IN_EFFECT = (*LANGUAGES, "sp_model_kwargs", "entity_vocab", "fill_token", "offset")

FOR_ALL = frozenset({"fix_mistral_regex"})
ALL = frozenset({*_IN_EFFECT, *_NEVER_IN_EFFECT, *FOR_ALL, "legacy"})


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
    elif name == "fix_mistral_regex":
        if checks.flag(value, name):
            _fix_mistral_regex(tokenizer)
    else:
        if name in _CHANGES and checks.flag(value, name) != _IN_EFFECT[name](tokenizer):
            _CHANGES[name](tokenizer, value)
        if value != _IN_EFFECT[name](tokenizer) if name in _IN_EFFECT else value:
            raise refusal(name, value)


def check_saved(tokenizer: Tokenizer, name: str, value: Any) -> None:
    """The pipeline wins over its configuration, unless that chooses a repair, or a prefix that the pipeline lacks."""
    if name == "fix_mistral_regex":
        obey(tokenizer, name, value)
        return
    before, after = _edges.ends(tokenizer)
    template = before + after
    if name == "predict_timestamps":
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
