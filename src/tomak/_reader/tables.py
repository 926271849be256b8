"""CSV and TSV, as spreadsheets save them."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from tomak._reader.fields import named_field, no_field
from tomak._reader.stream import Block, Stream, in_blocks, is_unicode
from tomak._reader.tally import EMPTY_CELLS

_HEADER_WITHIN = 30  # lines: a title and notes may come first
_LONGEST_HEADER = 1 << 20


class _Header(NamedTuple):
    cells: list[str]
    delimiter: str
    line: int


def _rows(lines: Iterable[str], delimiter: str, stream: Stream, *, strict: bool, spaced: bool = False) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if stream.options.quotes else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=strict, skipinitialspace=spaced)


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _find_header(lines: list[str], delimiters: str, stream: Stream) -> _Header:
    """The first of the widest rows that name the text column, under any delimiter."""
    rows = []
    for delimiter in delimiters:
        reader = _rows(lines, delimiter, stream, strict=False)
        with suppress(csv.Error):
            for cells in reader:
                rows.append(_Header(_trimmed(cells), delimiter, reader.line_num))
    rows.sort(key=lambda row: (-len(row.cells), row.line))
    wanted = stream.options.field
    for row in rows:
        if named_field(row.cells, wanted):
            return row
    if not all(map(is_unicode, lines)):
        raise stream.error(1 + list(map(is_unicode, lines)).index(False), stream.undecodable)
    # A header's cells are short, where a wrong delimiter cuts prose into long ones.
    likely = min(rows, key=lambda row: (len(row.cells) < 2, row.line, -len(row.cells)), default=_Header([], "", 1))
    raise stream.error(likely.line, no_field(likely.cells, wanted) + " (a table needs a header row)")


def _lines(stream: Stream) -> Iterator[str]:
    """With their endings, which belong to the text when they are inside quotes."""
    ending, errors = stream.newline, stream.errors
    for _, lines in stream.lines():
        for line in ending.join([*lines, b""]).splitlines(keepends=True):  # a lone CR can end a row too
            yield line.decode("utf-8", errors)


def _first_lines(lines: Iterator[str]) -> list[str]:
    """Those that may hold the header. They are parsed once for each delimiter, so a huge one ends the search."""
    first = []
    for line in islice(lines, _HEADER_WITHIN):
        first.append(line)
        if len(line) > _LONGEST_HEADER:
            break
    return first


class _RowLines:
    """Lines for the csv module, which limits a cell but not a row: quotes let one go on for any number of lines."""

    def __init__(self, lines: Iterable[str], stream: Stream) -> None:
        self.lines, self.stream = lines, stream
        self.row_start, self.row_size = 0, 0

    def __iter__(self) -> Iterator[str]:
        most = self.stream.options.max_record
        for line in self.lines:
            if self.row_size > most:
                raise self.stream.error(self.row_start, self.stream.options.too_long)
            self.row_size += len(line)
            yield line


def _texts(stream: Stream, usual_delimiter: str) -> Iterator[str]:
    options, lines = stream.options, _lines(stream)
    csv.field_size_limit(max(csv.field_size_limit(), options.max_record))
    first = _first_lines(lines)
    if not any(map(str.strip, first)):
        return
    declared = first[0][4:5] if first[0].startswith("sep=") and len(first[0].rstrip("\r\n")) == 5 else None
    header = _find_header(first, options.delimiter or declared or usual_delimiter + ",;\t|", stream)
    width, column = len(header.cells), header.cells.index(named_field(header.cells, options.field) or "")
    spaced = width > 1 and all(cell == f" {cell.strip()}" for cell in header.cells[1:])  # as in "id, text"
    rest = _RowLines(chain(first[header.line :], lines), stream)
    reader = _rows(rest, header.delimiter, stream, strict=True, spaced=spaced)
    while True:
        line = header.line + reader.line_num + 1
        rest.row_start, rest.row_size = line, 0
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if "field limit" in str(error):
                raise stream.error(line, options.too_long) from None
            stream.reject(line, f"the quotes or line endings are wrong ({error}). If quotes are text, pass --no-quotes")
            continue
        if cells is None:
            return
        if not (filled := _trimmed(cells)) or filled == header.cells:  # files joined by `cat` repeat the header
            continue
        if len(cells) < width or len(filled) > width:
            stream.reject(
                line,
                f"the row has {len(cells)} cells and the header has {width}. "
                f"Check the quotes, or pass --delimiter if it is not {header.delimiter!r}",
            )
        elif not cells[column]:  # a row of totals or units, say
            stream.tally.skip(EMPTY_CELLS, f"{stream.source}, line {line}")
        elif len(cells[column]) > options.max_record:
            stream.reject(line, options.too_long)
        elif is_unicode(cells[column]):
            yield cells[column]
        else:
            stream.reject(line, stream.undecodable)


def read_csv(stream: Stream) -> Iterator[Block]:
    return in_blocks(_texts(stream, ","))


def read_tsv(stream: Stream) -> Iterator[Block]:
    return in_blocks(_texts(stream, "\t"))
