"""Input that is no corpus: a text, files or standard input, read as it arrives."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import nullcontext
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


class Part(NamedTuple):
    """Consecutive texts of one input."""

    source: str
    first_line: int
    texts: list[str]


def read(files: list[str] | None, text: str | None, encoding: str, *, by_line: bool) -> Iterator[Part]:
    if text is None:
        for file in files or ["-"]:
            source = "standard input" if file == "-" else file
            yield from _parts(source, _chunks(file, source, encoding), by_line)
    elif files:
        raise InvalidValueError("Give either --text or files, not both.")
    else:
        yield from _parts("--text", iter([text]), by_line)


def _parts(source: str, chunks: Iterator[str], by_line: bool) -> Iterator[Part]:
    held: list[str] = []
    line, size = 1, 0
    for chunk in chunks:
        if by_line and "\n" in chunk:
            *lines, chunk = "".join([*held, chunk]).split("\n")
            yield Part(source, line, [each.removesuffix("\r") for each in lines])
            held, line, size = [], line + len(lines), 0
        held.append(chunk)
        if (size := size + len(chunk)) > LONGEST_TEXT:
            raise FormatError(f"{source} has a text of over {LONGEST_TEXT:,} characters. Cut it into lines or files.")
    if size or not by_line:
        yield Part(source, line, ["".join(held)])


def _chunks(file: str, source: str, encoding: str) -> Iterator[str]:
    """Whatever has arrived, so that a pipe's reader need not wait for its end."""
    try:
        "".encode(encoding)  # refuses codecs that are not for text
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InvalidValueError(f"--encoding {encoding} is not a known text encoding.") from None
    decoder, line = codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)(), 1
    try:
        with nullcontext(cast(io.BufferedReader, sys.stdin.buffer)) if file == "-" else open(file, "rb") as stream:
            while data := stream.read1(_CHUNK):
                yield (chunk := decoder.decode(data))
                line += chunk.count("\n")
            yield decoder.decode(b"", final=True)
    except OSError as error:
        raise FileError(f"Cannot read {source}: {error.strerror or error}") from error
    except UnicodeError as error:
        line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise FormatError(f"{source}, line {line}: not valid {name}. Name its encoding with --encoding.") from None
