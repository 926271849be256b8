"""Telling a file's format, and reading it that way."""

import re
from collections.abc import Iterable, Iterator

from tomak._documents.columnar import ARROW_MAGIC, PARQUET_MAGIC, read_columnar
from tomak._documents.fields import USUAL_NAMES
from tomak._documents.json_records import first_record, read_json_lines, read_json_values
from tomak._documents.names import RECORD_FORMATS, split_path, suffix_of
from tomak._documents.open_file import Documents, OpenFile, Part
from tomak._documents.options import ReadOptions
from tomak._documents.plain import read_plain
from tomak._documents.tables import read_csv, read_tsv
from tomak._documents.tally import BAD_FILES, BINARY_FILES, Tally
from tomak._support.files import file_error, refuse_lfs_pointer
from tomak.errors import FileError, FormatError, TomakError

_READERS = {"text": read_plain, "jsonl": read_json_lines, "json": read_json_values, "csv": read_csv, "tsv": read_tsv}
_NOT_ONE_A_LINE = re.compile(rb"\s*(\[|\{\s*[\r\n])")
_JSON_RECORDS = re.compile(rb'\s*(\[\s*)?\{\s*"')
_RECORD_WITH_TEXT = re.compile(rb'\s*\{(?=")[^\n]*?"(?i:%s)" *:' % "|".join(USUAL_NAMES).encode())


def _by_content(stream: OpenFile, suffix: str) -> str:
    """The format of a file whose name gives none. Only its first bytes count, however long its first record is."""
    head, has_field = stream.head, (stream.options.field or stream.options.chat) and stream.source.named
    if head.startswith((PARQUET_MAGIC + b"\x15", ARROW_MAGIC + b"\0")) and (has_field or not suffix):
        return "parquet" if head.startswith(PARQUET_MAGIC) else "arrow"
    if has_field:
        return "jsonl" if head.lstrip().startswith((b"{", b"[")) else "csv"
    if _JSON_RECORDS.match(head) and (not suffix or ".json" in split_path(stream.source.path)[1].lower()):
        return "jsonl"
    if _RECORD_WITH_TEXT.match(head):
        raise stream.error(1, f"this looks like JSON Lines, but the suffix is {suffix}. Pass --format jsonl or text")
    return "text"


def format_of(stream: OpenFile) -> str:
    if stream.source.records is not None:
        return "jsonl"
    format = stream.options.format
    if format == "auto":
        suffix = suffix_of(stream.source.path)
        format = RECORD_FORMATS.get(suffix) or _by_content(stream, suffix)
    if format in ("json", "jsonl"):  # each is often saved under the other's name
        if _NOT_ONE_A_LINE.match(stream.head):
            return "json"
        return "jsonl" if format == "jsonl" or first_record(stream) is not None else "json"
    return format


def _read(stream: OpenFile) -> Iterator[Documents]:
    source, part, options = stream.source, stream.part, stream.options
    if not part.start:
        refuse_lfs_pointer(stream.head, source)
    format = part.format or format_of(stream)
    if format in ("parquet", "arrow"):
        return read_columnar(stream, format)
    if format == "text" and options.chat:
        raise FormatError(f"{source} is read as plain text, which holds no chats. Pass --format, or --exclude it.")
    trusted = part.format or (source.named and (options.encoding or stream.marked))
    if not trusted and (stream.is_binary() if format == "text" else b"\0" in stream.head[:16]):
        if source.named or format != "text":
            raise FormatError(
                f"{source}, line 1: this is not text, or it is UTF-16 with no byte-order mark. If it is text, name its "
                "encoding, as in --encoding utf-16-le or --encoding utf-8 (encoding= in Python)."
            )
        stream.tally.skip(BINARY_FILES, str(source))
        return iter(())
    return _READERS[format](stream)


def _folded(blocks: Iterator[Documents]) -> Iterator[Documents]:
    """CR LF and CR become LF, also where a block ends between the two."""
    after_return = False
    for texts, unfinished in blocks:
        if after_return:
            texts[0] = texts[0].removeprefix("\n")
        after_return = unfinished and texts[-1].endswith("\r")
        yield Documents([text.replace("\r\n", "\n").replace("\r", "\n") for text in texts], unfinished)


def read_groups(parts: Iterable[Part], options: ReadOptions, tally: Tally) -> Iterator[Documents]:
    for part in parts:
        unfinished = False
        try:
            try:
                with part.source.open() as file:
                    blocks = _read(OpenFile(file, part, options, tally))
                    for block in _folded(blocks) if options.fold_newlines and not options.chat else blocks:
                        unfinished = block.unfinished
                        yield block
            except OSError as error:
                if isinstance(error, TomakError):
                    raise
                raise file_error("read", str(part.source), error) from error
        except (FormatError, FileError) as error:
            if options.on_error != "skip" or unfinished:
                raise
            tally.skip(BAD_FILES, str(error))
