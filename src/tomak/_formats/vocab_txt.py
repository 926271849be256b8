"""BERT's vocab.txt: a token on each line."""

import re
from pathlib import Path

from tomak._engine.pipeline import Pipeline
from tomak._formats import Converted, File, families
from tomak._formats.vocab_files import CANNOT_HOLD as CANNOT_HOLD
from tomak._formats.vocab_files import Config, notes_for, read_config, with_tokens
from tomak._support.files import reading
from tomak.errors import FormatError, InvalidValueError
from tomak.models import WordPiece


def recognizes(head: bytes) -> bool:
    """Any text could be one, so only its name tells."""
    return False


def load(file: File) -> Pipeline:
    config, model = read_config(file.folder), WordPiece.from_file(file.path)
    with reading(f"{file.path} with its configuration"):
        model.unk_token = config.token("unk_token", "[UNK]")
        if model.token_to_id(model.unk_token) is None:
            raise FormatError(
                f"{file.path} has no line {model.unk_token}. Is it cut short or not a vocab.txt? "
                "For another unknown token, use models.WordPiece.from_file(path, unk_token=...)."
            )
        return _as_bert(model, config)


def _as_bert(model: WordPiece, config: Config) -> Pipeline:
    """Unless the configuration says, text is lowercased if no word in the vocabulary has a capital."""
    cased = any(re.fullmatch("[A-Z][a-z]*", token) for token in model.kernel_vocabulary.tokens())
    cleaning = {name: config[key] for key, name in families.BERT_CLEANING.items() if config.get(key) is not None}
    tokens = {role: config.token(role, usual) for role, usual in families.BERT_TOKENS.items()}
    sep, cls = (
        None if (id := model.token_to_id(tokens[role])) is None else (tokens[role], id)
        for role in ("sep_token", "cls_token")
    )
    return with_tokens(families.bert(model, sep, cls, **{"lowercase": not cased} | cleaning), tokens.values(), config)


def convert(pipeline: Pipeline, path: Path) -> Converted:
    if not isinstance(model := pipeline.model, WordPiece):
        raise InvalidValueError(f"A vocab.txt holds a WordPiece model, and this one is {type(model).__name__}.")
    read_back = _as_bert(WordPiece(model.get_vocab(), model.unk_token), Config())
    return Converted({path: model.to_files()["vocab.txt"]}, read_back, notes_for(pipeline, "BERT"))
