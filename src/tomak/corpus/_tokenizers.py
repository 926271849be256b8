"""What sharding needs to know about a tokenizer: its identity, and which tokens mark a document."""

import hashlib
import os
import warnings
from contextlib import suppress
from typing import Any

import orjson

import tomak
from tomak import _checks
from tomak.errors import InvalidValueError, TomakError
from tomak.tokenizer import Tokenizer

Marker = bool | str | int | None
_USUAL = {
    "bos": ("<s>", "<bos>", "<|begin_of_text|>", "<|startoftext|>", "[CLS]"),
    "eos": ("</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>", "[SEP]"),
}


def fingerprint(tokenizer: Tokenizer) -> str:
    """A hash of what decides the ids of a text. A block written in Python counts by its class name."""
    pipeline = tokenizer._pipeline()
    blocks = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Only tomak knows")  # that is about files, and none is written
        for name in ("normalizer", "pre_tokenizer", "model"):
            block = getattr(pipeline, name)
            try:
                blocks[name] = None if block is None else block._to_spec()
            except TomakError:
                blocks[name] = [leaf._to_spec() if leaf._name else type(leaf).__qualname__ for leaf in block._leaves()]
    added = [entry._asdict() for entry in pipeline.added]
    return hashlib.sha256(orjson.dumps([blocks, added], option=orjson.OPT_SORT_KEYS)).hexdigest()


def largest_id(tokenizer: Tokenizer) -> int:
    return max([tokenizer.model._vocabulary.id_limit - 1, *tokenizer.get_added_tokens_decoder()])


def _own_marker(role: str, given: Any, tokenizer: Tokenizer) -> str:
    """The token that the model's configuration names, or else the only special token with a usual spelling."""
    if isinstance(given, str | os.PathLike) and not os.path.isfile(given):
        with suppress(TomakError):
            given = tomak.AutoTokenizer.from_pretrained(given)
    if named := getattr(given, f"{role}_token", None):
        return str(named)
    specials = [token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special]
    if len(usual := [token for token in specials if token in _USUAL[role]]) == 1:
        return usual[0]
    raise InvalidValueError(
        f"Cannot tell which token is this tokenizer's {role.upper()}. Name it with --{role}-token ({role}= in Python). "
        f"Its special tokens are {', '.join(map(repr, specials[:10])) or 'none'}{', ...' * (len(specials) > 10)}."
    )


def marker_id(role: str, marker: Marker, given: Any, tokenizer: Tokenizer) -> int | None:
    """`marker` is a token, an id, True for the model's own token, or False or None for none."""
    if marker is None or marker is False:
        return None
    if marker is True:
        marker = _own_marker(role, given, tokenizer)
    id = tokenizer.token_to_id(marker) if isinstance(marker, str) else _checks.count(marker, role)
    if id is None or tokenizer.id_to_token(id) is None:
        raise InvalidValueError(f"The {role} token {marker!r:.80} is not in the tokenizer's vocabulary")
    return id
