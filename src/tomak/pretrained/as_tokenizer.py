import os
from typing import Any

from tomak._support import checks
from tomak.tokenizer import Tokenizer, load


def as_tokenizer(value: Any, name: str = "tokenizer") -> Tokenizer:
    """Also takes what `load` does, an AutoTokenizer's result, or a ready-made implementation."""
    if isinstance(value, str | os.PathLike):
        return load(value)
    for each in (value, getattr(value, "backend_tokenizer", None), getattr(value, "_tokenizer", None)):
        if isinstance(each, Tokenizer):
            return each
    raise checks.wrong_type(value, name, "a tomak tokenizer, a path or a name on the Hub")
