"""Running the stages of a pipeline at the same time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def overlapped(stage: Callable[[T], R], items: Iterable[T], depth: int) -> Generator[R, None, None]:
    """Like `map`, but `stage` runs on a thread, up to `depth` items behind. Nothing runs after a failure.

    The items are made on the caller's thread, where Ctrl-C can end a wait for input.
    """
    waiting: deque[Future[R]] = deque()

    def run(item: T, previous: Future[R] | None) -> R:
        if previous:
            previous.result()
        return stage(item)

    thread = ThreadPoolExecutor(1, "tomak")
    try:
        for item in items:
            waiting.append(thread.submit(run, item, waiting[-1] if waiting else None))
            while waiting and (len(waiting) > depth or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        thread.shutdown(cancel_futures=True)
