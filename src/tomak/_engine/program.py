"""A compiled pipeline, and the one call that leads from texts to ids."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

from tomak._engine.compile.lowering import Compiler
from tomak._engine.compile.plan import PYTHON_CODE, Plan, stage_of
from tomak._engine.encode.encoder import Encoder
from tomak._engine.encode.frame import Frame
from tomak._engine.encode.native_batch import NativeBatch
from tomak._engine.encode.texts import CallTexts
from tomak._engine.options import EncodeOptions
from tomak._engine.pipeline import Pipeline
from tomak._engine.results import EncodedBatch, finish

if TYPE_CHECKING:
    from tomak._engine.decode.decoding import Decoding

_MOST_ENCODERS, _MOST_FRAMES = 8, 256


class Program:
    """A pipeline as it was at one moment. What a program does never changes, so threads and results can share it.

    It works from its own copies of the blocks, and builds each table when a call first needs it: decoding, for
    one, needs no splitter. The pipeline's truncation and padding play no part, since those belong to a call.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline = pipeline.duplicate()
        self.compiler = Compiler(pipeline)
        self.special_ids = pipeline.special_ids
        self._encoders = lru_cache(_MOST_ENCODERS)(partial(Encoder, self.compiler))
        self._frames = lru_cache(_MOST_FRAMES)(partial(Frame.of, pipeline.post_processor))

    def encode(self, texts: Sequence[Any], pairs: Sequence[Any] | None, options: EncodeOptions) -> EncodedBatch:
        """Encode each of `texts`, followed by its partner in `pairs` if there are pairs."""
        encoder, frame = self.encoder(options), self.frame(options, pairs is not None)
        columns = [CallTexts(encoder, texts, options)]
        if pairs is not None:
            columns.append(CallTexts(encoder, pairs, options._replace(guard=None, continued=False)))
        if frame is not None:
            return NativeBatch(columns, frame, self.pipeline.post_processor, options)
        rows = ([each.encoding(row, index) for index, each in enumerate(columns)] for row in range(len(texts)))
        return finish(rows, self.pipeline.post_processor, options)

    def encoder(self, options: EncodeOptions) -> Encoder:
        """All up to the model's tokens. Calls that ban or guard other tokens need other tables."""
        return self._encoders(options.banned, options.guard.ids if options.guard else frozenset())

    def frame(self, options: EncodeOptions, is_pair: bool) -> Frame | None:
        """All that follows the model. None if the post-processor is Python code."""
        return self._frames(is_pair, options.add_special_tokens, options.template, options.truncation, options.padding)

    @cached_property
    def decoding(self) -> Decoding:
        from tomak._engine.decode.decoding import Decoding

        return Decoding(self.compiler)

    def plan(self, options: EncodeOptions) -> Plan:
        encoder, processor = self.encoder(options), self.pipeline.post_processor
        after_the_model = [
            stage_of("post_processor", block, "" if block.spec_type else PYTHON_CODE)
            for block in ([] if processor is None else processor.leaf_blocks())
        ]
        return Plan((*encoder.stages, *after_the_model, *self.decoding.stages), bool(encoder.cuts.rules))
