"""From a unit of work to batches of ids. The same unit always gives the same batches, which resuming relies on."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from tomak._documents.files import read_groups
from tomak._documents.options import ReadOptions
from tomak._documents.tally import Tally
from tomak._documents.units import Unit
from tomak._engine.encode.utf8 import StrsOrBytes
from tomak._engine.options import Columns, EncodeOptions
from tomak._support import resources
from tomak.corpus._overlap import overlapped, side_by_side
from tomak.corpus.chats import ChatRules
from tomak.corpus.control_text import ControlText
from tomak.encoding.template import Template
from tomak.errors import FormatError
from tomak.tokenizer import Tokenizer

BATCH_SIZE = 8 << 20  # characters, or bytes
MOST_AHEAD = 16  # batches of one unit: more than a unit of the usual size has, so only a large one is held up
_THREADS_TO_A_READER = 4  # about as many as one reader keeps busy
_COST_OF_A_TEXT = 32
_CHAT_BATCHES = 4  # to one of text, since chats and their offsets take far more memory
_HASHED = 1 << 16  # characters: a document's split must be known before all of it is read


class Place(NamedTuple):
    unit: int
    batch: int


class TextBatch(NamedTuple):
    texts: tuple[Any, ...]
    """Documents, or rendered chats."""
    continued: bool
    """The first text is the rest of a document."""
    unfinished: bool
    """The last one goes on in the next batch."""
    tally: Tally
    control_documents: int = 0
    """How many documents show the text of a control token here for the first time."""
    held_out: TextBatch | None = None
    """The part that is set aside for validation."""


class Carried(NamedTuple):
    """The chats of a packed row that has room for more."""

    ids: list[int]
    loss: list[int]
    lengths: list[int]


class IdBatch(NamedTuple):
    place: Place
    ids: NDArray[Any]
    size: int
    """The number of ids, even if they were not kept."""
    ends: NDArray[np.int64]
    """Where documents end in `ids`."""
    tally: Tally
    counts: Counter[str]
    loss: NDArray[np.bool_] | None = None
    """For chats, whether each id carries loss."""
    held_out: IdBatch | None = None
    is_last: bool = False


class Job(NamedTuple):
    """All that a process needs to encode units."""

    tokenizer: Tokenizer
    reading: ReadOptions
    template: Template
    allow_control_tokens: bool
    dtype: str | None
    """None to count ids without keeping them."""
    chats: ChatRules | None = None
    validation: float | None = None
    most_threads: int | None = None

    def _options(self, continued: bool = False) -> EncodeOptions:
        return EncodeOptions(
            columns=Columns.LENGTHS if self.dtype is None else Columns.IDS,
            banned=frozenset() if self.allow_control_tokens else self.tokenizer.program.special_ids,
            template=self.template,
            continued=continued,
            most_threads=self.most_threads,
        )

    def is_native(self) -> bool:
        return self.tokenizer.program.encoder(self._options()).is_native

    def _late_break(self, text: str) -> int | None:
        """A place, near the end if there is one, where the text can be parted without changing its ids."""
        encoder = self.tokenizer.program.encoder(self._options())
        places = (encoder.next_break(text, start) for start in (max(len(text) - 4096, 0), 0))
        return next((at for at in places if at < len(text)), None)

    def _gather(self, unit: Unit) -> Iterator[TextBatch]:
        tally, size, continued = Tally(), 0, False
        texts: list[str] = []
        enough = BATCH_SIZE // _CHAT_BATCHES if self.chats else BATCH_SIZE
        pieces: list[str] = []  # of a document that has not ended yet
        takes_utf8 = not self.reading.fold_newlines
        for part in unit:
            for more, unfinished in read_groups([part._replace(takes_utf8=takes_utf8)], self.reading, tally):
                size += sum(map(_size_of_chat if self.chats else len, more)) + _COST_OF_A_TEXT * len(more)
                if not unfinished:
                    if pieces:
                        more[0], pieces = "".join([*pieces, more[0]]), []
                    texts += more
                    if size >= enough:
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

    def _is_held_out(self, text: str | bytes) -> bool:
        """By the text alone, so that copies of a document stay together, wherever they stand."""
        if isinstance(text, bytes):
            text = text[: 4 * _HASHED].decode(errors="ignore")
        return xxhash.xxh3_64_intdigest(text[:_HASHED].encode()) < (self.validation or 0) * 2**64

    def _split(self, batches: Iterable[TextBatch]) -> Iterator[list[TextBatch]]:
        """The part of each batch for training, and if there is one, that for validation."""
        sides = [False]
        for batch in batches:
            if self.validation is None:
                yield [batch]
                continue
            sides = sides[-1:] * batch.continued + list(map(self._is_held_out, batch.texts[batch.continued :]))
            yield [
                TextBatch(
                    tuple(text for text, its in zip(batch.texts, sides, strict=True) if its == side),
                    batch.continued and sides[0] == side,
                    batch.unfinished and sides[-1] == side,
                    Tally() if side else batch.tally,
                )
                for side in (False, True)
            ]

    def read(self, number: int, unit: Unit, first_batch: int) -> Iterator[tuple[Place, TextBatch]]:
        control_text, counted = ControlText(self.tokenizer), [False, False]
        for batch, parts in enumerate(self._split(self._gather(unit))):
            for side, part in enumerate(parts):
                if not self.chats:
                    earlier = {0} if counted[side] else set()  # a document that spans batches counts once
                    found = control_text.find(part.texts) | earlier
                    counted[side] = part.unfinished and len(part.texts) - 1 in found
                    parts[side] = part._replace(control_documents=len(found - earlier))
                elif batch >= first_batch:
                    skip = self.reading.on_error == "skip"
                    chats = self.chats.render(self.tokenizer, part.texts, part.tally, skip=skip)
                    parts[side] = part._replace(texts=tuple(chats))
            if batch >= first_batch:
                yield Place(number, batch), parts[0]._replace(held_out=parts[1] if parts[1:] else None)

    def encode(self, item: tuple[Place, TextBatch]) -> IdBatch:
        place, batch = item
        encode = self._encode_chats if self.chats else self._encode_texts
        return encode(place, batch)._replace(held_out=encode(place, batch.held_out) if batch.held_out else None)

    def closing_batch(self, units: list[Unit]) -> IdBatch:
        """An empty one after all the others, with which a packed row that is still open is written."""
        nothing = TextBatch((), False, False, Tally())
        batch = self.encode((Place(len(units), 0), nothing))._replace(is_last=True)
        return batch._replace(held_out=batch)

    def _encode_chats(self, place: Place, batch: TextBatch) -> IdBatch:
        assert self.chats
        ids, ends, loss, counts = self.chats.encode(self.tokenizer, batch.texts)
        return IdBatch(place, ids.astype(self.dtype or ids.dtype), len(ids), ends, batch.tally, counts, loss)

    def _encode_texts(self, place: Place, batch: TextBatch) -> IdBatch:
        texts, continued, unfinished, tally, control_documents, _ = batch
        rows = self.tokenizer.program.encode(StrsOrBytes(texts), None, self._options(continued))
        starts, (before, after) = rows.starts(), self.template.ends or ((), ())
        # The kernel frames every text, but the two sides of a break are one document.
        first = len(before) * continued
        last = int(starts[-1]) - len(after) * unfinished
        ends = starts[1 : len(starts) - unfinished] - first
        kept = rows.ragged().ids[first:last].astype(self.dtype, copy=False) if self.dtype else np.zeros(0, np.uint32)
        return IdBatch(place, kept, last - first, ends, tally, Counter(control_documents=control_documents))

    def encode_text(self, text: str) -> IdBatch:
        control_documents = len(ControlText(self.tokenizer).find([text]))
        return self.encode((Place(0, 0), TextBatch((text,), False, False, Tally(), control_documents)))


def _size_of_chat(chat: Any) -> int:
    """Its text leaves out tools, calls and reasoning, which may be most of it."""
    others = [each for each in chat.messages if len(each) != 2 or type(each.get("content")) is not str]
    return len(chat) + _COST_OF_A_TEXT * len(chat.messages) + len(repr((others, chat.variables)))


def remaining(units: list[Unit], start: Place) -> Iterable[tuple[int, Unit, int]]:
    """The arguments of `Job.read` for the work from `start` on."""
    return ((at, units[at], start.batch if at == start.unit else 0) for at in range(start.unit, len(units)))


def _encoded(job: Job, works: Iterable[tuple[int, Unit, int]]) -> Generator[IdBatch, None, None]:
    """This thread reads while the kernel's threads encode."""
    return overlapped(job.encode, (item for work in works for item in job.read(*work)), depth=2)


def encode_here(job: Job, units: list[Unit], start: Place) -> Generator[IdBatch, None, None]:
    """With many cores, several units are read and encoded at once, each by its own share of the threads."""
    works, threads = list(remaining(units, start)), resources.thread_count()
    readers = min(math.ceil(threads / _THREADS_TO_A_READER), len(works))
    # A pipe is read where Ctrl-C can end the wait. Chats and blocks in Python would only take turns at the GIL.
    has_pipe = any(part.source.size is None for unit in units for part in unit)
    if readers < 2 or has_pipe or job.chats or not job.is_native():
        return _encoded(job, works)
    job = job._replace(most_threads=math.ceil(threads / readers))
    return side_by_side((_encoded(job, [work]) for work in works), readers, MOST_AHEAD)
