"""SentencePiece's `SentencePieceTrainer`, over the sentencepiece recipes."""

from __future__ import annotations

import random
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

from tomak._formats.model_proto import MODEL_TYPES, ROLES, Description
from tomak._formats.sentencepiece import to_pipeline
from tomak._support import checks, resources
from tomak._support.files import write_files
from tomak._support.outputs import check_output
from tomak._support.pickling import public
from tomak.errors import FileError, InvalidValueError
from tomak.models.base import BYTE_TOKENS
from tomak.models.sentencepiece import SPACE
from tomak.sentencepiece._arguments import TrainerArguments, from_flags, read_arguments
from tomak.sentencepiece._model import SentencePieceError, as_text


@public("tomak.sentencepiece")
class SentencePieceTrainer:
    """Trains a `.model` that SentencePiece reads too. The pieces are those of tomak's trainers."""

    @staticmethod
    def train(arg: str | None = None, logstream: IO[str] | None = None, **arguments: Any) -> None:
        """Learn from the files `input` or from `sentence_iterator`, and write to `model_prefix` or `model_writer`.

        `arg` may hold the arguments as flags, such as "--input=a.txt --model_prefix=m". An argument that tomak cannot
        honour is an error that names it. `logstream` stays empty, since there is no log.

        >>> lines = ["low lower"]
        >>> SentencePieceTrainer.train(sentence_iterator=lines, model_prefix="m", model_type="bpe", vocab_size=12)
        >>> tomak.sentencepiece.SentencePieceProcessor("m.model").encode("lower", out_type=str)
        ['▁low', 'e', 'r']
        """
        given: dict[str, Any] = from_flags(checks.text("" if arg is None else arg, "arg")) | arguments
        sentences = given.pop("sentence_iterator", given.pop("sentence_reader", None))
        writer = given.pop("model_writer", None)
        asked = read_arguments(given)
        if bool(asked.input) == (sentences is not None):
            raise SentencePieceError("Pass either input or sentence_iterator.")
        if writer is None and not asked.model_prefix:
            raise SentencePieceError("Pass model_prefix or model_writer, to say where the model goes.")
        model_path, vocab_path = Path(f"{asked.model_prefix}.model"), Path(f"{asked.model_prefix}.vocab")
        if writer is None:
            check_output([model_path, vocab_path], overwrite=True, inputs=asked.input)
            if not model_path.parent.is_dir():
                raise SentencePieceError(f"model_prefix is in the folder {model_path.parent}, which does not exist.")

        try:
            model = _learn(asked, _chosen(asked, _lines(asked.input) if sentences is None else sentences))
        except (InvalidValueError, FileError) as error:
            raise SentencePieceError(str(error)) from error
        if writer is not None:
            writer.write(model.to_bytes())
            return
        line = "{}\t{:g}\n" if asked.vocabulary_output_piece_score else "{}\n"
        listing = "".join(map(line.format, model.pieces, model.scores))
        write_files({model_path: model.to_bytes(), vocab_path: listing.encode()})

    Train = train


def _lines(paths: Iterable[str]) -> Iterator[str]:
    from tomak._documents import read_documents

    return read_documents(list(paths), format="text", per="line")


def _chosen(asked: TrainerArguments, sentences: Iterable[Any]) -> Iterator[str]:
    """All sentences, or the first `input_sentence_size`, or a sample of as many, which is the same each time."""
    usable, size = (
        _usable(asked, sentences),
        checks.whole(0, 2**63 - 1)(asked.input_sentence_size, "input_sentence_size"),
    )
    if not size:
        yield from usable
        return
    sample, draw = list(islice(usable, size)), random.Random(0).randrange
    for seen, sentence in enumerate(usable if asked.shuffle_input_sentence else (), size + 1):
        if (place := draw(seen)) < size:
            sample[place] = sentence
    yield from sample


def _usable(asked: TrainerArguments, sentences: Iterable[Any]) -> Iterator[str]:
    from tomak.trainers.progress import warn

    if isinstance(sentences, str | bytes):
        raise checks.wrong_type(sentences, "sentence_iterator", "an iterator of texts")
    too_long = 0
    for given in sentences:
        if len((sentence := as_text(given).rstrip("\r\n")).encode(errors="replace")) > asked.max_sentence_length:
            too_long += 1
        elif sentence:
            yield sentence
    if too_long:
        warn(
            f"Sentences of more than max_sentence_length={asked.max_sentence_length} bytes were skipped: {too_long:,}."
        )


