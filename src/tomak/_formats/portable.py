"""Keeps a tokenizer.json readable by `tokenizers` when it has blocks that only tomak knows.

Such parts are written as their nearest standard equivalents, and their exact form goes beside them.
On reading, an exact form counts only while it still matches its stand-in, so that edits to the file take effect.
"""

import re
from typing import Any

from tomak._blocks.block import Spec
from tomak._engine.added_tokens import Entry
from tomak._text.regex.pattern import check_pattern, compiled
from tomak._text.regex.tree import key_of
from tomak.errors import InvalidValueError

_MODELS = {
    "SentencePieceUnigram": "Unigram",
    "SentencePieceBPE": "BPE",
    "SentencePieceCharacters": "BPE",
    "SentencePieceWords": "WordLevel",
}
_MODEL_EXTRAS = ("piece_kinds", "roles", "scores")
_PARTS = ("normalizer", "pre_tokenizer", "decoder", "added_tokens")
_ATOM = r"\\[pP]\{[^}]*\}|\\.|\[\^?(?:\\.|[^\]\\])+\]|."


def separate(document: Spec) -> tuple[Spec, Spec]:
    """The standard document, and the exact form of each part that differs from it."""
    standard = document | _standard_parts(document)
    exact = {name: document[name] for name in _PARTS if standard[name] != document[name]}
    if (model := document["model"])["type"] in _MODELS:
        exact["model"] = {key: model[key] for key in ("type", *_MODEL_EXTRAS) if key in model}
        standard["model"] = {key: model[key] for key in model if key not in _MODEL_EXTRAS}
        standard["model"]["type"] = _MODELS[model["type"]]
    return standard, exact


def rejoin(standard: Spec, exact: Any) -> Spec:
    try:
        document = standard | {"model": standard["model"] | exact.get("model", {})}
        parts = {name: exact[name] for name in _PARTS if name in exact}
        expected = _standard_parts(document | parts)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InvalidValueError("model.tomak.exact is damaged") from None
    return document | {name: part for name, part in parts.items() if expected[name] == standard.get(name)}


def _standard_parts(document: Spec) -> Spec:
    model, added = document["model"], document.get("added_tokens") or []
    parts = {
        "normalizer": _rewritten(document.get("normalizer"), "normalizers"),
        "pre_tokenizer": _rewritten(document.get("pre_tokenizer"), "pretokenizers"),
        "decoder": _rewritten(document.get("decoder"), "decoders"),
        "added_tokens": added,
    }
    if model.get("type") in _MODELS:
        vocab = model["vocab"]
        ids = vocab if isinstance(vocab, dict) else {piece: id for id, (piece, _) in enumerate(vocab)}
        wanted = ("control",) if model["type"] == "SentencePieceUnigram" else ("control", "user_defined")
        known = {entry["content"] for entry in added}
        reserved = [
            Entry(ids[piece], piece, False, False, False, False, kind == "control")._asdict()
            for piece, kind in model["piece_kinds"].items()
            if kind in wanted and piece in ids and piece not in known
        ]
        parts["added_tokens"] = sorted(added + reserved, key=lambda entry: entry["id"])
    if model.get("type") == "SentencePieceWords" and parts["pre_tokenizer"] is None:
        split = {"type": "Split", "pattern": {"String": "▁"}, "behavior": "MergedWithNext", "invert": False}
        parts["pre_tokenizer"] = split
    return parts


def _rewritten(spec: Any, members: str) -> Any:
    match spec:
        case {"type": "Sequence"}:
            return spec | {members: [_rewritten(member, members) for member in spec[members]]}
        case {"type": "SentencePiece"}:
            return {"type": "Sequence", members: _decoders(spec) if members == "decoders" else _normalizers(spec)}
        case {"pattern": {"Regex": {"pattern": str(), "syntax": "fancy_regex"}}}:
            return spec | {"pattern": {"Regex": _in_oniguruma(spec["pattern"])}}
    return spec


def _replace(kind: str, pattern: str, content: str) -> Spec:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def _normalizers(spec: Spec) -> list[Spec]:
    blocks = []
    if charsmap := spec["precompiled_charsmap"]:
        blocks.append({"type": "Precompiled", "precompiled_charsmap": charsmap})
    if spec["remove_extra_whitespaces"]:
        blocks += [_replace("Regex", " {2,}", " "), _replace("Regex", r"\A | \z", "")]
    if spec["prepend_scheme"] != "never":
        last = spec["treat_whitespace_as_suffix"]
        blocks.append(_replace("Regex", r"\z", " ") if last else {"type": "Prepend", "prepend": " "})
    return blocks + [_replace("String", " ", "▁")] * bool(spec["escape_whitespaces"])


def _decoders(spec: Spec) -> list[Spec]:
    blocks = [_replace("String", piece, text) for piece, text in spec["surfaces"].items() if text]
    fallback = [{"type": "ByteFallback"}] if spec["byte_fallback"] else []
    blocks += [_replace("String", "▁", " "), *fallback, {"type": "Fuse"}]
    return blocks + [{"type": "Strip", "content": " ", "start": 1, "stop": 0}] * (spec["strip"] != "none")


def _in_oniguruma(spec: Spec) -> str:
    """Respells anchors and possessive counts. If that does not parse to the same tree, spells the tree out."""

    def respelled(found: re.Match[str]) -> str:
        atom, count = found.groups()
        return f"(?>{atom}{count})" if count else {"^": r"\A", "$": r"\z"}.get(atom, atom)

    pattern = compiled(check_pattern(spec, "pattern"))
    source = re.sub(rf"({_ATOM})(?:(\{{[0-9,]+\}})\+)?", respelled, pattern.source, flags=re.DOTALL)
    try:
        if key_of(compiled(check_pattern({"Regex": source}, "pattern")).tree) == key_of(pattern.tree):
            return source
    except InvalidValueError:
        pass
    spelled_out = re.sub(r"\\U0{0,7}([0-9a-f]+)", r"\\x{\1}", pattern.spelled_out())
    return spelled_out.replace(r"\g<", r"\k<")
