"""Fits whole chats into rows."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tomak.corpus.batches import Carried, IdBatch


def best_fit(lengths: Sequence[int], room: int) -> list[list[int]]:
    """The numbers of the items in each row. The longest goes first, each into the fullest row that has room.

    >>> best_fit([3, 6, 4, 5, 2], 10)
    [[0, 3, 4], [1, 2]]
    """
    rows: list[list[int]] = []
    waiting: dict[int, list[list[int]]] = {}  # the rows that have each amount of room
    amounts: list[int] = []
    for item in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if (at := bisect_left(amounts, lengths[item])) == len(amounts):
            left = room
            rows.append(row := [])
        else:
            left = amounts[at]
            row = waiting[left].pop()
            if not waiting[left]:
                del waiting[left], amounts[at]
        row.append(item)
        if (left := left - lengths[item]) not in waiting:
            insort(amounts, left)
        waiting.setdefault(left, []).append(row)
    return sorted(map(sorted, rows))


def pack(carried: Carried, batch: IdBatch, length: int, pad: int, *, is_last: bool) -> tuple[IdBatch, Carried]:
    """The batch as full rows, whose padding is a document with no loss. The emptiest row waits for the next batch."""
    assert batch.loss is not None
    ids = np.concatenate([np.array(carried.ids, batch.ids.dtype), batch.ids])
    loss = np.concatenate([np.array(carried.loss, bool), batch.loss])
    lengths = [*carried.lengths, *np.diff(batch.ends, prepend=0).tolist()]
    starts = np.cumsum([0, *lengths]).tolist()
    rows, kept = best_fit(lengths, length), Carried([], [], [])
    if rows and not is_last:
        rows.remove(emptiest := min(rows, key=lambda row: sum(lengths[item] for item in row)))
        places = np.concatenate([np.arange(starts[item], starts[item + 1]) for item in emptiest])
        kept = Carried(ids[places].tolist(), loss[places].astype(int).tolist(), [lengths[item] for item in emptiest])
    size = len(rows) * length
    packed, packed_loss, ends, padding = np.full(size, pad, ids.dtype), np.zeros(size, bool), [], 0
    for at, row in zip(range(0, size, length), rows, strict=True):
        end = at + length
        for item in row:
            source, target = slice(starts[item], starts[item + 1]), slice(at, at := at + lengths[item])
            packed[target], packed_loss[target] = ids[source], loss[source]
            ends.append(at)
        ends.append(end)
        padding += end - at
    counts = batch.counts + Counter(padding=padding)
    return batch._replace(ids=packed, size=size, ends=np.array(ends, np.int64), loss=packed_loss, counts=counts), kept
