"""The folders that the commands train, extend and prune read and write."""

import os
from typing import Any

import orjson

from tomak._files import PathLike, as_path, write_file
from tomak.errors import FileError
from tomak.tokenizer import Tokenizer, load

ID_TABLE_VERSION = 1


def check_folder(folder: PathLike) -> None:
    """Fail before the work, not after it."""
    path = as_path(folder).absolute()
    if path.suffix in (".json", ".model") and not path.is_dir():
        raise FileError(f"The output is a folder with several files. Name one in place of {folder}.")
    existing = next(each for each in (path, *path.parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise FileError(f"Cannot save into {folder}: {existing} is not a folder that you can write to.")


def load_with_config(source: str) -> tuple[Tokenizer, dict[str, Any]]:
    """A folder or a Hub model also has settings to carry over, such as a chat template."""
    from tomak.pretrained import AutoTokenizer

    if as_path(source).is_file() or source.endswith((".json", ".model")):
        return load(source), {}
    wrapped = AutoTokenizer.from_pretrained(source)
    return wrapped.backend_tokenizer, wrapped._settings()


def save_with_config(tokenizer: Tokenizer, config: dict[str, Any], folder: PathLike) -> None:
    from tomak.pretrained import PreTrainedTokenizerFast

    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **config).save_pretrained(folder)


def save_id_table(folder: PathLike, name: str, table: dict[int, Any]) -> None:
    """Writes `name`.json, which has the table under `name`."""
    document = {"version": ID_TABLE_VERSION, name: table}
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE
    write_file(as_path(folder) / f"{name}.json", orjson.dumps(document, option=options))
