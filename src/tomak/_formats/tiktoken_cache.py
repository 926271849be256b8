"""Downloads rank files, and keeps them where tiktoken does, so that each library finds what the other fetched."""

import hashlib
import os
import tempfile
from pathlib import Path

from tomak._formats.encodings import RANK_FILES, SHA256
from tomak._support.files import LARGEST_FILE, PathLike, as_path, read_bytes
from tomak._support.outputs import write_output
from tomak.errors import FileError, FormatError

HOST = "https://openaipublic.blob.core.windows.net"
_PATIENCE = 30  # seconds of silence


def rank_file(encoding: str, folder: PathLike | None = None, *, offline: bool = False, afresh: bool = False) -> bytes:
    name = RANK_FILES[encoding]
    return fetch(f"{HOST}/encodings/{name}.tiktoken", SHA256[name], folder, offline=offline, afresh=afresh)


def fetch(
    url: str, sha256: str | None, folder: PathLike | None = None, *, offline: bool = False, afresh: bool = False
) -> bytes:
    """The cached copy if it has the right hash, or else a download. An empty `folder` turns the cache off."""
    if folder is None:
        folder = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))
    key = hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()
    path = (Path(tempfile.gettempdir(), "data-gym-cache") if folder is None else as_path(folder)) / key
    way_out = f"Get that file elsewhere, and save it as {path}. TIKTOKEN_CACHE_DIR chooses the folder."
    if folder == "":
        way_out = f"Set TIKTOKEN_CACHE_DIR to a folder, and save that file there as {key}."
    elif not afresh and os.path.isfile(path) and os.access(path, os.R_OK):
        if has_hash(data := read_bytes(path), sha256):
            return data
        way_out += f" The file that is there now does not have the SHA-256 {sha256}."

    if offline:
        raise FileError(f"{url} is needed, but local_files_only forbids a download. {way_out}")
    data = _download(url, way_out)
    if not has_hash(data, sha256):
        raise FormatError(f"Hash mismatch: the download of {url} does not have the SHA-256 {sha256}. Try again.")
    try:
        if folder != "":
            write_output(path.parent, {path: data})
    except OSError:
        if folder is not None:  # the default folder may be another user's
            raise
    return data


def has_hash(data: bytes, sha256: str | None) -> bool:
    return not sha256 or hashlib.sha256(data).hexdigest() == sha256


def _download(url: str, way_out: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    data = bytearray()
    try:
        with urlopen(url, timeout=_PATIENCE) as response:
            while len(data) <= LARGEST_FILE and (block := response.read(1 << 20)):
                data += block
            if len(data) > LARGEST_FILE or response.length:  # which counts the promised bytes that are still to come
                raise OSError("it is cut short, or over 1 GB")
    except (OSError, HTTPException) as error:
        raise FileError(f"Cannot download {url}: {error}. {way_out}") from error
    return bytes(data)