def _reserved(asked: TrainerArguments) -> tuple[dict[int, str], dict[str, str]]:
    """The pieces that are not learned: by id, and with their kinds."""
    places: dict[int, str] = {}
    kinds: dict[str, str] = {}
    for role in ("unk", *ROLES):
        id, piece = getattr(asked, f"{role}_id"), getattr(asked, f"{role}_piece")
        if id < 0 and role != "unk":
            continue
        if not 0 <= id < asked.vocab_size or id in places or piece in kinds or not piece:
            raise InvalidValueError(
                f"{role}_id={id} and {role}_piece={piece!r:.80} must differ from the other special ids and pieces, "
                "and the id must be from 0 to below vocab_size."
            )
        places[id], kinds[piece] = piece, "unknown" if role == "unk" else "control"

    users = list(asked.user_defined_symbols)
    if asked.model_type == "word":  # which looks up whole words, with their space
        users = [each for piece in users for each in dict.fromkeys([piece, SPACE + piece.removeprefix(SPACE)])]
    symbols = {"control": asked.control_symbols, "user_defined": users, "byte": BYTE_TOKENS * asked.byte_fallback}
    free, seen = (id for id in count() if id not in places), {asked.unk_piece, ""}
    for kind, pieces in symbols.items():
        for piece in pieces:
            if piece in seen:
                raise InvalidValueError(f"The symbol {piece!r:.80} is empty, is given twice, or is the unknown piece.")
            if piece not in kinds:  # a role keeps its id, and only changes its kind
                places[next(free)] = piece
            kinds[piece] = kind
            seen.add(piece)
    return places, kinds


def _learn(asked: TrainerArguments, sentences: Iterable[str]) -> Description:
    from tomak.trainers.progress import TrainingWarning, warn

    checks.one_of("text")(asked.input_format or "text", "input_format")
    asked = replace(asked, model_type=checks.one_of(*MODEL_TYPES)(asked.model_type, "model_type"))
    places, kinds = _reserved(asked)
    if (room := asked.vocab_size - len(places)) < 1:
        raise InvalidValueError(f"vocab_size is {asked.vocab_size}, but {len(places)} pieces are reserved. Raise it.")
    if 0 < asked.num_threads < resources.thread_count():
        warn(f"num_threads={asked.num_threads} does not limit tomak's threads. Set TOMAK_NUM_THREADS for that.")

    recipe = _recipe(asked, kinds, room)
    own_pieces = len(recipe.description.pieces)
    counts = recipe.count(sentences)
    with warnings.catch_warnings():  # a size that differs from the one asked for is judged below
        warnings.filterwarnings("ignore", ".*vocab_size", TrainingWarning)
        recipe.learn(counts)
    trained: Description = recipe.description
    learned = list(zip(trained.pieces, trained.scores, strict=True))[own_pieces:]
    size = len(places) + len(learned)
    if size > asked.vocab_size:
        raise InvalidValueError(
            f"Vocabulary size is smaller than required_chars: {asked.vocab_size} vs {size}. "
            "Raise vocab_size, or lower character_coverage."
        )
    if size < asked.vocab_size and asked.hard_vocab_limit and asked.model_type != "char":
        raise InvalidValueError(
            f"Vocabulary size too high ({asked.vocab_size}). Please set it to a value <= {size}, "
            "or pass hard_vocab_limit=False."
        )
    if max(places) >= size:
        raise InvalidValueError(f"{places[max(places)]} has the id {max(places)}, but the text gives {size} pieces.")
    rest = iter(learned)
    pieces, scores = zip(*((places[id], 0.0) if id in places else next(rest) for id in range(size)), strict=True)
    return replace(
        trained,
        pieces=list(pieces),
        scores=list(scores),
        kinds=kinds,
        unk_surface=asked.unk_surface,
        roles={role: getattr(asked, f"{role}_piece") for role in ROLES},
    )


def _recipe(asked: TrainerArguments, kinds: dict[str, str], room: int) -> Any:
    """A recipe that learns `room` pieces after those that it reserves itself."""
    from tomak import pre_tokenizers
    from tomak._training.recipes import prepare
    from tomak._training.recipes.recipe import TrainingRequest
    from tomak.sentencepiece._stretches import Stretches

    own = ("<unk>", "<s>", "</s>", SPACE, *BYTE_TOKENS)
    users = [piece for piece, kind in kinds.items() if kind == "user_defined" and piece not in own]
    others = [piece for piece, kind in kinds.items() if kind != "user_defined" and piece not in own]
    recipe: Any = prepare(
        f"sentencepiece-{asked.model_type}",
        TrainingRequest(2**31, others, None, False),
        character_coverage=asked.character_coverage,
        max_piece_length=asked.max_sentencepiece_length,
        user_symbols=users,
        normalization=asked.normalization_rule_name,
        keep_spaces=not asked.remove_extra_whitespaces,
        byte_fallback=asked.byte_fallback,
    )
    description, trainer, counter = recipe.description, recipe.trainer, recipe.tokenizer
    trainer.vocab_size = len(description.pieces) + room
    description.add_dummy_prefix = asked.add_dummy_prefix
    description.treat_whitespace_as_suffix = asked.treat_whitespace_as_suffix
    counter.normalizer = to_pipeline(description).normalizer
    if asked.model_type in ("unigram", "bpe"):
        counter.pre_tokenizer = pre_tokenizers.Sequence(
            [*list(counter.pre_tokenizer.leaf_blocks())[:-1], Stretches(asked)]
        )
        trainer.initial_alphabet = [SPACE, *asked.required_chars.replace(" ", "")]
    elif asked.required_chars:
        raise NotImplementedError(f"tomak.sentencepiece cannot train a {asked.model_type} model with required_chars.")
    if asked.model_type == "unigram":
        trainer.shrinking_factor, trainer.n_sub_iterations = asked.shrinking_factor, asked.num_sub_iterations
        trainer.seed_size = asked.seed_sentencepiece_size or None
    return recipe
