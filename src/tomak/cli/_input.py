"""Input that is no corpus: a text, files or standard input, read as it arrives."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import Annotated, NamedTuple, cast

import typer

from tomak.errors import FileError, FormatError, InvalidValueError

LONGEST_TEXT = 1 << 30  # characters in one file, or in one line when reading by line
_CHUNK = 1 << 20

Files = Annotated[
    list[str] | None, typer.Argument(metavar="[FILES]...", help="Files to read. None, or -, is standard input.")
]
TextEncoding = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The input's encoding, such as utf-16 or cp949.")
]


class Lines(NamedTuple):
    """Consecutive texts of one input."""

    source: str
    first_line: int
    texts: list[str]


def read(
    files: list[str] | None,
    text: str | None,
    encoding: str,
    *,
    by_line: bool,
    any_ending: bool = False,
    way_out: str = "",
) -> Iterator[Lines]:
    """With `any_ending`, a lone CR always ends a line. `way_out` is for an argument that names no file."""
    if text is not None and files:
        raise InvalidValueError("Give either --text or files, not both.")
    for file in files or ["-"]:
        source = "--text" if text is not None else "standard input" if file == "-" else file
        chunks = iter([text]) if text is not None else _chunks(file, source, encoding, way_out)
        yield from _parts(source, _with_line_feeds(chunks) if any_ending else chunks, by_line)


def _with_line_feeds(chunks: Iterator[str]) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(newlines.decode, chunks)
    yield newlines.decode("", final=True)


def _parts(source: str, chunks: Iterator[str], by_line: bool) -> Iterator[Lines]:
    held: list[str] = []
    line, size = 1, 0
    for chunk in chunks:
        if by_line and "\n" in chunk:
            *lines, chunk = "".join([*held, chunk]).split("\n")
            yield Lines(source, line, [each.removesuffix("\r") for each in lines])
            held, line, size = [], line + len(lines), 0
        held.append(chunk)
        if (size := size + len(chunk)) > LONGEST_TEXT:
            raise FormatError(f"{source} has a text of over {LONGEST_TEXT:,} characters. Cut it into lines or files.")
    rest = "".join(held)
    if not by_line:
        yield Lines(source, line, [rest])
    elif rest:  # as in a corpus, CR ends the lines of an input that has no LF
        yield Lines(source, line, rest.removesuffix("\r").split("\r") if line == 1 else [rest])


def _chunks(file: str, source: str, encoding: str, way_out: str) -> Iterator[str]:
    """Whatever has arrived, so that a pipe's reader need not wait for its end."""
    from tomak._documents.open_file import without_mark

    try:
        "".encode(encoding)  # refuses codecs that are not for text
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InvalidValueError(f"--encoding {encoding} is not a known text encoding.") from None
    line = 1
    try:
        with nullcontext(cast(io.BufferedReader, sys.stdin.buffer)) if file == "-" else open(file, "rb") as stream:
            blocks = iter(partial(stream.read1, _CHUNK), b"")
            head, name = without_mark(next(blocks, b""), name)
            for chunk in codecs.iterdecode(chain([head], blocks), name):
                yield chunk
                line += chunk.count("\n")
    except OSError as error:
        hint = f". {way_out}" if way_out and file != "-" and not os.path.exists(file) else ""
        raise FileError(f"Cannot read {source}: {error.strerror or error}{hint}") from error
    except UnicodeError as error:
        line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise FormatError(f"{source}, line {line}: not valid {name}. Name its encoding with --encoding.") from None
