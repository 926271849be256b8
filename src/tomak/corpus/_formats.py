"""The files of one shard: a flat run of ids, divided into rows. docs/corpora.md gives the layouts."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, ClassVar

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tomak._support import checks
from tomak.corpus import _marks
from tomak.corpus._marks import Marks
from tomak.errors import FormatError

Ids = NDArray[Any]
Positions = NDArray[np.int64]


class Rows(Sequence[Ids]):
    """The rows of a shard that is open for reading."""

    @abstractmethod
    def start(self, row: int) -> int:
        """How many ids come before this row."""


class ShardFormat(ABC):
    """An instance writes one shard."""

    suffixes: ClassVar[tuple[str, ...]]
    longest_row: ClassVar[int] = 2**63 - 1

    def __init__(self, paths: Sequence[Path], dtype: np.dtype[Any]) -> None:
        self.paths, self.dtype, self.file = paths, dtype, paths[0].open("wb")
        self.size = self.rows = self.last_end = 0
        self._starts = [np.zeros(1, np.int64)]
        self._marks_file: IO[bytes] | None = None

    def keep_marks(self, *, loss_at_first: bool) -> None:
        """They go to the last of the paths."""
        self._marks_file, self._mark_count = self.paths[-1].open("wb"), 0
        _write_npy_header(self._marks_file, "<i8", 0)

    @staticmethod
    def dtype_for(largest_id: int) -> str:
        return "uint16" if largest_id < 2**16 else "uint32"

    def add(self, ids: Ids, ends: Positions, marks: Marks) -> None:
        """`ends` are the places in `ids` where rows end. Ids after the last one begin a row."""
        ends = ends + self.size
        if np.diff(ends, prepend=self.last_end, append=self.size + len(ids)).max() > self.longest_row:
            raise FormatError(
                f"A document has over {self.longest_row:,} tokens, the limit for a row of this output format. "
                "Divide it with --pack, --per or --separator, or write NumPy shards."
            )
        if len(ends):
            self._starts.append(ends)
            self.rows, self.last_end = self.rows + len(ends), int(ends[-1])
        marks = marks + self.size * _marks.STEP
        if self._marks_file:
            self._marks_file.write(marks.astype("<i8", copy=False).data)
            self._mark_count += len(marks)
        self.size += len(ids)
        self._write(ids, marks)

    def _write(self, ids: Ids, marks: Marks) -> None:
        self.file.write(ids.astype(self.dtype, copy=False).data)

    def finish(self) -> None:
        """A row that has not ended is left out."""
        with self.file:
            self._finish(np.concatenate(self._starts).astype("<i8", copy=False))
        if self._marks_file:
            with self._marks_file:
                _write_npy_header(self._marks_file, "<i8", self._mark_count)

    def abandon(self) -> None:
        try:
            self.file.close()
        finally:
            if self._marks_file:
                self._marks_file.close()

    @abstractmethod
    def _finish(self, starts: Positions) -> None: ...

    @staticmethod
    @abstractmethod
    def read(paths: Sequence[Path], dtype: np.dtype[Any]) -> Rows:
        """Damage raises ValueError, here or when the row that it affects is read."""


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _mapped(path: Path) -> NDArray[np.uint8]:
    return np.memmap(path, mode="r").view(np.ndarray) if path.stat().st_size else np.zeros(0, np.uint8)


class _MappedRows(Rows):
    """`span` gives a row's start and end. Each is checked as it is used, so that opening reads no index whole."""

    def __init__(self, ids: Ids, rows: int, span: Callable[[int], tuple[int, int]]) -> None:
        self.ids, self.rows, self.span = ids, range(rows), span

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: Any) -> Any:
        start, end = self.span(self.rows[row])
        _require(0 <= start <= end <= len(self.ids), f"its row {row} lies outside its ids")
        return self.ids[start:end]

    def start(self, row: int) -> int:
        return self.span(row)[0]


def _write_npy_header(file: IO[bytes], dtype: str, length: int) -> None:
    """NumPy leaves room in a header for the length to grow, so the true one can be filled in at the end."""
    file.seek(0)
    npy.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": (length,)})


def read_marks(path: Path) -> Marks:
    return _read_npy(path, np.dtype("<i8"))


