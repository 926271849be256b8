"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tomak._documents.sources import Source


@contextmanager
def progress_bar(sources: list[Source], done: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the bytes of input that are done."""
    if not shown:
        yield lambda done: None
        return
    from rich import progress
    from rich.console import Console

    total = None if any(source.size is None for source in sources) else sum(source.size or 0 for source in sources)
    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
    with progress.Progress(
        *columns, progress.TimeRemainingColumn(), "left", console=Console(stderr=True), redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda done: bar.update(task, completed=done)
