"""One open file as blocks of UTF-8, however it is compressed and encoded."""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np

from tomak import _kernel
from tomak._documents.chats import BadChat, chat_of
from tomak._documents.compression import BLOCK, compression_of, decompress
from tomak._documents.options import ReadOptions
from tomak._documents.sources import Source
from tomak._documents.tally import BAD_RECORDS, Tally
from tomak.errors import FormatError

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_PROBE = 8192

# Bytes that another encoding refuses become invalid UTF-8, so that they are met in the record that holds them.
codecs.register_error("tomak.spoil", lambda error: ("\udcff", error.end))


def without_mark(head: bytes, otherwise: str) -> tuple[bytes, str]:
    """A file's first bytes without their byte-order mark, and the encoding that the mark declares."""
    mark = next(filter(head.startswith, _MARKS), b"")
    return head[len(mark) :], _MARKS.get(mark, otherwise)


class Part(NamedTuple):
    """A file, or the records that begin in a range of its bytes."""

    source: Source
    start: int = 0
    end: int | None = None
    # What only the start of the file can tell:
    format: str | None = None
    field: str | None = None
    takes_utf8: bool = False
    """Whether whole documents may come as valid UTF-8 in `bytes`, which spares making strings of them."""


class Documents(NamedTuple):
    """Some documents. If `unfinished`, the last one goes on in the first text of the next block."""

    texts: list[Any]
    unfinished: bool = False


def count_lines(data: bytes | memoryview) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))  # ten times as fast as bytes.count


class _Stored:
    """A file's bytes as stored, counted as they are read. Pipes cannot rewind, so the first ones are kept."""

    def __init__(self, file: IO[bytes], tally: Tally) -> None:
        self.file, self.tally, self.head = file, tally, file.read(16)

    def read(self, size: int) -> bytes:
        data, self.head = self.head[:size], self.head[size:]
        data += self.file.read(size - len(data))
        self.tally.size += len(data)
        return data


class OpenFile:
    def __init__(self, file: IO[bytes], part: Part, options: ReadOptions, tally: Tally) -> None:
        self.file, self.part, self.options, self.tally = file, part, options, tally
        self.source, self.offset = part.source, 0
        self.compression: str | None = None
        blocks = self._whole() if part.end is None else self._range(part.start, part.end)
        head = next(blocks, b"")
        head, marked = (head, "") if part.start else without_mark(head, "")
        self.marked = bool(marked)
        self.encoding = marked or codecs.lookup(options.encoding or "utf-8").name.removesuffix("-sig")
        blocks = chain([head], blocks)
        if self.encoding != "utf-8":
            blocks = self._transcode(blocks)
        self.head = next(blocks, b"")
        self.blocks = chain([self.head], blocks)

    def _whole(self) -> Iterator[bytes]:
        stored = _Stored(self.file, self.tally)
        self.compression = compression_of(stored.head)
        if self.compression:
            return decompress(stored, self.compression, self.source)
        return iter(partial(stored.read, BLOCK), b"")

    def _range(self, start: int, end: int) -> Iterator[bytes]:
        """A line belongs to the range in which it begins."""
        at = self.file.seek(max(start - 1, 0))
        while start and at < end and (rest := self.file.readline(BLOCK)):
            at += len(rest)
            if rest.endswith(b"\n"):
                break
        self.offset, data = at, b"\n"
        while at < end and (data := self.file.read(min(BLOCK, end - at))):
            at += len(data)
            self.tally.size += len(data)
            yield data
        while not data.endswith(b"\n") and (data := self.file.readline(BLOCK)):
            self.tally.size += len(data)
            yield data

    def _transcode(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        errors = "replace" if self.options.on_error == "replace" else "tomak.spoil"
        try:
            yield from (
                text.encode(errors="surrogatepass") for text in codecs.iterdecode(blocks, self.encoding, errors)
            )
        except UnicodeError:
            raise FormatError(
                f"{self.source} cannot be read as {self.encoding}. With no byte-order mark, give the order too, "
                "as in --encoding utf-16-le"
            ) from None

    def is_binary(self) -> bool:
        """Git's rule. Text in an unknown encoding is not binary: it must not be dropped quietly."""
        return b"\0" in self.head[:_PROBE]

    @property
    def newline(self) -> bytes:
        """LF, but CR in a file that has only that."""
        return b"\r" if self.part.end is None and b"\n" not in self.head and b"\r" in self.head[:-1] else b"\n"

    @property
    def errors(self) -> str:
        """How to decode text that is checked later."""
        return "replace" if self.options.on_error == "replace" else "surrogateescape"

    @property
    def undecodable(self) -> str:
        return (
            f"not valid {self.encoding.upper()}. Name the file's encoding, as in --encoding cp949 or --encoding cp1252 "
            "(encoding= in Python), or pass --on-error replace"
        )

    def error(self, line: int, problem: str) -> FormatError:
        """`line` counts from the start of the part."""
        self.offset, before = 0, self.offset
        if before:
            self.file.seek(0)
            line += sum(count_lines(self.file.read(min(BLOCK, before - at))) for at in range(0, before, BLOCK))
        return FormatError(f"{self.source}, line {line}: {problem}")

    def reject(self, line: int, problem: str) -> None:
        """Refuse a bad record, or count it if the user chose to go on."""
        if self.options.on_error != "skip":
            raise self.error(line, f"{problem}. --on-error skip leaves such records out.")
        after = f" after byte {self.offset:,}" if self.offset else ""
        self.tally.skip(BAD_RECORDS, f"{self.source}, line {line}{after}: {problem.partition('. ')[0]}")

    def chats(self, record: Any, line: int) -> list[str]:
        """The record's chat, or nothing if it is skipped."""
        after = f" after byte {self.part.start:,}" if self.part.start else ""
        try:
            return [chat_of(record, self.options, f"{self.source}, line {line}{after}")]
        except (BadChat, RecursionError) as error:
            self.reject(line, str(error))
            return []

    def lines(self) -> Iterator[tuple[int, list[bytes]]]:
        """Lists of lines without their last byte, each with the number of its first line."""
        newline, number, size = self.newline, 1, 0
        begun: list[bytes] = []
        for block in self.blocks:
            lines = _kernel.split_lines(block, newline)
            size += len(lines[0])
            if size <= self.options.max_record:
                begun.append(lines[0])
            elif begun:
                self.reject(number, self.options.too_long)
                begun = []
            if len(lines) > 1:
                lines[0], begun = b"".join(begun), [lines.pop()]
                yield number, lines
                number, size = number + len(lines), len(begun[0])
        if last := b"".join(begun):
            yield number, [last]


def is_unicode(text: str) -> bool:
    """False if it holds a lone surrogate, which is also what undecodable bytes become."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def in_blocks(texts: Iterator[str]) -> Iterator[Documents]:
    """What came before a fault is handed on before it is raised."""
    block, size = [], 0
    try:
        for text in texts:
            block.append(text)
            if (size := size + len(text) + 16) >= BLOCK:
                yield Documents(block)
                block, size = [], 0
    except Exception:
        yield Documents(block)
        raise
    yield Documents(block)
