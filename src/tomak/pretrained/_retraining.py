"""Trains a new vocabulary for an existing pipeline."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from tomak import models, pre_tokenizers, trainers
from tomak._engine.added_tokens import AddedToken, Entry
from tomak.errors import InvalidValueError
from tomak.pretrained._edges import blocks_of, renumber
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
    pipeline = copy.deepcopy(old.to_pipeline())
    entries = [entry for entry in pipeline.added if entry.special] + [Entry.of(token, special=True) for token in more]
    special = [entry._replace(content=renamed.get(entry.content, entry.content)).to_token() for entry in entries]
    new = Tokenizer.from_pipeline(pipeline._replace(added=(), post_processor=None, padding=None))
    kind, usual = _trainer_for(new, renamed)
    unknown = getattr(new.model, "unk_token", None)
    if unknown and unknown not in map(str, special):  # or text outside the new vocabulary would be an error
        special.append(AddedToken(unknown, special=True))
    new.train_from_iterator(texts, kind(vocab_size=vocab_size, special_tokens=special, **usual | options), length)
    renumber(pipeline.post_processor, new, renamed)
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
            return trainers.BpeTrainer, options | {"byte_fallback": model.byte_fallback}
        case models.WordPiece():
            return trainers.WordPieceTrainer, options
        case models.WordLevel():
            return trainers.WordLevelTrainer, {}
        case models.Unigram():
            unknown = None if model.unk_id is None else model.id_to_token(model.unk_id)
            return trainers.UnigramTrainer, options | {"unk_token": unknown and renamed.get(unknown, unknown)}
    raise InvalidValueError(f"There is no trainer for a {type(model).__name__}. Train backend_tokenizer with your own.")