def _read_npy(path: Path, dtype: np.dtype[Any]) -> Ids:
    try:
        array: Ids = npy.open_memmap(path, "r").view(np.ndarray)
    except (OSError, MemoryError):
        raise
    except Exception:  # NumPy parses the header as Python, and lets that parser's errors through
        raise ValueError(f"{path.name} does not have the header of its array") from None
    _require((array.dtype, array.ndim) == (dtype, 1), f"{path.name} is not a flat array of {dtype}")
    return array


class NumPy(ShardFormat):
    suffixes = (".ids.npy", ".starts.npy")

    def __init__(self, paths: Sequence[Path], dtype: np.dtype[Any]) -> None:
        super().__init__(paths, dtype)
        _write_npy_header(self.file, dtype.str, 0)

    def _finish(self, starts: Positions) -> None:
        _write_npy_header(self.file, self.dtype.str, self.last_end)
        self.file.truncate(self.file.tell() + self.last_end * self.dtype.itemsize)
        with self.paths[1].open("wb") as file:
            npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(starts))
            file.write(starts.data)  # `np.save` can miss a full disk

    @staticmethod
    def read(paths: Sequence[Path], dtype: np.dtype[Any]) -> Rows:
        ids, starts = _read_npy(paths[0], dtype), _read_npy(paths[1], np.dtype("<i8"))
        return _MappedRows(ids, len(starts) - 1, lambda row: (starts.item(row), starts.item(row + 1)))


class Megatron(ShardFormat):
    """Megatron-LM's indexed dataset, with one sequence in each document."""

    suffixes = (".bin", ".idx")
    longest_row = 2**31 - 1
    _HEADER = struct.Struct("<9sQBQQ")  # magic, version, type code, sequences, document bounds

    @staticmethod
    def dtype_for(largest_id: int) -> str:
        return "uint16" if largest_id < 2**16 else "int32" if largest_id < 2**31 else "int64"

    @staticmethod
    def _header(dtype: np.dtype[Any], rows: int) -> bytes:
        code = {"int32": 4, "int64": 5, "uint16": 8}.get(dtype.name, 0)
        return Megatron._HEADER.pack(b"MMIDIDX\0\0", 1, code, rows, rows + 1)

    def _finish(self, starts: Positions) -> None:
        self.file.truncate(self.last_end * self.dtype.itemsize)
        with self.paths[1].open("wb") as index:
            index.write(self._header(self.dtype, self.rows))
            index.write(np.diff(starts).astype("<i4").data)
            index.write((starts[:-1] * self.dtype.itemsize).astype("<i8").data)
            index.write(np.arange(self.rows + 1, dtype="<i8").data)

    @staticmethod
    def read(paths: Sequence[Path], dtype: np.dtype[Any]) -> Rows:
        index, at = _mapped(paths[1]), Megatron._HEADER.size
        rows = max(len(index) - at, 0) // 20  # each has a length, an offset and a document bound
        _require(index[:at].tobytes() == Megatron._header(dtype, rows), f"{paths[1].name} has the wrong header")
        lengths, offsets = np.frombuffer(index, "<i4", rows, at), np.frombuffer(index, "<i8", rows, at + 4 * rows)

        def span(row: int) -> tuple[int, int]:
            start = offsets.item(row) // dtype.itemsize
            return start, start + lengths.item(row)

        return _MappedRows(_mapped(paths[0]).view(dtype), rows, span)


