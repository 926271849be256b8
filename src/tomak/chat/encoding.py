"""From rendered chats to ids."""

from __future__ import annotations

from collections.abc import Sequence

from tomak._engine.options import EncodeOptions, Guard
from tomak._engine.results import EncodedBatch
from tomak.chat.rendered import Chat
from tomak.encoding.runs import Span
from tomak.tokenizer import Tokenizer


def encode_chats(tokenizer: Tokenizer, chats: Sequence[Chat], options: EncodeOptions) -> EncodedBatch:
    """A row for each chat, with no guarded token in its `text_spans`. The chats guard the same tokens."""
    ids = frozenset(id for id in map(tokenizer.token_to_id, chats[0].guarded) if id is not None)
    guard = Guard(ids, list(map(_without_outer_spaces, chats)))
    return tokenizer.program.encode([chat.text for chat in chats], None, options._replace(guard=guard))


def _without_outer_spaces(chat: Chat) -> list[Span]:
    """A normalizer may make the space before a token part of its spelling, as Llama 2's does."""
    text, spans = chat.text, []
    for start, end in chat.text_spans:
        start, end = start + text[start].isspace(), end - text[end - 1].isspace()
        if start < end:
            spans.append((start, end))
    return spans
