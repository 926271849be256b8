"""The header of a GGUF file: named values that come before the tensors, which are never read."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tomak.errors import InvalidValueError

# The largest published headers have 16 MB and 800,000 strings.
LARGEST_HEADER, MOST_STRINGS, MOST_KEYS = 128 << 20, 1 << 22, 1 << 16
_FIRST_READ = 1 << 20
# By their numbers in the file, as `struct` and NumPy spell them.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_WANTED = {str: "a string", int: "a whole number", bool: "true or false", list: "a list of strings"}

_Value = TypeVar("_Value", str, int, bool, list[str])


class GGUFHeader:
    """`read(start, count)` gives bytes of a file of `size` bytes. It is asked for at most twice the header, or 1 MB."""

    def __init__(self, size: int, read: Callable[[int, int], bytes]) -> None:
        self._size, self._read, self._data, self._at = size, read, b"", 0
        self._order, self._place, self._strings_left = "<", "the start", MOST_STRINGS
        self.values: dict[str, Any] = {}
        for _ in range(self._key_count()):
            key = self._strings(1)[0]
            self._place = f"the value of {key!r:.80}"
            if not key or key in self.values:
                raise InvalidValueError(f"the key {key!r:.80} is empty or repeated. Is the file damaged?")
            self.values[key] = self._value()
            self._place = f"the key after {key!r:.80}"

    @staticmethod
    def of(data: bytes) -> GGUFHeader:
        return GGUFHeader(len(data), lambda start, count: data[start : start + count])

    def to_bytes(self) -> bytes:
        return self._data[: self._at]

    def get(self, key: str, kind: type[_Value], default: _Value | None = None) -> _Value:
        """Without a default, the key must be there."""
        if (value := self.values.get(key, default)) is None:
            raise InvalidValueError(f"it has no {key}")
        if type(value) is not kind:
            raise InvalidValueError(f"{key} must be {_WANTED[kind]}, not {value!r:.60}")
        return value

    def numbers(self, key: str, least: int) -> NDArray[Any] | None:
        """A list of at least `least` numbers, if the key is there."""
        if (value := self.values.get(key)) is not None and not (isinstance(value, np.ndarray) and len(value) >= least):
            raise InvalidValueError(f"{key} must be a list of at least {least:,} numbers")
        return value

    def _key_count(self) -> int:
        if self._size < 4 or self._take(4) != b"GGUF":
            raise InvalidValueError("it does not begin with GGUF. Is it another kind of file?")
        stated = self._take(4)
        self._order = "<" if any(stated[:2]) else ">"
        if (version := struct.unpack(f"{self._order}I", stated)[0]) not in (2, 3):
            raise InvalidValueError(f"it has the GGUF version {version}; tomak reads 2 and 3")
        self._take(8)  # the number of tensors
        if (count := int(self._number("Q"))) > MOST_KEYS:
            raise InvalidValueError(f"it claims {count:,} keys, over the limit of {MOST_KEYS:,}. Is the file damaged?")
        return count

    def _reach(self, end: int) -> bytes:
        """All the bytes so far, which go at least to `end`."""
        if end > len(self._data):
            if end > self._size:
                raise InvalidValueError(f"{self._place} runs past the end of the file. Is it cut short or damaged?")
            if end > LARGEST_HEADER:
                raise InvalidValueError(
                    f"{self._place} runs past the limit of {LARGEST_HEADER >> 20} MB for a header. Is the file damaged?"
                )
            wanted = min(max(end, 2 * len(self._data), _FIRST_READ), self._size, LARGEST_HEADER)
            self._data += self._read(len(self._data), wanted - len(self._data))
            if end > len(self._data):
                raise InvalidValueError("the file shrank while it was read")
        return self._data

    def _take(self, count: int) -> bytes:
        start, self._at = self._at, self._at + count
        return self._reach(self._at)[start : self._at]

    def _number(self, code: str) -> Any:
        return struct.unpack(self._order + code, self._take(struct.calcsize(self._order + code)))[0]

    def _strings(self, count: int) -> list[str]:
        """Nearly all of a header's time is spent in this loop, so it calls as little as it can."""
        if count > self._strings_left:
            raise InvalidValueError(f"{self._place} goes over the limit of {MOST_STRINGS:,} strings. Is it damaged?")
        self._strings_left -= count
        data, end, length_at = self._reach(self._at + 8 * count), self._at, struct.Struct(f"{self._order}Q").unpack_from
        strings, have = [], len(data)
        for _ in range(count):
            if (start := end + 8) > have:
                have = len(data := self._reach(start))
            if (end := start + length_at(data, end)[0]) > have:
                have = len(data := self._reach(end))
            strings.append(data[start:end].decode("utf-8", "backslashreplace"))
        self._at = end
        return strings

    def _value(self) -> Any:
        kind, count = self._number("I"), None
        if kind == _ARRAY:
            kind, count = self._number("I"), self._number("Q")
        if kind == _STRING:
            return self._strings(1)[0] if count is None else self._strings(count)
        if kind not in _NUMBERS:
            raise InvalidValueError(f"{self._place} has the unknown type {kind}. Is the file damaged?")
        if count is None:
            return self._number(_NUMBERS[kind])
        dtype = np.dtype(self._order + _NUMBERS[kind])
        return np.frombuffer(self._take(count * dtype.itemsize), dtype)
