"""The registry of file formats. The public ways in are `tomak.load`, `tomak convert` and the methods of `Tokenizer`.

A format is a line of `FORMATS` and a module, which is imported only when a file may be of that format. It has:

- `recognizes(head)`: whether a file that starts with these bytes is certainly of this format;
- `load(file)`: the pipeline in a `File`;
- if the file also names special tokens or holds a chat template, `read_model(repository, file_name)`, which gives the
  pipeline and the settings of a pretrained class;
- if it can be written, `convert(pipeline, path)`, which gives a `Converted`, and `CANNOT_HOLD`, the fields of a
  `Pipeline` that are lost in it.
"""

from __future__ import annotations

import codecs
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from tomak._support.files import read_bytes, refuse_lfs_pointer
from tomak._support.named_tuple import NamedTuple
from tomak.errors import FormatError, InvalidValueError

if TYPE_CHECKING:
    from tomak._engine.pipeline import Pipeline
    from tomak._formats.hub import Repository

_HEAD_SIZE = 4096


class File:
    """A file to load, and the folder in which to find its companions. It is read no further than its format asks."""

    def __init__(self, path: Path, folder: Repository) -> None:
        self.path, self.folder = path, folder

    @cached_property
    def data(self) -> bytes:
        return read_bytes(self.path)

    def head(self) -> bytes:
        with suppress(OSError):  # reading the whole file gives the proper error
            if self.path.is_file():  # a pipe can be read only once
                with self.path.open("rb") as file:
                    return file.read(_HEAD_SIZE)
        return self.data[:_HEAD_SIZE]


class Converted(NamedTuple):
    """The files to write, the pipeline that the format's own library will make of them, and what a user should know."""

    files: dict[Path, bytes]
    read_back: Pipeline
    notes: list[str]


class Format(NamedTuple):
    name: str  # for `tomak convert --to`
    module_name: str
    endings: tuple[str, ...]  # of the names that stand for it
    file_names: tuple[str, ...]  # to look for in a folder, in order of preference

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module_name}")

    def convert(self, pipeline: Pipeline, path: Path) -> Converted:
        converted: Converted = self.module.convert(pipeline, path)
        if lost := [part.replace("_", "-") for part in self.module.CANNOT_HOLD if getattr(pipeline, part)]:
            converted.notes.insert(0, f"The format has no place for these, which are left out: {', '.join(lost)}.")
        return converted


_MODELS = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "sentencepiece.model", "spm.model")

# In order of preference.
FORMATS = (
    Format("tokenizer.json", "tokenizer_json", (".json",), ("tokenizer.json",)),
    Format("sentencepiece", "sentencepiece", (".model", ".spm"), _MODELS),
    Format("tekken", "tekken", ("tekken.json",), ("tekken.json",)),
    Format("vocab.json", "vocab_json", ("vocab.json", "merges.txt"), ("vocab.json",)),
    Format("vocab.txt", "vocab_txt", (".txt",), ("vocab.txt",)),
    Format("tiktoken", "tiktoken", (".tiktoken",), ("qwen.tiktoken",)),
    Format("gguf", "gguf", (".gguf",), ()),
)
FILE_NAMES = tuple(name for format in FORMATS for name in format.file_names)


def format_named(path: Path) -> Format | None:
    """The one with the longest ending that fits."""
    fitting = {ending: format for format in FORMATS for ending in format.endings if path.name.lower().endswith(ending)}
    return fitting[max(fitting, key=len)] if fitting else None


def format_of(file: File) -> Format:
    """Contents count before names: Llama 3's rank file is called tokenizer.model."""
    refuse_lfs_pointer(head := file.head().removeprefix(codecs.BOM_UTF8), file.path)
    if not head.strip():
        raise FormatError(f"{file.path} is empty. Did its download or copy fail?")
    recognized = (format for format in FORMATS if format.module.recognizes(head))
    return next(recognized, None) or format_named(file.path) or FORMATS[0]


def format_to_write(path: Path, name: str | None) -> Format:
    """The one called `name`, or else the one that the path's name stands for."""
    writable = {format.name: format for format in FORMATS if hasattr(format.module, "convert")}
    if name and name not in writable:
        raise InvalidValueError(f"--to must be one of {', '.join(writable)}, not {name!r}")
    if (found := writable[name] if name else format_named(path)) is None or found.name not in writable:
        endings = ", ".join(ending for format in writable.values() for ending in format.endings)
        raise InvalidValueError(
            f"The name {path} does not tell a format that tomak writes. End it with {endings}, "
            f"or pass --to with one of {', '.join(writable)}."
        )
    return found
