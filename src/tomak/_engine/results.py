"""The result of a call, and the definition of what follows the model: truncation, the template and padding.

NumPy is imported only for a result that is an array.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain
from typing import TYPE_CHECKING

from tomak._engine.options import EncodeOptions
from tomak.encoding import Encoding
from tomak.encoding.ragged import Ragged
from tomak.encoding.template import Template
from tomak.processors.base import PostProcessor, checked_result

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Report = Callable[[str, object, Encoding], None]  # a role, the block that has it if there is one, and its result


class EncodedBatch:
    """A row for each text or pair of a call. This class holds finished Encodings; its subclass, the kernel's arrays."""

    def __init__(self, encodings: list[Encoding]) -> None:
        self._encodings = encodings

    def encodings(self) -> list[Encoding]:
        return self._encodings

    def lists(self, column: str) -> list[list[int]]:
        """The "ids", "type_ids", "attention_mask" or "special_tokens_mask" of every row."""
        return [getattr(encoding, column) for encoding in self._encodings]

    def matrix(self, column: str) -> NDArray[np.int64] | None:
        """The same as an array, or None if the rows differ in length."""
        import numpy as np

        return np.array(self.lists(column), np.int64) if len(set(map(len, self._encodings))) < 2 else None

    def starts(self) -> NDArray[np.int64]:
        """Where each row begins if all stand end to end, and where the last one ends."""
        import numpy as np

        return np.cumsum([0, *map(len, self._encodings)], dtype=np.int64)

    def ragged(self, offsets: bool = False) -> Ragged:
        import numpy as np

        ids = np.fromiter(chain.from_iterable(self.lists("ids")), np.uint32)
        return Ragged(ids, self.starts(), flat_offsets(self.encodings()) if offsets else None)


def flat_offsets(encodings: Iterable[Encoding]) -> NDArray[np.uint32]:
    import numpy as np

    return np.array([span for encoding in encodings for span in encoding.offsets], np.uint32).reshape(-1, 2)


def unreported(role: str, block: object, result: Encoding) -> None:
    pass


def bare_parts(is_pair: bool) -> list[Template]:
    """The template when there is no post-processor."""
    return [Template.of_text(index).numbered(index) for index in (0, 1)] if is_pair else [Template.of_text(0)]


def arrange(
    texts: list[Encoding], processor: PostProcessor | None, options: EncodeOptions, report: Report = unreported
) -> Encoding:
    """Truncate a text or a pair, and set it in the template. Padding is left to whoever knows the batch."""
    is_pair = len(texts) == 2
    if options.truncation:
        special = 0
        if options.template is not None:
            special = options.template.special_count
        elif processor is not None and options.add_special_tokens:
            special = processor.num_special_tokens_to_add(is_pair)
        texts = options.truncation.apply(texts, special)
        report("truncation", None, texts[0])
    if options.template is not None:
        return options.template.fill(texts)
    if processor is None:
        return Encoding.merge([part.fill(texts) for part in bare_parts(is_pair)], growing_offsets=False)
    result = checked_result(processor.process(texts[0], texts[1] if is_pair else None, options.add_special_tokens))
    report("post_processor", processor, result)
    return result


def finish(
    rows: Iterable[list[Encoding]], processor: PostProcessor | None, options: EncodeOptions, report: Report = unreported
) -> EncodedBatch:
    """From the model's tokens for each text or pair to the result of the call."""
    encodings = [arrange(texts, processor, options, report) for texts in rows]
    if options.padding:
        options.padding.apply_to_batch(encodings)
        for encoding in encodings:
            report("padding", None, encoding)
    return EncodedBatch(encodings)
