"""Builds a family's pipeline from a SentencePiece `.model`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tomak._support import checks
from tomak._support.files import read_bytes, reading
from tomak.errors import InvalidValueError
from tomak.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tomak._formats.sentencepiece import Description


def read(path: Any) -> Description:
    from tomak._formats.sentencepiece import Description

    if not isinstance(path, str | os.PathLike):
        raise checks.wrong_type(path, "vocab", "the path of a SentencePiece .model")
    data = read_bytes(path)
    with reading(path):
        return Description.from_bytes(data)


def insert_controls(model: Description, at: int, pieces: list[str]) -> None:
    """Add those that the model lacks. Later ids move up."""
    known = set(model.pieces)
    new = [piece for piece in pieces if piece not in known]
    model.pieces[at:at], model.scores[at:at] = new, [0.0] * len(new)
    model.kinds |= dict.fromkeys(new, "control")


def arrange_as_fairseq(model: Description, last: list[str]) -> None:
    """fairseq has its own order for the first four tokens, and puts those that it adds after all pieces."""
    if model.pieces[:3] == ["<unk>", "<s>", "</s>"]:
        model.pieces[:3] = ["<s>", "</s>", "<unk>"]
        insert_controls(model, 1, ["<pad>"])
    insert_controls(model, len(model.pieces), last)


def _rename(model: Description, numbered: Mapping[Any, Any]) -> None:
    """A configuration may give a spare piece a new text. It keeps its id."""
    given = {int(id): str(token) for id, token in numbered.items() if not isinstance(token, str)}
    given = {id: text for id, text in given.items() if id < len(model.pieces) and text != model.pieces[id]}
    kept = set(model.pieces) - {model.pieces[id] for id in given}
    names = {}
    for id, text in given.items():
        if text in kept:
            raise InvalidValueError(
                f"added_tokens_decoder gives {text!r:.80} the id {id}, but another id has that text. Correct the entry."
            )
        kept.add(text)
        names[model.pieces[id]], model.pieces[id] = text, text
    model.kinds = {names.get(piece, piece): kind for piece, kind in model.kinds.items()}
    model.roles = {role: names.get(piece, piece) for role, piece in model.roles.items()}


def tokenizer_of(model: Description, settings: Mapping[str, Any], *, legacy: bool = True) -> Tokenizer:
    """With `legacy`, the text after a special token gets a prefix space too."""
    from tomak._formats.sentencepiece import to_pipeline

    _rename(model, settings.get("added_tokens_decoder") or {})
    shown = [model.unknown, *model.pieces_of("control")]
    return Tokenizer.from_pipeline(to_pipeline(model, shown=shown, prepend_scheme="always" if legacy else "first"))
