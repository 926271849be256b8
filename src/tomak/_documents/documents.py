"""A corpus as whole documents."""

from collections.abc import Iterable, Iterator
from typing import Any

from tomak._documents.files import read_groups
from tomak._documents.open_file import Part
from tomak._documents.options import ReadOptions
from tomak._documents.sources import Inputs, find_sources
from tomak._documents.tally import Tally
from tomak.errors import FormatError

_LONGEST_DOCUMENT = 1 << 30  # characters


def whole_documents(parts: Iterable[Part], options: ReadOptions, tally: Tally) -> Iterator[str]:
    for part in parts:
        pieces: list[str] = []
        for texts, unfinished in read_groups([part], options, tally):
            if unfinished:
                pieces += texts
                if sum(map(len, pieces)) > max(_LONGEST_DOCUMENT, options.max_record):
                    raise FormatError(f"{part.source} has a document over 1 GB. Divide it with --per or --separator.")
                continue
            if pieces:
                texts[0], pieces = "".join([*pieces, texts[0]]), []
            yield from texts


def read_documents(inputs: Inputs, **options: Any) -> Iterator[str]:
    """Stream the documents of files, folders, globs, fsspec URLs or "-" (standard input). Skips end in a warning.

    format: "text", "jsonl", "json", "csv", "tsv", "parquet" or "arrow". By default, each file's suffix tells.
    field: the field or column that holds the text, such as "body" or "page.body". By default "text", or
        one that has no rival. The logger "tomak.reading" says which, at the level INFO.
    per: whether plain text has a document per "file" or per "line".
    separator: a string that parts the documents of plain text, in place of `per`.
    keep_endings: leave each line ending or separator on its document, and keep blank ones.
    fold_newlines: turn CR LF and CR inside documents into LF.
    encoding: that of files with no byte-order mark. By default UTF-8.
    on_error: "error", "skip" bad records and files, or "replace" undecodable bytes by U+FFFD.
    delimiter, quotes: for tables, the character between cells, and whether quotes enclose cells.
    include, exclude: patterns such as "*.py" for the files found in folders.
    max_record_mb: the limit for one record of JSON or of a table.
    chat: each record holds a chat, whose document is the texts of its messages with a blank line between them.

    `inputs` may also be a `datasets.Dataset`, or any other iterable of dicts.

    >>> list(tomak.corpus.read_documents([{"prompt": "Fog?", "completion": "At sea."}], chat=True))
    ['Fog?\\n\\nAt sea.']
    """
    checked = ReadOptions.checked(**options)
    parts = [Part(source) for source in find_sources(inputs, checked)]

    def documents() -> Iterator[str]:
        texts = whole_documents(parts, checked, tally := Tally())
        yield from map(str, texts) if checked.chat else texts
        tally.warn()

    return documents()
