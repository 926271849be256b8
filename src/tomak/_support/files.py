"""Reading and writing whole files, with errors that name the file."""

import codecs
import errno
import gc
import io
import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from tomak._support.checks import wrong_type
from tomak.errors import FileError, FormatError, InvalidTypeError, InvalidValueError, MissingFileError

PathLike = str | os.PathLike[str]
LARGEST_FILE = 1 << 30
# The mark of UTF-32 comes first, because it begins with that of UTF-16.
_WIDE_ENCODINGS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise wrong_type(path, "path", "a str or a Path")
    if "\0" in str(found := Path(path)):
        raise InvalidValueError(f"The path {path!r:.80} has a NUL character")
    return found


def file_error(action: str, path: PathLike, error: OSError) -> FileError:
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
        raise file_error("read", path, error) from error
    if max(size, len(data)) > LARGEST_FILE:
        raise FormatError(f"{path} is over the 1 GB limit for a tokenizer's file. Is it the right file?")
    refuse_lfs_pointer(data, path)
    return data


def refuse_lfs_pointer(head: bytes, source: object) -> None:
    if head.startswith(b"version https://git-lfs"):
        raise FormatError(f"{source} is a Git LFS pointer, not the file itself. Run `git lfs pull` to get it.")


def _text_of(data: bytes, source: object) -> str:
    encoding = next((name for name, marks in _WIDE_ENCODINGS.items() if data.startswith(marks)), "utf-8")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line, name = data[: error.start].decode(encoding, "replace").count("\n") + 1, error.encoding.upper()
        raise FormatError(f"{source}, line {line}: not valid {name}. Is the file cut short or not text?") from None


def read_text(path: PathLike) -> str:
    return _text_of(read_bytes(path), path)


def read_lines(path: PathLike) -> list[str]:
    """Only LF and CR LF end a line: tokens hold the other line breaks."""
    lines = read_text(path).split("\n")
    return [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]


def parse_json(data: bytes | str, source: object) -> Any:
    """Not `fast_json`, which refuses the Infinity that configurations hold."""
    text = data.removeprefix("\ufeff") if isinstance(data, str) else _text_of(data, source)
    # A vocabulary is up to a million new objects and no cycles; collecting meanwhile doubles the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        value = json.loads(text)
        # This fails on half of a surrogate pair, which `json` lets through.
        if "\\u" in text and re.search(r"\\u[dD][89a-fA-F]", text):
            json.dumps(value, ensure_ascii=False).encode()
        return value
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


def _begin_draft(draft: Path, target: Path) -> None:
    """An empty file with the permissions and the owner of the one that it will replace."""
    if not target.exists():
        draft.touch(exist_ok=False)
        return
    if not os.access(target, os.W_OK):  # a rename would pass over the protection
        raise PermissionError(errno.EACCES, "the file is read-only")
    old = target.stat()
    draft.touch(0o600, exist_ok=False)
    if os.name == "posix":
        with suppress(OSError):  # only root may give a file away, and some file systems have no owners
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    draft.chmod(stat.S_IMODE(old.st_mode))


def write_files(contents: dict[Path, bytes]) -> None:
    """Write every file under a temporary name, and only then rename them. A symbolic link's target is written."""
    drafts = {}
    try:
        for path, data in contents.items():
            if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
                path.write_bytes(data)
                continue
            target = Path(os.path.realpath(path))
            draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
            drafts[draft] = target
            _begin_draft(draft, target)
            draft.write_bytes(data)
        for draft, path in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise file_error("write", path, error) from error
    finally:
        for draft in drafts:
            with suppress(OSError):
                draft.unlink()


def write_file(path: PathLike, data: bytes) -> None:
    write_files({as_path(path): data})
