"""From a unit of work to batches of ids. The same unit always gives the same batches, which resuming relies on."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomak._documents.files import read_groups
from tomak._documents.options import ReadOptions
from tomak._documents.tally import Tally
from tomak._documents.units import Unit
from tomak._engine.options import Columns, EncodeOptions
from tomak.corpus._overlap import overlapped
from tomak.corpus.control_text import ControlText
from tomak.encoding.template import Template
from tomak.errors import FormatError
from tomak.tokenizer import Tokenizer

BATCH_SIZE = 8 << 20  # characters
_COST_OF_A_TEXT = 32


class Place(NamedTuple):
    unit: int
    batch: int


class TextBatch(NamedTuple):
    texts: tuple[str, ...]
    continued: bool
    """The first text is the rest of a document."""
    unfinished: bool
    """The last one goes on in the next batch."""
    tally: Tally
    control_documents: int = 0
    """How many documents show the text of a control token here for the first time."""


class IdBatch(NamedTuple):
    place: Place
    ids: NDArray[Any]
    size: int
    """The number of ids, even if they were not kept."""
    ends: NDArray[np.int64]
    """Where documents end in `ids`."""
    tally: Tally
    control_documents: int


class Job(NamedTuple):
    """All that a process needs to encode units."""

    tokenizer: Tokenizer
    reading: ReadOptions
    template: Template
    allow_control_tokens: bool
    dtype: str | None
    """None to count ids without keeping them."""

    def _options(self, continued: bool = False) -> EncodeOptions:
        return EncodeOptions(
            columns=Columns.LENGTHS if self.dtype is None else Columns.IDS,
            banned=frozenset() if self.allow_control_tokens else self.tokenizer.program.special_ids,
            template=self.template,
            continued=continued,
        )

    def _late_break(self, text: str) -> int | None:
        """A place, near the end if there is one, where the text can be parted without changing its ids."""
        encoder = self.tokenizer.program.encoder(self._options())
        places = (encoder.next_break(text, start) for start in (max(len(text) - 4096, 0), 0))
        return next((at for at in places if at < len(text)), None)

    def _gather(self, unit: Unit) -> Iterator[TextBatch]:
        tally, size, continued = Tally(), 0, False
        texts: list[str] = []
        pieces: list[str] = []  # of a document that has not ended yet
        for part in unit:
            for more, unfinished in read_groups([part], self.reading, tally):
                size += sum(map(len, more)) + _COST_OF_A_TEXT * len(more)
                if not unfinished:
                    if pieces:
                        more[0], pieces = "".join([*pieces, more[0]]), []
                    texts += more
                    if size >= BATCH_SIZE:
                        yield TextBatch(tuple(texts), continued, False, tally.take())
                        texts, size, continued = [], 0, False
                elif size >= BATCH_SIZE // 4 and (at := self._late_break(more[0])):  # joining is slow out of cache
                    yield TextBatch((*texts, "".join([*pieces, more[0][:at]])), continued, True, tally.take())
                    texts, pieces, size, continued = [], [more[0][at:]], len(more[0]) - at, True
                else:
                    pieces += more
                    if size > BATCH_SIZE + self.reading.max_record:
                        raise FormatError(
                            f"{part.source} has over {self.reading.max_record_mb} MB of text with no place where this "
                            "tokenizer can part it. Divide it with --per or --separator, or raise --max-record-mb."
                        )
        yield TextBatch(tuple(texts), continued, False, tally)

    def read(self, number: int, unit: Unit, first_batch: int) -> Iterator[tuple[Place, TextBatch]]:
        control_text, counted = ControlText(self.tokenizer), False
        for batch, gathered in enumerate(self._gather(unit)):
            earlier = {0} if counted else set()  # a document that spans batches counts once
            found = control_text.find(gathered.texts) | earlier
            counted = gathered.unfinished and len(gathered.texts) - 1 in found
            if batch >= first_batch:
                yield Place(number, batch), gathered._replace(control_documents=len(found - earlier))

    def encode(self, item: tuple[Place, TextBatch]) -> IdBatch:
        place, (texts, continued, unfinished, tally, control_documents) = item
        rows = self.tokenizer.program.encode(texts, None, self._options(continued))
        starts, (before, after) = rows.starts(), self.template.ends or ((), ())
        # The kernel frames every text, but the two sides of a break are one document.
        first = len(before) * continued
        last = int(starts[-1]) - len(after) * unfinished
        ends = starts[1 : len(starts) - unfinished] - first
        kept = rows.ragged().ids[first:last].astype(self.dtype, copy=False) if self.dtype else np.zeros(0, np.uint32)
        return IdBatch(place, kept, last - first, ends, tally, control_documents)

    def encode_text(self, text: str) -> IdBatch:
        control_documents = len(ControlText(self.tokenizer).find([text]))
        return self.encode((Place(0, 0), TextBatch((text,), False, False, Tally(), control_documents)))


def remaining(units: list[Unit], start: Place) -> Iterable[tuple[int, Unit, int]]:
    """The arguments of `Job.read` for the work from `start` on."""
    return ((at, units[at], start.batch if at == start.unit else 0) for at in range(start.unit, len(units)))


def encode_here(job: Job, units: list[Unit], start: Place) -> Generator[IdBatch, None, None]:
    """This thread reads while the kernel's threads encode."""
    return overlapped(job.encode, (item for work in remaining(units, start) for item in job.read(*work)), depth=2)
