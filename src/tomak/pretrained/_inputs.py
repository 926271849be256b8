"""Tells apart the forms that the texts of a call can take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tomak.errors import InvalidTypeError, InvalidValueError


class InputError(InvalidTypeError, InvalidValueError):
    """`transformers` raises either kind for texts of the wrong form, so callers may catch either."""


class Inputs(NamedTuple):
    first: list[Any]
    second: list[Any] | None
    batched: bool


def as_list(texts: Any, name: str) -> list[Any]:
    """Lists, tuples, arrays and the columns of data sets are all welcome."""
    if type(texts) is list:
        return texts
    if isinstance(texts, str | bytes | Mapping | set) or not isinstance(texts, Iterable):
        raise InputError(f"{name} must be a str, a list of them, or a list of such lists, not {texts!r:.80}")
    return list(texts)


def read_inputs(text: Any, pair: Any, pre_split: bool) -> Inputs:
    if isinstance(text, str):
        if pre_split:
            raise InputError(f"With is_split_into_words=True, pass a list of words, not the str {text!r:.80}")
        return Inputs([text], None if pair is None or pair == "" else [pair], False)
    first = as_list(text, "text")
    if pre_split and first and isinstance(first[0], str):
        second = [] if pair is None else as_list(pair, "text_pair")
        return Inputs([first], [second] if second else None, False)
    if pair is None:
        return Inputs(first, None, True)
    if isinstance(pair, str) or len(second := as_list(pair, "text_pair")) != len(first):
        raise InputError(f"text is a batch of {len(first)}, so text_pair must be a list of as many.")
    return Inputs(first, second, True)


def is_pair(item: Any, pre_split: bool) -> bool:
    """Whether an item of a batch holds two texts."""
    return isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str) != pre_split
