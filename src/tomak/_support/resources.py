"""How many threads and how much cache the kernel may use."""

import os

from tomak.errors import InvalidValueError


def _from_environment(name: str, least: int) -> int | None:
    if not (value := os.environ.get(name, "").strip()):
        return None
    if not value.isdecimal() or not least <= int(value) <= 4096:
        raise InvalidValueError(f"{name} is {value!r}; set it to a whole number from {least} to 4096, or unset it")
    return int(value)


def thread_count() -> int:
    """TOMAK_NUM_THREADS, or else the cores that this process may run on."""
    if chosen := _from_environment("TOMAK_NUM_THREADS", 1):
        return chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_for_loading() -> int:
    try:
        return thread_count()
    except InvalidValueError:  # the first call that needs threads reports it
        return 1


def cache_budget() -> int:
    """A tokenizer's threads share one cache. TOMAK_CACHE_MB bounds what each of them adds to it."""
    megabytes = _from_environment("TOMAK_CACHE_MB", 0)
    return (64 if megabytes is None else megabytes) << 20
