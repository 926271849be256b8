"""A training run: count the words, learn a model from them, and only then touch the tokenizer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tomak._engine.added_tokens import Entry
from tomak._engine.pipeline import Pipeline
from tomak._support import checks
from tomak._support.files import PathLike
from tomak._text.byte_alphabet import ALPHABET
from tomak.errors import InvalidTypeError
from tomak.models import Model
from tomak.trainers.base import Trainer, large_count
from tomak.trainers.counting import Texts, WordCounts, count_words
from tomak.trainers.merges import BpeTrainer, WordPieceTrainer
from tomak.trainers.parity import ParityBpeTrainer
from tomak.trainers.progress import Report, progress, warn
from tomak.trainers.unigram import UnigramTrainer
from tomak.trainers.word_level import WordLevelTrainer

_TRAINERS = (BpeTrainer, WordPieceTrainer, UnigramTrainer, WordLevelTrainer)


def default_trainer(model: Model) -> Trainer:
    for kind in _TRAINERS:
        if isinstance(model, kind._trains):
            return kind()
    raise InvalidTypeError(f"No trainer can train a {type(model).__name__}. Use BPE, WordPiece, Unigram or WordLevel.")


def checked_trainer(pipeline: Pipeline, trainer: Trainer | None) -> Trainer:
    if trainer is None:
        return default_trainer(pipeline.model)
    if isinstance(trainer, ParityBpeTrainer):
        raise InvalidTypeError("A ParityBpeTrainer needs each language apart. Call its own train_from_iterator.")
    if not isinstance(trainer, _TRAINERS):
        raise checks.wrong_type(trainer, "trainer", "a trainer from tomak.trainers")
    if not isinstance(pipeline.model, trainer._trains):
        raise InvalidTypeError(
            f"{type(trainer).__name__} can only train a {trainer._trains.__name__}. This tokenizer's model is a "
            f"{type(pipeline.model).__name__}, which needs a {type(default_trainer(pipeline.model)).__name__}."
        )
    return trainer


def train_on_files(pipeline: Pipeline, files: Iterable[PathLike], trainer: Trainer | None, **reading: Any) -> Pipeline:
    from tomak._documents import read_documents

    if reading.get("separator") is None and reading.get("per", "line") == "line":
        reading = {"per": "line", "keep_endings": True} | reading  # as `tokenizers` reads files
    return train_on_texts(pipeline, read_documents(files, **reading), trainer)


def train_on_texts(pipeline: Pipeline, texts: Texts, trainer: Trainer | None, length: int | None = None) -> Pipeline:
    trainer, length = checked_trainer(pipeline, trainer), checks.optional(large_count)(length, "length")
    limit = trainer.memory_limit
    return _train(
        pipeline, trainer, lambda report: count_words(pipeline, texts, memory_limit=limit, length=length, report=report)
    )


def train_on_counts(pipeline: Pipeline, counts: WordCounts, trainer: Trainer | None) -> Pipeline:
    """A trainer with a `memory_limit` may drop words from `counts`."""
    return _train(pipeline, checked_trainer(pipeline, trainer), lambda _: counts)


def _train(pipeline: Pipeline, trainer: Trainer, count: Callable[[Report], WordCounts]) -> Pipeline:
    trained = twin(pipeline.model)
    with progress(trainer.show_progress, trainer._progress_format()) as report:
        counts = count(report)
        trainer.learn_model(counts, trained, report)
    counts.warn_of_dropped()
    _warn_of_size(len(trained.kernel_vocabulary), trainer)
    _warn_of_missing_bytes(pipeline, trained, trainer)
    trainer._word_count = len(counts)

    # The old added tokens stay, but their old ids may now belong to other tokens.
    specials = [Entry.of(token, special=True) for token in trainer.special_tokens]
    added = (*(entry._replace(id=-1) for entry in pipeline.added), *specials)
    vars(pipeline.model).update(vars(trained))  # users hold on to the model object
    pipeline.model.settings_changed()
    return pipeline._replace(added=added)


def twin(model: Model) -> Any:
    """A copy that shares the model's tables, which are only ever replaced whole."""
    copy = Model.__new__(type(model))
    vars(copy).update(vars(model))
    return copy


def _warn_of_size(size: int, trainer: Trainer) -> None:
    outcome = f"The vocabulary has {size:,} tokens, not the {trainer.vocab_size:,} of vocab_size"
    if size < trainer.vocab_size:
        way_out = "Train on more text" + (", lower min_frequency," if getattr(trainer, "min_frequency", 0) > 1 else ",")
        warn(f"{outcome}: the text offers no more. {way_out} or lower vocab_size.")
    elif size > trainer.vocab_size:
        warn(f"{outcome}: the special tokens and the alphabet need that many. Raise vocab_size, or limit the alphabet.")


def _warn_of_missing_bytes(pipeline: Pipeline, model: Model, trainer: Trainer) -> None:
    missing = sum(model.token_to_id(char) is None for char in ALPHABET)
    if pipeline.is_byte_level and missing and not isinstance(trainer, WordLevelTrainer):
        warn(
            f"The byte-level vocabulary lacks {missing} of the 256 bytes, so it cannot encode every text. "
            "Train with initial_alphabet=pre_tokenizers.ByteLevel.alphabet()."
        )
