"""GGUF, the model files of llama.cpp: finds a file's header, on disk or on the Hub, and reads nothing after it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from tomak._engine.pipeline import Pipeline
from tomak._formats import File
from tomak._formats.gguf_header import GGUFHeader
from tomak._formats.hub import Repository
from tomak._support import checks
from tomak._support.files import file_error, read_bytes, reading, refuse_lfs_pointer
from tomak.errors import MissingFileError


def recognizes(head: bytes) -> bool:
    """The mark, and a small version in either byte order."""
    return bool(re.match(rb"GGUF.\0\0.", head, re.DOTALL))


def load(file: File) -> Pipeline:
    with reading(file.path):
        return _model(_local_header(file.path) if file.path.is_file() else GGUFHeader.of(file.data))[0]


def read(data: bytes, source: object) -> tuple[Pipeline, dict[str, Any]]:
    with reading(source):
        return _model(GGUFHeader.of(data))


def read_model(repository: Repository, file_name: str) -> tuple[Pipeline, dict[str, Any]]:
    """The pipeline, and the settings of a pretrained class: named tokens, chat templates and the longest input."""
    path = Path(repository.source, repository.subfolder or "", checks.text(file_name, "gguf_file"))
    with reading(path):
        return _model(_local_header(path) if repository.is_local() else _hub_header(repository, file_name))


def _model(header: GGUFHeader) -> tuple[Pipeline, dict[str, Any]]:
    from tomak._formats.gguf_vocabulary import GGUFVocabulary

    vocabulary = GGUFVocabulary(header)
    return vocabulary.pipeline(), vocabulary.settings()


def _local_header(path: Path) -> GGUFHeader:
    if not path.is_file():
        return GGUFHeader.of(read_bytes(path))  # a pipe, or else the proper error
    try:
        with path.open("rb") as file:
            refuse_lfs_pointer(file.peek(), path)
            # The header asks for its parts in order.
            return GGUFHeader(os.fstat(file.fileno()).st_size, lambda _, count: file.read(count))
    except OSError as error:
        raise file_error("read", path, error) from error


def _hub_header(repository: Repository, name: str) -> GGUFHeader:
    """Headers are kept apart from the client's cache, where a part of a file must not pass for the file."""
    from tomak._formats import ranges
    from tomak._formats.snapshot import Snapshot

    def kept(revision: str, ending: str) -> Path:
        return ranges.kept_path(repository, "gguf", revision, name, "header").with_suffix(ending)

    note = kept(repository.revision or "main", ".commit")
    last_commit = ranges.recall(note, lambda data: data.decode() if re.fullmatch(b"[0-9a-f]{40}", data) else None)
    snapshot = Snapshot(repository, [name], last_commit or "")
    if snapshot.lacks(name):
        others = ", ".join([each for each in snapshot.to_files or () if each.lower().endswith(".gguf")][:30])
        raise MissingFileError(f"{repository.source} has no {name}." + f" It has {others}." * bool(others))
    header: GGUFHeader | None = None
    if not repository.force_download:
        if snapshot.is_cached(name) and (whole := snapshot.find(name)):
            return _local_header(whole)
        header = ranges.recall(kept(snapshot.commit, ".gguf"), GGUFHeader.of)
    if header is None:
        if not snapshot.is_online:
            raise snapshot.failure(name)
        remote = ranges.RemoteFile(repository, snapshot, name)
        header = GGUFHeader(remote.size, remote.read)
        ranges.keep(kept(snapshot.commit, ".gguf"), header.to_bytes())
    if snapshot.commit != last_commit:
        ranges.keep(note, snapshot.commit.encode())
    return header
