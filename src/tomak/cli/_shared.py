"""Options and helpers that several commands use. Commands import the rest of tomak only when they run."""

from __future__ import annotations

import re
import sys
from typing import Annotated, Any

import typer

from tomak._support import fast_json

Source = Annotated[
    str, typer.Option("--tokenizer", "-t", metavar="SOURCE", help="A name on the Hub, a folder or a file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def printable(text: str) -> str:
    """Escape what could drive a terminal or break a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def json_line(value: Any) -> bytes:
    """Control characters beyond ASCII are escaped too, since they can drive a terminal."""
    line = fast_json.dumps(value) + b"\n"
    return re.sub(rb"\x7f|\xc2[\x80-\x9f]", lambda found: b"\\u%04x" % found[0][-1], line)


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(json_line(value))
