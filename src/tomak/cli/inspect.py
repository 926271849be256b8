from typing import Annotated

import typer

import tomak
from tomak.cli import _display
from tomak.cli._reading import Reading, reads_corpus
from tomak.cli._shared import AsJson, Source, print_json
from tomak.errors import InvalidValueError


@reads_corpus
def command(
    source: Source,
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[INPUTS]...", help="For --against: files, folders, globs or URLs.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="transformers", help="Count the documents of INPUTS whose ids differ in that library."),
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="List the tokens that contain this text, or have this id.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="The most tokens that a search lists.")] = 50,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Describe a tokenizer and warn of its faults, or search its vocabulary."""
    from tomak._documents import read_documents
    from tomak.analysis import compare_with_transformers, inspect_tokenizer, search_vocabulary
    from tomak.analysis.table import table
    from tomak.encoding.spelling import visible

    if against not in (None, "transformers"):
        raise InvalidValueError(f"--against must be transformers, not {against!r:.80}.")
    if (against and (not inputs or search is not None)) or (not against and (inputs or reading)):
        raise InvalidValueError(
            "Give --against transformers together with the INPUTS to compare on, and without --search."
        )
    if search is None:
        documents = read_documents(inputs, **reading) if inputs else None
        inspection = inspect_tokenizer(source)
        data, text = inspection.to_dict(), str(inspection)
        if documents is not None:
            agreement = compare_with_transformers(source, documents)
            data, text = data | {"against": agreement.to_dict()}, f"{text}\n\n{agreement}"
    else:
        found = search_vocabulary(tomak.load(source), search, limit=limit)
        rows = [[str(id), visible(token), visible(text)] for id, token, text in found]
        data = {"tokens": [each._asdict() for each in found]}
        text = table([["id", "token", "text"], *rows], "><<") if found else "No token matches."
    if as_json:
        print_json(data)
    else:
        _display.console().print(text)
