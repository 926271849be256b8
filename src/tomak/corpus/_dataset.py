"""Reading shards back."""

from __future__ import annotations

import operator
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from tomak._support import checks
from tomak._support.files import PathLike, as_path
from tomak.corpus import _manifest, _marks
from tomak.corpus._formats import FORMATS, Rows, read_marks
from tomak.corpus.marking import fingerprint
from tomak.errors import FileError, FormatError, InvalidValueError, MissingFileError
from tomak.tokenizer.tools import as_tokenizer

Row = NDArray[np.int64]
_WAY_OUT = "The command that wrote it will mend it."
_MOST_OPEN = 128  # shards: each of their mapped files holds a descriptor


class Corpus(Sequence[Row]):
    """The rows of a folder of shards: documents, or packed sequences. It serves as a PyTorch dataset.

    Only the rows that are asked for are read. Each is a new int64 array, the type that embeddings take.
    `example` adds what a trainer needs beside the ids. `write` has an example.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder: Path = as_path(folder).absolute()
        if not (self.folder / _manifest.MANIFEST).is_file():
            if (self.folder / _manifest.UNFINISHED).exists():
                raise FormatError(f"{folder} is unfinished. Run the command that began it again.")
            raise MissingFileError(f"{folder} has no {_manifest.MANIFEST}. Is it the output of `tomak corpus`?")
        self.manifest: dict[str, Any] = _manifest.read_manifest(self.folder / _manifest.MANIFEST)
        self._check(checksums=False)
        self._firsts = [0, *accumulate(shard["rows"] for shard in self.manifest["shards"])]
        self._shard = lru_cache(_MOST_OPEN)(self._read_shard)
        self._marks = lru_cache(_MOST_OPEN)(lambda number: read_marks(self._paths(number)[-1]))

    def _check(self, *, checksums: bool) -> None:
        for path in _manifest.damaged_files(self.folder, self.manifest["shards"], checksums=checksums):
            raise FormatError(f"{path} is missing or damaged. {_WAY_OUT}")

    def _paths(self, number: int) -> list[Path]:
        return [self.folder / name for name in self.manifest["shards"][number]["files"]]

    def _read_shard(self, number: int) -> Rows:
        rows = FORMATS[self.manifest["output_format"]].read(self._paths(number), _manifest.stored_dtype(self.manifest))
        if len(rows) != (stated := self.manifest["shards"][number]["rows"]):
            raise ValueError(f"it has {len(rows):,} rows, and the manifest says {stated:,}")
        return rows

    def view(self, index: int) -> NDArray[Any]:
        """A row as it is stored, with no copy: read-only, and of the manifest's `dtype`."""
        number, row = self._find(index)
        with self._reading(number):
            return self._shard(number)[row]

    def example(self, index: int) -> dict[str, Row]:
        """A row's `input_ids`, its `labels`, and `position_ids` that restart at each document.

        A label is -100 where there is no loss: on padding, on each document's first token, and outside the answers
        of a chat. Labels are not shifted, since the models of `transformers` do that.
        """
        ids, (number, row) = self[operator.index(index)], self._find(index)
        if self.manifest["options"].get("pack") and not self.manifest.get("marks"):
            raise FormatError(
                f"{self.folder} does not record where its documents begin. Write it again with --overwrite."
            )
        with self._reading(number):
            marks = np.zeros(0, np.int64)
            if self.manifest.get("marks"):
                start = self._shard(number).start(row)
                marks = _marks.between(self._marks(number), start, start + len(ids))
            labels, positions, _ = _marks.training_columns(
                ids, marks, np.zeros(1, np.int64), loss_at_first=not _manifest.is_of_chats(self.manifest)
            )
        return {"input_ids": ids, "labels": labels, "position_ids": positions}

    @property
    def examples(self) -> Sequence[dict[str, Row]]:
        """Every `example`, as a data set for `transformers.Trainer` or a DataLoader."""
        return Examples(self)

    def _find(self, index: int) -> tuple[int, int]:
        """The number of a row's shard, and its number in that."""
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no row {index} among {len(self):,}")
        row = operator.index(index) % len(self)
        number = bisect_right(self._firsts, row) - 1
        return number, row - self._firsts[number]

    @contextmanager
    def _reading(self, number: int) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise FormatError(f"{self._paths(number)[0]} is damaged: {error}. {_WAY_OUT}") from None
        except OSError as error:
            kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
            raise kind(f"Cannot read {self._paths(number)[0]}: {error}") from error

    def __len__(self) -> int:
        return self._firsts[-1]

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        return self.view(index).astype(np.int64)

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[type[Corpus], tuple[str]]:
        return Corpus, (str(self.folder),)

    def __repr__(self) -> str:
        return f"Corpus({str(self.folder)!r}, {len(self):,} rows)"


class Examples(Sequence[dict[str, Row]]):
    """What `Corpus.examples` gives."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        return list(map(self.corpus.example, rows)) if isinstance(rows, range) else self.corpus.example(rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.corpus, "examples")


def open(folder: PathLike, tokenizer: Any = None, *, verify: bool = False, split: str = "train") -> Corpus:
    """Open a folder of shards. Refuses a `tokenizer` that did not make them; `verify` checks every checksum.

    `split="validation"` gives the documents that `write` set aside.
    """
    corpus = Corpus(folder)
    if checks.one_of("train", "validation")(split, "split") == "validation":
        if not corpus.manifest["options"].get("validation"):
            raise InvalidValueError(f"{folder} has no validation split. Write it with --validation SHARE.")
        corpus = Corpus(corpus.folder / _manifest.HELD_OUT)
    if tokenizer is not None:
        made_by, offered = corpus.manifest["tokenizer"]["sha256"], fingerprint(as_tokenizer(tokenizer))
        if made_by != offered:
            raise InvalidValueError(
                f"{folder} was made by another tokenizer (hash {made_by[:12]}, not {offered[:12]}), "
                "so its ids may mean other tokens. Use that tokenizer, or write the shards again."
            )
    if verify:
        corpus._check(checksums=True)
    return corpus
