import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from tomak._support import checks
from tomak.cli import _display
from tomak.cli._reading import Reading, reads_corpus
from tomak.cli._shared import AsJson, print_json
from tomak.cli._writing import Overwrite, input_files


@reads_corpus
def command(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUTS", help="Files, folders, globs, URLs or -. Write NAME=INPUT to name one, or to pool several."
        ),
    ],
    sources: _display.Sources,
    by: Annotated[
        str, typer.Option(metavar="input|file|script", help="What gets rows of its own. A script is Latin, Hangul, ...")
    ] = "input",
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Read only the first N documents of each input.")
    ] = None,
    chart: Annotated[str | None, typer.Option(metavar="PATH", help="Also draw a .png, .svg or .pdf chart.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Measure tokenizers on your texts.

    unknown: the share of tokens that are the unknown one. split: the share of characters that are spread over
    several tokens. loss: the share of characters that encoding and then decoding loses or changes.
    """
    from tomak._support.outputs import check_output
    from tomak.analysis.chart import chart_format
    from tomak.analysis.measuring import main_script, measure

    by = checks.one_of("input", "file", "script")(by, "--by")
    if chart is not None:
        chart_format(chart)
        read = input_files([_named(each)[1] for each in inputs], reading, *(_named(each)[1] for each in sources))
        check_output([Path(chart)], overwrite=overwrite, inputs=read)
    corpora = [corpus for given in inputs for corpus in _corpora(given, by == "file", reading)]
    documents = (
        (main_script(text) if by == "script" else name, text) for name, own in corpora for text in islice(own, limit)
    )
    comparison = measure(dict(map(_named, sources)), documents, [] if by == "script" else dict(corpora))
    if as_json:
        print_json(comparison.to_dict())
    else:
        _display.console().print(str(comparison))
    if chart is not None:
        comparison.save_chart(chart)


def _named(given: str) -> tuple[str, str]:
    """A path may hold an equals sign of its own, as in data/lang=ko."""
    name, _, rest = given.partition("=")
    return (name, rest) if name and rest and "/" not in name and not os.path.exists(given) else (given, given)


def _corpora(given: str, by_file: bool, reading: Reading) -> list[tuple[str, Iterator[str]]]:
    from tomak._documents import ReadOptions, find_sources, read_documents

    name, path = _named(given)
    if by_file:
        files = find_sources(path, ReadOptions.checked(**reading))
        return [(str(file), read_documents(file.path, **reading)) for file in files]
    return [("standard input" if name == "-" else name, read_documents(path, **reading))]
