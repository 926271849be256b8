"""What the benchmarks share: a sample of text, a clock, and tables in Markdown."""

import gc
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


def first_of(documents: Iterable[str], megabytes: float) -> list[str]:
    """Whole documents, until they come to the size."""
    taken, room = [], megabytes * 1e6
    for document in documents:
        taken.append(document)
        if (room := room - len(document.encode())) <= 0:
            break
    return taken


def first_documents(path: Path, megabytes: float) -> list[str]:
    from tomak.corpus import read_documents

    return first_of(read_documents(path), megabytes)


def megabytes_of(texts: Iterable[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def timed(work: Callable[[], Any], clock: Callable[[], float] = time.perf_counter) -> tuple[float, Any]:
    """The seconds that the work takes with the garbage collector off, and its result."""
    gc.disable()
    try:
        started = clock()
        result = work()
        return clock() - started, result
    finally:
        gc.enable()


def figure(value: float) -> str:
    """About three digits, with no exponent."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def times(ratio: float) -> str:
    """How many times as fast tomak is. A loss is bold."""
    return f"**{figure(ratio)}×**" if ratio < 1 else f"{figure(ratio)}×"


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(str(cell).replace('|', '&#124;') for cell in line)} |" for line in lines)
