from __future__ import annotations

from collections.abc import Iterable

from tomak._blocks.sequence import BlockSequence
from tomak.encoding import Encoding
from tomak.processors.base import PostProcessor, checked_result


class Sequence(BlockSequence[PostProcessor], PostProcessor, name="Sequence"):
    """Runs post-processors one after another. Each takes the parts that the last one made as its sequences."""

    member_class = PostProcessor

    def __init__(self, processors: Iterable[PostProcessor]) -> None:
        super().__init__(processors)

    def _apply(self, parts: list[Encoding], add_special_tokens: bool) -> list[Encoding]:
        for processor in self:
            if type(processor).process is PostProcessor.process:
                parts = processor._apply(parts, add_special_tokens)
            elif len(parts) == 2:
                parts = [checked_result(processor.process(parts[0], parts[1], add_special_tokens))]
            else:
                whole = Encoding.merge(parts, growing_offsets=False)
                parts = [checked_result(processor.process(whole, None, add_special_tokens))]
        return parts
