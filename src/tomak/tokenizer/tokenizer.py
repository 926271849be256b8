"""The Tokenizer: a pipeline of blocks, compiled on first use and again after any change."""

from __future__ import annotations

import _thread
import copyreg
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, overload

from tomak import _engine, _kernel
from tomak._blocks.setting import Setting, Watch, Watched
from tomak._engine.added_tokens import AddedToken, AddedVocabulary, Entry
from tomak._engine.options import Columns, EncodeOptions, Padding, Truncation
from tomak._engine.pipeline import ROLES, Pipeline
from tomak._formats import tokenizer_json
from tomak._support import checks
from tomak._support.aliases import EncodeInput, InputSequence
from tomak._support.files import PathLike, read_bytes, reading, write_file
from tomak._support.pickling import public
from tomak._support.shortcut import Shortcuts, shortcut
from tomak.decoders import Decoder
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError
from tomak.models import Model
from tomak.normalizers import Normalizer
from tomak.pre_tokenizers import PreTokenizer
from tomak.processors.base import PostProcessor, checked_texts

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Self

    from tomak._engine.compile.plan import Plan
    from tomak._engine.program import Program
    from tomak._explain import Explanation
    from tomak.encoding.ragged import Ragged
    from tomak.tokenizer.chunking import TextChunk
    from tomak.trainers import Trainer

Texts = str | bytes | Iterable[str | bytes]

_adding = [_thread.allocate_lock()]  # the same as threading.Lock, without the time to import that
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _adding.__setitem__(0, _thread.allocate_lock()))


class _Compiled(Watch):
    """A tokenizer's program, until the next change."""

    program: Program | None = None


