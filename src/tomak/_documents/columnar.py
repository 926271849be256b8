"""Parquet and Arrow. Only the columns that hold the text or the chat are decoded."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

from tomak._documents.chats import BadChat, chat_columns, chat_of, no_chat, without_nulls
from tomak._documents.compression import BLOCK
from tomak._documents.fields import choose_field, no_field
from tomak._documents.open_file import Documents, OpenFile, in_blocks
from tomak._documents.tally import BAD_RECORDS
from tomak._support import checks
from tomak.errors import FormatError

PARQUET_MAGIC, ARROW_MAGIC = b"PAR1", b"ARROW1"


def _textual_paths(fields: Any) -> Iterator[str]:
    from pyarrow import types

    for field in fields:
        kind = field.type.value_type if types.is_dictionary(field.type) else field.type
        if str(kind) in ("string", "large_string", "string_view"):
            yield field.name
        elif types.is_struct(kind):
            yield from (f"{field.name}.{path}" for path in _textual_paths(kind))


def _is_wordy(kind: Any) -> bool:
    """Whether it can hold strings at any depth."""
    from pyarrow import types

    if types.is_dictionary(kind):
        return _is_wordy(kind.value_type)
    if kind.num_fields:
        return any(_is_wordy(kind.field(at).type) for at in range(kind.num_fields))
    return not types.is_primitive(kind) and not types.is_decimal(kind)


def _fields(stream: OpenFile, schema: Any) -> list[str]:
    """The columns to decode."""
    if not stream.options.chat:
        return [_field(stream, schema)]
    if columns := chat_columns(schema.names, stream.options.field):
        return columns
    raise FormatError(f"{stream.source}: {no_chat(schema.names, stream.options.field)}")


def _field(stream: OpenFile, schema: Any) -> str:
    textual, wanted = list(_textual_paths(schema)), stream.options.field
    wordy = [column for column in schema if _is_wordy(column.type)]
    field = choose_field(list(dict.fromkeys([*schema.names, *textual])), [column.name for column in wordy], wanted)
    if field is None or field not in textual:
        problem = f"the column {field!r} is not of a text type; " if field else ""
        lists = (column.name for column in wordy if "list" in str(column.type).partition("<")[0])
        raise FormatError(f"{stream.source}: {problem}{no_field(textual, None if field else wanted, lists)}")
    stream.tally.note_field(field, stream.source)
    return field


def _column(stream: OpenFile, batch: Any, fields: list[str]) -> Any:
    """That of the texts, or a table of those of the chats."""
    table, field = checks.extra("pyarrow", "parquet").Table.from_batches([batch]), fields[0]
    if stream.options.chat:
        return table.select(fields)
    for _ in range(field.count(".")):
        table = table if field in table.column_names else table.flatten()
    return table.column(field)


def _parquet_columns(stream: OpenFile, file: IO[bytes]) -> Iterator[tuple[int, Any]]:
    parquet = checks.extra("pyarrow.parquet", "parquet").ParquetFile(file, buffer_size=BLOCK, pre_buffer=False)
    fields, facts, part = _fields(stream, parquet.schema_arrow), parquet.metadata, stream.part
    size, row = part.source.size or 0, 0
    for number in range(facts.num_row_groups):
        group = facts.row_group(number)
        # As with lines, a row group belongs to the range in which it begins, here reckoned by its share of the rows.
        if part.end is None or part.start <= size * row // max(facts.num_rows, 1) < part.end:
            rows_at_once = min(max(4 * BLOCK * group.num_rows // max(group.total_byte_size, 1), 1), 1024)
            at = row
            for batch in parquet.iter_batches(rows_at_once, [number], fields, use_threads=False):
                stream.tally.size += size * len(batch) // facts.num_rows
                yield at, _column(stream, batch, fields)
                at += len(batch)
        row += group.num_rows


def _arrow_columns(stream: OpenFile, file: IO[bytes]) -> Iterator[tuple[int, Any]]:
    ipc = checks.extra("pyarrow.ipc", "parquet")
    if stream.head.startswith(ARROW_MAGIC):
        reader = ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = reader = ipc.open_stream(file)
    fields, row, position = _fields(stream, reader.schema), 0, 0
    for batch in batches:
        stream.tally.size, position = stream.tally.size + max(file.tell() - position, 0), file.tell()
        column = _column(stream, batch, fields)
        yield from ((row + at, column.slice(at, 256)) for at in range(0, len(batch), 256))
        row += len(batch)


def _texts(stream: OpenFile, columns: Iterator[tuple[int, Any]]) -> Iterator[str]:
    options, too_long = stream.options, stream.options.too_long
    for first, column in columns:
        for row, text in enumerate(column.to_pylist(), first + 1):
            where, problem = f"{stream.source}, row {row}" if options.chat else "", too_long
            try:
                text = chat_of(without_nulls(text), options, where) if options.chat else text
            except BadChat as error:
                problem = str(error)
            else:
                if text is not None and len(text) <= options.max_record:
                    yield text
                    continue
            problem = f"{stream.source}, row {row}: {'the text is null' if text is None else problem}"
            if options.on_error != "skip":
                raise FormatError(f"{problem}. --on-error skip leaves such records out.")
            stream.tally.skip(BAD_RECORDS, problem)


def read_columnar(stream: OpenFile, format: str) -> Iterator[Documents]:
    pyarrow = checks.extra("pyarrow", "parquet")
    with ExitStack() as stack:
        file = stream.file
        if stream.compression or stream.source.size is None:  # these formats are read out of order
            file = stack.enter_context(tempfile.TemporaryFile())
            file.writelines(stream.blocks)
        else:
            stream.tally.size -= len(stream.head)
        file.seek(0)
        try:
            columns = (_parquet_columns if format == "parquet" else _arrow_columns)(stream, file)
            yield from in_blocks(_texts(stream, columns))
        except (pyarrow.ArrowException, UnicodeDecodeError, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise FormatError(f"{stream.source} is damaged, or is not {format.title()}: {error}") from None