class Parquet(ShardFormat):
    suffixes = (".train.parquet",)  # the name of a split makes `datasets` take these files and leave the manifest
    longest_row = 2**24  # a row is written whole, from memory
    _GROUP = 1 << 20  # ids in a row group, which is what reading one row costs

    def __init__(self, paths: Sequence[Path], dtype: np.dtype[Any]) -> None:
        super().__init__(paths, dtype)
        self._arrow = checks.extra("pyarrow", "parquet")
        self._writer: Any = None  # made with the first rows, which show the columns
        self._held: list[Ids] = []
        self._held_marks: list[Marks] = []

    def keep_marks(self, *, loss_at_first: bool) -> None:
        super().keep_marks(loss_at_first=loss_at_first)
        self._loss_at_first = loss_at_first

    @staticmethod
    def dtype_for(largest_id: int) -> str:
        checks.extra("pyarrow.parquet", "parquet")
        return "int32" if largest_id < 2**31 else "int64"  # Parquet has nothing narrower, and packs the bits itself

    def _write(self, ids: Ids, marks: Marks) -> None:
        self._held.append(ids)
        self._held_marks.append(marks)
        if self.last_end - self._starts[0][0] >= self._GROUP:
            self._write_group(np.concatenate(self._starts))

    def _write_group(self, starts: Positions) -> None:
        ids, size = np.concatenate(self._held).astype(self.dtype, copy=False), starts[-1] - starts[0]
        marks, bounds = np.concatenate(self._held_marks), starts - starts[0]
        columns = {"input_ids": (bounds, ids[:size])}
        if self._marks_file:
            inside = _marks.between(marks, starts[0], starts[-1])
            labels, positions, documents = _marks.training_columns(
                ids[:size], inside, bounds, loss_at_first=self._loss_at_first
            )
            columns["labels"], columns["position_ids"] = (bounds, labels), (bounds, positions)
            columns["seq_lengths"] = np.searchsorted(documents, bounds), np.diff(documents)
        lists = self._arrow.ListArray.from_arrays
        table = self._arrow.table(
            {name: lists(at.astype(np.int32), values.astype(self.dtype)) for name, (at, values) in columns.items()}
        )
        self._writer = self._writer or checks.extra("pyarrow.parquet", "parquet").ParquetWriter(
            self.file, table.schema, compression="zstd", write_statistics=False
        )
        self._writer.write_table(table)
        self._held, self._starts = [ids[size:]], [starts[-1:]]
        self._held_marks = [marks[marks >= (starts[-1] + 1) * _marks.STEP]]

    def _finish(self, starts: Positions) -> None:
        if len(starts) > 1:
            self._write_group(starts)
        self._writer.close()

    def abandon(self) -> None:
        try:
            if self._writer:
                self._writer.close()
        finally:
            if self._writer:
                self._writer.is_open = False  # or it would try again when it is collected
            super().abandon()

    @staticmethod
    def read(paths: Sequence[Path], dtype: np.dtype[Any]) -> Rows:
        return _ParquetRows(paths[0], dtype)


class _ParquetRows(Rows):
    """Compressed rows cannot be mapped, so a whole row group is decoded, and the last one is kept."""

    _kept: ClassVar[tuple[object, int, Any]] = (None, 0, None)  # one for all shards, which bounds the memory

    def __init__(self, path: Path, dtype: np.dtype[Any]) -> None:
        self._arrow, parquet = (checks.extra(module, "parquet") for module in ("pyarrow", "pyarrow.parquet"))
        with self._reporting_damage():
            self.file = parquet.ParquetFile(path, memory_map=True, pre_buffer=False)
            types = self.file.schema_arrow.types[:1]
            sizes = [self.file.metadata.row_group(group).num_rows for group in range(self.file.num_row_groups)]
        _require(self.file.schema_arrow.names[:1] == ["input_ids"], "its first column is not input_ids")
        _require(types == [self._arrow.list_(self._arrow.from_numpy_dtype(dtype))], f"it holds no lists of {dtype}")
        _require(all(0 <= size < 2**31 for size in sizes), "a row group has an impossible size")
        self.firsts = [0, *accumulate(sizes)]

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        """PyArrow has many kinds of error for damage. One is OSError, but then with no number from the system."""
        try:
            yield
        except (self._arrow.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise ValueError(str(error).strip()) from None

    def __len__(self) -> int:
        return self.firsts[-1]

    def __getitem__(self, row: Any) -> Any:
        row = range(len(self))[row]
        group = bisect_right(self.firsts, row) - 1
        return self._group(group)[row - self.firsts[group]].values.to_numpy()

    @cached_property
    def _group_starts(self) -> list[int]:
        groups = map(self.file.metadata.row_group, range(self.file.num_row_groups))
        return [0, *accumulate(group.column(0).num_values for group in groups)]

    def start(self, row: int) -> int:
        """Only for shards with marks, which have no empty rows: Parquet counts one of those as a value."""
        group = bisect_right(self.firsts, row) - 1
        return self._group_starts[group] + int(self._group(group).offsets[row - self.firsts[group]].as_py())

    def _group(self, group: int) -> Any:
        owner, kept_group, column = _ParquetRows._kept
        if owner is not self or kept_group != group:
            with self._reporting_damage():
                column = self.file.read_row_group(group, ["input_ids"], use_threads=False).column(0).combine_chunks()
            whole = len(column) == self.firsts[group + 1] - self.firsts[group] and not column.null_count
            _require(whole, f"its row group {group} lacks rows")
            _ParquetRows._kept = self, group, column
        return column


FORMATS: dict[str, type[ShardFormat]] = {"numpy": NumPy, "megatron": Megatron, "parquet": Parquet}
