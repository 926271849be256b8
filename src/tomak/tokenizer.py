"""The Tokenizer: a pipeline of blocks, compiled on first use and again after any change."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from tomak import _checks, _kernel
from tomak._block import PICKLE_VERSION, Setting, check_pickle_version, clock
from tomak._engine.added_tokens import AddedToken, AddedVocabulary, Entry
from tomak._engine.batch import Batch, SingleTexts, encode_inputs
from tomak._engine.compiled import Compiled
from tomak._engine.decoding import Decoding
from tomak._engine.pipeline import Pipeline
from tomak._engine.plan import Plan, Program
from tomak._engine.ragged import Ragged
from tomak._engine.shape import Padding, Shape, Truncation, arrange
from tomak._files import PathLike, read_bytes, reading, write_file
from tomak.decoders import Decoder
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError
from tomak.formats import _tokenizer_json
from tomak.formats._hub import Repository
from tomak.models import Model
from tomak.normalizers import Normalizer
from tomak.pre_tokenizers import PreTokenizer
from tomak.processors import PostProcessor

if TYPE_CHECKING:
    from tomak._explain import Explanation
    from tomak.trainers import Trainer

InputSequence = str | Sequence[str]
EncodeInput = InputSequence | tuple[InputSequence, InputSequence]

_SHORT_TEXT = 1 << 15  # longer ones are worth sharing among threads
_new = object.__new__
_adding = [threading.Lock()]
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _adding.__setitem__(0, threading.Lock()))


class Tokenizer:
    """Turns text into ids and back: added tokens, normalizer, pre-tokenizer, model, then post-processor.

    Threads and forked children may share one.
    """

    model = Setting(Model._adopt)
    normalizer = Setting(_checks.optional(Normalizer._adopt))
    pre_tokenizer = Setting(_checks.optional(PreTokenizer._adopt))
    post_processor = Setting(_checks.optional(PostProcessor._adopt))
    decoder = Setting(_checks.optional(Decoder._adopt))
    surrogates = Setting(_checks.one_of("error", "replace"))
    """Whether a lone surrogate in a text is an "error", or is read as U+FFFD ("replace")."""
    _changed_at = 0

    def __init__(self, model: Model) -> None:
        self._become(Pipeline(model))

    def _become(self, pipeline: Pipeline) -> None:
        """Take over all of a pipeline, or nothing of it."""
        model, added = Model._adopt(pipeline.model, "model"), AddedVocabulary()
        if pipeline.added:
            added.add(pipeline.added, model)
        self._compiled: Compiled | None = None
        self._quick: tuple[int, tuple[SingleTexts, SingleTexts] | None] = (-1, None)
        self._added, self._truncation, self._padding = added, pipeline.truncation, pipeline.padding
        self._encode_special_tokens, self.surrogates = pipeline.encode_special_tokens, pipeline.surrogates
        self.model, self.normalizer, self.pre_tokenizer = model, pipeline.normalizer, pipeline.pre_tokenizer
        self.post_processor, self.decoder = pipeline.post_processor, pipeline.decoder

    @staticmethod
    def _of(pipeline: Pipeline, source: object = "the tokenizer") -> Tokenizer:
        tokenizer = _new(Tokenizer)
        with reading(source):
            tokenizer._become(pipeline)
        return tokenizer

    def _pipeline(self) -> Pipeline:
        blocks = (self.model, self.normalizer, self.pre_tokenizer, self.post_processor, self.decoder)
        added = tuple(self._added.entries())
        return Pipeline(*blocks, added, self._truncation, self._padding, self._encode_special_tokens, self.surrogates)

    def _current(self) -> Compiled:
        compiled, now = self._compiled, clock.now
        if compiled is None or compiled.seen_at != now:
            blocks = (self.model, self.normalizer, self.pre_tokenizer, self.post_processor, self.decoder)
            stamp = (
                self._changed_at,
                self._added._changed_at,
                *(block._stamp() for block in blocks if block is not None),
            )
            if compiled is None or compiled.stamp != stamp:
                compiled = self._compiled = Compiled(self._pipeline(), stamp)
            compiled.seen_at = now
        return compiled

    def _program(self, encode_special_tokens: bool | None = None) -> Program:
        return self._current().program(
            self._encode_special_tokens if encode_special_tokens is None else encode_special_tokens
        )

    def _decoding(self) -> Decoding:
        return self._current().decoding

    @property
    def plan(self) -> Plan:
        """Which blocks run in the kernel and which in Python, and why."""
        program = self._program()
        return Plan((*program.stages, *self._decoding().stages), bool(program.cuts.rules))

    # Loading and saving

    @staticmethod
    def from_file(path: PathLike) -> Tokenizer:
        """Read a tokenizer.json."""
        return Tokenizer._of(_tokenizer_json.read(read_bytes(path), path), path)

    @staticmethod
    def from_str(json: str) -> Tokenizer:
        return Tokenizer._of(_tokenizer_json.read(_checks.text(json, "json"), "the string"))

    @staticmethod
    def from_buffer(buffer: bytes) -> Tokenizer:
        if not isinstance(buffer, bytes | bytearray | memoryview):
            raise _checks.wrong_type(buffer, "buffer", "bytes")
        return Tokenizer._of(_tokenizer_json.read(bytes(buffer), "the buffer"))

    @staticmethod
    def from_pretrained(
        identifier: PathLike, revision: str = "main", token: str | None = None, **options: Any
    ) -> Tokenizer:
        """Load from the Hub or from a folder. `options` are those of `tomak.load`."""
        return load(identifier, revision=revision, token=token, **options)

    @staticmethod
    def from_sentencepiece(path: PathLike) -> Tokenizer:
        """Read a SentencePiece `.model`, with that library's exact ids."""
        from tomak.formats import _sentencepiece

        return Tokenizer._of(_sentencepiece.read(read_bytes(path), path), path)

    @staticmethod
    def from_tiktoken(path: PathLike, pattern: str, special_tokens: Mapping[str, int] | None = None) -> Tokenizer:
        """Read a tiktoken rank file. `pattern` is a regex in tiktoken's dialect, or a name such as "cl100k"."""
        from tomak.formats import _tiktoken

        return Tokenizer._of(_tiktoken.read(read_bytes(path), path, pattern, special_tokens), path)

    def to_str(self, pretty: bool = False) -> str:
        return _tokenizer_json.write(self._pipeline(), pretty=pretty).decode()

    def save(self, path: PathLike, pretty: bool = True) -> None:
        """Write a tokenizer.json."""
        write_file(path, _tokenizer_json.write(self._pipeline(), pretty=pretty))

    def save_sentencepiece(self, path: PathLike) -> None:
        """Write a SentencePiece `.model`, if that format can hold this tokenizer."""
        from tomak.formats import _sentencepiece

        write_file(path, _sentencepiece.write(self._pipeline()))

    def save_tiktoken(self, path: PathLike) -> None:
        """Write the rank file of a byte-level BPE tokenizer."""
        from tomak.formats import _tiktoken

        write_file(path, _tiktoken.write(self._pipeline()))

    def __getstate__(self) -> dict[str, Any]:
        pipeline = self._pipeline()
        plain = {
            name: value and tuple(value) for name in ("truncation", "padding") for value in [getattr(pipeline, name)]
        }
        return {"version": PICKLE_VERSION} | pipeline._asdict() | plain | {"added": list(map(tuple, pipeline.added))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state["version"])
        pipeline = Pipeline(*(state[name] for name in Pipeline._fields))
        self._become(
            pipeline._replace(
                added=tuple(Entry(*entry) for entry in pipeline.added),
                truncation=pipeline.truncation and Truncation(*pipeline.truncation),
                padding=pipeline.padding and Padding(*pipeline.padding),
            )
        )

    def __repr__(self) -> str:
        names = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")
        return f"Tokenizer({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    # The vocabulary

    def add_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Add tokens that are matched whole in the text. Returns how many were new or changed."""
        return self._add([Entry.of(token) for token in _checks.items(tokens, "tokens")])

    def add_special_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Add tokens that are matched before normalizing, and that decoding can skip."""
        return self._add([Entry.of(token, special=True) for token in _checks.items(tokens, "tokens")])

    def _add(self, entries: list[Entry]) -> int:
        with _adding[0]:
            return self._added.add(entries, self.model)

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {entry.id: entry.to_token() for entry in self._added.entries()}

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        added = self._added.entries() if with_added_tokens else []
        return self.model.get_vocab() | {entry.content: entry.id for entry in added}

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        return len(self.model._vocabulary) + (self._current().extra_tokens if with_added_tokens else 0)

    def token_to_id(self, token: str) -> int | None:
        entry = self._added.by_content.get(_checks.text(token, "token"))
        return entry.id if entry else self.model.token_to_id(token)

    def id_to_token(self, id: int) -> str | None:
        (id,) = _kernel.read_ids((id,))
        return self._current().compiler.spellings[id] if id in self._added.by_id else self.model.id_to_token(id)

    def token_bytes(self, id: int) -> bytes | None:
        """The bytes that a token stands for in the middle of a text, even if they are half a character."""
        return self._decoding().token_bytes(*_kernel.read_ids((id,)))

    # Defaults for encoding

    @property
    def encode_special_tokens(self) -> bool:
        """If true, special tokens in a text count as plain text, and can never become their ids."""
        return self._encode_special_tokens

    @encode_special_tokens.setter
    def encode_special_tokens(self, value: bool) -> None:
        self._encode_special_tokens = _checks.flag(value, "encode_special_tokens")
        clock.tick()

    @property
    def truncation(self) -> dict[str, Any] | None:
        return self._truncation._asdict() if self._truncation else None

    def enable_truncation(
        self, max_length: int, stride: int = 0, strategy: str = "longest_first", direction: str = "right"
    ) -> None:
        """Cut results to `max_length`, special tokens included. The rest is in `Encoding.overflowing`."""
        truncation = Truncation.checked(max_length, stride, strategy, direction)
        if stride and stride >= (room := max_length - self.num_special_tokens_to_add(False)):
            raise InvalidValueError(
                f"stride is {stride}, but max_length={max_length} leaves {max(room, 0)} places for the text. "
                "Lower stride or raise max_length."
            )
        self._truncation = truncation
        clock.tick()

    def no_truncation(self) -> None:
        self._truncation = None
        clock.tick()

    @property
    def padding(self) -> dict[str, Any] | None:
        return self._padding._asdict() if self._padding else None

    def enable_padding(
        self,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        """Pad results to `length`, or else to the longest in their batch."""
        self._padding = Padding(length, pad_to_multiple_of, pad_id, pad_token, pad_type_id, direction).checked()
        clock.tick()

    def no_padding(self) -> None:
        self._padding = None
        clock.tick()

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return 0 if self.post_processor is None else self.post_processor.num_special_tokens_to_add(is_pair)

    # Encoding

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
            quick = self._current().single_texts(self._encode_special_tokens) if plain else None
            self._quick = now, quick
        if quick and pair is None and not is_pretokenized and type(sequence) is str and len(sequence) < _SHORT_TEXT:
            encoding = _new(Encoding)
            origin = encoding._origin = quick[1] if add_special_tokens else quick[0]
            try:
                encoding._key = sequence, origin.encode(sequence, origin.around)
                return encoding
            except _kernel.SurrogateFound:
                pass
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

    def post_process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        """Truncate, apply the post-processor, and pad."""
        sides = [Encoding.merge([side]) for side in ([encoding] if pair is None else [encoding, pair])]
        result = arrange(sides, self.post_processor, self._shape(add_special_tokens))
        if self._padding:
            self._padding.apply_to_batch([result])
        return result

    def explain(self, text: str, *, add_special_tokens: bool = True) -> Explanation:
        """Each stage's output for a text, down to the model's own steps."""
        from tomak._explain import explain

        return explain(self._pipeline(), text, add_special_tokens=add_special_tokens)

    # Training

    def train(self, files: Iterable[PathLike], trainer: Trainer | None = None, **reading: Any) -> None:
        """Learn a new vocabulary from files, by default line by line. `reading` goes to the corpus reader."""
        from tomak.trainers._training import train_on_files

        self._become(train_on_files(self._pipeline(), files, trainer, **reading))

    def train_from_iterator(
        self, iterator: Iterable[str | Iterable[str]], trainer: Trainer | None = None, length: int | None = None
    ) -> None:
        """Learn a new vocabulary from texts or batches of texts. `length` is for the progress bar."""
        from tomak.trainers._training import train_on_texts

        self._become(train_on_texts(self._pipeline(), iterator, trainer, length))

    # Decoding

    def decode(self, ids: Iterable[int], skip_special_tokens: bool = True) -> str:
        """The text of some ids. Ids that the vocabulary lacks are skipped."""
        return self._decoding().text(ids, bool(skip_special_tokens))

    def decode_batch(self, sequences: Iterable[Iterable[int]], skip_special_tokens: bool = True) -> list[str]:
        return self._decoding().texts(tuple(_checks.items(sequences, "sequences")), bool(skip_special_tokens))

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
    return (texts,) if isinstance(texts, str) else tuple(_checks.items(texts, "texts"))


def load(
    source: PathLike,
    *,
    revision: str | None = None,
    token: str | bool | None = None,
    subfolder: str | None = None,
    cache_dir: PathLike | None = None,
    local_files_only: bool = False,
) -> Tokenizer:
    """Load a tokenizer from a file, a folder or a name on the Hugging Face Hub. Cached files need no network."""
    from tomak.formats._sources import read_source

    return Tokenizer._of(
        read_source(Repository(source, revision, token, subfolder, cache_dir, local_files_only)), source
    )
