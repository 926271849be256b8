"""From rendered chats to ids."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from tomak._engine.added_tokens import Entry
from tomak._engine.encode.native_batch import Batch
from tomak._engine.options import Shape, arrange
from tomak._engine.program import TRACE, Program
from tomak.chat.rendered import Chat
from tomak.encoding import Encoding
from tomak.encoding.runs import ListedTokens, Span
from tomak.tokenizer import Tokenizer

# Stands for the control token before a stretch of text, which must not be taken for the start of the chat.
_GUARD = f"<{secrets.token_hex(16)}>"
_harmless_twins: WeakKeyDictionary[Program, dict[frozenset[str], Program]] = WeakKeyDictionary()
_MOST_TWINS = 4
_WHOLE = Shape(add_special_tokens=False)


def encode_chats(
    tokenizer: Tokenizer, chats: Sequence[Chat], shape: Shape, *, split_special_tokens: bool = False
) -> Batch | list[Encoding]:
    """A row for each chat, with no guarded token in its `text_spans`. The chats guard the same tokens."""
    program, guarded = tokenizer._program(split_special_tokens), chats[0].guarded
    texts, tokens = tuple(chat.text for chat in chats), _by_id(program, tokenizer, guarded)
    if program.repeatable:  # most chats forge nothing, and their ids show that without the cost of offsets
        whole = Batch(program, _WHOLE, texts)
        found = ([tokens[id] for id in filter(tokens.__contains__, ids)] for ids in whole.lists("ids"))
        if all(each == chat.meant_tokens() for each, chat in zip(found, chats, strict=True)):
            return whole if shape == _WHOLE else Batch(program, shape, texts)

    trace, meant, forged = program.rows(texts, TRACE), [], False
    for row, chat in enumerate(chats):
        places = [(id, span) for id, span in zip(trace.ids(row), trace.offsets(row), strict=True) if id in tokens]
        meant.append([(id, span) for id, span in places if _is_meant(chat, tokens[id], span)])
        forged |= len(meant[-1]) < len(places)
    if not forged and program.repeatable:
        return Batch(program, shape, texts)

    twin = _harmless_twin(tokenizer, program, guarded, split_special_tokens)
    listed = (_around_controls(twin, text, controls) for text, controls in zip(texts, meant, strict=True))
    rows = [arrange([Encoding.from_tokens(each)], program.processor, shape) for each in listed]
    if shape.padding:
        shape.padding.apply_to_batch(rows)
    return rows


def _by_id(program: Program, tokenizer: Tokenizer, guarded: frozenset[str]) -> dict[int | None, str]:
    return program.remember(("guarded", guarded), lambda: {tokenizer.token_to_id(token): token for token in guarded})


def _is_meant(chat: Chat, token: str, span: Span) -> bool:
    start = chat.text.find(token, *span)  # the span may have absorbed spaces
    return start >= 0 and not chat.must_stay_text(start, start + len(token))


def _harmless_twin(tokenizer: Tokenizer, program: Program, guarded: frozenset[str], split_special: bool) -> Program:
    """The same pipeline, except that no text can become a guarded token."""
    known = _harmless_twins.setdefault(program, {})
    if (twin := known.get(guarded)) is None:
        pipeline = tokenizer.to_pipeline()
        added = [
            entry._replace(special=entry.content in guarded or (split_special and entry.special))
            for entry in pipeline.added
        ]
        added.append(Entry.of(_GUARD)._replace(normalized=False))
        if len(known) >= _MOST_TWINS:
            known.clear()
        twin = known[guarded] = Tokenizer.from_pipeline(pipeline._replace(added=tuple(added)))._program(True)
    return twin


def _around_controls(twin: Program, text: str, controls: list[tuple[int, Span]]) -> ListedTokens:
    starts, ends = [0, *(end for _, (_, end) in controls)], [*(start for _, (start, _) in controls), len(text)]
    stretches = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    trace = twin.rows((stretches[0], *(_GUARD + stretch for stretch in stretches[1:])), TRACE)
    ids: list[int] = []
    offsets: list[Span] = []
    words: list[int | None] = []
    for at, start in enumerate(starts):
        first, shift, first_word = len(ids), start - len(_GUARD) * bool(at), (words[-1] or 0) + 1 if words else 0
        ids += trace.ids(at)
        offsets += [(left + shift, right + shift) for left, right in trace.offsets(at)]
        words += [(word or 0) + first_word for word in trace.words(at)]
        if at:
            ids[first], offsets[first] = controls[at - 1]
    return ListedTokens(ids, list(map(twin.token, ids)), offsets, words, text)
