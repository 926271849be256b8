from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from tomak._engine.compile.lowering import Compiler
from tomak._engine.pipeline import Pipeline
from tomak._engine.program import Program

if TYPE_CHECKING:
    from tomak._engine.decode.decoding import Decoding


class Compiled:
    """Everything compiled from one state of a tokenizer, each part on first use."""

    def __init__(self, pipeline: Pipeline, stamp: tuple[object, ...]) -> None:
        self.stamp, self.seen_at = stamp, -1
        self.compiler = Compiler(pipeline._replace(encode_special_tokens=False))
        self._programs: dict[bool, Program] = {}

    def program(self, encode_special_tokens: bool) -> Program:
        if encode_special_tokens not in self._programs:
            pipeline = self.compiler.pipeline._replace(encode_special_tokens=True)
            self._programs[encode_special_tokens] = Program(
                Compiler(pipeline) if encode_special_tokens else self.compiler
            )
        return self._programs[encode_special_tokens]

    @cached_property
    def decoding(self) -> Decoding:
        from tomak._engine.decode.decoding import Decoding

        return Decoding(self.compiler)
