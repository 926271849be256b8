"""The arguments of `SentencePieceTrainer.train`, from keywords or from a string of flags."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, fields
from typing import Any

from tomak.errors import InvalidValueError
from tomak.sentencepiece._model import SentencePieceError

_TRUTHS = dict.fromkeys(["", "1", "t", "true", "y", "yes"], True) | dict.fromkeys(["0", "f", "false", "n", "no"], False)
# Not the csv module: here a line break is text, and what follows a closing quote is dropped.
_ITEM = re.compile(r'"((?:[^"]|"")*)[^,]*|([^,]+)')

# SentencePiece's other arguments, each with the one value under which it asks for nothing.
_ONLY_DEFAULT: dict[str, Any] = {
    "pretokenization_delimiter": "",
    "use_all_vocab": False,
    "seed_sentencepieces_file": "",
    "auto_character_coverage": False,
    "self_test_sample_size": 0,
    "enable_differential_privacy": False,
    "differential_privacy_noise_level": 0.0,
    "differential_privacy_clipping_threshold": 0,
    "normalization_rule_tsv": "",
    "denormalization_rule_tsv": "",
    "escape_whitespaces": True,
    "accept_language": "",
    "pretokenizer": "None",
    "normalizer": "None",
    "allow_inconsistent_pretokenization": False,
}


@dataclass
class TrainerArguments:
    input: tuple[str, ...] = ()
    input_format: str = "text"
    input_sentence_size: int = 0
    shuffle_input_sentence: bool = True
    max_sentence_length: int = 4192
    model_prefix: str = ""
    vocabulary_output_piece_score: bool = True

    model_type: str = "unigram"
    vocab_size: int = 8000
    hard_vocab_limit: bool = True
    character_coverage: float = 0.9995
    required_chars: str = ""
    byte_fallback: bool = False
    max_sentencepiece_length: int = 16
    seed_sentencepiece_size: int = 0  # 0 leaves it to the trainer
    shrinking_factor: float = 0.75
    num_sub_iterations: int = 2

    normalization_rule_name: str = "nmt_nfkc"
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    treat_whitespace_as_suffix: bool = False
    split_by_unicode_script: bool = True
    split_by_number: bool = True
    split_by_whitespace: bool = True
    split_digits: bool = False
    allow_whitespace_only_pieces: bool = False

    control_symbols: tuple[str, ...] = ()
    user_defined_symbols: tuple[str, ...] = ()
    unk_id: int = 0
    bos_id: int = 1
    eos_id: int = 2
    pad_id: int = -1
    unk_piece: str = "<unk>"
    bos_piece: str = "<s>"
    eos_piece: str = "</s>"
    pad_piece: str = "<pad>"
    unk_surface: str = " ⁇ "

    num_threads: int = 0
    # These two hold whatever their values: there is no log, and the trainers always count in 64 bits.
    minloglevel: int = 0
    train_extremely_large_corpus: bool = False


def from_flags(flags: str) -> dict[str, str]:
    """
    >>> from_flags("--vocab_size=100 --byte_fallback")
    {'vocab_size': '100', 'byte_fallback': ''}
    """
    return dict(flag.removeprefix("--").partition("=")[::2] for flag in flags.split(" ") if flag.strip())


def _converted(name: str, value: Any, default: Any) -> Any:
    """To the type of the default. As in SentencePiece, every value may be given as text."""
    if isinstance(default, tuple):
        if isinstance(value, list | tuple):
            return tuple(map(str, value))
        if isinstance(value, os.PathLike):
            return (os.fspath(value),)
        return tuple(bare or quoted.replace('""', '"') for quoted, bare in _ITEM.findall(str(value)) if quoted or bare)
    try:
        return _TRUTHS[str(value).lower()] if isinstance(default, bool) else type(default)(str(value))
    except (KeyError, ValueError):
        raise InvalidValueError(f"{name} must be of the type {type(default).__name__}, not {value!r:.80}") from None


def read_arguments(given: dict[str, Any]) -> TrainerArguments:
    defaults = {field.name: field.default for field in fields(TrainerArguments)} | _ONLY_DEFAULT
    values = {}
    for name, value in given.items():
        if name not in defaults:
            raise SentencePieceError(f"SentencePieceTrainer.train has no argument {name!r:.80}.")
        if name not in _ONLY_DEFAULT:
            values[name] = _converted(name, value, defaults[name])
        elif _converted(name, value, defaults[name]) != defaults[name]:
            raise NotImplementedError(f"tomak.sentencepiece cannot train with {name}={value!r:.80}. Leave it out.")
    return TrainerArguments(**values)
