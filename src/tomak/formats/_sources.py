"""Reads a tokenizer from wherever a user points: a file, a folder or a name on the Hub."""

from tomak._engine.pipeline import Pipeline
from tomak._files import as_path, read_bytes
from tomak.formats import _tokenizer_json
from tomak.formats._hub import Repository


def read_source(repository: Repository) -> Pipeline:
    path = as_path(repository.source)
    if path.is_dir() or not (path.exists() or path.suffix == ".json"):
        path = repository.get("tokenizer.json")
    return _tokenizer_json.read(read_bytes(path), path)
