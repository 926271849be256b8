"""What the ready-made tokenizers share: each holds a Tokenizer and hands calls on to it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from tomak import decoders, pre_tokenizers
from tomak._engine.added_tokens import AddedToken
from tomak._support import checks
from tomak._support.aliases import EncodeInput
from tomak._support.files import PathLike
from tomak.encoding import Encoding
from tomak.tokenizer import Tokenizer

P = ParamSpec("P")
R = TypeVar("R")
Files = PathLike | Iterable[PathLike]
Texts = Iterable[str | Iterable[str]]
Tokens = Iterable[str | AddedToken]


def _forwarded(method: Callable[Concatenate[Tokenizer, P], R]) -> Callable[Concatenate[BaseTokenizer, P], R]:
    @wraps(method)
    def call(self: BaseTokenizer, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return method(self._tokenizer, *args, **kwargs)

    return call


def _attribute(name: str) -> Any:
    return property(
        lambda self: getattr(self._tokenizer, name), lambda self, value: setattr(self._tokenizer, name, value)
    )


def listed(files: Files) -> Iterable[PathLike]:
    return [files] if isinstance(files, str | os.PathLike) else files


def mark_special(tokenizer: Tokenizer, *tokens: str | AddedToken) -> None:
    """Make those of `tokens` special that the vocabulary has."""
    tokenizer.add_special_tokens([text for text in map(str, tokens) if tokenizer.token_to_id(text) is not None])


def show_spaces(tokenizer: Tokenizer, replacement: str, add_prefix_space: bool) -> None:
    scheme = "always" if add_prefix_space else "never"
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(replacement, prepend_scheme=scheme)
    tokenizer.decoder = decoders.Metaspace(replacement, prepend_scheme=scheme)


class BaseTokenizer:
    """A Tokenizer with the `parameters` that it was made from, which its repr shows."""

    def __init__(self, tokenizer: Tokenizer, parameters: dict[str, Any] | None = None) -> None:
        if not isinstance(tokenizer, Tokenizer):
            raise checks.wrong_type(tokenizer, "tokenizer", "a tomak.Tokenizer")
        self._tokenizer, self._parameters = tokenizer, parameters or {}

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value}" for name, value in self._parameters.items())
        return f"Tokenizer(vocabulary_size={self.get_vocab_size()}, {parameters})"

    model = _attribute("model")
    normalizer = _attribute("normalizer")
    pre_tokenizer = _attribute("pre_tokenizer")
    post_processor = _attribute("post_processor")
    decoder = _attribute("decoder")
    padding = _attribute("padding")
    truncation = _attribute("truncation")

    add_tokens = _forwarded(Tokenizer.add_tokens)
    async_decode_batch = _forwarded(Tokenizer.async_decode_batch)
    decode = _forwarded(Tokenizer.decode)
    decode_batch = _forwarded(Tokenizer.decode_batch)
    encode = _forwarded(Tokenizer.encode)
    encode_ids = _forwarded(Tokenizer.encode_ids)
    get_added_tokens_decoder = _forwarded(Tokenizer.get_added_tokens_decoder)
    get_vocab = _forwarded(Tokenizer.get_vocab)
    get_vocab_size = _forwarded(Tokenizer.get_vocab_size)
    id_to_token = _forwarded(Tokenizer.id_to_token)
    no_padding = _forwarded(Tokenizer.no_padding)
    no_truncation = _forwarded(Tokenizer.no_truncation)
    num_special_tokens_to_add = _forwarded(Tokenizer.num_special_tokens_to_add)
    post_process = _forwarded(Tokenizer.post_process)
    save = _forwarded(Tokenizer.save)
    to_str = _forwarded(Tokenizer.to_str)
    token_to_id = _forwarded(Tokenizer.token_to_id)

    # These differ from Tokenizer's in the names or the order of their arguments.

    def add_special_tokens(self, special_tokens: Tokens) -> int:
        return self._tokenizer.add_special_tokens(special_tokens)

    def enable_padding(
        self,
        direction: str = "right",
        pad_to_multiple_of: int | None = None,
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
    ) -> None:
        self._tokenizer.enable_padding(direction, pad_id, pad_type_id, pad_token, length, pad_to_multiple_of)

    def enable_truncation(self, max_length: int, stride: int = 0, strategy: str = "longest_first") -> None:
        self._tokenizer.enable_truncation(max_length, stride, strategy)

    def encode_batch(
        self, inputs: Iterable[EncodeInput], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        return self._tokenizer.encode_batch(inputs, is_pretokenized, add_special_tokens)

    async def async_encode_batch(
        self, inputs: Iterable[EncodeInput], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        return await self._tokenizer.async_encode_batch(inputs, is_pretokenized, add_special_tokens)

    async_encode_batch_fast = async_encode_batch

    def normalize(self, sequence: str) -> str:
        normalizer = self._tokenizer.normalizer
        return checks.text(sequence, "sequence") if normalizer is None else normalizer.normalize_str(sequence)

    def save_model(self, directory: PathLike, prefix: str | None = None) -> list[str]:
        """Write the model's own files, such as vocab.json and merges.txt. Returns their paths."""
        model: Any = self._tokenizer.model
        return list(model.save(directory, prefix=prefix))
