"""How many threads and how much cache the kernel may use."""

import os
from functools import cache

from tomak.errors import InvalidValueError

_OFF = ("", "off", "false", "f", "no", "n", "0")  # as `tokenizers` reads its variable


def _from_environment(name: str, least: int) -> int | None:
    if not (value := os.environ.get(name, "").strip()):
        return None
    if not value.isdecimal() or not least <= int(value) <= 4096:
        raise InvalidValueError(f"{name} is {value!r}; set it to a whole number from {least} to 4096, or unset it")
    return int(value)


@cache
def _cpu_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> int | None:
    """How many cores' worth of time a container allows, rounded up. Any group above this process's may set it."""
    groups = [line.split(":", 2)[1:] for line in _words(membership) if line.count(":") >= 2]
    quotas = []
    for controllers, group in groups:
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = group.strip("/").split("/")
        for folder in {os.path.join(root, controllers, *names[:depth]) for depth in range(len(names) + 1)}:
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            numbers = [int(word) for file in files for word in _words(f"{folder}/{file}") if word.isdecimal()]
            if len(numbers) == 2 and all(numbers):  # no quota reads as "max" or -1
                quotas.append(-(-numbers[0] // numbers[1]))
    return min(quotas, default=None)


def _words(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).split()
    except OSError:
        return []


def thread_count() -> int:
    """TOMAK_NUM_THREADS; else 1 if TOKENIZERS_PARALLELISM is off; else the cores that this process may use."""
    if chosen := _from_environment("TOMAK_NUM_THREADS", 1):
        return chosen
    if os.environ.get("TOKENIZERS_PARALLELISM", "true").lower() in _OFF:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cpu_quota() or cores)


def threads_for_loading() -> int:
    try:
        return thread_count()
    except InvalidValueError:  # the first call that needs threads reports it
        return 1


def cache_budget() -> int:
    """A tokenizer's threads share one cache. TOMAK_CACHE_MB bounds what each of them adds to it."""
    megabytes = _from_environment("TOMAK_CACHE_MB", 0)
    return (64 if megabytes is None else megabytes) << 20
