"""The `tomak` command. Each module here whose name has no underscore in front is one subcommand."""

import importlib
import os
import pkgutil
import sys
import warnings
from typing import Any

import typer

import tomak
from tomak.cli._shared import printable


def _version(wanted: bool) -> None:
    if wanted:
        print(tomak.__version__)
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_version, is_eager=True, help="Print tomak's version."),
) -> None:
    """Turn text into token ids and back."""


def _app() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, no_args_is_help=True)
    app.callback()(_root)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            app.command(module.name)(importlib.import_module(f"{__name__}.{module.name}").command)
    return app


def _report(message: object, *_: Any, **__: Any) -> None:
    print(f"tomak: {printable(str(message))}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    warnings.showwarning = _report
    try:
        try:
            _app()(arguments, prog_name="tomak")
        except SystemExit as exit:  # typer turns a broken pipe into a plain failure
            if isinstance(exit.__context__, BrokenPipeError):
                raise exit.__context__ from None
            raise
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (tomak.TomakError, OSError, MemoryError) as error:
        _report(str(error) or "out of memory")
        sys.exit(1)
