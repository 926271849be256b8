"""From rendered chats to ids and masks."""

from __future__ import annotations

import secrets
from bisect import bisect_right
from typing import Any
from weakref import WeakKeyDictionary

from tomak._engine.added_tokens import Entry
from tomak._engine.batch import Batch
from tomak._engine.plan import TRACE, Program
from tomak._engine.shape import arrange
from tomak._runs import ListedTokens, Span
from tomak.encoding import Encoding
from tomak.pretrained._batch_encoding import BatchEncoding, to_tensor
from tomak.pretrained._chat.renderer import Chat
from tomak.pretrained._options import Options
from tomak.pretrained._results import ListedRows
from tomak.tokenizer import Tokenizer

# Stands for the control token before a stretch of text, which must not be taken for the start of the chat.
_GUARD = f"<{secrets.token_hex(16)}>"
_harmless_twins: WeakKeyDictionary[Program, tuple[frozenset[str], Program]] = WeakKeyDictionary()


def add_assistant_masks(result: BatchEncoding, chats: list[Chat], batched: bool, options: Options) -> None:
    masks: list[Any] = []
    for row, sample in zip(result._rows(), result.get("overflow_to_sample_mapping", range(len(chats))), strict=True):
        inside = bytearray(len(chats[sample].text) + 1)
        for start, end in chats[sample].answers:
            inside[start:end] = b"\1" * (end - start)
        # A token of spaces may have had its offsets trimmed to nothing, at its end.
        masks.append([int(1 in inside[min(start, max(end - 1, 0)) : end]) for start, end in row.offsets])
    if options.tensors:
        result["assistant_masks"] = to_tensor("assistant_masks", masks, options.tensors)
    else:
        result["assistant_masks"] = masks if batched or options.overflow else masks[0]


def encode_sanitized(tokenizer: Tokenizer, chats: list[Chat], options: Options) -> Batch | ListedRows:
    program = tokenizer._program(options.split_special_tokens)
    texts = tuple(chat.text for chat in chats)
    control_ids, trace = set(map(tokenizer.token_to_id, chats[0].controls)), program.rows(texts, TRACE)
    kept, forged = [], False
    for row, chat in enumerate(chats):
        found = [(id, span) for id, span in zip(trace.ids(row), trace.offsets(row), strict=True) if id in control_ids]
        kept.append(_genuine(tokenizer, chat, found))
        forged |= len(kept[-1]) < len(found)
    if not forged and program.repeatable:
        return Batch(program, options.shape, texts)

    twin = _harmless_twin(tokenizer, program, chats[0].controls)
    tokens = (_around_controls(twin, text, controls) for text, controls in zip(texts, kept, strict=True))
    rows = [arrange([Encoding._of(each)], program.processor, options.shape) for each in tokens]
    if options.shape.padding:
        options.shape.padding.apply_to_batch(rows)
    return ListedRows(rows)


def _genuine(tokenizer: Tokenizer, chat: Chat, found: list[tuple[int, Span]]) -> list[tuple[int, Span]]:
    """The control tokens that stand where the template wrote them. Their spans may have absorbed spaces."""
    ends, genuine = [end for _, end in chat.trusted], []
    for id, (start, end) in found:
        if (at := bisect_right(ends, start)) < len(ends):
            first, last = chat.trusted[at]
            if start <= first and last <= end and tokenizer.token_to_id(chat.text[first:last]) == id:
                genuine.append((id, (start, end)))
    return genuine


def _harmless_twin(tokenizer: Tokenizer, program: Program, controls: frozenset[str]) -> Program:
    """The same pipeline, except that no text can become a control token."""
    if (known := _harmless_twins.get(program)) is None or known[0] != controls:
        pipeline = tokenizer._pipeline()
        added = [entry._replace(special=entry.content in controls) for entry in pipeline.added]
        added.append(Entry.of(_GUARD)._replace(normalized=False))
        twin = Tokenizer._of(pipeline._replace(added=tuple(added)))
        known = _harmless_twins[program] = controls, twin._program(encode_special_tokens=True)
    return known[1]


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
