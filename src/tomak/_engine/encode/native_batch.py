"""A call's result in the kernel's arrays. Ids are computed at once; offsets, words and overflow when first read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tomak import _kernel
from tomak._engine.encode.frame import DIFFER_BY_TOKEN, Frame
from tomak._engine.encode.texts import CallTexts
from tomak._engine.options import Columns, EncodeOptions
from tomak._engine.results import EncodedBatch, arrange, flat_offsets
from tomak._support import resources
from tomak.encoding import Encoding
from tomak.encoding.ragged import Ragged
from tomak.processors.base import PostProcessor

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_COLUMNS = {column.name.lower(): column for column in _kernel.Column}
_IDS, _IDS_ALONE = _kernel.Column.IDS, _kernel.Detail.IDS


class NativeBatch(EncodedBatch):
    """It is also the `Origin` of its Encodings, each of which knows only the number of its row."""

    def __init__(
        self, texts: list[CallTexts], frame: Frame, processor: PostProcessor | None, options: EncodeOptions
    ) -> None:
        self._texts, self._frame, self._processor, self._options = texts, frame, processor, options
        self._size = len(texts[0].inputs)
        if options.columns is Columns.OFFSETS or not texts[0].encoder.repeatable:
            rows = [each.alignment for each in texts]
        else:
            # Written with the texts' own ids, the template's ends spare `ragged` a copy of the whole batch.
            ends = frame.ends if frame.ends and not options.pre_split else ((), ())
            keep_ids = options.columns is not Columns.LENGTHS
            rows = [each.rows(_IDS_ALONE, enough=frame.enough, keep_ids=keep_ids, ends=ends) for each in texts]
        self._framed = _kernel.Framed(frame.native, rows[0], rows[1] if len(rows) == 2 else None)
        if (row := self._framed.refused_row) is not None:
            self._arranged(row)  # the definition says what is wrong
        if options.padding and self._size:
            options.padding.width_of_batch(self._size, self._framed.length(0))

    def encodings(self) -> list[Encoding]:
        return _kernel.lazy_encodings(Encoding, self, self._size)

    def lists(self, column: str) -> list[list[int]]:
        return self._framed.lists(_COLUMNS[column])

    def matrix(self, column: str) -> NDArray[np.int64] | None:
        return self._framed.matrix(_COLUMNS[column])

    def starts(self) -> NDArray[np.int64]:
        return self._framed.starts()

    def ragged(self, offsets: bool = False) -> Ragged:
        starts = self._framed.starts()
        if not offsets:
            return Ragged(self._framed.flat_ids(), starts)
        texts, options = self._texts[0], self._options
        trims = [trim for slot in self._frame.template.slots for trim in slot.trims]
        is_plain = self._frame.ends and len(trims) < 2 and not options.padding and not options.pre_split
        if not is_plain or options.columns is not Columns.OFFSETS or not texts.encoder.repeatable:
            return Ragged(self._framed.flat_ids(), starts, flat_offsets(self.encodings()))
        trimmer = texts.encoder.trimmer if trims else None
        ids, spans, declined = self._framed.flat_alignment(texts.inputs, trimmer, any(trims), resources.thread_count)
        for row in declined:
            spans[starts[row] : starts[row + 1]] = flat_offsets([self._arranged(row)])
        return Ragged(ids, starts, spans)

    def ids(self, row: int) -> list[int]:
        return self._framed.row(row, _IDS)

    def length(self, row: int) -> int:
        return self._framed.length(row)

    def column(self, row: int, text: None, name: str) -> list[Any] | None:
        if name in DIFFER_BY_TOKEN:
            self._texts[0].encoder.habit.has_read = True
        return self._frame.column(name, self._texts, row, *self._framed.extents(row))

    def encoding(self, row: int, text: None) -> Encoding:
        encoding = self._arranged(row)
        if padding := self._options.padding:
            padding.apply(encoding, padding.width(self._framed.length(row)))
        return encoding

    def _arranged(self, row: int) -> Encoding:
        texts = [each.encoding(row, index) for index, each in enumerate(self._texts)]
        return arrange(texts, self._processor, self._options)
