"""Where documents begin within rows, and which ids carry loss.

A mark is `4 * position + 2 * begins + loss`: whether a document begins at that position, and whether the ids from
there to the next mark carry loss. Before the first mark, plain text carries loss and a chat does not.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Marks = NDArray[np.int64]
SUFFIX = ".marks.npy"
NO_LOSS = -100  # the label that PyTorch's cross entropy ignores
BEGINS, LOSS, STEP = 2, 1, 4


def marks_of(ends: NDArray[np.int64], loss: NDArray[np.bool_] | None) -> Marks:
    """For ids whose documents end at `ends`. `loss` is None for plain text, and False for each chat's first id."""
    starts = np.unique(ends[ends > 0])
    if loss is None:
        return starts * STEP + (BEGINS | LOSS)
    changes = np.setdiff1d(np.flatnonzero(loss[1:] != loss[:-1]) + 1, starts, assume_unique=True)
    return np.sort(np.concatenate([starts * STEP + BEGINS, changes * STEP + loss[changes]]))


def between(marks: Marks, start: int, end: int) -> Marks:
    """Those after `start` and up to `end`, counted from `start`."""
    first, last = np.searchsorted(marks, [(start + 1) * STEP, (end + 1) * STEP])
    return marks[first:last] - start * STEP


def training_columns(
    ids: NDArray[Any], marks: Marks, row_starts: NDArray[np.int64], *, loss_at_first: bool
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The labels and the position ids of some whole rows, and where each document in them starts, and the last ends.

    >>> ids, marks = np.array([5, 6, 7, 8, 9]), marks_of(np.array([2]), None)
    >>> [each.tolist() for each in training_columns(ids, marks, np.array([0]), loss_at_first=True)]
    [[-100, 6, -100, 8, 9], [0, 1, 0, 1, 2], [0, 2, 5]]
    """
    positions = marks // STEP
    loss = np.repeat(np.append(loss_at_first, marks & LOSS > 0), np.diff(positions, prepend=0, append=len(ids)))
    bounds = np.unique(np.concatenate([row_starts, positions[marks & BEGINS > 0], [len(ids)]]))
    loss[bounds[:-1]] = False  # nothing of its own document comes before a first token
    position_ids = np.arange(len(ids)) - np.repeat(bounds[:-1], np.diff(bounds))
    return np.where(loss, ids.astype(np.int64), NO_LOSS), position_ids, bounds
