"""Reads a tokenizer from wherever a user points: a file, a folder, an encoding's name or a name on the Hub."""

from pathlib import Path

from tomak._engine.pipeline import Pipeline
from tomak._formats import FILE_NAMES, File, format_named, format_of
from tomak._formats.encodings import RANK_FILES
from tomak._formats.hub import Repository
from tomak._support.files import as_path
from tomak.errors import InvalidValueError, MissingFileError


def read_source(repository: Repository) -> Pipeline:
    if (repository := repository.with_gguf_file()).gguf_file is not None:
        from tomak._formats import gguf

        return gguf.read_model(repository, repository.gguf_file)[0]
    if not as_path(repository.source).exists() and repository.source in RANK_FILES:
        return _read_encoding(str(repository.source), repository)
    path = locate(repository)
    # Files from the Hub arrive one by one, beside each other.
    file = File(path, Repository(path.parent) if path == as_path(repository.source) else repository)
    pipeline: Pipeline = format_of(file).module.load(file)
    return pipeline


def _read_encoding(name: str, options: Repository) -> Pipeline:
    from tomak._formats import tiktoken
    from tomak._formats.tiktoken_cache import rank_file

    if options.subfolder or options.revision not in (None, "main"):
        raise InvalidValueError(f"{name} is one of tiktoken's encodings, which have no revision and no subfolder.")
    data = rank_file(name, options.cache_dir, offline=options.local_files_only, afresh=options.force_download)
    return tiktoken.read(data, name, name, None)


def locate(repository: Repository) -> Path:
    path = as_path(repository.source)
    if not path.is_dir() and (path.exists() or format_named(path)):
        return path
    for name in FILE_NAMES:
        if found := repository.find(name):
            return found
    files = sorted((path / (repository.subfolder or "")).glob("*"))
    others = [file for file in files if format_named(file) and file.suffix.lower() not in (".json", ".txt")]
    if len(others) == 1:
        return others[0]
    way_out = f" Pass one of {', '.join(file.name for file in others)}." if others else ""
    if repository.snapshot and (
        ggufs := [name for name in repository.snapshot.to_files or () if name.endswith(".gguf")]
    ):
        way_out = f" Name a GGUF file with gguf_file=, or as {repository.source}/{ggufs[0]}."
    raise MissingFileError(
        f"{repository.source} has no tokenizer.json, nor any of {', '.join(FILE_NAMES[1:])}.{way_out}"
    )
