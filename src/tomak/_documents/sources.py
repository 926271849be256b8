"""From files, folders, globs and URLs to a list of files, in an order that never varies."""

import glob
import json
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import chain, islice
from typing import IO, Any, NamedTuple, cast

from tomak._documents.names import RECORD_FORMATS, is_paperwork, split_path, suffix_of
from tomak._documents.options import ReadOptions
from tomak._documents.records import RecordPipe
from tomak._documents.tally import CHOICES
from tomak._support import checks
from tomak._support.files import PathLike, file_error
from tomak.errors import FileError, InvalidValueError, MissingExtraError, MissingFileError, TomakError

Inputs = PathLike | Iterable[PathLike] | Iterable[Mapping[str, Any]]
_VERSION_KEYS = ("ETag", "etag", "blob_id", "md5Hash", "CRC", "mtime", "LastModified", "last_modified", "created")


class Source(NamedTuple):
    path: str
    size: int | None
    """None if it can be read only once, like a pipe."""
    version: str = ""
    """Changes when the file does."""
    named: bool = True
    """False if it was found in a folder or by a glob."""
    records: RecordPipe | None = None
    """Those that the caller gave in place of a file."""

    def __str__(self) -> str:
        return "standard input" if self.path == "-" else self.path

    def absolute(self) -> "Source":
        return self if self.size is None or _is_url(self.path) else self._replace(path=os.path.abspath(self.path))

    def has_changed(self, *, sizes_only: bool = False) -> bool:
        """Since it was found. Only local files can tell."""
        if self.size is None or _is_url(self.path):
            return False
        now = next(_local_file(self.path, self.named), None)
        return now is None or now.size != self.size or not (sizes_only or now.version == self.version)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.records is not None:
            yield cast("IO[bytes]", self.records)
        elif self.path == "-":
            if sys.stdin is None:
                raise FileError("Standard input is closed")
            yield sys.stdin.buffer
        elif _is_url(self.path):
            import fsspec

            with _remote(self.path):
                system, path = fsspec.core.url_to_fs(self.path)
                with system.open(path, "rb") as file:
                    yield file
        else:
            with open(self.path, "rb") as file:
                yield file


def _is_url(path: str) -> bool:
    return "://" in path


@contextmanager
def _remote(url: str) -> Iterator[None]:
    """Each of fsspec's file systems has errors of its own."""
    try:
        yield
    except TomakError:
        raise
    except ImportError as error:
        raise MissingExtraError(f"Cannot read {url}: {error}") from error
    except FileNotFoundError as error:
        raise MissingFileError(f"Cannot read {url}: there is no such file, or it cannot be reached") from error
    except Exception as error:
        raise FileError(f"Cannot read {url}: {error}") from error


def _wanted(relative: str, options: ReadOptions) -> bool:
    """A pattern is tried on the whole path, and on each name in it."""
    names = [relative, *relative.split("/")]

    def matches(patterns: Iterable[str]) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)

    return not matches(options.exclude) and (not options.include or matches(options.include))


def _local_file(path: str, named: bool) -> Iterator[Source]:
    try:
        status = os.stat(path)
    except FileNotFoundError:  # a broken link: reading it will say so
        yield Source(path, 0, "", named)
        return
    if stat.S_ISREG(status.st_mode):
        yield Source(path, status.st_size, str(status.st_mtime_ns), named)
    elif named:
        yield Source(path, None)


def _walk(folder: str, relative: str, options: ReadOptions, closed: frozenset[str]) -> Iterator[Source]:
    """`closed` holds the folders not to enter: those above this one, which a link could lead back to."""
    if (real := os.path.realpath(folder)) in closed:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, f"{relative}{entry.name}/", options, closed | {real})
        elif _wanted(relative + entry.name, options):
            yield from _local_file(entry.path, False)


def _find_local(given: str, options: ReadOptions, closed: frozenset[str]) -> Iterator[Source]:
    if os.path.isdir(given):
        yield from _walk(given, "", options, closed)
    elif not glob.has_magic(given) or os.path.exists(given):
        os.stat(given)
        yield from _local_file(given, True)
    else:
        inside = tuple(folder + os.sep for folder in closed)
        for path in sorted(glob.glob(given, recursive=True)):
            if os.path.isdir(path):
                if "**" not in given:  # which lists the files in it too
                    yield from _walk(path, "", options, closed)
            elif _wanted(path, options) and not (inside and os.path.realpath(path).startswith(inside)):
                yield from _local_file(path, False)


