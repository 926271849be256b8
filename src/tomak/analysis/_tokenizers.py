"""What the analyses ask of any tokenizer."""

from typing import Any

from tomak import _checks
from tomak.tokenizer import Tokenizer


def as_tokenizer(value: Any, name: str = "tokenizer") -> Tokenizer:
    """Also takes an AutoTokenizer's result, or a ready-made implementation."""
    for each in (value, getattr(value, "backend_tokenizer", None), getattr(value, "_tokenizer", None)):
        if isinstance(each, Tokenizer):
            return each
    raise _checks.wrong_type(value, name, "a tomak tokenizer")


def bare(tokenizer: Tokenizer) -> Tokenizer:
    """The same blocks, giving the tokens of the whole text and no others."""
    return Tokenizer._of(tokenizer._pipeline()._replace(post_processor=None, truncation=None, padding=None))


def unknown_id(tokenizer: Tokenizer) -> int | None:
    token = getattr(tokenizer.model, "unk_token", None)
    return getattr(tokenizer.model, "_unk_id", None) if token is None else tokenizer.model.token_to_id(token)
