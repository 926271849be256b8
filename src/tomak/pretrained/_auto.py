"""Chooses the class for a saved tokenizer."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from tomak._support.files import PathLike
from tomak.errors import InvalidTypeError, InvalidValueError, MissingFileError
from tomak.pretrained import _pieces
from tomak.pretrained._catalog import (
    CLASS_OF_TYPE,
    GENERIC,
    GENERIC_NAMES,
    OVERRULING,
    READER_OF_TYPE,
    REFUSED,
    SUPPORTED,
)
from tomak.pretrained._fast import PreTrainedTokenizerFast
from tomak.pretrained._folder import SavedTokenizer

# The families that a folder's files can tell, if nothing names one. The first that has all its files is taken.
_TOLD_BY_FILES = ("Bert", "GPT2", "XLMRoberta", "T5", "Llama", "DebertaV2")
_NAMES = {name.lower(): name for name in (*SUPPORTED, *REFUSED)} | {name.lower(): GENERIC for name in GENERIC_NAMES}
_NAMES["layoutlm"] = "Bert"  # a class of transformers 4


class AutoTokenizer:
    """Loads a model's tokenizer with the class of its family.

    >>> type(tomak.AutoTokenizer.from_pretrained("openai-community/gpt2")).__name__
    'GPT2Tokenizer'
    """

    def __init__(self) -> None:
        raise InvalidTypeError("Call AutoTokenizer.from_pretrained(name_or_folder) to get a tokenizer.")

    @staticmethod
    def from_pretrained(pretrained_model_name_or_path: PathLike, **options: Any) -> PreTrainedTokenizerFast | Any:
        """Load the tokenizer of a model from a folder or the Hub. No code from there is ever run.

        `revision`, `subfolder`, `token`, `cache_dir`, `local_files_only` and `force_download` say where to look,
        and `gguf_file` names a GGUF file there. Other keywords override the saved settings.
        """
        asked = options.pop("tokenizer_type", None)
        folder = SavedTokenizer(pretrained_model_name_or_path, options)
        if folder.gguf_file or (folder.file and folder.whole_model_file()):
            return PreTrainedTokenizerFast._from_folder(folder)
        if asked:
            if (name := CLASS_OF_TYPE.get(asked) or _known_name(asked)) is None:
                raise InvalidValueError(f"tokenizer_type={asked!r:.80} is not known. Pass a model type such as 'bert'.")
            return _load(name, folder)
        declared, model_type = folder.declared_class(), folder.model_type()
        by_type = CLASS_OF_TYPE.get(model_type or "")
        named = _known_name(declared) if declared else by_type
        # Like transformers, take a known class in place of the repository's unless its code is asked for.
        if (own := folder.own_class()) and (options.get("trust_remote_code") or named is None):
            raise InvalidValueError(
                f"{folder.source} names a class of its own under auto_map, {own!r:.80}, and tomak never runs a "
                "repository's code. Load it with transformers. If its tokenizer.json is all that you need, "
                "call PreTrainedTokenizerFast.from_pretrained."
            )
        if by_type == GENERIC or model_type in OVERRULING:
            return _load(by_type or GENERIC, folder)
        return _load(named or GENERIC, folder)


def _known_name(class_name: str) -> str | None:
    return _NAMES.get(class_name.lower().removesuffix("fast").removesuffix("tokenizer"))


def _family(name: str) -> Any:
    return getattr(import_module("tomak.pretrained"), f"{name}Tokenizer")


def _load(name: str, folder: SavedTokenizer) -> Any:
    if name in REFUSED:
        raise InvalidValueError(
            f"{folder.source} needs {name}Tokenizer, which tomak does not have. Load it with transformers; if that "
            "gives a fast tokenizer, pass it to tomak.accelerate. If its tokenizer.json is all that you need, "
            "call PreTrainedTokenizerFast.from_pretrained."
        )
    if name == GENERIC or (_family(name).is_fast and folder.whole_model_file()):
        if folder.tokenizer_file or folder.whole_model_file():
            return PreTrainedTokenizerFast._from_folder(folder)
        name = _reader_of_older_files(folder)
    elif name == "Llama" and _is_byte_level(folder):
        return PreTrainedTokenizerFast._from_folder(folder)  # as with DeepSeek, the name is all that is Llama's
    return _family(name)._from_folder(folder)


def _is_byte_level(folder: SavedTokenizer) -> bool:
    return folder.backend is not None and folder.backend.to_pipeline().is_byte_level


def _reader_of_older_files(folder: SavedTokenizer) -> str:
    """The family that stands in for the generic class, which reads only a tokenizer.json."""
    declared, model_type = folder.declared_class(), folder.model_type()
    if not declared and not model_type:
        return _family_by_files(folder)
    name = _known_name(declared) if declared else GENERIC
    if name == GENERIC:
        name = READER_OF_TYPE.get(model_type or "") or ("Llama" if folder.find("tokenizer.model") else None)
    if name is None or name in REFUSED:
        raise MissingFileError(
            f"{folder.source} has no tokenizer.json, and tomak cannot build a tokenizer for "
            f"{declared or model_type!r:.80} from other files; it never runs a repository's code. "
            "If it works like a known family, use that class."
        )
    folder.config = {"padding_side": "right", "legacy": True} | folder.config  # the generic class's defaults
    return name


def _family_by_files(folder: SavedTokenizer) -> str:
    for name in _TOLD_BY_FILES:
        family = _family(name)
        needed = {key: file for key, file in family.vocab_files_names.items() if key not in family._optional_files}
        if folder.file and folder.file.suffix == ".model" and folder.file.name not in needed.values():
            continue
        if None in (files := folder.files(needed)).values():
            continue
        if name == "T5" and "<eod>" in _pieces.read(files["vocab_file"]).kinds:
            return "XLNet"  # the two give their files the same name
        return name
    if folder.file:
        raise InvalidValueError(f"{folder.file} does not tell its family. Load it with a class such as T5Tokenizer.")
    raise MissingFileError(
        f"{folder.source} has no vocabulary: "
        "no tokenizer.json, vocab.txt, vocab.json with merges.txt, or SentencePiece model."
    )
