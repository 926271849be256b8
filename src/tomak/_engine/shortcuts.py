"""Prepares the kernel's answers to tiny calls: one short text, a few of them, or one token."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tomak import _kernel
from tomak._engine.added_tokens import AddedVocabulary
from tomak._engine.encode.frame import Frame
from tomak._engine.encode.texts import CallTexts
from tomak._engine.options import Columns, EncodeOptions
from tomak._engine.program import Program
from tomak._support.named_tuple import NamedTuple
from tomak._support.shortcut import Shortcuts
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError
from tomak.models.base import Model


class _ShortTextOrigin:
    """The `Origin` of the Encodings that the kernel makes. Each holds its text, and its packed ids as its key."""

    def __init__(self, program: Program, frame: Frame, options: EncodeOptions) -> None:
        self.program, self.frame, self.options = program, frame, options._replace(columns=Columns.OFFSETS)
        self.encoder, self.special_count = program.encoder(options), frame.template.special_count
        self._last = CallTexts(self.encoder, [""], self.options)  # whoever reads one column often reads another

    def length(self, ids: bytes) -> int:
        return len(ids) // 4

    def column(self, ids: bytes, text: str, name: str) -> list[Any] | None:
        kept = (0, self.length(ids) - self.special_count)
        if (texts := self._last).inputs[0] is not text:
            texts = self._last = CallTexts(self.encoder, [text], self.options)
        return self.frame.column(name, [texts], 0, [kept], 0)

    def encoding(self, ids: bytes, text: str) -> Encoding:
        return self.program.encode([text], None, self.options).encodings()[0]


class ShortText(NamedTuple):
    """How the kernel encodes one short text under some options. It reads these fields by their order."""

    encoder: _kernel.Encoder
    origin: _ShortTextOrigin
    before: list[int]
    after: list[int]
    budget: int | None  # for the text's own ids

    @staticmethod
    def of(program: Program, options: EncodeOptions) -> ShortText | None:
        """None if the options ask for more than a cut on the right that cannot fail."""
        try:
            encoder, frame = program.encoder(options), program.frame(options, False)
        except InvalidValueError:  # the call that meets it reports it
            return None
        if options.padding or options.guard or not encoder.repeatable or frame is None or frame.ends is None:
            return None
        budget = None
        if cut := options.truncation:
            budget = cut.budget(frame.template.special_count)
            if cut.stride or cut.direction != "right" or cut.strategy == "only_second" or not budget:
                return None
        return ShortText(encoder.native, _ShortTextOrigin(program, frame, options), *frame.ends, budget)

    def encodings(self, text: str) -> list[Encoding]:
        """For the result of a pretrained class, which gets them only when it is asked for them."""
        return [_kernel.short_encoding(Encoding, self, text)]

    def around_text(self, column: str) -> tuple[list[int], int, list[int]]:
        """A mask's or the type ids' values for the template's first ids, for the text's, and for the last ids."""
        values, at = self.origin.frame.slot_values(column), len(self.before)
        return values[:at], values[at], values[at + 1 :]


class SmallBatch(NamedTuple):
    """How the kernel encodes a few short texts under some options. It reads these fields by their order."""

    encoder: _kernel.Encoder
    frame: _kernel.Frame
    enough: int | None
    columns: list[tuple[str, _kernel.Column]]  # each with its name in the result
    as_arrays: bool
    convert: Callable[[Any], object] | None  # for each array
    encodings: Callable[[Sequence[str]], list[Encoding]]

    @staticmethod
    def of(
        program: Program, options: EncodeOptions, columns: dict[str, str], as_arrays: bool, convert: Any
    ) -> SmallBatch | None:
        encoder, frame = program.encoder(options), program.frame(options, False)
        if options.guard or not encoder.repeatable or frame is None:
            return None

        def encodings(texts: Sequence[str]) -> list[Encoding]:
            return program.encode(texts, None, options).encodings()

        wanted = [(name, _kernel.Column[column.upper()]) for name, column in columns.items()]
        return SmallBatch(encoder.native, frame.native, frame.enough, wanted, as_arrays, convert, encodings)


def quick_encode(program: Program, options: EncodeOptions) -> _kernel.QuickCall | None:
    """For `Tokenizer.encode` of one short text."""
    bare, framed = (ShortText.of(program, options._replace(add_special_tokens=flag)) for flag in (False, True))
    return _kernel.quick_encode(Encoding, bare, framed) if bare and framed else None


def quick_lookups(model: Model, added: AddedVocabulary, normalizes: bool, *, lists: bool = False) -> Shortcuts:
    """For "token_to_id" and "id_to_token". With `lists`, they also take a list of tokens or of ids."""
    if not model.spec_type:
        return dict.fromkeys(("token_to_id", "id_to_token"))
    strings, as_written = model.remembered("strings", _kernel.Strings), not (normalizes and added.may_be_normalized)
    tables = (model.kernel_vocabulary, strings, added.by_id, added.by_content, as_written, lists)
    return {"token_to_id": _kernel.quick_ids(*tables), "id_to_token": _kernel.quick_tokens(*tables)}
