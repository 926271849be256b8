"""CSV and TSV, as spreadsheets save them."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from tomak._documents.chats import LISTS
from tomak._documents.fields import plain_name
from tomak._documents.headers import HEADER_WITHIN, Row, find_header, rows_of, trimmed
from tomak._documents.open_file import Documents, OpenFile, in_blocks, is_unicode
from tomak._documents.tally import EMPTY_CELLS, REPEATED_HEADERS
from tomak.errors import FormatError

_LONGEST_HEADER = 1 << 20


def _lines(stream: OpenFile) -> Iterator[str]:
    """With their endings, which belong to the text when they are inside quotes."""
    ending, errors = stream.newline, stream.errors
    for _, lines in stream.lines():
        for line in ending.join([*lines, b""]).splitlines(keepends=True):  # a lone CR can end a row too
            yield line.decode("utf-8", errors)


def _first_lines(lines: Iterator[str]) -> list[str]:
    """Those that may hold the header. They are parsed once for each delimiter, so a huge one ends the search."""
    first = []
    for line in islice(lines, HEADER_WITHIN):
        first.append(line)
        if len(line) > _LONGEST_HEADER:
            break
    return first


class _RowLines:
    """Lines for the csv module, which limits a cell but not a row: quotes let one go on for any number of lines."""

    def __init__(self, lines: Iterable[str], stream: OpenFile) -> None:
        self.lines, self.stream = lines, stream
        self.row_start, self.row_size = 0, 0
        self.first = self.last = ""
        """The first and last line of the row that is being read."""

    def __iter__(self) -> Iterator[str]:
        most = self.stream.options.max_record
        for line in self.lines:
            if not self.row_size:
                self.first = line
            elif self.row_size > most:
                raise self.stream.error(self.row_start, self.stream.options.too_long)
            self.row_size, self.last = self.row_size + len(line), line
            yield line


def _chat_header(lines: list[str], delimiters: str, stream: OpenFile) -> tuple[Row, int]:
    if stream.options.field:
        return find_header(lines, delimiters, stream, stream.options.field)
    for name in (*LISTS, "prompt"):
        with suppress(FormatError):
            return find_header(lines, delimiters, stream, name)
    raise stream.error(1, "found no column 'messages', 'conversations' or 'prompt'. Pass --field with the chat's")


def _texts(stream: OpenFile, delimiters: str) -> Iterator[str]:
    options, lines = stream.options, _lines(stream)
    csv.field_size_limit(max(csv.field_size_limit(), options.max_record))
    first = _first_lines(lines)
    if not any(map(str.strip, first)):
        return
    if options.chat:
        header, column = _chat_header(first, delimiters, stream)
    else:
        header, column = find_header(first, delimiters, stream, options.field)
    width, name = len(header.cells), header.cells[column]
    names = list(map(plain_name, header.cells))
    stream.tally.note_field(name, stream.source)
    rest = _RowLines(chain(first[header.line :], lines), stream)
    reader = rows_of(rest, header.delimiter, stream, strict=True, spaced=header.spaced)

    def reject(problem: str, way_out: str) -> None:
        end = header.line + reader.line_num
        joined = f", where a quote joins lines {rest.row_start} to {end}" if end > rest.row_start else ""
        stream.reject(rest.row_start, f"{problem}{joined}. {way_out}")

    while True:
        line = header.line + reader.line_num + 1
        rest.row_start, rest.row_size = line, 0
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if "field limit" in str(error):
                raise stream.error(line, options.too_long) from None
            reject(f"the quotes or line endings are wrong ({error})", "If quotes are text, pass --no-quotes")
            continue
        if cells is None:
            return
        if not (filled := trimmed(cells)):
            continue
        if len(cells) < width or len(filled) > width:
            reject(
                f"the row has {len(cells)} cells and the header has {width}",
                f"Check the quotes, or pass --delimiter if it is not {header.delimiter!r}",
            )
        elif (  # Many writers of TSV never quote, so two stray quotes can enclose whole rows.
            delimiters[0] == "\t"
            and rest.row_size > len(rest.first)
            and min(rest.first.count(header.delimiter), rest.last.count(header.delimiter)) >= width - 1
        ):
            reject(
                "whole rows seem to be inside one cell",
                r"If quotes are text, pass --no-quotes; if they enclose cells, pass --format csv --delimiter '\t'",
            )
        elif name in cells[column] and list(map(plain_name, filled)) == names:  # as in files joined by `cat`
            if width == 1:  # it may as well be a text
                stream.tally.skip(REPEATED_HEADERS, f"{stream.source}, line {line}")
        elif not cells[column] and not options.chat:  # a row of totals or units, say
            stream.tally.skip(EMPTY_CELLS, f"{stream.source}, line {line}")
        elif len(cells[column]) > options.max_record:
            stream.reject(line, options.too_long)
        elif options.chat and all(map(is_unicode, cells)):
            yield from stream.chats({name: cell for name, cell in zip(names, cells, strict=False) if cell}, line)
        elif not options.chat and is_unicode(cells[column]):
            yield cells[column]
        else:
            stream.reject(line, stream.undecodable)


def read_csv(stream: OpenFile) -> Iterator[Documents]:
    return in_blocks(_texts(stream, ",;\t|"))


def read_tsv(stream: OpenFile) -> Iterator[Documents]:
    return in_blocks(_texts(stream, "\t,;|"))
