"""Lets the kernel build a table on one core while Python works on another."""

import _thread
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tomak._support import resources


@contextmanager
def meanwhile(task: Callable[[], object]) -> Iterator[None]:
    """Run `task` on another thread, if one gets to it before the block ends.

    The task must remember its result. The caller asks for that after the block, and meets any error only then.
    """
    turn, waiting = _thread.allocate_lock(), [task]

    def run() -> None:
        with turn, suppress(Exception):
            if waiting:
                waiting.pop()()

    if resources.threads_for_loading() > 1:
        # Thread.start would wait for ever for a thread that runs out of memory as it starts.
        with suppress(RuntimeError):  # the system has no more threads, or Python is shutting down
            _thread.start_new_thread(run, ())
    try:
        yield
    finally:
        with turn:
            waiting.clear()
