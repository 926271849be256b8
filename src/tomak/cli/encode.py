from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

import tomak
from tomak._support import fast_json
from tomak.cli import _input
from tomak.cli._shared import AsJson, Source, json_line, printable

if TYPE_CHECKING:
    from tomak.encoding import Encoding


def command(
    source: Source,
    files: _input.Files = None,
    text: Annotated[str | None, typer.Option(help="Encode this instead of files.")] = None,
    lines: Annotated[bool, typer.Option("--lines", help="Take each line as a text, without its ending.")] = False,
    tokens: Annotated[bool, typer.Option("--tokens", help="Print tokens instead of ids.")] = False,
    special_tokens: Annotated[bool, typer.Option(help="Add the model's own tokens, such as [CLS].")] = True,
    encoding: _input.TextEncoding = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Print a line of token ids for each text. With --json, the line has tokens and offsets too."""
    tokenizer = tomak.load(source)
    for part in _input.read(
        files, text, encoding, by_line=lines, way_out="To encode a text itself, pass it with --text."
    ):
        if as_json or tokens:
            encodings = tokenizer.encode_batch(part.texts, add_special_tokens=special_tokens)
            rows = list(map(_json_line if as_json else _token_line, encodings))
        else:  # a JSON array is the quickest way from numbers to digits
            ids = tokenizer.encode_ids(part.texts, add_special_tokens=special_tokens)
            rows = [fast_json.dumps(row)[1:-1].replace(b",", b" ") for row in ids]
        sys.stdout.buffer.write(b"\n".join([*rows, b""]))
        sys.stdout.buffer.flush()


def _json_line(encoding: Encoding) -> bytes:
    return json_line({"ids": encoding.ids, "tokens": encoding.tokens, "offsets": encoding.offsets})[:-1]


def _token_line(encoding: Encoding) -> bytes:
    return " ".join(printable(token).replace(" ", r"\x20") for token in encoding.tokens).encode()
