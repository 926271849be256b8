"""The tokenizers that a playground offers. They are fixed at its start: a request can only choose among them."""

import copy
import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tomak._support import checks
from tomak._support.files import PathLike, as_path
from tomak.analysis import Embeddings
from tomak.errors import FileError, InvalidValueError
from tomak.playground._chats import load_for_chats, template_source
from tomak.tokenizer import Tokenizer, load
from tomak.tokenizer.tools import as_tokenizer, unknown_id

Sources = Iterable[PathLike] | Mapping[str, PathLike | Tokenizer | Embeddings]

# Each family of model once, the first three being the ones shown at first. None is gated.
DEFAULT_SOURCES = (
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
    "google/flan-t5-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "answerdotai/ModernBERT-base",
)


class Served:
    """A tokenizer, and the ways to its chat template and its model's embeddings if it has them."""

    def __init__(self, source: PathLike | Tokenizer | Embeddings) -> None:
        self._embeddings = source if isinstance(source, Embeddings) else None
        self._weights: PathLike | None = None
        self._loading, self._loading_template = threading.Lock(), threading.Lock()
        self._chat_source: PathLike | None = None
        self._for_chats: Any = copy.deepcopy(source) if getattr(source, "chat_template", None) else None
        if isinstance(source, str | os.PathLike):
            self.tokenizer, self._weights = load(source), _weights_of(source)
            self._chat_source = template_source(source)
        else:
            self.tokenizer = copy.copy(source.tokenizer if isinstance(source, Embeddings) else as_tokenizer(source))
        # Some files carry these settings from training, and the page is to show the whole text.
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self._kinds = {
            id: "special" for id, token in self.tokenizer.get_added_tokens_decoder().items() if token.special
        }
        if (unknown := unknown_id(self.tokenizer)) is not None:
            self._kinds[unknown] = "unknown"

    def summary(self) -> dict[str, Any]:
        return {
            "model": type(self.tokenizer.model).__name__,
            "vocab_size": self.tokenizer.get_vocab_size(),
            "embeddings": "loaded" if self._embeddings is not None else "on_request" if self._weights else "none",
            "chat": self._for_chats is not None or self._chat_source is not None,
        }

    def kind(self, id: int) -> str:
        return self._kinds.get(id, "normal")

    def for_chats(self) -> Any:
        """The pretrained class, which has the template. It is made when first asked for."""
        with self._loading_template:
            if self._for_chats is None and self._chat_source is not None:
                self._for_chats = load_for_chats(self._chat_source)
            if self._for_chats is None or not self._for_chats.chat_template:
                raise InvalidValueError("This tokenizer has no chat template.")
            return self._for_chats

    def embeddings(self) -> Embeddings:
        """Read when first asked for, since they are far larger than a tokenizer."""
        with self._loading:
            if self._embeddings is None:
                if self._weights is None:
                    raise InvalidValueError("This tokenizer came without a model's weights, so it has no embeddings.")
                self._embeddings = Embeddings.from_pretrained(self._weights, self.tokenizer)
            return self._embeddings


def _weights_of(source: PathLike) -> PathLike | None:
    if not (path := as_path(source)).exists():
        return None if path.suffix.lower() == ".gguf" else source  # a name on the Hub
    folder = path.parent if path.name == "tokenizer.json" else path
    return folder if any(folder.glob("*.safetensors")) else None


def _short_name(source: PathLike) -> str:
    """
    >>> _short_name("Qwen/Qwen2.5-0.5B"), _short_name("runs/korean/tokenizer.json")
    ('Qwen2.5-0.5B', 'korean')
    """
    path = Path(os.path.abspath(as_path(source)))
    if path.name in ("tokenizer.json", "tokenizer.model"):
        return path.parent.name
    return path.stem if path.is_file() else path.name


def _named(sources: Iterable[PathLike]) -> dict[str, PathLike]:
    """Short names, except where two would be the same."""
    listed = checks.items(sources, "tokenizers")
    if not all(isinstance(source, str | os.PathLike) for source in listed):
        raise checks.wrong_type(listed, "tokenizers", "a list of sources, or a dict from names to tokenizers")
    short = {os.fspath(source): _short_name(source) for source in listed}
    names = list(short.values())
    return {name if name and names.count(name) == 1 else source: source for source, name in short.items()}


def _load_defaults() -> dict[str, Served]:
    """As many as can be had, so that the playground also starts offline."""
    served = {}
    for name, source in _named(DEFAULT_SOURCES).items():
        try:
            served[name] = Served(source)
        except FileError as error:
            warnings.warn(f"Leaving out {name}: {error}", stacklevel=2)
    return served


def load_all(sources: Sources | None) -> dict[str, Served]:
    if sources is None:
        served = _load_defaults()
    else:
        named = sources if isinstance(sources, Mapping) else _named(sources)
        served = {checks.text(name, "a tokenizer's name"): Served(source) for name, source in named.items()}
    if not served:
        raise InvalidValueError("The playground has no tokenizer to show. Name a file, a folder or a model on the Hub.")
    return served
