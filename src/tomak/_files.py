"""Reading and writing whole files, with errors that name the file."""

import codecs
import gc
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import orjson

from tomak._checks import wrong_type
from tomak.errors import FileError, FormatError, InvalidTypeError, InvalidValueError, MissingFileError

PathLike = str | os.PathLike[str]
LARGEST_FILE = 1 << 30


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise wrong_type(path, "path", "a str or a Path")
    if "\0" in str(found := Path(path)):
        raise InvalidValueError(f"The path {path!r:.80} has a NUL character")
    return found


def _file_error(action: str, path: PathLike, error: OSError) -> FileError:
    kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
    return kind(f"Cannot {action} {path}: {error.strerror or error}")


def _read_pipe(file: IO[bytes]) -> bytes:
    """Up to the first block past the limit."""
    data = io.BytesIO()
    while data.tell() <= LARGEST_FILE and (block := file.read(1 << 20)):
        data.write(block)
    return data.getvalue()


def read_bytes(path: PathLike) -> bytes:
    try:
        with as_path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = b"" if size > LARGEST_FILE else file.read(size) if size else _read_pipe(file)
    except OSError as error:
        raise _file_error("read", path, error) from error
    if max(size, len(data)) > LARGEST_FILE:
        raise FormatError(f"{path} is over the 1 GB limit for a tokenizer's file. Is it the right file?")
    refuse_lfs_pointer(data, path)
    return data


def refuse_lfs_pointer(head: bytes, source: object) -> None:
    if head.startswith(b"version https://git-lfs"):
        raise FormatError(f"{source} is a Git LFS pointer, not the file itself. Run `git lfs pull` to get it.")


def _decode(data: bytes, source: object) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError(f"{source}, line {line}: not valid UTF-8. Is the file cut short or not text?") from None


def read_lines(path: PathLike) -> list[str]:
    """Only LF and CR LF end a line: tokens hold the other line breaks."""
    lines = _decode(read_bytes(path), path).split("\n")
    return [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]


def has_room_for_orjson(size: int) -> bool:
    """orjson crashes if memory runs out while it parses, so the most that `size` bytes can need is asked for first."""
    try:
        bytes(max(64 * size, 33 << 20))  # a block this large comes straight from the system, and is never touched
    except MemoryError:
        return False
    return True


def parse_json(data: bytes | str, source: object) -> Any:
    if isinstance(data, bytes) and data[:1] >= b"\xef":
        data = _decode(data, source)
    # A vocabulary is up to a million new objects and no cycles; collecting meanwhile doubles the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        parse = orjson.loads if has_room_for_orjson(len(data)) else json.loads
        return parse(data.removeprefix("\ufeff") if isinstance(data, str) else data)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{source} is not valid JSON ({error}). Is it cut short or another kind of file?") from None
    finally:
        if collecting:
            gc.enable()


def read_json(path: PathLike) -> Any:
    return parse_json(read_bytes(path), path)


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Report bad values as faults of `source`: a file, or a part of one."""
    try:
        yield
    except (InvalidValueError, InvalidTypeError) as error:
        raise FormatError(f"{source}: {error}") from None


def write_files(contents: dict[Path, bytes]) -> None:
    """Write every file under a temporary name, and only then rename them."""
    drafts = {}
    try:
        for path, data in contents.items():
            if path.is_file() or not path.exists():  # a pipe or a device must not be replaced
                drafts[path] = path.parent / f".{path.name[:50]}.{os.urandom(4).hex()}.tmp"
            drafts.get(path, path).write_bytes(data)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise _file_error("write", path, error) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def write_file(path: PathLike, data: bytes) -> None:
    write_files({as_path(path): data})
