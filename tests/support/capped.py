"""Runs a test in a child process, which the system ends if it takes too much memory or processor time."""

import functools
import importlib
import multiprocessing
import sys
from contextlib import contextmanager

import psutil
import pytest

MEGABYTE = 1 << 20
_PRELOADED = ["psutil", "pytest", "regex", "tomak.trainers", "tomak.chat", "tomak._documents"]


@contextmanager
def memory_left(size):
    """Lets the address space grow by `size` bytes."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def _in_child(module, name, arguments, megabytes, seconds):
    import resource

    test = getattr(importlib.import_module(module), name).__wrapped__
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    with memory_left(megabytes * MEGABYTE):
        test(**arguments)


def capped(megabytes=500, seconds=10):
    """The test's arguments must be picklable."""

    def decorate(test):
        @pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce RLIMIT_AS")
        @functools.wraps(test)
        def in_parent(**arguments):
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(_PRELOADED)
            child = context.Process(
                target=_in_child, args=(test.__module__, test.__name__, arguments, megabytes, seconds), daemon=True
            )
            child.start()
            child.join()
            assert child.exitcode == 0, "1 is an exception (see its output); -9 is the cap on time; -6 is an abort"

        return in_parent

    return decorate
