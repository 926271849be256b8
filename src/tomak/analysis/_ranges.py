"""Fetches one matrix of a file on the Hub by its byte range, and keeps it. The file is many times as large."""

import io
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tomak._formats.hub import Repository
from tomak.analysis._safetensors import TensorFile
from tomak.errors import HubError

Matrix = NDArray[np.float32]


def fetch_matrix(
    repository: Repository, name: str, tensor: str | None, extract: Callable[[TensorFile], Matrix]
) -> Matrix | None:
    """None if the whole file is at hand, or must be asked for in the ordinary way."""
    snapshot = repository.snapshot
    if snapshot is None or snapshot.is_cached(name) or snapshot.lacks(name):
        return None
    from tomak._formats import ranges

    kept = ranges.kept_path(repository, "embeddings", snapshot.commit, name, tensor).with_suffix(".npy")
    matrix: Matrix | None = ranges.recall(kept, lambda data: np.asarray(np.load(io.BytesIO(data)), np.float32))
    if matrix is None and snapshot.is_online:
        try:
            remote = ranges.RemoteFile(repository, snapshot, name)
            matrix = extract(TensorFile(f"{repository.source}/{name}", remote.size, remote.read))
        except HubError:  # the ordinary download will succeed, or name the cause
            return None
        np.save(content := io.BytesIO(), matrix)
        ranges.keep(kept, content.getvalue())
    return matrix
