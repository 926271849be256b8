"""Reads a tokenizer from wherever a user points: a file, a folder or a name on the Hub."""

import codecs
import re
from pathlib import Path
from typing import Any

from tomak._engine.pipeline import Pipeline
from tomak._files import as_path, read_bytes, reading
from tomak.errors import FormatError, MissingFileError
from tomak.formats import _tokenizer_json
from tomak.formats._hub import CONFIG, VOCABULARIES, Repository

_SUFFIXES = (".json", ".model", ".spm", ".tiktoken", ".txt")
_RANK_LINE = re.compile(rb"\s*[A-Za-z0-9+/=]+[ \t]+[0-9]+[ \t]*(?:[\r\n]|\Z)")


def read_source(repository: Repository) -> Pipeline:
    path = locate(repository)
    # Files from the Hub arrive one by one, beside each other.
    folder = Repository(path.parent) if path == as_path(repository.source) else repository
    data = read_bytes(path)
    kind = format_of(data, path)
    if kind == "sentencepiece":
        from tomak.formats import _sentencepiece

        return _sentencepiece.read(data, path)
    if kind == "tiktoken":
        from tomak.formats import _tiktoken

        return _tiktoken.read(data, path, None, None)
    document = _tokenizer_json.parse(data, path) if kind == "json" else None
    if kind == "json" and not _is_vocabulary(document):
        with reading(path):
            return _tokenizer_json.from_document(document)

    from tomak.formats import _vocab_files

    if kind == "vocab.txt":
        return _vocab_files.read_vocab_txt(path, folder.find(CONFIG))
    vocab, merges = (folder.get(partner(path).name), path) if kind == "merges.txt" else (path, None)
    return _vocab_files.read_vocab_json(vocab, merges or folder.get(partner(path).name), folder.find(CONFIG))


def partner(path: Path) -> Path:
    """The merges.txt of a vocab.json, and the reverse. They may share a prefix."""
    for pair in (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe")):
        for own, other in (pair, pair[::-1]):
            if path.name.endswith(own):
                return path.with_name(path.name.removesuffix(own) + other)
    return path.with_name("merges.txt" if path.suffix.lower() == ".json" else "vocab.json")


def locate(repository: Repository) -> Path:
    path = as_path(repository.source)
    if not path.is_dir() and (path.exists() or path.suffix.lower() in _SUFFIXES):
        return path
    for name in VOCABULARIES:
        if found := repository.find(name):
            return found
    folder = path / (repository.subfolder or "")
    others = sorted(file for suffix in (".model", ".spm", ".tiktoken") for file in folder.glob(f"*{suffix}"))
    if len(others) == 1:
        return others[0]
    way_out = f" Pass one of {', '.join(file.name for file in others)}." if others else ""
    raise MissingFileError(
        f"{repository.source} has no tokenizer.json, nor any of {', '.join(VOCABULARIES[1:])}.{way_out}"
    )


def format_of(data: bytes, path: Path) -> str:
    """Contents count before names: Llama 3's rank file is called tokenizer.model."""
    start = data[:4096].removeprefix(codecs.BOM_UTF8)
    if not start.strip():
        raise FormatError(f"{path} is empty. Did its download or copy fail?")
    if re.match(rb"\n[\x00-\xff]{1,2}\n", start) and path.suffix.lower() not in (".txt", ".json", ".tiktoken"):
        return "sentencepiece"
    if _RANK_LINE.match(start):
        return "tiktoken"
    if start.startswith(b"#version") or path.name.endswith("merges.txt"):
        return "merges.txt"
    if path.suffix.lower() != ".txt" and start.lstrip().startswith(b"{"):
        return "json"
    by_suffix = {".model": "sentencepiece", ".spm": "sentencepiece", ".tiktoken": "tiktoken", ".txt": "vocab.txt"}
    return by_suffix.get(path.suffix.lower(), "json")


def _is_vocabulary(document: Any) -> bool:
    return isinstance(document, dict) and bool(document) and all(type(id) is int for id in document.values())
