"""Ids to text: in the kernel if the decoders allow it, and otherwise by their own Python."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from tomak import _kernel, _steps
from tomak._engine.compile.lowering import Compiler
from tomak._engine.compile.plan import PYTHON_CODE, Stage, stage_of
from tomak._engine.decode.streams import ByteStreamState, StreamState, WindowStreamState
from tomak._kernel import EditKind
from tomak._support import resources
from tomak.decoders.byte_level import Verbatim
from tomak.decoders.rules import NOT_FIRST, DecodeRules, strip

Ids = Iterable[int]
_ENOUGH_CONTEXT = 32  # characters; no decoder that a stream can follow looks back so far


class Decoding:
    def __init__(self, compiler: Compiler) -> None:
        pipeline = compiler.pipeline
        self.decoder, self.vocabulary = pipeline.decoder, pipeline.model.kernel_vocabulary
        # A token that the model has too must decode as the model's, since either may have made its id.
        in_alphabet = any(isinstance(step, _steps.ToBytes) for step in compiler.normalizing[0])
        self.added: dict[int, str] = {}
        for entry in pipeline.added:
            as_model = self.vocabulary.token(entry.id) is not None or (in_alphabet and entry.normalized)
            self.added[entry.id] = (str if as_model else Verbatim)(compiler.spellings[entry.id])
        special = {entry.content for entry in pipeline.added if entry.special}
        self.special = [id for id, spelling in self.added.items() if spelling in special]

        self.rules, self.reason = DecodeRules(), ""
        if self.decoder is None:
            self.rules.add(EditKind.PREPEND, new=" ", places=NOT_FIRST)
        self.blocks = [] if self.decoder is None else list(self.decoder.leaf_blocks())
        for block in self.blocks:
            if not block.spec_type and block.is_overridden("add_rules", "decode", "decode_chain"):
                self.reason = PYTHON_CODE
            elif not self.reason and not block.add_rules(self.rules):
                self.reason = f"{type(block).__name__} has no native form at this place"

    @property
    def stages(self) -> list[Stage]:
        """All decoders run in the kernel, or none."""
        shared = "another decoder is Python code" if self.reason == PYTHON_CODE else self.reason
        return [stage_of("decoder", block, shared if block.spec_type else self.reason) for block in self.blocks]

    @cached_property
    def native(self) -> _kernel.Decoder:
        added = [(id, text, isinstance(text, Verbatim)) for id, text in self.added.items()]
        edits = [] if self.reason else self.rules.edits
        return _kernel.Decoder(self.vocabulary, added, self.special, edits)

    @cached_property
    def quick(self) -> _kernel.QuickDecoder | None:
        """Decodes batches and answers tiny calls, if nothing is left for Python to do."""
        if self.reason or any(stop or not content.isascii() for content, _, stop in self.rules.strips):
            return None
        strips = [(ord(content), start) for content, start, _ in self.rules.strips]
        return _kernel.QuickDecoder(self.native, self.rules.errors, strips)

    def quick_join(self) -> _kernel.QuickCall | None:
        """For a list of the model's own tokens. It goes by their ids, so each id must stand for one token."""
        spelled_alike = all(self.vocabulary.token(id) in (None, text) for id, text in self.added.items())
        if self.quick is None or not spelled_alike or not self.vocabulary.ids_are_unique:
            return None
        return self.quick.join(self.vocabulary, dict.fromkeys(self.added.values()))

    def token(self, id: int) -> str | None:
        return self.added[id] if id in self.added else self.vocabulary.token(id)

    def eagerly(self, ids: Ids, skip_special: bool) -> str:
        tokens = [self.token(id) or "" for id in _kernel.read_ids(ids) if not self.native.skips(id, skip_special)]
        return " ".join(tokens) if self.decoder is None else self.decoder.decode(tokens)

    def texts(self, rows: tuple[Ids, ...], skip_special: bool) -> list[str]:
        if self.reason:
            return [self.eagerly(ids, skip_special) for ids in rows]
        if self.quick:
            return self.quick.texts(rows, skip_special, resources.thread_count)
        return [self._stripped(ids, skip_special, self.rules.errors) for ids in rows]

    def text(self, ids: Ids, skip_special: bool) -> str:
        return self.texts((ids,), skip_special)[0]

    def _stripped(self, ids: Ids, skip_special: bool, errors: str) -> str:
        text = self.native.bytes(ids, skip_special).decode(errors=errors)
        for rule in self.rules.strips:
            text = strip(text, *rule)
        return text

    def raw(self, ids: Ids, skip_special: bool) -> bytes:
        if self.reason:
            return self.eagerly(ids, skip_special).encode()
        return self._stripped(ids, skip_special, "surrogateescape").encode(errors="surrogateescape")

    def token_bytes(self, id: int) -> bytes | None:
        """What a token adds in the middle of a text."""
        if self.token(id) is None:
            return None
        return self.raw([id], False) if self.reason or self.decoder is None else self.native.spell(id, False)

    def stream(self, skip_special: bool, prompt: list[int]) -> StreamState:
        """The state after a prompt. Only as much of its end is read as it takes to give some text."""
        tail = _ENOUGH_CONTEXT
        while prompt:
            state = self._new_stream(skip_special)
            if len(state.step(self, _kernel.read_ids(prompt[-tail:]))) >= _ENOUGH_CONTEXT or tail >= len(prompt):
                return state
            tail *= 4
        return self._new_stream(skip_special)

    def _new_stream(self, skip_special: bool) -> StreamState:
        if self.reason or self.rules.looks_ahead:
            return WindowStreamState(self._patterns_across_tokens(), skip_special)
        return ByteStreamState(self.rules, skip_special)

    def _patterns_across_tokens(self) -> tuple[str, ...]:
        """The strings that decoders replace after an earlier one has joined tokens."""
        joined, patterns = False, []
        for block in self.blocks:
            block.add_rules(rules := DecodeRules())
            patterns += [old for kind, _, old, _ in rules.edits if joined and kind == EditKind.REPLACE]
            joined |= not rules.tokens_apart
        return tuple(patterns)
