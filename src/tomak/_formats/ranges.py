"""Reads parts of a file on the Hub by their byte ranges. A file of weights is many times as large as what we need."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_session, hf_hub_url
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from tomak._formats.hub import Repository
from tomak._formats.snapshot import Snapshot
from tomak._support.files import write_file

_BLOCK = 1 << 16
_MOST_SKIPPED = 128 << 20  # on a server that answers every request from the start of the file


class RemoteFile:
    """A file at the snapshot's commit. Every failure is an error of ours that names the file."""

    def __init__(self, repository: Repository, snapshot: Snapshot, name: str) -> None:
        self._snapshot, self._name = snapshot, name
        self._url = hf_hub_url(str(repository.source), name, subfolder=repository.subfolder, revision=snapshot.commit)
        self._headers = build_hf_headers(token=repository.token) | {"Accept-Encoding": "identity"}
        self.size = 0
        self.read(0, 1)  # the answer tells the size

    def read(self, start: int, count: int) -> bytes:
        try:
            return self._read(start, count) if count else b""
        except Exception as error:  # their classes depend on the client's HTTP library
            raise self._snapshot.failure(self._name, error) from error

    def _read(self, start: int, count: int) -> bytes:
        with _stream(self._url, self._headers | {"Range": f"bytes={start}-{start + count - 1}"}) as (response, blocks):
            if response.status_code == 416 and not start:  # an empty file has no range
                return b""
            hf_raise_for_status(response)
            if served := re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", "")):
                skipped, self.size = start - int(served[1]), int(served[2])
            else:
                skipped, self.size = start, int(response.headers["Content-Length"])
            if not 0 <= skipped <= _MOST_SKIPPED:
                raise OSError("the server does not serve ranges")
            data = bytearray()
            for block in blocks:
                data += block
                if len(data) >= skipped + count:
                    break
        if len(data) - skipped < min(count, self.size - start):
            raise OSError("the answer is cut short")
        return bytes(memoryview(data)[skipped : skipped + count])


@contextmanager
def _stream(url: str, headers: dict[str, str]) -> Iterator[tuple[Any, Iterator[bytes]]]:
    """The client's own readers load a whole answer, which is the whole file if a server ignores the range."""
    session: Any = get_session()
    options = {"headers": headers, "timeout": constants.HF_HUB_DOWNLOAD_TIMEOUT}
    if callable(session.stream):  # clients before 1.0 use requests, where this is a flag
        with session.stream("GET", url, follow_redirects=True, **options) as response:
            yield response, response.iter_bytes(_BLOCK)
    else:
        with session.get(url, stream=True, **options) as response:
            yield response, response.iter_content(_BLOCK)


def kept_path(repository: Repository, room: str, revision: str, name: str, part: object) -> Path:
    """Where to keep a part of a file. The caller adds an ending."""
    address = "/".join([f"{repository.source}@{revision}", *Path(repository.subfolder or "").parts, name])
    key = hashlib.sha256(f"{address} {part}".encode()).hexdigest()[:32]
    return Path(repository.cache_dir or constants.HF_ASSETS_CACHE).expanduser() / "tomak" / room / "v1" / key


def recall(path: Path, parse: Callable[[bytes], Any]) -> Any:
    """None if nothing usable is kept there."""
    with suppress(OSError, ValueError, EOFError):
        return parse(path.read_bytes())
    return None


def keep(path: Path, data: bytes) -> None:
    with suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, data)
