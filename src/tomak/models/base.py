from __future__ import annotations

import os
from array import array
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tomak import _kernel
from tomak._blocks.block import Block, Spec
from tomak._steps import Cuts
from tomak._support import checks, fast_json
from tomak._support.files import PathLike, as_path, read_json, write_files
from tomak._support.pickling import public
from tomak._text.charset import Codes
from tomak._text.token import CharToken, Token, in_bytes, in_chars
from tomak.errors import FormatError, InvalidValueError

T = TypeVar("T")
Banned = frozenset[int]  # ids that text must never become
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


class Model(Block):
    """For a model of your own, subclass this and write `tokenize` and `get_vocab`."""

    block_kind = "models"
    _cached_vocabulary: _kernel.Vocabulary  # only in a TableModel, which every built-in model is

    def tokenize(self, sequence: str) -> list[Token]:
        """The tokens of one word."""
        raise NotImplementedError(f"{type(self).__name__} must define tokenize(self, sequence)")

    def get_vocab(self) -> dict[str, int]:
        raise NotImplementedError(f"{type(self).__name__} must define get_vocab(self)")

    def token_to_id(self, token: str) -> int | None:
        return self.kernel_vocabulary.id(checks.text(token, "token"))

    @staticmethod
    def custom(model: Any) -> Model:
        """Wrap any object that has the methods `tokenize` and `get_vocab`."""
        return CustomModel(model)

    def id_to_token(self, id: int) -> str | None:
        return self.kernel_vocabulary.token(checks.count(id, "id"))

    def get_trainer(self) -> Any:
        """A trainer with default settings for this kind of model."""
        # The one import that points up the layers: `tokenizers` has this method on its models.
        from tomak.trainers.training import default_trainer

        return default_trainer(self)

    def settings_changed(self) -> None:
        vars(self)["_cached"] = {}  # a new dict, since duplicates share the old one
        super().settings_changed()

    def remembered(self, key: object, make: Callable[[], T]) -> T:
        """Keep what `make` returns until a setting changes."""
        known = vars(self).setdefault("_cached", {})
        if key not in known:
            known[key] = make()
        return known[key]  # type: ignore[no-any-return]

    @property
    def kernel_vocabulary(self) -> _kernel.Vocabulary:
        return self.remembered("vocabulary", lambda: make_vocabulary(self.get_vocab()))

    def tokenize_chars(self, word: str, banned: Banned) -> list[CharToken]:
        """What the eager run calls: a subclass's `tokenize` if there is one."""
        return in_chars(word, self.tokenize(word))

    def kernel_model(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        """The kernel's form of this model. With `alphabet` it must read bytes, or else give None."""
        return None

    def safe_cuts(self, banned: Banned) -> Cuts:
        """Where a word may be cut without changing its tokens."""
        return Cuts()

    def is_random(self) -> bool:
        return False

    def next_seed(self) -> int:
        return 0

    def irregular_ids(self) -> frozenset[int]:
        """The ids whose tokens may show other text than the vocabulary's."""
        return frozenset()

    @classmethod
    def type_in_spec(cls, spec: Spec) -> Any:
        if "type" in spec:
            return spec["type"]
        if isinstance(spec.get("vocab"), list):
            return "Unigram"
        return "BPE" if "merges" in spec else "WordPiece" if "max_input_chars_per_word" in spec else "WordLevel"


@public("tomak.types")
class CustomModel(Model):
    def __init__(self, inner: Any) -> None:
        if not hasattr(inner, "tokenize") or not hasattr(inner, "get_vocab"):
            raise checks.wrong_type(inner, "model", "an object with the methods tokenize and get_vocab")
        self._inner = inner

    def tokenize(self, sequence: str) -> list[Token]:
        return checks.items(self._inner.tokenize(sequence), "the result of tokenize")

    def get_vocab(self) -> dict[str, int]:
        return dict(self._inner.get_vocab())


class TableModel(Model):
    """A built-in model. Its vocabulary lives in the kernel, and is a dict only on request."""

    def tokenize_word(self, word: str, banned: Banned) -> list[CharToken]:
        """The definition of the model."""
        raise NotImplementedError

    def to_files(self) -> dict[str, bytes]:
        raise NotImplementedError

    def tokenize(self, sequence: str) -> list[Token]:
        return (
            in_bytes(sequence, self.tokenize_word(sequence, frozenset())) if checks.text(sequence, "sequence") else []
        )

    def tokenize_chars(self, word: str, banned: Banned) -> list[CharToken]:
        return (
            super().tokenize_chars(word, banned)
            if self.is_overridden("tokenize_chars", "tokenize")
            else self.tokenize_word(word, banned)
        )

    @property
    def kernel_vocabulary(self) -> _kernel.Vocabulary:
        return self._cached_vocabulary

    def _set_vocabulary(self, vocabulary: _kernel.Vocabulary) -> None:
        self._cached_vocabulary = vocabulary
        self.settings_changed()

    def get_vocab(self) -> dict[str, int]:
        """Every token with its id, in the order of the ids."""
        entries = zip(self.kernel_vocabulary.tokens(), self.kernel_vocabulary.ids(), strict=True)
        return dict(sorted(entries, key=lambda entry: entry[1]))

    def allowed_id(self, token: str, banned: Banned) -> int | None:
        return None if (id := self.kernel_vocabulary.id(token)) in banned else id

    def _unknown_problem(self, token: str) -> str:
        return (
            f"The text needs the unknown token {token!r}, which is not in the {type(self).__name__} vocabulary. "
            "Set unk_token to a token that is, or train with it among the special tokens."
        )

    def _unknown_id(self, token: str) -> int:
        if (id := self.kernel_vocabulary.id(token)) is None:
            raise InvalidValueError(self._unknown_problem(token))
        return id

    def _native_unknown(self, token: str) -> _kernel.Unknown:
        return _kernel.Unknown(self.kernel_vocabulary.id(token), self._unknown_problem(token))

    def _byte_tokens(self, text: str, start: int, end: int) -> list[CharToken]:
        """The tokens such as <0x41> that spell `text`, if all of them exist."""
        tokens = [BYTE_TOKENS[byte] for byte in text.encode()]
        found = [
            CharToken(id, token, start, end) for token in tokens if (id := self.kernel_vocabulary.id(token)) is not None
        ]
        return found if len(found) == len(tokens) else []

    def _native_byte_tokens(self, enabled: bool) -> _kernel.ByteTokens:
        return _kernel.ByteTokens(list(map(self.kernel_vocabulary.id, BYTE_TOKENS)) if enabled else [])

    def save(self, folder: PathLike, prefix: str | None = None, name: str | None = None) -> list[str]:
        """Write the model's own files, such as vocab.json and merges.txt, and return their paths.

        `name` is the older name of `prefix`.
        """
        start = f"{prefix or name}-" if prefix or name else ""
        contents = {as_path(folder) / (start + file): data for file, data in self.to_files().items()}
        write_files(contents)
        return list(map(str, contents))

    def to_tables(self) -> Spec:
        """The vocabulary and the like, as a file holds them."""
        return {"vocab": self.get_vocab()}

    def load_tables(self, spec: Spec) -> None:
        self._set_vocabulary(make_vocabulary(spec.get("vocab")))

    def to_json_tables(self) -> Spec:
        """`to_tables` as the kernel writes them, for JSON with sorted keys. Tokens and ids must be unique."""
        return {"vocab": fast_json.verbatim(self.kernel_vocabulary.vocab_json())}

    def to_spec(self, *, json_tables: bool = False) -> Spec:
        return super().to_spec() | (self.to_json_tables() if json_tables else self.to_tables())

    @classmethod
    def from_spec(cls, spec: Spec) -> Any:
        model = super().from_spec(spec)
        model.load_tables(spec)
        return model

    def __getstate__(self) -> Any:
        return super().__getstate__() if self.spec_type else (super().__getstate__(), self.to_tables())

    def __setstate__(self, state: Any) -> None:
        if not isinstance(state, tuple):
            return super().__setstate__(state)
        vars(self).update(state[0])
        return self.load_tables(state[1])

    def _clear_cache(self) -> None:
        """Users of `tokenizers` call this, and the next, to bound memory. Here the caches have bounds already."""

    def _resize_cache(self, capacity: int) -> None:
        pass


class ReadMerges:
    """Merges that the kernel read from a file, as ids."""

    def __init__(self, ids: Codes) -> None:
        self.ids = ids


class ScoredTokens:
    """A vocabulary with the score of each id. The kernel reads a file's scores `rounded` too, as Unigram needs them."""

    def __init__(
        self, vocabulary: _kernel.Vocabulary, scores: array[float], rounded: array[float] | None = None
    ) -> None:
        self.vocabulary, self.scores, self.rounded = vocabulary, scores, rounded


def make_vocabulary(vocab: Any) -> _kernel.Vocabulary:
    if isinstance(vocab, _kernel.Vocabulary):
        return vocab
    if not isinstance(vocab, Mapping):
        raise checks.wrong_type(vocab, "vocab", "a dict from tokens to ids")
    return _kernel.Vocabulary(list(vocab), list(vocab.values()))


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def read_vocab_json(path: PathLike) -> dict[str, int]:
    vocab = read_json(path)
    if not isinstance(vocab, dict) or not all(type(id) is int for id in vocab.values()):
        raise FormatError(f"{path} is not a vocab.json, which maps each token to an id.")
    return vocab


def vocab_json(model: Model) -> bytes:
    return fast_json.dumps(model.get_vocab())
