"""Fetches one matrix of a file on the Hub by its byte range, and keeps it. The file is many times as large."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tomak._formats.hub import Repository
from tomak._support.files import write_file
from tomak.analysis._safetensors import TensorFile
from tomak.errors import TomakError

Matrix = NDArray[np.float32]


def fetch_matrix(
    repository: Repository, name: str, tensor: str | None, extract: Callable[[TensorFile], Matrix]
) -> Matrix | None:
    """None if the whole file is at hand, or must be asked for in the ordinary way."""
    snapshot = repository.snapshot
    if snapshot is None or snapshot.is_cached(name):
        return None
    from huggingface_hub import constants

    address = "/".join([f"{repository.source}@{snapshot.commit}", *Path(repository.subfolder or "").parts, name])
    key = hashlib.sha256(f"{address} {tensor}".encode()).hexdigest()[:32]
    kept = Path(repository.cache_dir or constants.HF_ASSETS_CACHE) / "tomak" / "embeddings" / "v1" / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(kept), np.float32)
    if not snapshot.is_online:
        return None
    if (matrix := _download(address, repository.token, extract)) is not None:
        np.save(content := io.BytesIO(), matrix)
        with suppress(OSError):  # a cache that cannot be written only costs time
            kept.parent.mkdir(parents=True, exist_ok=True)
            write_file(kept, content.getvalue())
    return matrix


def _download(address: str, token: str | bool | None, extract: Callable[[TensorFile], Matrix]) -> Matrix | None:
    from huggingface_hub import HfFileSystem

    try:
        with HfFileSystem(token=token).open(address, "rb", cache_type="none") as file:

            def read(start: int, count: int) -> bytes:
                file.seek(start)
                if len(data := file.read(count)) != count:
                    raise OSError("the server does not serve ranges")
                return bytes(data)

            return extract(TensorFile(address, file.size, read))
    except TomakError:
        raise
    except Exception:  # their types vary with the HTTP library; the ordinary download will succeed, or name the cause
        return None
