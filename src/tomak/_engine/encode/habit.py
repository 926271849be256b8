"""Learns whether a program reads the offsets, words or tokens of its batches. It changes the speed, never a result."""

from collections.abc import Sequence
from itertools import chain

from tomak._engine.options import Columns

_MOST_CHARACTERS = 1 << 23  # bounds the time and the memory that a wrong guess wastes


class ReadingHabit:
    """Those columns cost a second pass, unless the first one finds them too. A loop that reads them from one batch
    will read them from the next, so that one gets them at once. After one wrong guess, there are no more."""

    def __init__(self) -> None:
        self.has_read = self._has_guessed = self._was_wrong = False

    def columns_for(self, inputs: Sequence[object]) -> Columns:
        self._was_wrong |= self._has_guessed and not self.has_read
        self._has_guessed = self.has_read and not self._was_wrong and _is_small(inputs)
        self.has_read = False
        return Columns.OFFSETS if self._has_guessed else Columns.IDS


def _is_small(inputs: Sequence[object]) -> bool:
    texts = chain.from_iterable(each if isinstance(each, tuple | list) else (each,) for each in inputs)
    return sum(len(text) if isinstance(text, str) else _MOST_CHARACTERS for text in texts) < _MOST_CHARACTERS
