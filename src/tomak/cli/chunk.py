import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

import tomak
from tomak.cli._reading import InputPaths, Reading, reads_corpus
from tomak.cli._shared import Source, json_line, printable
from tomak.cli._writing import Overwrite, input_files
from tomak.errors import InvalidValueError


@reads_corpus
def command(
    inputs: InputPaths,
    source: Source,
    max_tokens: Annotated[int, typer.Option(metavar="N", help="The most tokens in a chunk.")],
    overlap: Annotated[int, typer.Option(metavar="N", help="Repeat up to this many tokens of the chunk before.")] = 0,
    special_tokens: Annotated[bool, typer.Option(help="Count the model's own tokens, such as [CLS].")] = True,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="PATH", help="Write to this file, not standard output.")
    ] = None,
    overwrite: Overwrite = False,
    *,
    reading: Reading,
) -> None:
    """Cut documents into chunks that fit a number of tokens, and write them as JSON Lines."""
    from tomak._documents import ReadOptions, find_sources
    from tomak._documents.documents import whole_documents
    from tomak._documents.open_file import Part
    from tomak._documents.tally import Tally
    from tomak._engine.options import EncodeOptions
    from tomak._support.outputs import check_output
    from tomak.tokenizer.chunking import Chunker

    path = None if output in (None, "-") else Path(output or "")
    check_output([path] if path else [], overwrite=overwrite, inputs=input_files(inputs, reading, source))
    options, tally, written = ReadOptions.checked(**reading), Tally(), 0
    files = list(find_sources(inputs, options))
    chunker = Chunker(tomak.load(source).program, EncodeOptions(special_tokens), max_tokens, overlap)
    with _opened(path) as out:
        for file in files:
            name = str(file).encode(errors="replace").decode()
            for document, text in enumerate(whole_documents([Part(file)], options, tally)):
                try:
                    for number, chunk in enumerate(chunker.chunks(text)):
                        out.write(json_line({"source": name, "document": document, "chunk": number, **vars(chunk)}))
                        written += 1
                except InvalidValueError as error:
                    raise InvalidValueError(f"{name}, document {document}: {error}") from None
    tally.warn()
    if path:
        print(f"Wrote {written:,} chunks to {printable(str(path))}.")


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    """A file gets its name only once it is complete. It may be too large to be put together in memory."""
    from tomak._support.files import file_error

    if path is None:
        yield sys.stdout.buffer
        return
    target = Path(os.path.realpath(path))
    is_file = path.is_file() or not path.exists()  # a pipe or a device must not be replaced
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp") if is_file else path
    try:
        file = draft.open("wb")
    except OSError as error:
        raise file_error("write", path, error) from error
    try:
        with file:
            if target.is_file():
                shutil.copymode(target, draft)
            yield file
        if is_file:
            draft.replace(target)
    finally:
        if is_file:
            draft.unlink(missing_ok=True)
