"""Finds tokens by what they say."""

import heapq
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tomak._support import checks
from tomak.encoding.spelling import bytes_as_text
from tomak.tokenizer import Tokenizer
from tomak.tokenizer.tools import as_tokenizer


class VocabularyEntry(NamedTuple):
    r"""`token` is the vocabulary's spelling and `text` its meaning: "Ġcat" is " cat", half a character is "\xed"."""

    id: int
    token: str
    text: str


_listings: WeakKeyDictionary[object, list[VocabularyEntry]] = WeakKeyDictionary()


def entry(tokenizer: Tokenizer, id: int, token: str) -> VocabularyEntry:
    return VocabularyEntry(id, token, bytes_as_text(tokenizer.token_bytes(id) or b""))


def entries(tokenizer: Tokenizer) -> list[VocabularyEntry]:
    """The whole vocabulary by id, kept until the tokenizer changes."""
    if (state := tokenizer.program) not in _listings:
        _listings[state] = sorted(entry(tokenizer, id, token) for token, id in tokenizer.get_vocab().items())
    return _listings[state]


def search_vocabulary(tokenizer: Tokenizer, query: str, *, limit: int = 50) -> list[VocabularyEntry]:
    """The tokens whose text or spelling contains `query`, in any case. The closest come first.

    A number also finds the token with that id.

    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> [each.token for each in search_vocabulary(words, "OX")]
    ['fox']
    """
    query, limit = checks.text(query, "query"), checks.count(limit, "limit")
    wanted = query.casefold()
    id = int(query) if query.isascii() and query.isdigit() and len(query) <= 10 else None

    def closeness(each: VocabularyEntry) -> tuple[bool, bool, bool, int, int]:
        exact, whole = query in (each.text, each.token), each.text.strip().casefold() == wanted
        return each.id != id, not exact, not whole and bool(query), len(each.text.strip()) * bool(query), each.id

    found = (
        each
        for each in entries(as_tokenizer(tokenizer))
        if query in each.token or wanted in each.text.casefold() or each.id == id
    )
    return heapq.nsmallest(limit, found, closeness)
