"""Cuts the stream of ids into rows and shards."""

from contextlib import suppress
from typing import Any

import numpy as np

from tomak.corpus import _marks, chats
from tomak.corpus._folder import Checkpoint, ShardFolder
from tomak.corpus._formats import FORMATS, Ids, Positions, ShardFormat
from tomak.corpus._manifest import is_of_chats, stored_dtype
from tomak.corpus._packing import pack
from tomak.corpus.batches import IdBatch

_MOST_ROWS = 1 << 22  # in a shard: their bounds are held in memory


class Sharder:
    def __init__(self, folder: ShardFolder, start: Checkpoint) -> None:
        self.folder, self.options, self.start = folder, folder.settings["options"], start.place
        self.documents, self.tokens, self.tally = start.documents, start.tokens, start.tally
        self.counts, self._carried, self._rows_done = start.counts, start.carried, start.rows
        self._is_of_chats, self._has_marks = is_of_chats(folder.settings), folder.settings["marks"]
        self._open: ShardFormat | None = None

    def _shard(self) -> ShardFormat:
        if self._open is None:
            settings = self.folder.settings
            self._open = FORMATS[settings["output_format"]](self.folder.drafts(), stored_dtype(settings))
            if self._has_marks:
                self._open.keep_marks(loss_at_first=not self._is_of_chats)
        return self._open

    def _close(self, after: Checkpoint | None) -> None:
        shard = self._shard()
        shard.finish()
        self._open = None
        self.folder.commit(list(shard.paths), shard.rows, shard.last_end, after)

    def _row_ends(self, batch: IdBatch) -> Positions:
        if length := self.options["pack"]:
            return np.arange(length - self.tokens % length, batch.size + 1, length)
        return batch.ends

    def add(self, batch: IdBatch) -> int:
        """Returns how many bytes of input are done."""
        if batch.place < self.start:  # it is read again for the other split
            return self.tally.size
        documents, carried = len(batch.ends), self._carried
        if self._is_of_chats and self.options["pack"]:
            batch, carried = pack(carried, batch, self.options["pack"], self.options["pad"], is_last=batch.is_last)
        ends = self._row_ends(batch)
        marks = _marks.marks_of(batch.ends if self._has_marks else batch.ends[:0], batch.loss)
        row, self._rows_done = self._rows_done, 0
        at = int(ends[row - 1]) if row else 0
        while row < len(ends) or at < batch.size:
            shard = self._shard()
            filling = int(np.searchsorted(ends, at + self.options["shard_tokens"] - shard.size))
            last = min(max(filling, row), row + _MOST_ROWS - shard.rows - 1)
            end = int(ends[last]) if last < len(ends) else batch.size
            shard.add(batch.ids[at:end], ends[row : last + 1] - at, _marks.between(marks, at, end))
            row, at = last + 1, end
            if last < len(ends):
                so_far = self.documents, self.tokens, self.tally, self.counts, self._carried
                self._close(Checkpoint(batch.place, row, *so_far))
        self.documents, self.tokens, self._carried = self.documents + documents, self.tokens + batch.size, carried
        self.counts += batch.counts
        self.tally.add(batch.tally)
        return self.tally.size

    def finish(self) -> dict[str, Any]:
        """Close the last shard, and return the totals for the manifest."""
        length, left_over = self.options["pack"], self.tokens % (self.options["pack"] or 1)
        padding = length - left_over if left_over and not self.options["drop_last"] else 0
        if padding:
            filler: Ids = np.full(padding, self.options["pad"], stored_dtype(self.folder.settings))
            self._shard().add(filler, np.array([padding]), np.array([_marks.BEGINS]))
        if self._open and self._open.rows:
            self._close(None)
        return {
            "documents": self.documents,
            "control_documents": self.counts["control_documents"],
            "rows": sum(shard["rows"] for shard in self.folder.shards),
            "tokens": sum(shard["tokens"] for shard in self.folder.shards),
            "padding": padding + self.counts["padding"],
            "dropped": 0 if padding else left_over,
            **{name: self.counts[name] for name in chats.COUNTS if self._is_of_chats},
            "skipped": dict(sorted(self.tally.skipped.items())),
        }

    def clean_up(self) -> None:
        with suppress(OSError):
            if self._open:
                self._open.abandon()
        with suppress(OSError):
            self.folder.remove_drafts()
