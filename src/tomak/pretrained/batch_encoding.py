"""What a call returns: a mapping of columns, with the way back from tokens to the text."""

from __future__ import annotations

import importlib
from collections import UserDict
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from tomak._support import checks
from tomak._support.pickling import PICKLE_VERSION, check_pickle_version, public
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError, MissingExtraError
from tomak.pretrained import _acceptance

tensor_kind = checks.optional(checks.one_of("np", "pt"))


@public("tomak.types")
class CharSpan(NamedTuple):
    start: int
    end: int


@public("tomak.types")
class TokenSpan(NamedTuple):
    start: int
    end: int


def torch() -> ModuleType:
    try:
        return importlib.import_module("torch")
    except ModuleNotFoundError as error:
        raise MissingExtraError('return_tensors="pt" needs PyTorch: run `pip install torch`, or pass "np".') from error


def to_tensor(name: str, values: Any, kind: str) -> Any:
    """Rows of unequal length make an array of arrays for NumPy, and an error for PyTorch."""
    import numpy as np

    if kind == "pt" and torch().is_tensor(values):
        return values
    try:
        array = np.asarray(values)
    except ValueError:
        if kind == "pt":
            raise InvalidValueError(
                f"The rows of {name} differ in length, so they make no tensor. Pass padding=True and truncation=True."
            ) from None
        array = np.empty(len(values), object)
        for at, row in enumerate(values):
            array[at] = np.asarray(row)
    if not array.size:
        array = array.astype(np.int64)
    if kind == "np":
        return array
    if array.dtype.kind not in "biuf":
        raise InvalidValueError(f"{name} does not hold numbers, so it makes no tensor. Remove that column.")
    listed_floats = array.dtype == np.float64 and not isinstance(values, np.ndarray)
    return torch().from_numpy(array.astype(np.float32) if listed_floats else array)


class BatchEncoding(UserDict[str, Any], _acceptance.Accepted):
    """Columns such as `input_ids`, also readable as attributes. An int index gives that row's Encoding.

    Each lookup takes a position in the only text, or a row and then a position.

    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> batch = tomak.PreTrainedTokenizerFast(tokenizer_object=words)(["red fox", "fox"])
    >>> batch.input_ids, batch.char_to_token(0, 4)
    ([[1, 2], [2]], 1)
    """

    _encodings: list[Encoding] | Callable[[], list[Encoding]] | None = None

    def __init__(
        self,
        data: Mapping[str, Any] | None = None,
        encoding: Encoding | Sequence[Encoding] | None = None,
        tensor_type: str | None = None,
        prepend_batch_axis: bool = False,
        n_sequences: int | None = None,
    ) -> None:
        self.data = dict(data or {})
        if encoding is not None:
            self._encodings = [encoding] if isinstance(encoding, Encoding) else list(encoding)
        self.convert_to_tensors(tensor_type, prepend_batch_axis)

    def _counterparts(self) -> list[_acceptance.Place]:
        return _acceptance.BATCH

    @property
    def encodings(self) -> list[Encoding] | None:
        if callable(encodings := self._encodings):
            encodings = self._encodings = encodings()
        return encodings

    @property
    def is_fast(self) -> bool:
        return self._encodings is not None

    @property
    def n_sequences(self) -> int | None:
        return self.encodings[0].n_sequences if self.encodings else None

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            return self.data[key]
        if isinstance(key, slice) and not self.is_fast:
            return {name: column[key] for name, column in self.data.items()}
        return self._rows()[key]

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["data"][name]
        except KeyError:
            raise AttributeError(f"This BatchEncoding has no {name!r}") from None

    def __getstate__(self) -> dict[str, Any]:
        return {"version": PICKLE_VERSION, "data": self.data, "encodings": self.encodings}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state["version"])
        self.data, self._encodings = state["data"], state["encodings"]

    def convert_to_tensors(self, tensor_type: str | None = None, prepend_batch_axis: bool = False) -> BatchEncoding:
        if kind := tensor_kind(tensor_type, "return_tensors"):
            self.data = {
                name: to_tensor(name, [column] if prepend_batch_axis else column, kind)
                for name, column in self.data.items()
            }
        return self

    def to(self, device: Any, *, non_blocking: bool = False) -> BatchEncoding:
        """Move the PyTorch tensors to a device. They hold ids, so a dtype in its place changes nothing."""
        if type(device).__name__ != "dtype":
            self.data = {
                name: column.to(device=device, non_blocking=non_blocking) if hasattr(column, "to") else column
                for name, column in self.data.items()
            }
        return self

    def _rows(self) -> list[Encoding]:
        if (encodings := self.encodings) is None:
            raise InvalidValueError(
                "This BatchEncoding has columns only. Tokens, words and offsets come with the result of "
                "calling a fast tokenizer, not with that of pad() or of a PreTrainedTokenizer."
            )
        return encodings

    def _locate(self, first: int, second: int | None) -> tuple[Encoding, int]:
        return (self._rows()[0], first) if second is None else (self._rows()[first], second)

    def _locate_token(self, first: int, second: int | None) -> tuple[Encoding, int]:
        row, token = self._locate(first, second)
        return row, token + len(row) if token < 0 else token

    def tokens(self, batch_index: int = 0) -> list[str]:
        return self._rows()[batch_index].tokens

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        return self._rows()[batch_index].sequence_ids

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        return self._rows()[batch_index].word_ids

    words = word_ids

    def token_to_sequence(self, batch_or_token_index: int, token_index: int | None = None) -> int | None:
        row, token = self._locate_token(batch_or_token_index, token_index)
        return row.token_to_sequence(token)

    def token_to_word(self, batch_or_token_index: int, token_index: int | None = None) -> int | None:
        row, token = self._locate_token(batch_or_token_index, token_index)
        return row.token_to_word(token)

    def token_to_chars(self, batch_or_token_index: int, token_index: int | None = None) -> CharSpan | None:
        row, token = self._locate_token(batch_or_token_index, token_index)
        return (span := row.token_to_chars(token)) and CharSpan(*span)

    def word_to_tokens(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> TokenSpan | None:
        row, word = self._locate(batch_or_word_index, word_index)
        return (span := row.word_to_tokens(word, sequence_index)) and TokenSpan(*span)

    def word_to_chars(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> CharSpan | None:
        row, word = self._locate(batch_or_word_index, word_index)
        return (span := row.word_to_chars(word, sequence_index)) and CharSpan(*span)

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        row, char = self._locate(batch_or_char_index, char_index)
        return row.char_to_token(char, sequence_index)

    def char_to_word(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        row, char = self._locate(batch_or_char_index, char_index)
        return row.char_to_word(char, sequence_index)
