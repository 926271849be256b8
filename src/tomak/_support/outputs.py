"""The rule that every writer follows, so that nothing of the user's is destroyed.

1. No input is ever written over.
2. A command replaces files only with --overwrite. A `save` method replaces the files that it writes.
3. A file that would contradict the new ones is moved aside, with a warning.

`check_output` holds the first two, before the work begins. `write_output` holds the third.
"""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from tomak._support.files import PathLike, file_error, write_files
from tomak.errors import FileError

LOCK = ".tomak.lock"


def _identity(path: PathLike) -> tuple[int, int] | None:
    """The same for every name and link that leads to one file."""
    try:
        status = os.stat(0 if path == "-" else os.fspath(path).removeprefix("file://"))
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def check_output(paths: Iterable[Path], *, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
    """`paths` are all that would be replaced or moved aside. `inputs` are gone through only if one of them exists."""
    taken = {_identity(path): path for path in paths if os.path.isfile(path)}
    for given in inputs if taken else ():
        if path := taken.get(_identity(given)):
            raise FileError(f"{path} is an input, which is never written over. Choose another place for the output.")
    if not overwrite and (names := [str(path) for path in taken.values() if path.stat().st_size]):
        raise FileError(
            f"The output would take the place of {', '.join(names)}. "
            "Choose another place, or pass --overwrite (overwrite=True in Python)."
        )


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. Those that are new and stay empty are removed again."""
    new = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    try:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except FileExistsError:
            raise FileError(f"{folder} is a file. Give a folder to write to.") from None
        except OSError as error:
            raise file_error("create the folder", folder, error) from error
        yield
    finally:
        for each in new:
            with suppress(OSError):
                each.rmdir()


def write_output(folder: Path, contents: dict[Path, bytes], stale: Iterable[Path] = ()) -> None:
    """Write files into a folder, and move aside those of `stale` that they do not replace. All of it, or nothing."""
    moved = []
    with _made(folder), ExitStack() as undo:
        for path in [path for path in stale if path not in contents]:
            names = (Path(f"{path}.bak{number or ''}") for number in count())
            aside = next(name for name in names if not os.path.lexists(name))
            try:
                path.rename(aside)
            except OSError as error:
                raise file_error("move aside", path, error) from error
            undo.callback(aside.rename, path)
            moved.append(f"{path} to {aside.name}")
        write_files(contents)
        undo.pop_all()
    if moved:
        warnings.warn(f"Moved aside what would contradict the new files: {', '.join(moved)}.", stacklevel=4)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other runs out of it. The lock ends with the process."""
    import filelock

    with _made(folder):
        try:
            held = filelock.FileLock(folder / LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise FileError(f"Another run is writing to {folder}. Wait for it, or choose another folder.") from None
        with held:
            try:
                yield
            finally:
                with suppress(OSError):  # Windows cannot remove an open file; there, filelock removes it afterwards
                    (folder / LOCK).unlink()
