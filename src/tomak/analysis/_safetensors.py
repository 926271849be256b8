"""Reads one matrix of a safetensors file: eight bytes of header length, a JSON header, then the tensors' bytes.

The `safetensors` package cannot give bfloat16 to NumPy, nor read a part of a remote file.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tomak._support.files import file_error, parse_json, refuse_lfs_pointer
from tomak.errors import FormatError

Read = Callable[[int, int], bytes]  # from a start and a count
_LARGEST_HEADER = 100_000_000  # the format's own limit
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class TensorFile:
    def __init__(self, source: object, size: int, read: Read) -> None:
        self.source, self._size, self._read = source, size, read
        beginning = read(0, min(size, 24))
        refuse_lfs_pointer(beginning, source)
        self._data_start = 8 + int.from_bytes(beginning[:8], "little")
        if beginning[8:9] != b"{" or self._data_start > min(size, _LARGEST_HEADER):
            raise FormatError(f"{source} is not a safetensors file, or is cut short.")
        self.header: dict[str, Any] = parse_json(read(8, self._data_start - 8), f"The header of {source}")
        self.header.pop("__metadata__", None)

    @staticmethod
    def at(path: Path) -> "TensorFile":
        def read(start: int, count: int) -> bytes:
            with path.open("rb") as file:
                file.seek(start)
                return file.read(count)

        try:
            return TensorFile(path, path.stat().st_size, read)
        except OSError as error:
            raise file_error("read", path, error) from error

    def matrix(self, name: str) -> NDArray[np.float32]:
        match self.header.get(name):
            case {"dtype": str(kind), "shape": [int(rows), int(width)], "data_offsets": [int(start), int(end)]}:
                pass
            case _:
                raise FormatError(f"{self.source} has no matrix {name!r}.")
        if kind not in _TYPES:
            raise FormatError(
                f"{name!r} of {self.source} has the type {kind:.20}, and only {', '.join(_TYPES)} can be read. "
                "Use the model's unquantized weights."
            )
        size = rows * width * np.dtype(_TYPES[kind]).itemsize
        if min(rows, width) < 1 or start < 0 or end - start != size or self._data_start + end > self._size:
            raise FormatError(f"{self.source} is damaged or cut short: it lacks the {rows} by {width} {name!r}.")
        numbers = np.frombuffer(self._read(self._data_start + start, size), _TYPES[kind]).reshape(rows, width)
        if kind == "BF16":  # the upper half of a float32
            numbers = np.left_shift(numbers, 16, dtype=np.uint32).view(np.float32)
        return numbers.astype(np.float32, copy=False)