def _find_remote(url: str, options: ReadOptions) -> list[Source]:
    import fsspec

    def source(address: str, facts: dict[str, Any], named: bool) -> Source:
        return Source(address, facts["size"], " ".join(str(facts[key]) for key in _VERSION_KEYS if key in facts), named)

    with _remote(url):
        system, path = fsspec.core.url_to_fs(url)
        if "*" in path or (glob.has_magic(path) and not system.exists(path)):  # a "?" may begin a query
            found, root = system.glob(path, detail=True), re.split(r"[*?[]", path)[0].rpartition("/")[0]
            for name in [name for name, facts in found.items() if facts["type"] == "directory" and "**" not in path]:
                found |= system.find(name, detail=True)
        elif (facts := system.info(path))["type"] == "directory":
            found, root = system.find(path, detail=True), path
        else:
            return [source(url, facts, True)]
        _, link, container = url.partition("::")  # as in zip://*.txt::texts.zip
        return [
            source(system.unstrip_protocol(name) + link + container, facts, False)
            for name, facts in sorted(found.items(), key=lambda item: item[0].split("/"))
            for relative in [name.removeprefix(root).lstrip("/")]
            if facts["type"] == "file" and "/." not in f"/{relative}" and _wanted(relative, options)
        ]


def _saved_datasets(found: list[Source], options: ReadOptions) -> dict[str, set[str]]:
    """The data files of each folder that `datasets.save_to_disk` wrote. Caches and older shards may lie beside them."""
    files, saved = {split_path(source.path): source for source in found}, {}
    for (folder, name), source in files.items():
        if name == "state.json" and (folder, "dataset_info.json") in files:
            with source.open() as file, suppress(ValueError, LookupError, TypeError):
                saved[folder] = {each["filename"] for each in json.load(file)["_data_files"]}
            missing = [name for name in sorted(saved.get(folder, ())) if (folder, name) not in files]
            if missing and not options.exclude:
                raise MissingFileError(f"{source} lists {missing[0]}, which is missing. Save the data set again.")
    return saved


def _data_among(found: list[Source], options: ReadOptions) -> list[Source]:
    """The files of a folder or a glob, without those that only describe the records beside them."""
    saved = _saved_datasets(found, options)

    def is_data(source: Source) -> bool:
        folder, name = split_path(source.path)
        return name in saved[folder] if folder in saved else not is_paperwork(source.path)

    data = list(filter(is_data, found))
    if options.format == "auto" and not any(suffix_of(source.path) in RECORD_FORMATS for source in data):
        return found
    if left_out := [source for source in found if not is_data(source)]:
        CHOICES.info(
            "leaving out what is beside the data: %s", ", ".join(map(str, left_out[:5])) + ", ..." * (len(left_out) > 5)
        )
    return data


def find_sources(inputs: Inputs, options: ReadOptions, without: PathLike | None = None) -> list[Source]:
    """`without` is a folder to leave out: the one that output goes to."""
    closed = frozenset([] if without is None else [os.path.realpath(without)])
    sources: list[Source] = []
    items: Any = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if isinstance(items, Mapping):
        raise checks.wrong_type(items, "inputs", "paths or records, such as one split of a DatasetDict")
    if isinstance(items, Iterable) and not isinstance(items, bytes):
        first = list(islice(items := iter(items), 1))
        items = chain(first, items)
        if first and isinstance(first[0], Mapping):
            if options.format not in ("auto", "json", "jsonl") or options.encoding:
                raise InvalidValueError("format and encoding are for files, and these inputs are records.")
            return [Source("the records", None, records=RecordPipe(items, from_arrow=hasattr(inputs, "features")))]
    for item in checks.items(items, "inputs"):
        if not isinstance(item, str | os.PathLike):
            raise checks.wrong_type(item, "Each input", "a str or a Path")
        if "\0" in (given := os.fspath(item)):
            raise InvalidValueError(f"{given!r:.80} is not a path")
        if given == "-":
            found = [Source("-", None)]
        elif _is_url(given):
            found = _find_remote(given, options)
        else:
            try:
                found = list(_find_local(os.path.expanduser(given), options, closed))
            except OSError as error:
                raise file_error("read", error.filename or given, error) from error
        if found and not found[0].named and options.format != "text" and not options.include:
            found = _data_among(found, options)
        if not found:
            raise MissingFileError(f"Found no files to read in {given}")
        sources += found
    return sources
