"""The Tokenizer: a pipeline of blocks, compiled on first use and again after any change."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import update_wrapper
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from tomak import _kernel
from tomak._blocks.block import clock
from tomak._engine.encode.native_batch import Batch, encode_inputs, short_texts
from tomak._engine.options import Shape, Truncation, arrange
from tomak._engine.pipeline import Pipeline
from tomak._engine.state import TokenizerState
from tomak._formats import tokenizer_json
from tomak._support import checks
from tomak._support.aliases import EncodeInput, InputSequence
from tomak._support.files import PathLike, read_bytes, reading, write_file
from tomak.encoding import Encoding
from tomak.encoding.ragged import Ragged
from tomak.processors.base import checked_sides

if TYPE_CHECKING:
    from tomak._explain import Explanation
    from tomak.trainers import Trainer


F = TypeVar("F", bound=Callable[..., Encoding])


def _with_quick_path(encode: F) -> F:
    """The kernel answers the usual call of `encode` itself, once that has filled in `_quick`."""
    return cast(F, update_wrapper(_kernel.QuickEncode(encode, clock), encode))


class Tokenizer(TokenizerState):
    """Turns text into ids and back: added tokens, normalizer, pre-tokenizer, model, then post-processor.

    Threads and forked children may share one.
    """

    @staticmethod
    def _of(pipeline: Pipeline, source: object = "the tokenizer") -> Tokenizer:
        tokenizer = object.__new__(Tokenizer)
        with reading(source):
            tokenizer._become(pipeline)
        return tokenizer

    # Loading and saving

    @staticmethod
    def from_file(path: PathLike) -> Tokenizer:
        """Read a tokenizer.json."""
        return Tokenizer.from_pipeline(tokenizer_json.read(read_bytes(path), path), path)

    @staticmethod
    def from_str(json: str) -> Tokenizer:
        return Tokenizer.from_pipeline(tokenizer_json.read(checks.text(json, "json"), "the string"))

    @staticmethod
    def from_buffer(buffer: bytes) -> Tokenizer:
        if not isinstance(buffer, bytes | bytearray | memoryview):
            raise checks.wrong_type(buffer, "buffer", "bytes")
        return Tokenizer.from_pipeline(tokenizer_json.read(bytes(buffer), "the buffer"))

    @staticmethod
    def from_pretrained(
        identifier: PathLike, revision: str | None = "main", token: str | bool | None = None, **options: Any
    ) -> Tokenizer:
        """Load from the Hub or a folder, with the file's truncation and padding. `options` are those of `load`."""
        from tomak._formats.hub import Repository
        from tomak._formats.sources import read_source

        return Tokenizer.from_pipeline(read_source(Repository(identifier, revision, token, **options)), identifier)

    @staticmethod
    def from_sentencepiece(path: PathLike) -> Tokenizer:
        """Read a SentencePiece `.model`, with that library's exact ids."""
        from tomak._formats import sentencepiece

        return Tokenizer.from_pipeline(sentencepiece.read(read_bytes(path), path), path)

    @staticmethod
    def from_tiktoken(path: PathLike, pattern: str, special_tokens: Mapping[str, int] | None = None) -> Tokenizer:
        """Read a tiktoken rank file. `pattern` is a regex in tiktoken's dialect, or a name such as "cl100k"."""
        from tomak._formats import tiktoken

        return Tokenizer.from_pipeline(tiktoken.read(read_bytes(path), path, pattern, special_tokens), path)

    def to_str(self, pretty: bool = False) -> str:
        return tokenizer_json.write(self.to_pipeline(), pretty=pretty).decode()

    def save(self, path: PathLike, pretty: bool = True) -> None:
        """Write a tokenizer.json."""
        write_file(path, tokenizer_json.write(self.to_pipeline(), pretty=pretty))

    def save_sentencepiece(self, path: PathLike) -> None:
        """Write a SentencePiece `.model`, if that format can hold this tokenizer."""
        from tomak._formats import sentencepiece

        write_file(path, sentencepiece.write(self.to_pipeline()))

    def save_tiktoken(self, path: PathLike) -> None:
        """Write the rank file of a byte-level BPE tokenizer."""
        from tomak._formats import tiktoken

        write_file(path, tiktoken.write(self.to_pipeline()))

    def __getstate__(self) -> bytes:
        """The tokenizer.json, as in `tokenizers`. Pickles hold more, and do not use it."""
        return tokenizer_json.write(self.to_pipeline(), pretty=False)

    def __setstate__(self, state: bytes | dict[str, Any]) -> None:
        if isinstance(state, dict):
            self._unpickle(state)
        else:
            self._become(tokenizer_json.read(state, "the state"))

    # Encoding

    @_with_quick_path
    def encode(
        self,
        sequence: InputSequence,
        pair: InputSequence | None = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
    ) -> Encoding:
        """Encode a text or a pair. With `is_pretokenized`, each is a list of words."""
        seen_at, quick = self._quick
        if seen_at != clock.now:
            now, plain = clock.now, self._truncation is None and self._padding is None
            quick = short_texts(self._program()) if plain else None
            self._quick = now, quick
        if quick is not None and pair is None and not is_pretokenized and sequence is not None:
            encoding = quick.encode(sequence, not add_special_tokens)
            if encoding is not None:
                return encoding
        shape, second = self._shape(add_special_tokens), None if pair is None else [pair]
        return Batch(self._program(), shape, [sequence], second, pre_split=is_pretokenized).encodings()[0]

    def _shape(self, add_special_tokens: bool) -> Shape:
        return Shape(bool(add_special_tokens), self._truncation, self._padding)

    def encode_batch(
        self, input: Iterable[EncodeInput], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        """Encode texts and pairs on all cores."""
        return encode_inputs(self._program(), self._shape(add_special_tokens), input, is_pretokenized)

    encode_batch_fast = encode_batch

    def encode_ids(
        self, texts: str | Iterable[str], *, add_special_tokens: bool = True, max_length: int | None = None
    ) -> Ragged:
        """The ids of many texts in one flat array: the fastest way. Default truncation and padding do not apply."""
        program, given = self._program(), _as_texts(texts)
        truncation = None if max_length is None else Truncation.checked(max_length)
        if (around := program.around[bool(add_special_tokens)]) is None:
            rows = Batch(program, Shape(bool(add_special_tokens), truncation), given).lists("ids")
            return Ragged(np.fromiter(chain(*rows), np.uint32), np.cumsum([0, *map(len, rows)], dtype=np.int64))
        longest = truncation and truncation.budget(sum(map(len, around)))
        return Ragged(*program.rows(given, longest=longest, around=around).take_arrays())

    @overload
    def count(self, texts: str, *, add_special_tokens: bool = True) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def count(self, texts: Iterable[str], *, add_special_tokens: bool = True) -> NDArray[np.int64]: ...
    def count(self, texts: str | Iterable[str], *, add_special_tokens: bool = True) -> int | NDArray[np.int64]:
        """The number of tokens in a text, or an array with that of each text. No ids are kept."""
        program = self._program()
        if (around := program.around[bool(add_special_tokens)]) is None:
            starts = self.encode_ids(texts, add_special_tokens=add_special_tokens).starts
        else:
            _, starts = program.rows(_as_texts(texts), keep_ids=False, around=around).take_arrays()
        return int(starts[1]) if isinstance(texts, str) else np.diff(starts)

    def encode_nbest(self, sequence: str, n: int, add_special_tokens: bool = True) -> list[tuple[Encoding, float]]:
        """The `n` best encodings under a Unigram model, best first, each with its sum of scores."""
        from tomak._engine.nbest import best_encodings

        found = best_encodings(self.to_pipeline(), sequence, n)
        return [(self.post_process(encoding, None, add_special_tokens), score) for encoding, score in found]

    def post_process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        """Truncate, apply the post-processor, and pad."""
        sides = checked_sides(encoding, pair)
        result = arrange(sides, self.post_processor, self._shape(add_special_tokens))
        if self._padding:
            self._padding.apply_to_batch([result])
        return result

    def explain(self, text: str, *, add_special_tokens: bool = True) -> Explanation:
        """Each stage's output for a text, down to the model's own steps."""
        from tomak._explain import explain

        return explain(self.to_pipeline(), text, add_special_tokens=add_special_tokens)

    # Training

    def train(self, files: Iterable[PathLike], trainer: Trainer | None = None, **reading: Any) -> None:
        """Learn a new vocabulary from files, by default line by line. `reading` goes to the corpus reader."""
        from tomak.trainers.training import train_on_files

        self._become(train_on_files(self.to_pipeline(), files, trainer, **reading))

    def train_from_iterator(
        self, iterator: Iterable[str | Iterable[str]], trainer: Trainer | None = None, length: int | None = None
    ) -> None:
        """Learn a new vocabulary from texts or batches of texts. `length` is for the progress bar."""
        from tomak.trainers.training import train_on_texts

        self._become(train_on_texts(self.to_pipeline(), iterator, trainer, length))

    # Decoding

    def decode(self, ids: Iterable[int], skip_special_tokens: bool = True) -> str:
        """The text of some ids. Ids that the vocabulary lacks are skipped."""
        return self._decoding().text(ids, bool(skip_special_tokens))

    def decode_batch(self, sequences: Iterable[Iterable[int]], skip_special_tokens: bool = True) -> list[str]:
        return self._decoding().texts(tuple(checks.items(sequences, "sequences")), bool(skip_special_tokens))

    def decode_bytes(self, ids: Iterable[int], skip_special_tokens: bool = True) -> bytes:
        """Like `decode`, but incomplete characters stay as their bytes."""
        return self._decoding().raw(ids, bool(skip_special_tokens))

    # The same calls for asyncio: they run on a thread, and leave the event loop free.

    async def async_encode(
        self,
        sequence: InputSequence,
        pair: InputSequence | None = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
    ) -> Encoding:
        import asyncio

        return await asyncio.to_thread(self.encode, sequence, pair, is_pretokenized, add_special_tokens)

    async def async_encode_batch(
        self, input: Iterable[EncodeInput], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        import asyncio

        return await asyncio.to_thread(self.encode_batch, input, is_pretokenized, add_special_tokens)

    async_encode_batch_fast = async_encode_batch

    async def async_decode_batch(
        self, sequences: Iterable[Iterable[int]], skip_special_tokens: bool = True
    ) -> list[str]:
        import asyncio

        return await asyncio.to_thread(self.decode_batch, sequences, skip_special_tokens)


def _as_texts(texts: str | Iterable[str]) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(checks.items(texts, "texts"))


def load(
    source: PathLike,
    *,
    revision: str | None = None,
    token: str | bool | None = None,
    subfolder: str | None = None,
    cache_dir: PathLike | None = None,
    local_files_only: bool = False,
) -> Tokenizer:
    """Load a tokenizer from a file, a folder or a name on the Hugging Face Hub. Cached files need no network.

    Truncation and padding are off, whatever the file says: many files carry the settings of whoever saved them.
    """
    tokenizer = Tokenizer.from_pretrained(
        source, revision, token, subfolder=subfolder, cache_dir=cache_dir, local_files_only=local_files_only
    )
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
