"""What a Tokenizer holds: its blocks, added tokens and defaults, and whatever was last compiled from them."""

from __future__ import annotations

import _thread
import copyreg
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from tomak import _kernel
from tomak._blocks.block import PICKLE_VERSION, Setting, check_pickle_version, clock
from tomak._engine.added_tokens import AddedToken, AddedVocabulary, Entry
from tomak._engine.compiled import Compiled
from tomak._engine.options import Padding, Truncation
from tomak._engine.pipeline import Pipeline
from tomak._engine.program import Plan, Program
from tomak._support import checks
from tomak.decoders import Decoder
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError
from tomak.models import Model
from tomak.normalizers import Normalizer
from tomak.pre_tokenizers import PreTokenizer
from tomak.processors import PostProcessor

if TYPE_CHECKING:
    from tomak._engine.decode.decoding import Decoding

S = TypeVar("S", bound="TokenizerState")

_BLOCKS = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")
_adding = [_thread.allocate_lock()]  # the same as threading.Lock, without the time to import that
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _adding.__setitem__(0, _thread.allocate_lock()))


class TokenizerState:
    model = Setting(Model.adopt)
    normalizer = Setting(checks.optional(Normalizer.adopt))
    pre_tokenizer = Setting(checks.optional(PreTokenizer.adopt))
    post_processor = Setting(checks.optional(PostProcessor.adopt))
    decoder = Setting(checks.optional(Decoder.adopt))
    surrogates = Setting(checks.one_of("error", "replace"))
    """Whether a lone surrogate in a text is an "error", or is read as U+FFFD ("replace")."""
    _changed_at = 0

    def __init__(self, model: Model) -> None:
        self._become(Pipeline(model))

    def _become(self, pipeline: Pipeline) -> None:
        """Take over all of a pipeline, or nothing of it."""
        model, added = Model.adopt(pipeline.model, "model"), AddedVocabulary()
        if pipeline.added:
            added.add(pipeline.added, model.kernel_vocabulary)
        self._compiled: Compiled | None = None
        self._quick: tuple[int, _kernel.ShortTexts[Encoding] | None] = (-1, None)
        self._added, self._truncation, self._padding = added, pipeline.truncation, pipeline.padding
        self._encode_special_tokens, self.surrogates = pipeline.encode_special_tokens, pipeline.surrogates
        self.model, self.normalizer, self.pre_tokenizer = model, pipeline.normalizer, pipeline.pre_tokenizer
        self.post_processor, self.decoder = pipeline.post_processor, pipeline.decoder
        self._labels = pipeline.control_tokens, pipeline.role_to_token

    def to_pipeline(self) -> Pipeline:
        blocks = (self.model, self.normalizer, self.pre_tokenizer, self.post_processor, self.decoder)
        added = tuple(self._added.entries())
        defaults = (self._truncation, self._padding, self._encode_special_tokens, self.surrogates)
        return Pipeline(*blocks, added, *defaults, *self._labels)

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
                compiled = self._compiled = Compiled(self.to_pipeline(), stamp)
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

    # Copies and pickles

    def _users_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_" and name not in Pipeline._fields}

    def __copy__(self: S) -> S:
        """An independent tokenizer. Only what never changes, and blocks of the user's own classes, are shared."""
        twin, pipeline = object.__new__(type(self)), self.to_pipeline()
        blocks = {name: block.duplicate() for name in _BLOCKS if (block := getattr(pipeline, name)) is not None}
        twin._become(pipeline._replace(added=(), **blocks))
        twin._added = AddedVocabulary(pipeline.added)
        vars(twin).update(self._users_attributes())
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        state: dict[str, Any] = {"version": PICKLE_VERSION} | self.to_pipeline()._asdict()
        state |= {name: tuple(state[name]) for name in ("truncation", "padding") if state[name]}
        state |= {"added": list(map(tuple, state["added"])), "attributes": self._users_attributes()}
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def _unpickle(self, state: dict[str, Any]) -> None:
        check_pickle_version(state["version"])
        pipeline = Pipeline(**{name: state[name] for name in Pipeline._fields if name in state})
        self._become(
            pipeline._replace(
                added=(),
                truncation=pipeline.truncation and Truncation(*pipeline.truncation),
                padding=pipeline.padding and Padding(*pipeline.padding),
            )
        )
        self._added = AddedVocabulary(Entry(*entry) for entry in pipeline.added)
        vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        return f"Tokenizer({', '.join(f'{name}={getattr(self, name)!r}' for name in _BLOCKS)})"

    # The vocabulary

    def add_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Add tokens that are matched whole in the text. Returns how many were new or changed."""
        return self._add([Entry.of(token) for token in checks.items(tokens, "tokens")])

    def add_special_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Add tokens that are matched before normalizing, and that decoding can skip."""
        return self._add([Entry.of(token, special=True) for token in checks.items(tokens, "tokens")])

    def _add(self, entries: list[Entry]) -> int:
        vocabulary = self.model.kernel_vocabulary  # outside the lock, since it may run a user's code
        with _adding[0]:
            return self._added.add(entries, vocabulary)

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {entry.id: entry.to_token() for entry in self._added.entries()}

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        added = self._added.entries() if with_added_tokens else []
        return self.model.get_vocab() | {entry.content: entry.id for entry in added}

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        vocabulary = self.model.kernel_vocabulary
        with _adding[0]:
            return len(vocabulary) + (self._added.count_beyond(vocabulary) if with_added_tokens else 0)

    def token_to_id(self, token: str) -> int | None:
        is_plain = type(token) is str and self.model.spec_type and token not in self._added.by_content
        if is_plain and (id := self.model._cached_vocabulary.id(token)) is not None:
            return id
        entry = self._added.by_content.get(checks.text(token, "token"))
        return entry.id if entry else self.model.token_to_id(token)

    def id_to_token(self, id: int) -> str | None:
        if type(id) is not int or not 0 <= id < _kernel.ID_LIMIT:
            (id,) = _kernel.read_ids((id,))
        if (entry := self._added.by_id.get(id)) is None:
            return model._cached_vocabulary.token(id) if (model := self.model).spec_type else model.id_to_token(id)
        if not entry.normalized or self.normalizer is None:
            return entry.content
        if (compiled := self._compiled) is not None and compiled.seen_at == clock.now:
            return compiled.compiler.spellings[id]
        return self.normalizer.normalize_str(entry.content)  # spares a compilation between two add_tokens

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
        self._encode_special_tokens = checks.flag(value, "encode_special_tokens")
        clock.tick()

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
        """Cut results to `max_length`, special tokens included. The rest is in `Encoding.overflowing`."""
        checks.ignore(unknown, "enable_truncation")
        truncation = Truncation.checked(max_length, stride, strategy, direction)
        if stride and stride >= (room := truncation.max_length - self.num_special_tokens_to_add(False)):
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
        **unknown: Any,
    ) -> None:
        """Pad results to `length`, or else to the longest in their batch."""
        length = unknown.pop("max_length", length)  # its older name
        checks.ignore(unknown, "enable_padding")
        self._padding = Padding(length, pad_to_multiple_of, pad_id, pad_token, pad_type_id, direction).checked()
        clock.tick()

    def no_padding(self) -> None:
        self._padding = None
        clock.tick()

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return 0 if self.post_processor is None else self.post_processor.num_special_tokens_to_add(is_pair)
