"""Running the stages of a pipeline at the same time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from queue import SimpleQueue
from threading import Event, Semaphore
from typing import Generic, TypeVar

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


class _Lane(Generic[R]):
    """Hands on what a generator yields on another thread, which may be `depth` results ahead."""

    def __init__(self, work: Generator[R, None, None], threads: ThreadPoolExecutor, depth: int) -> None:
        self._results: SimpleQueue[list[R]] = SimpleQueue()  # an empty list marks the end
        self._room, self._stopped = Semaphore(depth), Event()
        self._outcome = threads.submit(self._run, work)

    def _run(self, work: Generator[R, None, None]) -> None:
        try:
            with closing(work):
                while self._room.acquire() and not self._stopped.is_set() and (result := list(islice(work, 1))):
                    self._results.put(result)
        finally:
            self._results.put([])

    def __iter__(self) -> Iterator[R]:
        while result := self._results.get():
            self._room.release()
            yield result.pop()
        self._outcome.result()

    def stop(self) -> None:
        self._stopped.set()
        self._room.release()


def side_by_side(works: Iterable[Generator[R, None, None]], lanes: int, depth: int) -> Generator[R, None, None]:
    """Like `chain`, but `lanes` of the works run at once. A failure is raised when its turn comes."""
    threads, waiting = ThreadPoolExecutor(lanes, "tomak"), iter(works)
    started: deque[_Lane[R]] = deque()
    try:
        while True:
            # Twice as many, so that a thread that is done early need not wait for the first one.
            started.extend(_Lane(work, threads, depth) for work in islice(waiting, 2 * lanes - len(started)))
            if not started:
                return
            yield from started[0]
            started.popleft()
    finally:
        for lane in started:
            lane.stop()
        threads.shutdown(cancel_futures=True)
