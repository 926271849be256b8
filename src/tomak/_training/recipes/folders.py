"""The folders that the commands train, extend and prune read and write."""

import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tomak._support import fast_json
from tomak._support.files import PathLike, as_path, read_bytes
from tomak._support.outputs import check_output, write_output
from tomak.errors import FileError, InvalidValueError
from tomak.pretrained import AutoTokenizer, PreTrainedTokenizerFast
from tomak.pretrained.saving import tokenizer_files
from tomak.tokenizer import Tokenizer

ID_TABLE_VERSION = 1


class OutputFolder:
    """Where a tokenizer will be saved. Making one checks the place, so as to fail before the work, not after it."""

    def __init__(self, folder: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> None:
        self.path, self.overwrite = as_path(folder), overwrite
        if self.path.suffix in (".json", ".model") and not self.path.is_dir():
            raise FileError(f"The output is a folder with several files. Name one in place of {folder}.")
        existing = next(each for each in (self.path, *self.path.absolute().parents) if each.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise FileError(f"Cannot save into {folder}: {existing} is not a folder that you can write to.")
        check_output(tokenizer_files(folder), overwrite=overwrite, inputs=inputs)

    def save(self, tokenizer: PreTrainedTokenizerFast, more: dict[str, bytes]) -> None:
        """Write what AutoTokenizer reads, and `more` files, in one step."""
        with tempfile.TemporaryDirectory() as draft:
            saved = tokenizer.save_pretrained(draft)
            files = {Path(path).name: read_bytes(path) for path in saved} | more
        earlier = tokenizer_files(self.path)
        check_output(earlier, overwrite=self.overwrite)  # another run may have finished first
        write_output(self.path, {self.path / name: data for name, data in files.items()}, earlier)


def folders_for(
    sizes: Iterable[int], folder: PathLike, overwrite: bool, inputs: Callable[[], Iterable[PathLike]] = tuple
) -> dict[int, OutputFolder]:
    """A folder within `folder` for each vocabulary size."""
    return {size: OutputFolder(as_path(folder) / str(size), overwrite, inputs()) for size in sizes}


def load_to_change(source: str) -> PreTrainedTokenizerFast:
    """With the file's truncation and padding. A folder or a Hub model also has its class and its settings."""
    if as_path(source).is_file() or source.endswith((".json", ".model")):
        return PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_pretrained(source))
    if not isinstance(tokenizer := AutoTokenizer.from_pretrained(source), PreTrainedTokenizerFast):
        raise InvalidValueError(
            f"{source} has a {type(tokenizer).__name__}, which is Python code, so its vocabulary cannot be changed. "
            "Use a model that has a tokenizer.json."
        )
    return tokenizer


def id_table(name: str, table: dict[int, Any]) -> dict[str, bytes]:
    """The file `name`.json, which has the table under `name`."""
    document = {"version": ID_TABLE_VERSION, name: table}
    return {f"{name}.json": fast_json.dumps(document) + b"\n"}
