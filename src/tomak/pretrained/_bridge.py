"""Real `transformers` tokenizers on tomak's engine. Nothing global changes without `patch_transformers`."""

from __future__ import annotations

import copy
import functools
import importlib
import logging
import os
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from tomak._formats import tokenizer_json
from tomak._support.files import parse_json, reading
from tomak.decoders import DecodeStream
from tomak.errors import InvalidTypeError, InvalidValueError, MissingExtraError, TomakError
from tomak.tokenizer import Tokenizer

T = TypeVar("T")
_STREAM_USERS = ("tokenizers", "transformers", "vllm", "sglang")


def imported(module: str, user: str) -> ModuleType:
    """A module of transformers, or of the `tokenizers` that comes with it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{user} needs transformers: run `pip install transformers`.") from error


def foreign_like(engine: Tokenizer) -> Any:
    """The equal of our Tokenizer in the `tokenizers` library."""
    library = imported("tokenizers", "Parsing a response from ids")
    try:
        return library.Tokenizer.from_str(engine.to_str())
    except Exception as error:  # that library raises a bare Exception
        raise InvalidValueError(
            f"transformers cannot read ids with this tokenizer ({error}). Decode them, and pass the text."
        ) from error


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
    transformers = imported("transformers", "to_transformers")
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


class TransformersPatch:
    """What `patch_transformers` returns. The patch lasts until each of these is undone, or its `with` block ends."""

    def undo(self) -> None:
        """Put transformers and `tokenizers` back as they were. Tokenizers that are loaded stay on tomak's engine."""
        with _lock:
            _patches.discard(self)
            while _restorers and not _patches:
                _restorers.pop()()

    def __enter__(self) -> TransformersPatch:
        return self

    def __exit__(self, *error: object) -> None:
        self.undo()


_lock = threading.RLock()
_patches: set[TransformersPatch] = set()
_restorers: list[Callable[[], None]] = []


def patch_transformers() -> TransformersPatch:
    """Accelerate every fast tokenizer that transformers loads from now on, in this process.

    `tokenizers.decoders.DecodeStream` then takes the tokenizers of both libraries.

    >>> import transformers
    >>> with tomak.patch_transformers():
    ...     tokenizer = transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
    >>> isinstance(tokenizer.backend_tokenizer, tomak.Tokenizer)
    True
    """
    base = imported("transformers", "patch_transformers").PreTrainedTokenizerBase
    decoders = imported("tokenizers.decoders", "patch_transformers")
    with _lock:
        if not _patches:
            _restorers.extend([_patch_streams(decoders.DecodeStream), _patch_loading(base)])
        _patches.add(patch := TransformersPatch())
    return patch


def patch_for_vllm() -> None:
    """The plugin that vLLM calls in each of its processes. To install tomak is not yet to ask for it."""
    if os.environ.get("TOMAK_VLLM") == "1":
        patch_transformers()


def _patch_loading(base: Any) -> Callable[[], None]:
    original = vars(base)["from_pretrained"]

    @functools.wraps(original.__func__)
    def from_pretrained(cls: type, *args: Any, **kwargs: Any) -> Any:
        tokenizer = original.__func__(cls, *args, **kwargs)
        if _patches and hasattr(getattr(tokenizer, "_tokenizer", None), "to_str"):
            try:
                accelerate(tokenizer)
            except TomakError as error:  # the program loaded this tokenizer before the patch, and still must
                logging.getLogger("tomak").warning("%s keeps its own engine. %s", tokenizer.name_or_path, error)
        return tokenizer

    def restore() -> None:
        # If another library has wrapped ours since, that wrapper stays, and ours does nothing.
        if vars(base)["from_pretrained"] is ours:
            base.from_pretrained = original

    base.from_pretrained = ours = classmethod(from_pretrained)  # type: ignore[var-annotated]
    return restore


def _patch_streams(original: Any) -> Callable[[], None]:
    class EitherStream:
        """Becomes the DecodeStream of one library or the other, on seeing the tokenizer of its first step."""

        def __init__(self, ids: Any = None, skip_special_tokens: bool | None = False) -> None:
            self._arguments = None if ids is None else list(ids), bool(skip_special_tokens)
            self._stream: Any = None

        def step(self, tokenizer: Any, id: Any) -> Any:
            if self._stream is None:
                self._stream = (DecodeStream if isinstance(tokenizer, Tokenizer) else original)(*self._arguments)
            return self._stream.step(tokenizer, id)

        def __copy__(self) -> EitherStream:
            twin = EitherStream(*self._arguments)
            twin._stream = copy.copy(self._stream)
            return twin

    def replace(old: type, new: type) -> None:
        # Modules that imported the class by name hold their own reference to it.
        for name, module in sys.modules.copy().items():
            namespace = getattr(module, "__dict__", {}) if name.partition(".")[0] in _STREAM_USERS else {}
            if namespace.get("DecodeStream") is old:
                namespace["DecodeStream"] = new

    replace(original, EitherStream)
    return lambda: replace(EitherStream, original)
