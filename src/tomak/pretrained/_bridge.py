"""Real `transformers` tokenizers on tomak's engine. Only the object at hand changes; nothing is patched."""

from __future__ import annotations

import importlib
from typing import Any, TypeVar

from tomak._formats import tokenizer_json
from tomak._support.files import parse_json, reading
from tomak.errors import InvalidTypeError, InvalidValueError, MissingExtraError
from tomak.tokenizer import Tokenizer

T = TypeVar("T")


def engine_like(foreign: Any) -> Tokenizer:
    """The equal of a Tokenizer from the `tokenizers` library."""
    try:
        text = foreign.to_str()
    except Exception as error:  # that library raises a bare Exception
        raise InvalidValueError(
            f"This tokenizer cannot be copied ({error}). Build its custom blocks on a tomak.Tokenizer instead."
        ) from error
    document = parse_json(text, "the tokenizer")
    if document["model"].get("type") == "Unigram":
        document["model"]["exact_scores"] = True  # they are the scores in use, not ones that it has yet to parse
    with reading("the tokenizer"):
        engine = Tokenizer.from_pipeline(tokenizer_json.from_document(document))
    engine.encode_special_tokens = getattr(foreign, "encode_special_tokens", False)
    return engine


def accelerate(hf_tokenizer: T) -> T:
    """Swap tomak's engine into a tokenizer from `transformers`, and return it. Its class and its ids stay."""
    backend = getattr(hf_tokenizer, "_tokenizer", None)
    if not hasattr(backend, "to_str"):
        raise InvalidTypeError(
            f"accelerate needs a fast tokenizer from transformers, not a {type(hf_tokenizer).__name__}. "
            "For a processor or a pipeline, pass its .tokenizer."
        )
    if not isinstance(backend, Tokenizer):
        hf_tokenizer._tokenizer = engine_like(backend)  # type: ignore[attr-defined]
    return hf_tokenizer


def to_transformers(engine: Tokenizer, settings: dict[str, Any], name_or_path: str) -> Any:
    try:
        transformers = importlib.import_module("transformers")
    except ModuleNotFoundError as error:
        raise MissingExtraError("to_transformers needs that package: run `pip install transformers`.") from error
    extra = settings.pop("additional_special_tokens", [])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=engine, **settings)
    # Set afterwards, since the constructors of versions 4 and 5 disagree on both.
    setattr(
        tokenizer,
        "additional_special_tokens" if transformers.__version__[:2] == "4." else "extra_special_tokens",
        extra,
    )
    tokenizer._pad_token_type_id = settings["pad_token_type_id"]
    tokenizer.name_or_path = name_or_path  # the constructor would look it up on the Hub, and might alter the pipeline
    return tokenizer


def patch_transformers() -> Any:
    """Put every tokenizer that transformers loads from now on on tomak's engine."""
    raise NotImplementedError