@public("tomak")
class Tokenizer(Watched):
    """Turns text into ids and back: added tokens, normalizer, pre-tokenizer, model, then post-processor.

    Threads and forked children may share one.

    >>> tokenizer = Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    >>> tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> tokenizer.encode("red fox cub").ids
    [1, 2, 0]
    """

    __slots__ = ("_shortcuts",)  # the kernel reads it at each tiny call, and a slot is quicker than the dict

    model = Setting(Model.adopt)
    normalizer = Setting(checks.optional(Normalizer.adopt))
    pre_tokenizer = Setting(checks.optional(PreTokenizer.adopt))
    post_processor = Setting(checks.optional(PostProcessor.adopt))
    decoder = Setting(checks.optional(Decoder.adopt))
    surrogates = Setting(checks.one_of("error", "replace"))
    """Whether a lone surrogate in a text is an "error", or is read as U+FFFD ("replace")."""

    def __init__(self, model: Model) -> None:
        self._become(Pipeline(model))

    # The pipeline and its program

    @staticmethod
    def from_pipeline(pipeline: Pipeline, source: object = "the tokenizer") -> Tokenizer:
        """For tomak's own packages. Errors are blamed on `source`."""
        tokenizer = Watched.__new__(Tokenizer)
        with reading(source):
            tokenizer._become(pipeline)
        return tokenizer

    def to_pipeline(self) -> Pipeline:
        """For tomak's own packages: the blocks themselves, and all else as values."""
        blocks = (self.model, self.normalizer, self.pre_tokenizer, self.post_processor, self.decoder)
        defaults = (self._truncation, self._padding, self._encode_special_tokens, self.surrogates)
        return Pipeline(*blocks, tuple(self._added.entries()), *defaults, *self._labels)

    def _become(self, pipeline: Pipeline, *, keep_ids: bool = False) -> None:
        """Take over all of a pipeline, or nothing of it. With `keep_ids`, the model has no say in added tokens' ids."""
        model, added = Model.adopt(pipeline.model, "model"), AddedVocabulary(pipeline.added if keep_ids else ())
        if pipeline.added and not keep_ids:
            added.add(pipeline.added, model.kernel_vocabulary)
        self._added, self._truncation, self._padding = added, pipeline.truncation, pipeline.padding
        self._labels = pipeline.control_tokens, pipeline.role_to_token
        self._encode_special_tokens, self.surrogates = pipeline.encode_special_tokens, pipeline.surrogates
        self.model, self.normalizer, self.pre_tokenizer = model, pipeline.normalizer, pipeline.pre_tokenizer
        self.post_processor, self.decoder = pipeline.post_processor, pipeline.decoder

    def settings_changed(self) -> None:
        # New objects, so that what another thread is working out from the old state goes into the old ones.
        self._compiled = _Compiled(self)
        self._defaults_changed()

    def _defaults_changed(self) -> None:
        self._shortcuts: Shortcuts = {}
        super().settings_changed()

    def _watching_blocks(self) -> _Compiled:
        """Call this before the blocks are read, so that no change falls between."""
        compiled = self._compiled
        for role in ROLES:
            if (block := getattr(self, role)) is not None:
                block.add_watch(compiled)
        return compiled

    @property
    def program(self) -> Program:
        """For tomak's own packages: the compiled pipeline. It is the same object until something changes."""
        if (program := self._compiled.program) is None:
            compiled = self._watching_blocks()
            program = compiled.program = _engine.Program(self.to_pipeline())
        return program

    def quick_lookups(self, *, lists: bool = False) -> Shortcuts:
        """For tomak's own packages. They need no program, so that a loop of add_tokens and look-ups stays cheap."""
        self._watching_blocks()
        return _engine.quick_lookups(self.model, self._added, self.normalizer is not None, lists=lists)

    @property
    def plan(self) -> Plan:
        """Which blocks run in the kernel and which in Python, and why."""
        return self.program.plan(self._options(True))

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

    # Copies and pickles

    def _users_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_" and name not in Pipeline._fields}

    def __copy__(self) -> Self:
        """An independent tokenizer. Only what never changes, and blocks of the user's own classes, are shared."""
        twin, pipeline = Watched.__new__(type(self)), self.to_pipeline().duplicate()
        if pipeline.model is not self.model and pipeline.model.is_random():
            pipeline.model.settings_changed()  # so that it draws from a generator of its own
        twin._become(pipeline, keep_ids=True)
        vars(twin).update(self._users_attributes())
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.to_pipeline().to_state() | {"attributes": self._users_attributes()}
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __getstate__(self) -> bytes:
        """The tokenizer.json, as in `tokenizers`. Pickles hold more, and do not use it."""
        return tokenizer_json.write(self.to_pipeline(), pretty=False)

    def __setstate__(self, state: bytes | dict[str, Any]) -> None:
        if isinstance(state, dict):
            self._become(Pipeline.from_state(state), keep_ids=True)
            vars(self).update(state["attributes"])
        else:
            self._become(tokenizer_json.read(state, "the state"))

    def __repr__(self) -> str:
        return f"Tokenizer({', '.join(f'{role}={getattr(self, role)!r}' for role in ROLES)})"

    # The vocabulary

    def add_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Add tokens that are matched whole in the text. Returns how many were new or changed.

        >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
        >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
        >>> words.add_tokens(["cub"]), words.encode("fox cub").ids
        (1, [2, 3])
        """
        return self.add_entries([Entry.of(token) for token in checks.items(tokens, "tokens")])

    def add_special_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Add tokens that are matched before normalizing, and that decoding can skip."""
        return self.add_entries([Entry.of(token, special=True) for token in checks.items(tokens, "tokens")])

    def add_entries(self, entries: list[Entry]) -> int:
        """For tomak's own packages: like `add_tokens`, with every flag and a wished-for id."""
        vocabulary = self.model.kernel_vocabulary  # outside the lock, since it may run a user's code
        with _adding[0]:
            if count := self._added.add(entries, vocabulary):
                self.settings_changed()
        return count

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {entry.id: entry.to_token() for entry in self._added.entries()}

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        added = self._added.entries() if with_added_tokens else []
        return self.model.get_vocab() | {entry.content: entry.id for entry in added}

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        vocabulary = self.model.kernel_vocabulary
        with _adding[0]:
            return len(vocabulary) + (self._added.count_beyond(vocabulary) if with_added_tokens else 0)

    @shortcut
    def token_to_id(self, token: str) -> int | None:
        """The id of a token as the vocabulary spells it, or None."""
        if "token_to_id" not in (shortcuts := self._shortcuts):
            shortcuts.update(self.quick_lookups())
        entry = self._added.by_content.get(checks.text(token, "token"))
        return entry.id if entry else self.model.token_to_id(token)

    @shortcut
    def id_to_token(self, id: int) -> str | None:
        if "id_to_token" not in (shortcuts := self._shortcuts):
            shortcuts.update(self.quick_lookups())
        if type(id) is not int or not 0 <= id < _kernel.ID_LIMIT:
            (id,) = _kernel.read_ids((id,))
        if (entry := self._added.by_id.get(id)) is None:
            return self.model.id_to_token(id)
        if not entry.normalized or self.normalizer is None:
            return entry.content
        if (program := self._compiled.program) is not None:
            return program.compiler.spellings[id]
        return self.normalizer.normalize_str(entry.content)  # spares a compilation between two add_tokens

    def token_bytes(self, id: int) -> bytes | None:
        """The bytes that a token stands for in the middle of a text, even if they are half a character."""
        return self.program.decoding.token_bytes(*_kernel.read_ids((id,)))

    # Defaults for encoding

    @property
    def encode_special_tokens(self) -> bool:
        """If true, special tokens in a text count as plain text, and can never become their ids."""
        return self._encode_special_tokens

    @encode_special_tokens.setter
    def encode_special_tokens(self, value: bool) -> None:
        self._encode_special_tokens = checks.flag(value, "encode_special_tokens")
        self._defaults_changed()

    @property
    def truncation(self) -> dict[str, Any] | None:
        return self._truncation._asdict() if self._truncation else None

    def enable_truncation(
        self,
        max_length: int,
        stride: int = 0,
        strategy: str = "longest_first",
        direction: str = "right",
        **unknown: Any,
    ) -> None:
        """Cut results to `max_length`, special tokens included. The rest is in `Encoding.overflowing`.

        >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
        >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
        >>> words.enable_truncation(2)
        >>> encoding = words.encode("red red fox")
        >>> encoding.ids, encoding.overflowing[0].ids
        ([1, 1], [2])
        """
        checks.ignore(unknown, "enable_truncation")
        truncation = Truncation.checked(max_length, stride, strategy, direction)
        if stride and stride >= (room := truncation.max_length - self.num_special_tokens_to_add(False)):
            raise InvalidValueError(
                f"stride is {stride}, but max_length={max_length} leaves {max(room, 0)} places for the text. "
                "Lower stride or raise max_length."
            )
        self._truncation = truncation
        self._defaults_changed()

    def no_truncation(self) -> None:
        self._truncation = None
        self._defaults_changed()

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
        **unknown: Any,
    ) -> None:
        """Pad results to `length`, or else to the longest in their batch."""
        length = unknown.pop("max_length", length)  # its older name
        checks.ignore(unknown, "enable_padding")
        self._padding = Padding(length, pad_to_multiple_of, pad_id, pad_token, pad_type_id, direction).checked()
        self._defaults_changed()

    def no_padding(self) -> None:
        self._padding = None
        self._defaults_changed()

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return 0 if self.post_processor is None else self.post_processor.num_special_tokens_to_add(is_pair)

    # Encoding

    def _options(self, add_special_tokens: bool, pre_split: bool = False) -> EncodeOptions:
        banned = self.program.special_ids if self._encode_special_tokens else frozenset()
        return EncodeOptions(
            bool(add_special_tokens), self._truncation, self._padding, bool(pre_split), Columns.IDS, banned
        )

    @shortcut
    def encode(
        self,
        sequence: InputSequence,
        pair: InputSequence | None = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
    ) -> Encoding:
        """Encode a text or a pair. With `is_pretokenized`, each is a list of words.

        >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
        >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
        >>> words.encode("red fox", "fox").type_ids
        [0, 0, 1]
        """
        if "encode" not in (shortcuts := self._shortcuts):
            shortcuts["encode"] = _engine.quick_encode(self.program, self._options(True))
        options = self._options(add_special_tokens, is_pretokenized)
        return self.program.encode([sequence], None if pair is None else [pair], options).encodings()[0]

    def encode_batch(
        self, input: Iterable[EncodeInput], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        """Encode texts and pairs on all cores.

        >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
        >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
        >>> [each.ids for each in words.encode_batch(["red fox", ("fox", "red")])]
        [[1, 2], [2, 1]]
        """
        program, options = self.program, self._options(add_special_tokens, is_pretokenized)
        inputs = checks.items(input, "input")
        columns = program.encoder(options).habit.columns_for(inputs)
        return _engine.encode_mixed(program, inputs, options._replace(columns=columns)).encodings()

    encode_batch_fast = encode_batch

    def encode_ids(
        self, texts: Texts, *, add_special_tokens: bool = True, max_length: int | None = None, offsets: bool = False
    ) -> Ragged:
        """The ids of many texts in one flat array: the fastest way. Default truncation and padding do not apply.

        A text may be UTF-8 `bytes`, and `texts` may be an Arrow array. `offsets` fills `Ragged.offsets`.

        >>> tokenizer = Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
        >>> tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
        >>> rows = tokenizer.encode_ids(["red fox", b"fox"], offsets=True)
        >>> rows.tolist(), rows.offsets.tolist()
        ([[1, 2], [2]], [[0, 3], [4, 7], [0, 3]])
        """
        truncation = None if max_length is None else Truncation.checked(max_length)
        options = self._options(add_special_tokens)._replace(truncation=truncation, padding=None)
        if not checks.flag(offsets, "offsets"):
            return self.program.encode(_engine.utf8_inputs(texts), None, options).ragged()
        options = options._replace(columns=Columns.OFFSETS)
        return self.program.encode(_engine.decoded(_engine.utf8_inputs(texts)), None, options).ragged(offsets=True)

    @overload
    def count(self, texts: str | bytes, *, add_special_tokens: bool = True) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def count(self, texts: Iterable[str | bytes], *, add_special_tokens: bool = True) -> NDArray[np.int64]: ...
    def count(self, texts: Texts, *, add_special_tokens: bool = True) -> int | NDArray[np.int64]:
        """The number of tokens in a text, or an array with that of each text. It takes what `encode_ids` does.

        >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
        >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
        >>> words.count("red fox"), words.count(["red", ""]).tolist()
        (2, [1, 0])
        """
        options = self._options(add_special_tokens)._replace(truncation=None, padding=None, columns=Columns.LENGTHS)
        starts = self.program.encode(_engine.utf8_inputs(texts), None, options).starts()
        return int(starts[1]) if isinstance(texts, str | bytes) else starts[1:] - starts[:-1]

    def encode_nbest(self, sequence: str, n: int, add_special_tokens: bool = True) -> list[tuple[Encoding, float]]:
        """The `n` best encodings under a Unigram model, best first, each with its sum of scores."""
        from tomak._engine.nbest import best_encodings

        found = best_encodings(self.to_pipeline(), sequence, n, self._options(add_special_tokens))
        return [(self.post_process(encoding, None, add_special_tokens), score) for encoding, score in found]

    def post_process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        """Truncate, apply the post-processor, and pad."""
        return _engine.finish(
            [checked_texts(encoding, pair)], self.post_processor, self._options(add_special_tokens)
        ).encodings()[0]

    def explain(self, text: str, *, add_special_tokens: bool = True) -> Explanation:
        """Each stage's output for a text, down to the model's own steps."""
        from tomak._explain import explain

        return explain(self.to_pipeline(), text, self._options(add_special_tokens))

    # Cutting text to a budget

    def chunks(
        self, text: str, max_tokens: int, overlap: int = 0, *, add_special_tokens: bool = True
    ) -> list[TextChunk]:
        """Cut a text into slices that each have at most `max_tokens` when encoded alone.

        Each ends at the best boundary nearby: that of a paragraph, a line, a sentence or a word. Each repeats up to
        `overlap` tokens of the one before, and with no overlap they join to the text.

        >>> tokenizer = Tokenizer(tomak.models.WordLevel({"?": 0}, unk_token="?"))
        >>> tokenizer.pre_tokenizer = tomak.pre_tokenizers.WhitespaceSplit()
        >>> [(chunk.text, chunk.count) for chunk in tokenizer.chunks("The fox ran away. It was red.", 5)]
        [('The fox ran away.', 4), (' It was red.', 3)]
        """
        from tomak.tokenizer.chunking import Chunker

        return list(Chunker(self.program, self._options(add_special_tokens), max_tokens, overlap).chunks(text))

    def truncate_text(self, text: str, max_tokens: int, side: str = "right", *, add_special_tokens: bool = True) -> str:
        """As much of a text as fits in `max_tokens`. The rest is cut from its "right" or "left" side, and is not read.

        >>> tokenizer = Tokenizer(tomak.models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")]))
        >>> tokenizer.truncate_text("ababbb", 2), tokenizer.truncate_text("ababbb", 2, side="left")
        ('abab', 'bb')
        """
        from tomak.tokenizer.chunking import truncate_text

        return truncate_text(self.program, self._options(add_special_tokens), text, max_tokens, side)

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

    @shortcut
    def decode(self, ids: Iterable[int], skip_special_tokens: bool = True) -> str:
        """The text of some ids. Ids that the vocabulary lacks are skipped.

        >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
        >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
        >>> words.decode([1, 2])
        'red fox'
        """
        if "decode" not in (shortcuts := self._shortcuts):
            quick = self.program.decoding.quick
            shortcuts["decode"] = quick.decode(True, False) if quick else None
        return self.program.decoding.text(ids, bool(skip_special_tokens))

    def decode_batch(self, sequences: Iterable[Iterable[int]], skip_special_tokens: bool = True) -> list[str]:
        return self.program.decoding.texts(tuple(checks.items(sequences, "sequences")), bool(skip_special_tokens))

    def decode_bytes(self, ids: Iterable[int], skip_special_tokens: bool = True) -> bytes:
        """Like `decode`, but incomplete characters stay as their bytes."""
        return self.program.decoding.raw(ids, bool(skip_special_tokens))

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


@public("tomak")
def load(
    source: PathLike,
    *,
    revision: str | None = None,
    token: str | bool | None = None,
    subfolder: str | None = None,
    cache_dir: PathLike | None = None,
    local_files_only: bool = False,
    gguf_file: str | None = None,
) -> Tokenizer:
    """Load a tokenizer from a file, a folder or a name on the Hugging Face Hub. Cached files need no network.

    Truncation and padding are off, whatever the file says: many files carry the settings of whoever saved them.
    `gguf_file` names a GGUF file in the folder or the repository. Only its header is read.

    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> words.save("words.json")
    >>> tomak.load("words.json").encode("red fox").ids
    [1, 2]
    """
    where: Any = {"subfolder": subfolder, "cache_dir": cache_dir, "local_files_only": local_files_only}
    tokenizer = Tokenizer.from_pretrained(source, revision, token, gguf_file=gguf_file, **where)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
