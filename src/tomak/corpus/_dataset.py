"""Reading shards back."""

from __future__ import annotations

import operator
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from tomak._support.files import PathLike, as_path
from tomak.corpus import _manifest
from tomak.corpus._formats import FORMATS
from tomak.corpus.marking import fingerprint
from tomak.errors import FileError, FormatError, InvalidValueError, MissingFileError
from tomak.tokenizer.tools import as_tokenizer

Row = NDArray[np.int64]
_WAY_OUT = "The command that wrote it will mend it."
_MOST_OPEN = 128  # shards: each of their mapped files holds a descriptor


class Corpus(Sequence[Row]):
    """The rows of a folder of shards: documents, or packed sequences. It serves as a PyTorch dataset.

    Only the rows that are asked for are read. Each is a new int64 array, the type that embeddings take.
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

    def _check(self, *, checksums: bool) -> None:
        for path in _manifest.damaged_files(self.folder, self.manifest["shards"], checksums=checksums):
            raise FormatError(f"{path} is missing or damaged. {_WAY_OUT}")

    def _paths(self, number: int) -> list[Path]:
        return [self.folder / name for name in self.manifest["shards"][number]["files"]]

    def _read_shard(self, number: int) -> Sequence[NDArray[Any]]:
        rows = FORMATS[self.manifest["output_format"]].read(self._paths(number), _manifest.stored_dtype(self.manifest))
        if len(rows) != (stated := self.manifest["shards"][number]["rows"]):
            raise ValueError(f"it has {len(rows):,} rows, and the manifest says {stated:,}")
        return rows

    def view(self, index: int) -> NDArray[Any]:
        """A row as it is stored, with no copy: read-only, and of the manifest's `dtype`."""
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no row {index} among {len(self):,}")
        row = operator.index(index) % len(self)
        number = bisect_right(self._firsts, row) - 1
        try:
            return self._shard(number)[row - self._firsts[number]]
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


def open(folder: PathLike, tokenizer: Any = None, *, verify: bool = False) -> Corpus:
    """Open a folder of shards. Refuses a `tokenizer` that did not make them; `verify` checks every checksum."""
    corpus = Corpus(folder)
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
