"""Options and helpers that several commands use. Commands import the rest of tomak only when they run."""

from __future__ import annotations

import re
import sys
from typing import Annotated, Any

import typer

import tomak

Source = Annotated[
    str, typer.Option("--tokenizer", "-t", metavar="SOURCE", help="A name on the Hub, a folder or a file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def load_whole(source: str) -> tomak.Tokenizer:
    """Without truncation and padding: some files carry the settings of whoever saved them."""
    tokenizer = tomak.load(source)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def printable(text: str) -> str:
    """Escape what could drive a terminal or break a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_json(value: Any) -> None:
    """Control characters beyond ASCII are escaped too, since they can drive a terminal."""
    import orjson

    text = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE).decode()
    sys.stdout.buffer.write(re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text).encode())
