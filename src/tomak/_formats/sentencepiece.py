"""SentencePiece's `.model`, to and from a pipeline."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tomak import decoders, normalizers, pre_tokenizers
from tomak._engine.pipeline import Pipeline
from tomak._formats import Converted, File
from tomak._formats.model_proto import Description
from tomak._steps.longest import survey
from tomak._support.files import reading
from tomak._text.regex.pattern import Regex
from tomak.errors import InvalidValueError
from tomak.models import BPE, Unigram, WordLevel
from tomak.models.base import BYTE_TOKENS
from tomak.models.sentencepiece import (
    SPACE,
    SentencePieceBPE,
    SentencePieceCharacters,
    SentencePieceModel,
    SentencePieceUnigram,
    SentencePieceWords,
)

__all__ = ["Description", "describe", "read", "to_pipeline", "write"]

CANNOT_HOLD = ("post_processor", "truncation", "padding", "control_tokens", "role_to_token")
_MODELS: dict[str, type[SentencePieceModel]] = {
    "unigram": SentencePieceUnigram,
    "char": SentencePieceCharacters,
    "bpe": SentencePieceBPE,
    "word": SentencePieceWords,
}


def recognizes(head: bytes) -> bool:
    """The tags of a first piece, which a text could begin with too, and that of a score or a kind, which it lacks."""
    return bool(re.match(rb"\n..?\n.*[\x15\x18]", head, re.DOTALL))


def load(file: File) -> Pipeline:
    return read(file.data, file.path)


def read(data: bytes, source: object) -> Pipeline:
    with reading(source):
        return to_pipeline(Description.from_bytes(data))


def write(pipeline: Pipeline) -> bytes:
    return describe(pipeline).to_bytes()


def convert(pipeline: Pipeline, path: Path) -> Converted:
    data, notes = write(pipeline), []
    if not isinstance(pipeline.model, SentencePieceModel):
        notes.append(
            "SentencePiece has its own rules for the charsmap, for spaces and for ties, so some texts can differ."
        )
    if any(entry.special for entry in pipeline.added):
        notes.append("Special tokens become control pieces, which SentencePiece never matches in text.")
    return Converted({path: data}, read(data, path), notes)


def to_pipeline(model: Description, *, shown: Collection[str] = (), prepend_scheme: str = "always") -> Pipeline:
    """The control and unknown pieces in `shown` decode as themselves, as they must if they become special tokens."""
    model.check()
    for charsmap in filter(None, (model.charsmap, model.denormalizer)):
        survey(charsmap)  # damage should show now, as a fault of the file
    spec = {"piece_kinds": model.kinds, "roles": model.roles, "byte_fallback": model.byte_fallback}
    if model.model_type == "unigram":
        spec |= {"vocab": list(zip(model.pieces, model.scores, strict=True))}
    else:
        spec |= {"vocab": {piece: id for id, piece in enumerate(model.pieces)}, "unk_token": model.unknown}
        spec |= {"scores": dict(zip(model.pieces, model.scores, strict=True)), "fuse_unk": True}
    normalizer = normalizers.SentencePiece(
        model.charsmap,
        prepend_scheme=prepend_scheme if model.add_dummy_prefix else "never",
        remove_extra_whitespaces=model.remove_extra_whitespaces,
        escape_whitespaces=model.escape_whitespaces,
        treat_whitespace_as_suffix=model.treat_whitespace_as_suffix,
        user_defined=model.pieces_of("user_defined"),
    )
    surfaces = dict.fromkeys(model.pieces_of("control"), "") | {model.unknown: model.unk_surface}
    decoder = decoders.SentencePiece(
        {piece: text for piece, text in surfaces.items() if piece not in shown},
        strip="all" if model.remove_extra_whitespaces else "one" if model.add_dummy_prefix else "none",
        byte_fallback=model.byte_fallback,
        denormalizer=model.denormalizer,
        denormalizer_rules=model.denormalizer_rules,
    )
    return Pipeline(_MODELS[model.model_type].from_spec(spec), normalizer, decoder=decoder)


def _refusal(reason: str) -> InvalidValueError:
    return InvalidValueError(f"A SentencePiece .model cannot hold this tokenizer: {reason}. Save a tokenizer.json.")


def describe(pipeline: Pipeline) -> Description:
    """Exact for a tokenizer that came from a `.model`, and the nearest equivalent for others of its family."""
    model = pipeline.model
    if not model.spec_type or not isinstance(model, Unigram | BPE | WordLevel):
        raise _refusal(f"its model is {type(model).__name__}")
    options = _text_options(pipeline)
    vocab = model.get_vocab()
    scores = dict(
        zip(vocab, model.piece_scores() if isinstance(model, SentencePieceModel) else _scores(model), strict=True)
    )
    kinds = dict(model.piece_kinds) if isinstance(model, SentencePieceModel) else _kinds(model)
    for entry in pipeline.added:
        vocab[entry.content] = entry.id
        if kinds.get(entry.content, "unused") == "unused":
            kinds[entry.content] = "control" if entry.special else "user_defined"
    pieces = sorted(vocab, key=vocab.__getitem__)
    if gap := next((f"no token has the id {id}" for id, piece in enumerate(pieces) if vocab[piece] != id), ""):
        raise _refusal(f"it needs ids without gaps or repeats, and {gap} alone")

    if isinstance(model, SentencePieceModel):
        options["roles"] = model.role_pieces
        model_type = next(name for name, kind in _MODELS.items() if isinstance(model, kind))
    else:
        model_type = "unigram" if isinstance(model, Unigram) else "bpe" if isinstance(model, BPE) else "word"
    options["byte_fallback"] = "byte" in kinds.values()
    description = Description(pieces, [scores.get(piece, 0.0) for piece in pieces], kinds, model_type, **options)
    if isinstance(decoder := pipeline.decoder, decoders.SentencePiece):
        description.unk_surface = decoder.surfaces.get(description.unknown, description.unk_surface)
        description.denormalizer, description.denormalizer_rules = decoder.denormalizer, decoder.denormalizer_rules
    return description


def _scores(model: Unigram | BPE | WordLevel) -> list[float]:
    ids = list(model.get_vocab().values())
    if isinstance(model, Unigram):
        return [model.stated_scores[id] for id in ids]
    results = model.merge_results.tolist() if isinstance(model, BPE) else []
    ranks = {id: rank for rank, id in enumerate(dict.fromkeys(results))}
    return [-float(ranks.get(id, len(ranks))) for id in ids]


def _kinds(model: Unigram | BPE | WordLevel) -> dict[str, str]:
    if isinstance(model, Unigram):
        unknown = None if model.unk_id is None else model.id_to_token(model.unk_id)
    else:
        unknown = model.unk_token
    if unknown is None or model.token_to_id(unknown) is None:
        raise _refusal("its vocabulary has no unknown token")
    kinds = {}
    if isinstance(model, BPE):
        if model.continuing_subword_prefix or model.end_of_word_suffix:
            raise _refusal("its tokens have a prefix or a suffix")
        made = set(model.merge_results)
        kinds = {token: "unused" for token, id in model.get_vocab().items() if len(token) > 1 and id not in made}
    if getattr(model, "byte_fallback", False):
        if missing := [token for token in BYTE_TOKENS if model.token_to_id(token) is None]:
            raise _refusal(f"it has byte fallback without the token {missing[0]}")
        kinds |= dict.fromkeys(BYTE_TOKENS, "byte")
    return kinds | {unknown: "unknown"}


def _text_options(pipeline: Pipeline) -> dict[str, Any]:
    """The rules that do the work of the normalizers and the pre-tokenizers."""
    options: dict[str, Any] = dict.fromkeys(
        ["add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"], False
    )
    roots = (pipeline.normalizer, pipeline.pre_tokenizer)
    for block in (block for root in roots if root is not None for block in root.leaf_blocks()):
        match block if block.spec_type else None:
            case normalizers.SentencePiece() as rules if "charsmap" not in options:
                options |= {name: getattr(rules, name) for name in vars(rules) if name.endswith(("spaces", "suffix"))}
                options |= {"charsmap": rules.precompiled_charsmap, "add_dummy_prefix": rules.prepend_scheme != "never"}
            case normalizers.Precompiled(precompiled_charsmap=charsmap) if "charsmap" not in options:
                options["charsmap"] = charsmap
            case normalizers.Prepend(prepend="▁" | " "):
                options["add_dummy_prefix"] = True
            case normalizers.Replace(pattern=" ", content="▁"):
                options["escape_whitespaces"] = True
            case (
                normalizers.Replace(pattern=Regex(pattern=" {2,}" | " +"), content=" " | "▁")
                | normalizers.Strip()
                | pre_tokenizers.WhitespaceSplit()
            ):
                options["remove_extra_whitespaces"] = True
            case pre_tokenizers.Metaspace(replacement="▁", prepend_scheme=scheme):
                options["escape_whitespaces"] = True
                options["add_dummy_prefix"] |= scheme != "never"
            case pre_tokenizers.Split(pattern="▁", behavior="merged_with_next", invert=False):
                pass
            case _:
                raise _refusal(f"it has nothing like the {block.block_kind[:-1].replace('_', '-')} {block!r:.80}")
    if not options["escape_whitespaces"] and not isinstance(pipeline.model, SentencePieceModel):
        raise _refusal(f"it does not write spaces as {SPACE}")
    return options
