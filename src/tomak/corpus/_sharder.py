"""Cuts the stream of ids into rows and shards."""

from contextlib import suppress
from typing import Any

import numpy as np

from tomak.corpus._folder import Checkpoint, ShardFolder
from tomak.corpus._formats import FORMATS, Ids, Positions, ShardFormat
from tomak.corpus._manifest import stored_dtype
from tomak.corpus.batches import IdBatch
from tomak.errors import FormatError

_MOST_ROWS = 1 << 22  # in a shard: their bounds are held in memory


class Sharder:
    def __init__(self, folder: ShardFolder, start: Checkpoint) -> None:
        self.folder, self.options = folder, folder.settings["options"]
        self.documents, self.tokens, self.tally = start.documents, start.tokens, start.tally
        self.control_documents, self._rows_done = start.control_documents, start.rows
        self._open: ShardFormat | None = None

    def _shard(self) -> ShardFormat:
        if self._open is None:
            settings = self.folder.settings
            self._open = FORMATS[settings["output_format"]](self.folder.drafts(), stored_dtype(settings))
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
        ends = self._row_ends(batch)
        row, self._rows_done = self._rows_done, 0
        at = int(ends[row - 1]) if row else 0
        while row < len(ends) or at < batch.size:
            shard = self._shard()
            filling = int(np.searchsorted(ends, at + self.options["shard_tokens"] - shard.size))
            last = min(max(filling, row), row + _MOST_ROWS - shard.rows - 1)
            if last >= len(ends):
                shard.add(batch.ids[at:], ends[row:] - at)
                break
            shard.add(batch.ids[at : ends[last]], ends[row : last + 1] - at)
            row, at = last + 1, int(ends[last])
            self._close(Checkpoint(batch.place, row, self.documents, self.tokens, self.tally, self.control_documents))
        self.documents, self.tokens = self.documents + len(batch.ends), self.tokens + batch.size
        self.control_documents += batch.control_documents
        self.tally.add(batch.tally)
        return self.tally.size

    def finish(self) -> dict[str, Any]:
        """Close the last shard, and return the totals for the manifest."""
        if not self.documents:
            self.tally.warn()
            raise FormatError("The inputs hold no documents.")
        length, left_over = self.options["pack"], self.tokens % (self.options["pack"] or 1)
        padding = length - left_over if left_over and not self.options["drop_last"] else 0
        if padding:
            filler: Ids = np.full(padding, self.options["pad"], stored_dtype(self.folder.settings))
            self._shard().add(filler, np.array([padding]))
        if self._open and self._open.rows:
            self._close(None)
        return {
            "documents": self.documents,
            "control_documents": self.control_documents,
            "rows": sum(shard["rows"] for shard in self.folder.shards),
            "tokens": sum(shard["tokens"] for shard in self.folder.shards),
            "padding": padding,
            "dropped": 0 if padding else left_over,
            "skipped": dict(sorted(self.tally.skipped.items())),
        }

    def clean_up(self) -> None:
        with suppress(OSError):
            if self._open:
                self._open.abandon()
        with suppress(OSError):
            self.folder.remove_drafts()
