"""From a unit of work to batches of ids. The same unit always gives the same batches, which resuming relies on."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomak._reader.files import read_blocks
from tomak._reader.options import ReadOptions
from tomak._reader.tally import Tally
from tomak._reader.units import Unit
from tomak.corpus._overlap import overlapped
from tomak.errors import FormatError, InvalidValueError
from tomak.tokenizer import Tokenizer

BATCH_SIZE = 8 << 20  # characters
_COST_OF_A_TEXT = 32

Around = tuple[list[int], list[int]]


class Place(NamedTuple):
    unit: int
    batch: int


class Texts(NamedTuple):
    texts: tuple[str, ...]
    continued: bool
    """The first text is the rest of a document."""
    unfinished: bool
    """The last one goes on in the next batch."""
    tally: Tally


class Batch(NamedTuple):
    place: Place
    ids: NDArray[Any]
    size: int
    """The number of ids, even if they were not kept."""
    ends: NDArray[np.int64]
    """Where documents end in `ids`."""
    tally: Tally


def template_of(tokenizer: Tokenizer, wanted: bool) -> Around:
    """The ids that the post-processor puts before and after a text."""
    around = tokenizer._program(True).around[True] if wanted else ([], [])
    if around is None:
        raise InvalidValueError("This post-processor does more than put tokens around a text: leave its tokens off.")
    return around


class Job(NamedTuple):
    """All that a process needs to encode units."""

    tokenizer: Tokenizer
    reading: ReadOptions
    around: Around
    allow_control_tokens: bool
    dtype: str | None
    """None to count ids without keeping them."""

    def _late_break(self, text: str) -> int | None:
        """A place, near the end if there is one, where the text can be parted without changing its ids."""
        encoder = self.tokenizer._program(not self.allow_control_tokens).encoder
        places = (encoder.next_break(text, start) for start in (max(len(text) - 4096, 0), 0))
        return next((at for at in places if at < len(text)), None)

    def _gather(self, unit: Unit) -> Iterator[Texts]:
        tally, size, continued = Tally(), 0, False
        texts: list[str] = []
        pieces: list[str] = []  # of a document that has not ended yet
        for part in unit:
            for more, unfinished in read_blocks([part], self.reading, tally):
                size += sum(map(len, more)) + _COST_OF_A_TEXT * len(more)
                if not unfinished:
                    if pieces:
                        more[0], pieces = "".join([*pieces, more[0]]), []
                    texts += more
                    if size >= BATCH_SIZE:
                        yield Texts(tuple(texts), continued, False, tally.take())
                        texts, size, continued = [], 0, False
                elif size >= BATCH_SIZE // 4 and (at := self._late_break(more[0])):  # joining is slow out of cache
                    yield Texts((*texts, "".join([*pieces, more[0][:at]])), continued, True, tally.take())
                    texts, pieces, size, continued = [], [more[0][at:]], len(more[0]) - at, True
                else:
                    pieces += more
                    if size > BATCH_SIZE + self.reading.max_record:
                        raise FormatError(
                            f"{part.source} has over {self.reading.max_record_mb} MB of text with no place where this "
                            "tokenizer can part it. Divide it with --per or --separator, or raise --max-record-mb."
                        )
        yield Texts(tuple(texts), continued, False, tally)

    def read(self, number: int, unit: Unit, first_batch: int) -> Iterator[tuple[Place, Texts]]:
        for batch, texts in islice(enumerate(self._gather(unit)), first_batch, None):
            yield Place(number, batch), texts

    def encode(self, item: tuple[Place, Texts]) -> Batch:
        place, (texts, continued, unfinished, tally) = item
        program = self.tokenizer._program(not self.allow_control_tokens)
        rows = program.rows(texts, around=self.around, keep_ids=self.dtype is not None, continued=continued)
        ids, starts = rows.take_arrays()
        # The kernel frames every text, but the two sides of a break are one document.
        first = len(self.around[0]) * continued
        last = int(starts[-1]) - len(self.around[1]) * unfinished
        ends = starts[1 : len(starts) - unfinished] - first
        return Batch(place, ids[first:last].astype(self.dtype or ids.dtype, copy=False), last - first, ends, tally)


def remaining(units: list[Unit], start: Place) -> Iterable[tuple[int, Unit, int]]:
    """The arguments of `Job.read` for the work from `start` on."""
    return ((at, units[at], start.batch if at == start.unit else 0) for at in range(start.unit, len(units)))


def encode_here(job: Job, units: list[Unit], start: Place) -> Generator[Batch, None, None]:
    """This thread reads while the kernel's threads encode."""
    return overlapped(job.encode, (item for work in remaining(units, start) for item in job.read(*work)), depth=2)
