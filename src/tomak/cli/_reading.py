"""The options of every command that reads a corpus."""

import functools
import inspect
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from tomak.cli._shared import printable

Reading = dict[str, Any]
"""Keyword arguments for `read_documents`: only those that the user gave."""

InputPaths = Annotated[
    list[str], typer.Argument(metavar="INPUTS", help="Files, folders, globs, URLs, or - for standard input.")
]

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "0": "\0", "\\": "\\"}


def _option(name: str, kind: Any, flag: str, metavar: str | None, help: str) -> inspect.Parameter:
    annotation = Annotated[kind | None, typer.Option(flag, metavar=metavar, help=help, show_default=False)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_OPTIONS = [
    _option("format", str, "--format", "NAME", "Read as text, jsonl, json, csv, tsv, parquet or arrow."),
    _option("field", str, "--field", "NAME", "The field or column that holds the text."),
    _option("chat", bool, "--chat", None, "Each record is a chat: messages, conversations, or prompt and completion."),
    _option("per", str, "--per", "file|line", "What a document is in plain text."),
    _option("separator", str, "--separator", "TEXT", r"What parts documents in plain text, such as '\n\n'."),
    _option("keep_endings", bool, "--keep-endings/--drop-endings", None, "Keep line endings and separators."),
    _option("fold_newlines", bool, "--fold-newlines", None, "Turn CR LF and CR in documents into LF."),
    _option("encoding", str, "--encoding", "NAME", "The files' encoding, if it is not UTF-8."),
    _option("on_error", str, "--on-error", "error|skip|replace", "Stop, skip bad records, or replace bad bytes."),
    _option("delimiter", str, "--delimiter", "CHARACTER", "What parts the cells of a table."),
    _option("quotes", bool, "--quotes/--no-quotes", None, "Whether quotes enclose the cells of a table."),
    _option("include", list[str], "--include", "PATTERN", "In folders, read only these, such as '*.py'."),
    _option("exclude", list[str], "--exclude", "PATTERN", "In folders, leave these out."),
    _option("max_record_mb", int, "--max-record-mb", "N", "The limit for one record.  [default: 64]"),
]


class _SayOnce(logging.Handler):
    """Prints each of the reader's choices once, however many files and workers make it."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (choice := str(next(iter(record.args or ())))) not in self.said:
            self.said.add(choice)
            print(f"tomak: {printable(record.getMessage())}", file=sys.stderr)


@contextmanager
def _saying_choices() -> Iterator[None]:
    from tomak._documents.tally import CHOICES

    handler, level = _SayOnce(), CHOICES.level
    CHOICES.addHandler(handler)
    CHOICES.setLevel(logging.INFO)
    try:
        yield
    finally:
        CHOICES.removeHandler(handler)
        CHOICES.setLevel(level)


def reads_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reader's options. It gets them in its keyword parameter `reading`.

    While it runs, standard error says which fields are read and which files are left out.
    """

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {option.name: arguments.pop(option.name) for option in _OPTIONS}
        reading = {name: value for name, value in given.items() if value is not None and value != []}
        for name in reading.keys() & {"separator", "delimiter"}:
            reading[name] = re.sub(r"\\([nrtf0\\])", lambda escape: _ESCAPES[escape[1]], reading[name])
        with _saying_choices():
            command(**arguments, reading=reading)

    own = inspect.signature(command, eval_str=True).parameters
    parameters = [*(parameter for name, parameter in own.items() if name != "reading"), *_OPTIONS]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options
