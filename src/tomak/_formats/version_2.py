"""Turns version 2.0 of tokenizer.json, which `tokenizers` 1.0 writes, into version 1.0."""

from typing import Any

from tomak._blocks.block import Spec
from tomak._support import checks
from tomak._support.files import reading
from tomak.errors import InvalidValueError
from tomak.pre_tokenizers.byte_level import GPT2_WORDS


def as_version_1(document: Spec) -> Spec:
    with reading("pre_tokenizer"):
        splitters = _members(document.get("pre_tokenizer"))
    normalizer = document.get("normalizer")
    before: list[Spec] = []
    bytes_last = [_byte_level()] if document["model"].get("byte_level") else []
    if bytes_last and splitters and _splits(splitters[-1], GPT2_WORDS, "Isolated"):
        splitters, bytes_last = splitters[:-1], [_byte_level(use_regex=True)]

    match document.get("piece_normalizer"):
        case None:
            pass
        case {"type": "PrefixSpace"} if bytes_last and not splitters:
            bytes_last[0]["add_prefix_space"] = True
        case {"type": "PrefixSpace"}:
            before = [{"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False}]
        case {"type": "Metaspace"} as spec:
            space, scheme = spec.get("replacement", "▁"), spec.get("prepend", "always")
            split = bool(splitters) and _splits(splitters[0], space, "MergedWithNext")
            splitters = splitters[split:]
            before = [{"type": "Metaspace", "replacement": space, "prepend_scheme": scheme, "split": split}]
            if spec.get("whitespace_match") == "any_unicode" and split and scheme == "always":
                before.insert(0, {"type": "WhitespaceSplit"})
            elif spec.get("whitespace_match") == "any_unicode":
                normalizer = _collapsing(document, checks.character(space, "replacement"), scheme)
        case other:
            raise InvalidValueError(
                f"piece_normalizer: unknown type in {other!r:.80}; known are Metaspace, PrefixSpace"
            )

    blocks = before + splitters + bytes_last
    with reading("post_processor"):
        processor = _template(document)
    return document | {
        "version": "1.0",
        "normalizer": normalizer,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": blocks} if blocks[1:] else blocks[0] if blocks else None,
        "post_processor": processor,
    }


def _members(spec: Any) -> list[Any]:
    match spec:
        case None:
            return []
        case {"type": "Sequence"}:
            return list(map(_with_behavior, checks.items(spec.get("pretokenizers"), "pretokenizers")))
    return [_with_behavior(spec)]


def _with_behavior(spec: Any) -> Any:
    return {"behavior": "Isolated"} | spec if isinstance(spec, dict) and spec.get("type") == "Split" else spec


def _splits(spec: Any, source: str, behavior: str) -> bool:
    match spec:
        case {"type": "Split", "pattern": {"String": found} | {"Regex": {"pattern": found, "syntax": "fancy_regex"}}}:
            return bool(found == source and spec["behavior"] == behavior and not spec.get("invert"))
    return False


def _byte_level(*, use_regex: bool = False) -> Spec:
    return {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": use_regex}


def _added_tokens(document: Spec) -> list[Spec]:
    return [each for each in checks.items(document.get("added_tokens") or [], "added_tokens") if isinstance(each, dict)]


def _collapsing(document: Spec, space: str, scheme: str) -> Spec:
    """Normalizers that make each run of white space one space, for a Metaspace that does not cut at them."""
    if scheme == "first" or any(token.get("normalized") for token in _added_tokens(document)):
        raise InvalidValueError(
            'piece_normalizer: "any_unicode" without a Split at the replacement cannot be combined with "first" '
            "or with normalized added tokens"
        )
    runs = {"type": "Replace", "pattern": {"Regex": rf"\s+\x{{{ord(space):x}}}?"}, "content": " "}
    strip = {"type": "Strip", "strip_left": True, "strip_right": True}
    return {"type": "Sequence", "normalizers": [*filter(None, [document.get("normalizer")]), strip, runs]}


def _template(document: Spec) -> Any:
    """Version 2.0 lists ids where 1.0 names tokens."""
    spec = document.get("post_processor")
    if not isinstance(spec, dict) or spec.get("type") != "TemplateProcessing":
        return spec
    special: Spec = {}

    def slots(part: Any) -> list[Spec]:
        match part:
            case {"seq": letter}:
                return [{"Sequence": {"id": letter, "type_id": part.get("type_id", 0)}}]
            case {"ids": [*ids]}:
                tokens = [_token(document, checks.count(id, "each id")) for id in ids]
                special.update({t: {"id": t, "ids": [id], "tokens": [t]} for t, id in zip(tokens, ids, strict=True)})
                return [{"SpecialToken": {"id": token, "type_id": part.get("type_id", 0)}} for token in tokens]
        raise InvalidValueError(f'each part of a template needs "seq" or "ids", not {part!r:.80}')

    templates = {
        name: [slot for part in checks.items(spec[name], name) for slot in slots(part)]
        for name in ("single", "pair")
        if spec.get(name)
    }
    return {"type": "TemplateProcessing", **templates, "special_tokens": special}


def _token(document: Spec, id: int) -> str:
    names = [token.get("content") for token in _added_tokens(document) if token.get("id") == id]
    match document["model"].get("vocab"):
        case dict(vocab) if not names:
            names = [token for token, its_id in vocab.items() if its_id == id]
        case list(vocab) if not names:
            names = [entry[0] for entry in vocab[id : id + 1] if isinstance(entry, list) and entry]
    return str(names[0]) if names else f"<{id}>"
