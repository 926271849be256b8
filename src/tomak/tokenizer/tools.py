"""What the tools on top ask of any tokenizer."""

import os
from typing import Any

from tomak._support import checks
from tomak.tokenizer.tokenizer import Tokenizer, load


def as_tokenizer(value: Any, name: str = "tokenizer") -> Tokenizer:
    """Also takes what `load` does, an AutoTokenizer's result, or a ready-made implementation."""
    if isinstance(value, str | os.PathLike):
        return load(value)
    for each in (value, getattr(value, "backend_tokenizer", None), getattr(value, "_tokenizer", None)):
        if isinstance(each, Tokenizer):
            return each
    raise checks.wrong_type(value, name, "a tomak tokenizer, a path or a name on the Hub")


def bare(tokenizer: Tokenizer) -> Tokenizer:
    """The same blocks, giving the tokens of the whole text and no others."""
    return Tokenizer.from_pipeline(tokenizer.to_pipeline()._replace(post_processor=None, truncation=None, padding=None))


def unknown_id(tokenizer: Tokenizer) -> int | None:
    token = getattr(tokenizer.model, "unk_token", None)
    return getattr(tokenizer.model, "unk_id", None) if token is None else tokenizer.model.token_to_id(token)
