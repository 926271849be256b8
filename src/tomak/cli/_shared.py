"""Options and helpers that several commands use. Commands import the rest of tomak only when they run."""

from typing import Annotated

import typer

Source = Annotated[
    str, typer.Option("--tokenizer", "-t", metavar="SOURCE", help="A name on the Hub, a folder or a file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def printable(text: str) -> str:
    """Escape what could drive a terminal or break a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
