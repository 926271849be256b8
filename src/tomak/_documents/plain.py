"""Plain text: a document per file, per line or per separator. A document may be of any length."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from tomak._documents.compression import BLOCK
from tomak._documents.open_file import Documents, OpenFile, count_lines


class _Splitter:
    """Cuts bytes into documents, and holds back the last one, which may go on."""

    def __init__(self, stream: OpenFile) -> None:
        options = stream.options
        self.keep = options.keep_endings
        self.separator = b""
        if options.separator:
            self.separator = options.separator.encode().replace(b"\r\n", b"\n")
        elif options.per == "line":
            self.separator = b"\n" if self.keep else stream.newline
        self.either_ending = re.compile(b"(%s)" % rb"\r?\n".join(map(re.escape, self.separator.split(b"\n"))))
        self.reach = 2 * len(self.separator)
        """This many bytes at the end of a block may be the start of a separator."""

    def split(self, data: bytes) -> list[bytes]:
        if not self.separator or self.separator[0] not in data:  # ten times as fast as a split that finds nothing
            return [data]
        if self.keep or (b"\n" in self.separator and b"\r" in data):
            parts = self.either_ending.split(data)
            return [*map(bytes.__add__, parts[:-1:2], parts[1::2]), parts[-1]] if self.keep else parts[::2]
        return data.split(self.separator)


def _decode_each(stream: OpenFile, records: list[bytes], data: bytes, line: int) -> Iterator[str]:
    """The slow way, which finds the line of each fault. The records are from `data`, which begins on `line`."""
    counted = 0
    for record in records:
        try:
            yield record.decode()
        except UnicodeDecodeError as error:
            fault = data.find(record, counted) + error.start
            line, counted = line + data.count(b"\n", counted, fault), fault + len(record) - error.start
            stream.reject(line, stream.undecodable)
            line += record.count(b"\n", error.start)


def read_plain(stream: OpenFile) -> Iterator[Documents]:
    options, splitter = stream.options, _Splitter(stream)
    errors = "replace" if options.on_error == "replace" else "strict"
    drop_blank = bool(splitter.separator) and not options.keep_endings
    # A document can be skipped only while none of it has been handed on.
    most_held = options.max_record if options.on_error == "skip" else BLOCK // 2
    held, line, unfinished = b"", 1, False

    def decode_piece(piece: bytes | memoryview, final: bool) -> tuple[str, int]:
        try:
            return codecs.utf_8_decode(piece, errors, final)
        except UnicodeDecodeError as error:
            raise stream.error(line + count_lines(piece[: error.start]), stream.undecodable) from None

    for block in chain(filter(None, stream.blocks), [b""]):
        data = held + block
        records = splitter.split(data)
        held = records.pop() if block else b""
        if records:
            texts = [decode_piece(records.pop(0), True)[0]] if unfinished else []
            try:
                whole = [record.decode("utf-8", errors) for record in records]
            except UnicodeDecodeError:
                whole = list(_decode_each(stream, records, data, line))
            texts += [text for text in whole if text and not text.isspace()] if drop_blank else filter(None, whole)
            yield Documents(texts)
            line, unfinished = line + count_lines(data) - count_lines(held), False
        if len(held) > most_held + splitter.reach and not records:
            text, size = decode_piece(memoryview(held)[: len(held) - splitter.reach], False)
            yield Documents([text], unfinished=True)
            line, held, unfinished = line + count_lines(memoryview(held)[:size]), held[size:], True
