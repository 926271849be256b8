"""Dividing a corpus into units of work that can be read apart, in any process."""

from collections.abc import Iterable, Iterator

from tomak._documents.files import format_of
from tomak._documents.json_records import field_of, first_record
from tomak._documents.open_file import OpenFile, Part
from tomak._documents.options import ReadOptions
from tomak._documents.sources import Source
from tomak._documents.tally import Tally
from tomak.errors import FormatError

Unit = list[Part]
UNIT_SIZE = 64 << 20
_COST_OF_A_FILE = 4096


def _divisible(source: Source, options: ReadOptions) -> Part | None:
    """What the ranges of a file have in common, if it can be entered in the middle."""
    try:
        with source.open() as file:
            stream = OpenFile(file, Part(source), options, Tally())
            format = format_of(stream)
    except (OSError, FormatError):  # reading it will say so
        return None
    if stream.compression:
        return None
    if format == "parquet":
        return Part(source, format=format)
    if stream.encoding != "utf-8" or b"\n" not in stream.head or stream.is_binary():
        return None
    if format == "text" and options.per == "line" and not options.separator:
        return Part(source, format=format)
    if format == "jsonl" and isinstance(record := first_record(stream), dict):
        if options.chat:
            return Part(source, format=format)
        field = field_of(record, options.field)
        return Part(source, format=format, field=field) if field else None
    return None


def _parts(source: Source, options: ReadOptions, unit_size: int) -> Iterator[tuple[Part, int]]:
    size = source.size or 0
    if size > unit_size and (common := _divisible(source, options)):
        for start in range(0, size, unit_size):
            end = min(start + unit_size, size)
            yield common._replace(start=start, end=end), end - start
    else:
        yield Part(source), size + _COST_OF_A_FILE


def plan_units(sources: Iterable[Source], options: ReadOptions, unit_size: int | None = None) -> list[Unit]:
    """Small files share a unit, and large ones are divided where their format allows it."""
    unit_size = unit_size or UNIT_SIZE
    units: list[Unit] = []
    load = unit_size
    for source in sources:
        for part, size in _parts(source, options, unit_size):
            if load + size > unit_size:
                units.append([])
                load = 0
            units[-1].append(part)
            load += size
    return units
