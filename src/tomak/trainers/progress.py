"""What training tells the user: how far it is, and what did not go as asked."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tomak._support import fast_json

Report = Callable[[str, int, int], None]  # a phase, the work done, and all its work or 0 if that is unknown


class TrainingWarning(UserWarning):
    """Training succeeded, but not quite as asked."""


def warn(message: str) -> None:
    """Points at the user's line, however deep the call is."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("tomak."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TrainingWarning, stacklevel=level)


def silent(phase: str, done: int, total: int) -> None:
    """Reports nothing."""


def _as_json(phase: str, done: int, total: int) -> None:
    print(fast_json.dumps({"stage": phase, "current": done, "total": total}).decode(), file=sys.stderr, flush=True)


@contextmanager
def progress(shown: bool, format: str = "indicatif") -> Iterator[Report]:
    """A bar for each phase if standard error is a terminal, or with the format "json" a line for each report."""
    if shown and format == "json":
        yield _as_json
    elif shown and format != "silent" and sys.stderr is not None and sys.stderr.isatty():
        with _bars() as report:
            yield report
    else:
        yield silent


@contextmanager
def _bars() -> Iterator[Report]:
    from rich import progress as rich
    from rich.console import Console

    columns = ("{task.description}", rich.BarColumn(), "{task.completed:,.0f}", rich.TimeElapsedColumn())
    with rich.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:

        def finish_phase() -> None:
            for task in bars.tasks[-1:]:
                work = max(task.total or 1, task.completed)
                bars.update(task.id, total=work, completed=work)

        def report(phase: str, done: int, total: int) -> None:
            if not bars.tasks or bars.tasks[-1].description != phase:
                finish_phase()
                bars.add_task(phase, total=None)
            bars.update(bars.tasks[-1].id, completed=done, total=total or None)

        yield report
        finish_phase()
