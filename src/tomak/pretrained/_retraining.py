"""Trains a new vocabulary for an existing pipeline."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from tomak import models, pre_tokenizers, processors, trainers
from tomak._engine.added_tokens import Entry
from tomak.errors import InvalidValueError
from tomak.pretrained._edges import blocks_of
from tomak.pretrained._named_tokens import TokenLike
from tomak.tokenizer import Tokenizer


def retrained(
    old: Tokenizer,
    texts: Iterable[str | Iterable[str]],
    vocab_size: int,
    length: int | None,
    more: list[TokenLike],
    renamed: Mapping[str, str],
    options: dict[str, Any],
) -> Tokenizer:
    pipeline = copy.deepcopy(old._pipeline())
    entries = [entry for entry in pipeline.added if entry.special] + [Entry.of(token, special=True) for token in more]
    special = [entry._replace(content=renamed.get(entry.content, entry.content)).to_token() for entry in entries]
    new = Tokenizer._of(pipeline._replace(added=(), post_processor=None, padding=None))
    kind, usual = _trainer_for(new, renamed)
    new.train_from_iterator(texts, kind(vocab_size=vocab_size, special_tokens=special, **usual | options), length)

    def renumbered(token: str) -> tuple[str, int]:
        if (id := new.token_to_id(token := renamed.get(token, token))) is None:
            raise InvalidValueError(f"The template needs the token {token!r}. Pass it in new_special_tokens.")
        return token, id

    for block in blocks_of(pipeline.post_processor, (processors.BertProcessing, processors.RobertaProcessing)):
        block.sep, block.cls = renumbered(block.sep[0]), renumbered(block.cls[0])
    for block in blocks_of(pipeline.post_processor, processors.TemplateProcessing):
        groups = {name: [*map(renumbered, group["tokens"])] for name, group in block.special_tokens.items()}
        block.special_tokens = [
            {"id": name, "tokens": [token for token, _ in group], "ids": [id for _, id in group]}
            for name, group in groups.items()
        ]
    new.post_processor = pipeline.post_processor
    return new


def _trainer_for(tokenizer: Tokenizer, renamed: Mapping[str, str]) -> tuple[Any, dict[str, Any]]:
    """The trainer's class, and the options that keep the model's conventions. Renames the model's unknown token."""
    model: Any = tokenizer.model
    if unknown := getattr(model, "unk_token", None):
        model.unk_token = renamed.get(unknown, unknown)
    marks = ("continuing_subword_prefix", "end_of_word_suffix")
    options: dict[str, Any] = {name: mark for name in marks if (mark := getattr(model, name, None))}
    if blocks_of(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        options["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    match model:
        case models.BPE():
            return trainers.BpeTrainer, options
        case models.WordPiece():
            return trainers.WordPieceTrainer, options
        case models.WordLevel():
            return trainers.WordLevelTrainer, {}
        case models.Unigram():
            unknown = None if model._unk_id is None else model.id_to_token(model._unk_id)
            return trainers.UnigramTrainer, options | {"unk_token": unknown and renamed.get(unknown, unknown)}
    raise InvalidValueError(f"There is no trainer for a {type(model).__name__}. Train backend_tokenizer with your own.")
