"""Builds a family's pipeline from a SentencePiece `.model`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from tomak import _checks
from tomak._files import read_bytes, reading
from tomak.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tomak.formats._sentencepiece import Description


def read(path: Any) -> Description:
    from tomak.formats._sentencepiece import Description

    if not isinstance(path, str | os.PathLike):
        raise _checks.wrong_type(path, "vocab", "the path of a SentencePiece .model")
    data = read_bytes(path)
    with reading(path):
        return Description.from_bytes(data)


def insert_controls(model: Description, at: int, pieces: list[str]) -> None:
    """Add those that the model lacks. Later ids move up."""
    known = set(model.pieces)
    new = [piece for piece in pieces if piece not in known]
    model.pieces[at:at], model.scores[at:at] = new, [0.0] * len(new)
    model.kinds |= dict.fromkeys(new, "control")


def tokenizer_of(model: Description, *, legacy: bool) -> Tokenizer:
    """With `legacy`, the text after a special token gets a prefix space too."""
    from tomak.formats._sentencepiece import to_pipeline

    shown = [model.unknown, *model.pieces_of("control")]
    return Tokenizer._of(to_pipeline(model, shown=shown, prepend_scheme="always" if legacy else "first"))
