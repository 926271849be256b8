"""The texts of one call, and what the kernel finds out about their tokens on request."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tomak import _kernel
from tomak._engine.encode.encoder import Encoder
from tomak._engine.encode.utf8 import Utf8Inputs
from tomak._engine.inputs import word_lists
from tomak._engine.options import EncodeOptions
from tomak.encoding import Encoding
from tomak.encoding.runs import Span


class CallTexts:
    """The first texts of a batch, or the second ones. Pre-split words are encoded alone and then joined."""

    _alignment: _kernel.Rows | None = None

    def __init__(self, encoder: Encoder, inputs: Sequence[Any], options: EncodeOptions) -> None:
        self.encoder, self.options = encoder, options
        self.inputs: Any = inputs
        if not isinstance(inputs, Utf8Inputs):
            self.inputs = word_lists(inputs) if options.pre_split else tuple(inputs)

    def rows(self, detail: _kernel.Detail, **limits: Any) -> _kernel.Rows:
        options = self.options
        limits["most_threads"] = options.most_threads
        if not options.pre_split:
            guarded = options.guard.spans if options.guard else ()
            return self.encoder.run(self.inputs, detail, continued=options.continued, guarded=guarded, **limits)
        rows = self.encoder.run(tuple(word for words in self.inputs for word in words), detail, **limits)
        rows.group([len(words) for words in self.inputs])
        return rows

    @property
    def alignment(self) -> _kernel.Rows:
        """Each token's id, offsets and word."""
        if self._alignment is None:
            self._alignment = self.rows(_kernel.Detail.ALIGNMENT) if self.encoder.repeatable else self._spellings
        return self._alignment

    @cached_property
    def _spellings(self) -> _kernel.Rows:
        """The alignment, with the text of each token that is not spelled as in the vocabulary."""
        return self.rows(_kernel.Detail.SPELLINGS)

    def encoding(self, row: int, type_id: int) -> Encoding:
        """The model's tokens for one text."""
        return Encoding.from_tokens(_RowTokens(self, row), type_id)

    def column(self, name: str, row: int, start: int, stop: int, trims: tuple[bool, ...]) -> list[Any] | None:
        """The "tokens", "word_ids" or "offsets" of some of a text's tokens. None if the kernel cannot trim them."""
        if name == "tokens":
            return self.tokens(row, start, stop)
        if name == "word_ids":
            return self.alignment.words(row, start, stop)
        if not trims:
            return self.alignment.offsets(row, start, stop)
        return self.trimmed_offsets(row, start, stop, *trims) if len(trims) == 1 else None

    def tokens(self, row: int, start: int, stop: int) -> list[str]:
        encoder, ids = self.encoder, self.alignment.ids(row, start, stop)
        tokens = list(map(encoder.token, ids))
        if not encoder.repeatable or not encoder.irregular_ids.isdisjoint(ids):
            for at, text in self._spellings.spellings(row).items():
                if start <= at < stop:
                    tokens[at - start] = text
        return tokens

    def trimmed_offsets(self, row: int, start: int, stop: int, spares_first_space: bool) -> list[Span] | None:
        if not self.encoder.repeatable or not isinstance(text := self.inputs[row], str):
            return None
        return self.alignment.trimmed_offsets(row, start, stop, text, self.encoder.trimmer, spares_first_space)


class _RowTokens:
    """The tokens of one of the texts, in the form that an Encoding reads."""

    def __init__(self, texts: CallTexts, row: int) -> None:
        self.texts, self.row = texts, row
        self.length, self.text = texts.alignment.length(row), texts.inputs[row]

    @cached_property
    def ids(self) -> list[int]:
        return self.texts.alignment.ids(self.row)

    @cached_property
    def offsets(self) -> list[Span]:
        return self.texts.alignment.offsets(self.row)

    def trimmed_offsets(self, start: int, stop: int, spares_first_space: bool) -> list[Span] | None:
        return self.texts.trimmed_offsets(self.row, start, stop, spares_first_space)

    @cached_property
    def words(self) -> list[int | None]:
        return self.texts.alignment.words(self.row)

    @cached_property
    def tokens(self) -> list[str]:
        return self.texts.tokens(self.row, 0, self.length)
