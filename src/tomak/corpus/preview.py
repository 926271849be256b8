"""A look at what a trainer would be given, before anything is written."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import cast

from tomak._documents import Inputs, ReadOptions, find_sources
from tomak._documents.chats import ChatRecord
from tomak._documents.documents import whole_documents
from tomak._documents.open_file import Part
from tomak._documents.tally import Tally
from tomak.corpus.chats import ChatRules
from tomak.decoders import DecodeStream
from tomak.tokenizer import Tokenizer

Stretch = tuple[str, bool]  # a text, and whether its ids carry loss


def preview(
    tokenizer: Tokenizer, rules: ChatRules, inputs: Inputs, options: ReadOptions, count: int
) -> Iterator[tuple[str, list[Stretch]]]:
    """The first chats, each with a heading. They are decoded from their ids, so they show what the model gets."""
    records = whole_documents(map(Part, find_sources(inputs, options)), options, tally := Tally())
    rendered = rules.render(tokenizer, cast("Iterator[ChatRecord]", records), tally, skip=options.on_error == "skip")
    for each in islice(rendered, count):
        ids, _, loss, _ = rules.encode(tokenizer, [each])
        runs = groupby(zip(ids.tolist(), loss.tolist(), strict=True), itemgetter(1))
        stream, stretches = DecodeStream(skip_special_tokens=False), []
        for flag, run in runs:
            stretches.append(("".join(stream.step(tokenizer, id) or "" for id, _ in run), flag))
        facts = f"{len(ids):,} ids, {int(loss.sum()):,} with loss" if len(ids) else "dropped as too long"
        yield f"{each.where}: {facts}", stretches
    tally.warn()
