"""From rendered chats to ids."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from tomak._engine.options import EncodeOptions, Guard
from tomak._engine.results import EncodedBatch
from tomak.chat.rendered import Chat
from tomak.encoding.runs import Span
from tomak.tokenizer import Tokenizer

_known_ids: WeakKeyDictionary[object, dict[frozenset[str], tuple[frozenset[int], bool]]] = WeakKeyDictionary()


def encode_chats(tokenizer: Tokenizer, chats: Sequence[Chat], options: EncodeOptions) -> EncodedBatch:
    """A row for each chat, with no guarded token in its `text_spans`. The chats guard the same tokens."""
    ids, is_literal = _guarded_ids(tokenizer, chats[0].guarded)
    spans = [[] if is_literal and chat.disguised is None else _without_outer_spaces(chat) for chat in chats]
    guard = Guard(ids, spans) if ids else None
    return tokenizer.program.encode([chat.text for chat in chats], None, options._replace(guard=guard))


def _guarded_ids(tokenizer: Tokenizer, tokens: frozenset[str]) -> tuple[frozenset[int], bool]:
    """Their ids, and whether they match only as they are spelled, so that no look-alike needs guarding against."""
    known = _known_ids.setdefault(tokenizer.program, {})
    if tokens not in known:
        ids = frozenset(id for id in map(tokenizer.token_to_id, tokens) if id is not None)
        normalized = any(token.normalized for id, token in tokenizer.get_added_tokens_decoder().items() if id in ids)
        known[tokens] = ids, tokenizer.normalizer is None or not normalized
    return known[tokens]


def _without_outer_spaces(chat: Chat) -> list[Span]:
    """A normalizer may make the space before a token part of its spelling, as Llama 2's does."""
    text, spans = chat.text, []
    for start, end in chat.text_spans:
        start, end = start + text[start].isspace(), end - text[end - 1].isspace()
        if start < end:
            spans.append((start, end))
    return spans
