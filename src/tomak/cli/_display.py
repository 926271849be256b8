"""What the commands that are made for the eye have in common."""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tomak.cli import _input
from tomak.errors import InvalidValueError

if TYPE_CHECKING:
    from rich.console import Console

Text = Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The text. By default, standard input.")]
File = Annotated[str | None, typer.Option("--file", "-f", metavar="PATH", help="Read the text from this file.")]
SpecialTokens = Annotated[bool, typer.Option(help="Add the model's own tokens, such as [CLS].")]
Sources = Annotated[
    list[str],
    typer.Option("--tokenizer", "-t", metavar="SOURCE", help="A name on the Hub, a folder or a file. Repeat for more."),
]


def one_text(text: str | None, file: str | None, encoding: str) -> str:
    if text is not None and file is not None:
        raise InvalidValueError("Give either a text or --file, not both.")
    if text is not None and re.search("[\ud800-\udfff]", text):  # how Python passes on undecodable bytes
        raise InvalidValueError("The text is not valid UTF-8. Put it in a file, and pass --file and --encoding.")
    (part,) = _input.read([file] if file else None, text, encoding, by_line=False)
    return part.texts[0]


def console() -> Console:
    """It honours NO_COLOR and FORCE_COLOR, writes no colour to a pipe, and reads no markup in a text."""
    from rich.console import Console

    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    colors: Any = None if os.environ.get("NO_COLOR") else "auto"
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, color_system=colors)
