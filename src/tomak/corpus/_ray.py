"""The same units of work on a Ray cluster. Ray schedules and retries them; results are taken in order."""

from __future__ import annotations

import logging
import os
import pickle
import socket
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

from tomak._documents.units import Unit
from tomak._support import checks
from tomak.corpus.batches import MOST_AHEAD, IdBatch, Job, Place, remaining
from tomak.errors import FileError, InvalidValueError, TomakError

R = TypeVar("R")
_RETRIES = 5
_PATIENCE = 60.0  # seconds


def _check_reachable(address: str) -> None:
    """Ray would go on trying a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InvalidValueError(
            f'The Ray address must be "auto" or HOST:PORT of a running cluster, not {address!r:.80}'
        )
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        raise FileError(f"No Ray cluster answers at {address}: {error.strerror or error}") from None


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Joins a running cluster, and never starts one. A connection that the caller made is used as it is."""
    ray = checks.extra("ray", "ray")
    if ray.is_initialized():
        yield ray
        return
    if checks.text(address, "ray").startswith("ray://"):
        raise InvalidValueError("Ray Client cannot stream results. Run this on a node of the cluster, with --ray auto.")
    if address != "auto":
        _check_reachable(address)
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except ConnectionError as error:
        raise FileError(f"Cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


# A worker keeps the tokenizer, compiled and with warm caches, from one unit to the next.
_unpickled = lru_cache(1)(pickle.loads)


def _on_worker(task: Callable[..., Generator[R, None, None]], shared: bytes, *work: Any) -> Iterator[R]:
    threads = os.environ.get("TOMAK_NUM_THREADS", "")
    os.environ["TOMAK_NUM_THREADS"] = "1"  # Ray gives each task one core
    try:
        yield from task(_unpickled(shared), *work)
    finally:
        os.environ["TOMAK_NUM_THREADS"] = threads


def spread(
    address: str, task: Callable[..., Generator[R, None, None]], shared: object, works: Iterable[tuple[Any, ...]]
) -> Generator[R, None, None]:
    """All that `task(shared, *work)` yields for each work, in order. A task must yield the same when run again."""
    with _connected(address) as ray:
        options = {"num_cpus": 1, "max_retries": _RETRIES, "_generator_backpressure_num_objects": MOST_AHEAD}
        remote, stored = ray.remote(**options)(_on_worker), ray.put(pickle.dumps(shared))
        started: deque[Any] = deque()
        waiting, patience = deque(works), _PATIENCE
        try:
            while waiting:
                # Results wait in the cluster's memory for their turn, so only so many units may be ahead.
                room = 2 * max(int(ray.cluster_resources().get("CPU", 0)), 1)
                started.extend(
                    [
                        remote.remote(task, stored, *work)
                        for work in islice(waiting, len(started), max(room, len(started)))
                    ]
                )
                if not ray.wait([started[0]], timeout=patience, fetch_local=False)[0]:
                    # Later units that are held up keep their cores, and this one may be waiting for a core.
                    while len(started) > 1:
                        ray.cancel(started.pop(), force=True)
                    patience *= 2
                    ray.wait([started[0]], fetch_local=False)
                elif (result := next(started[0], None)) is not None:
                    yield ray.get(result)
                else:
                    started.popleft()
                    waiting.popleft()
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), TomakError):
                raise cause from None
            last_line = str(cause or error).strip().rpartition("\n")[2]
            hint = " Install tomak on every node." if "No module named" in last_line else ""
            raise FileError(f"Ray could not finish the work: {last_line.rstrip('.')}.{hint}") from error
        finally:
            for results in started:
                ray.cancel(results)


def for_other_machines(units: list[Unit]) -> list[Unit]:
    for part in (part for unit in units for part in unit):
        if part.source.size is None:
            raise InvalidValueError(f"Ray's workers cannot read {part.source}. Give files or URLs that they can reach.")
    return [[part._replace(source=part.source.absolute()) for part in unit] for unit in units]


def check_same_files(unit: Unit) -> None:
    """Another machine may have another file at the same path, or none."""
    for source in (part.source for part in unit):
        if source.has_changed(sizes_only=True):
            raise FileError(f"{source} is missing or different on {socket.gethostname()}. Every node must see it.")


def _encode_unit(job: Job, number: int, unit: Unit, first_batch: int) -> Generator[IdBatch, None, None]:
    check_same_files(unit)
    for texts in job.read(number, unit, first_batch):
        yield job.encode(texts)


def encode_on_cluster(address: str, job: Job, units: list[Unit], start: Place) -> Generator[IdBatch, None, None]:
    return spread(address, _encode_unit, job, remaining(for_other_machines(units), start))
