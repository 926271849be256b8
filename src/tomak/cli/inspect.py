from typing import Annotated

import typer

import tomak
from tomak.cli import _display
from tomak.cli._shared import AsJson, Source, print_json


def command(
    source: Source,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="List the tokens that contain this text, or have this id.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="The most tokens that a search lists.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Describe a tokenizer and warn of its faults, or search its vocabulary."""
    from tomak.analysis import inspect_tokenizer, search_vocabulary
    from tomak.analysis.table import table
    from tomak.encoding.spelling import visible

    tokenizer = tomak.load(source)
    if search is None:
        inspection = inspect_tokenizer(tokenizer)
        data, text = inspection.to_dict(), str(inspection)
    else:
        found = search_vocabulary(tokenizer, search, limit=limit)
        rows = [[str(id), visible(token), visible(text)] for id, token, text in found]
        data = {"tokens": [each._asdict() for each in found]}
        text = table([["id", "token", "text"], *rows], "><<") if found else "No token matches."
    if as_json:
        print_json(data)
    else:
        _display.console().print(text)
