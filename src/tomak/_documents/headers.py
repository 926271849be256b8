"""A table's delimiter, header and text column. The shape of the rows decides, since any cell may say "text"."""

import csv
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from tomak._documents.fields import USUAL_NAMES, choose_field, no_field, plain_name
from tomak._documents.open_file import OpenFile, is_unicode

HEADER_WITHIN = 30  # lines: a title and notes may come first


class Row(NamedTuple):
    cells: list[str]
    delimiter: str
    line: int
    above_blank: bool

    @property
    def spaced(self) -> bool:
        """As in "id, text", and in prose."""
        return len(self.cells) > 1 and all(cell == f" {cell.strip()}" for cell in self.cells[1:])


def rows_of(lines: Iterable[str], delimiter: str, stream: OpenFile, *, strict: bool, spaced: bool = False) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if stream.options.quotes else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=strict, skipinitialspace=spaced)


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _sample(lines: list[str], delimiter: str, stream: OpenFile) -> tuple[list[Row], float]:
    """The rows that are not blank, and the share of them that the delimiter cuts into the same number of cells."""
    reader, read = rows_of(lines, delimiter, stream, strict=False), []
    with suppress(csv.Error):
        for cells in reader:
            read.append((cells, reader.line_num))
    rows = [
        Row(filled, delimiter, line, not trimmed(below))
        for (cells, line), (below, _) in pairwise([*read, *read[-2:][:1]])  # the last row is spaced as the one before
        if (filled := trimmed(cells))
    ]
    widths = Counter(len(cells) for cells, _ in read if len(cells) > 1 and trimmed(cells))
    return rows, max(widths.values(), default=0) / max(len(rows), 1)


def _top(rows: list[Row]) -> list[Row]:
    """The rows that may be the header: down to the first that is shaped like most. A title has another shape."""
    if not rows:
        return []
    width = Counter(len(row.cells) for row in rows[::-1]).most_common(1)[0][0]
    spaced = 2 * sum(row.spaced for row in rows) > len(rows)
    airy = 2 * sum(row.above_blank for row in rows[:-1]) >= len(rows)
    for at, row in enumerate(rows):
        comment = len(row.cells) == 1 and row.cells[0].startswith("# ")
        if len(row.cells) >= width and not comment and row.spaced <= spaced and row.above_blank <= airy:
            return rows[: at + 1]
    return rows[:1]


def _header(rows: list[Row], wanted: str | None) -> Row | None:
    """The one row at the top that names a column of text."""
    top, names = _top(rows), [plain_name(wanted)] if wanted else USUAL_NAMES
    found = [
        row
        for at, row in enumerate(top)
        if any(plain_name(cell) in names for cell in row.cells)
        # Below a row that is as wide, a number gives a row of data away.
        and not (at and len(top[at - 1].cells) >= len(row.cells) and any(map(_is_number, row.cells)))
        # A title such as "Images, text, and sound" stands above a row of names.
        and (wanted or not row.spaced or row is top[-1] or any(map(_is_number, top[-1].cells)))
    ]
    widest = [row for row in found if len(row.cells) == max(len(other.cells) for other in found)]
    return widest[0] if len(widest) == 1 else None


def _is_number(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell))


def find_header(lines: list[str], delimiters: str, stream: OpenFile, wanted: str | None) -> tuple[Row, int]:
    """The header, and the index of the text column. The first of `delimiters` is the format's own."""
    first = lines[0].rstrip("\r\n")
    declared = first[4:] if first.startswith("sep=") and len(first) == 5 else None  # Excel's way
    lines = ["\n", *lines[1:]] if declared else lines
    samples = [_sample(lines, delimiter, stream) for delimiter in stream.options.delimiter or declared or delimiters]
    own = samples[0][0]
    if delimiters[0] == "\t" and (samples[0][1] or _header(own, wanted)):  # a TSV's cells may hold any other mark
        del samples[1:]
    best = max(share for _, share in samples)
    tables = [[row for row in rows if len(row.cells) > 1] for rows, share in samples if share == best]
    readings = [(header, rows) for rows in tables if (header := _header(rows, wanted))]
    if (not readings or all(len(row.cells) == 1 for row in own)) and (
        header := _header([row._replace(cells=row.cells[:1]) for row in own], wanted)
    ) in own:  # a table of one column
        readings.append((header, own))
    if len(readings) > 1:
        choices = " or ".join(repr(header.delimiter) for header, _ in readings)
        raise stream.error(readings[0][0].line, f"cannot tell what parts the cells. Pass --delimiter {choices}")
    if readings:
        header, rows = readings[0]
        below = [row.cells for row in rows if row.line > header.line]
        wordy = [
            name
            for at, name in enumerate(header.cells)
            for filled in [[cells[at] for cells in below if at < len(cells) and cells[at].strip()]]
            if plain_name(name) in USUAL_NAMES or (name.strip() and not (filled and all(map(_is_number, filled))))
        ]
        if field := choose_field(header.cells, wordy, wanted):
            return header, header.cells.index(field)
        raise stream.error(header.line, no_field(header.cells, wanted))
    if not all(map(is_unicode, lines)):
        raise stream.error(1 + list(map(is_unicode, lines)).index(False), stream.undecodable)
    top = _top(tables[0] if best >= 0.5 else own) or [Row([], "", 1, False)]
    likely = max(top, key=lambda row: (len(row.cells), not row.spaced))
    hint = ". If this line is not the header, remove the lines above the header, add one, or pass --delimiter"
    raise stream.error(likely.line, no_field(likely.cells, wanted) + hint)
