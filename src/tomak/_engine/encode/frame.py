"""The part of a program that follows the model: a template, with a call's truncation and padding."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from tomak import _kernel
from tomak._engine.encode.texts import CallTexts
from tomak._engine.options import Padding, Truncation
from tomak._engine.results import bare_parts
from tomak.encoding.runs import Span
from tomak.encoding.template import Template
from tomak.processors.base import PostProcessor

DIFFER_BY_TOKEN = ("tokens", "offsets", "word_ids")  # in the other columns, all tokens of a text have one value


class Frame:
    """The kernel writes whole batches of ids and masks from `native`. `column` writes any column of one row."""

    def __init__(self, template: Template, truncation: Truncation | None, padding: Padding | None) -> None:
        self.template, self.padding = template, padding
        slots = template.slots
        self.type_ids = [(slot.text or 0) if slot.type_id is None else slot.type_id for slot in slots]
        self.native = _kernel.Frame(
            [(slot.text, slot.id, type_id) for slot, type_id in zip(slots, self.type_ids, strict=True)]
        )
        self.ends = template.ends
        self.enough: int | None = None  # how many of a text's ids show what truncation will keep of it
        if cut := truncation:
            budget = cut.budget(template.special_count)
            self.native.truncate(budget, cut.stride, _kernel.Strategy[cut.strategy.upper()], cut.direction == "left")
            # An odd place goes to the longer of a pair, so both must be read to their ends.
            compares = self.ends is None and cut.strategy == "longest_first" and budget % 2
            self.enough = budget + 1 if cut.direction == "right" and not compares else None
        if pad := padding:
            self.native.pad(
                pad.length, pad.pad_to_multiple_of or 1, pad.direction == "left", pad.pad_id, pad.pad_type_id
            )

    @staticmethod
    def of(
        processor: PostProcessor | None,
        is_pair: bool,
        add_special_tokens: bool,
        template: Template | None,
        truncation: Truncation | None,
        padding: Padding | None,
    ) -> Frame | None:
        if template is None and processor is None:
            template = Template.join(bare_parts(is_pair))
        elif template is None and processor is not None:
            template = processor.to_template(is_pair, add_special_tokens)
        return None if template is None else Frame(template, truncation, padding)

    @cached_property
    def _values(self) -> dict[str, tuple[list[Any], Any]]:
        """By column: the value of each slot, and that of padding. A text's slot has none if its tokens differ."""
        slots, pad = self.template.slots, self.padding or Padding()
        outside = None if self.template.sequences else 0
        sequence_ids = [outside] * len(slots)
        for id, (start, stop) in self.template.sequences:
            sequence_ids[start:stop] = [id] * (stop - start)
        return {
            "tokens": ([slot.token for slot in slots], pad.pad_token),
            "offsets": ([(0, 0)] * len(slots), (0, 0)),
            "word_ids": ([None] * len(slots), None),
            "type_ids": (self.type_ids, pad.pad_type_id),
            "attention_mask": ([1] * len(slots), 0),
            "special_tokens_mask": ([int(slot.text is None) for slot in slots], 1),
            "sequence_ids": (sequence_ids, outside),
        }

    def slot_values(self, column: str) -> list[Any]:
        return self._values[column][0]

    def column(
        self, name: str, texts: Sequence[CallTexts], row: int, kept: Sequence[Span], pads: int
    ) -> list[Any] | None:
        """One column of a row, without building its Encoding, which takes many times as long.

        `kept` is the range of each text's tokens that truncation leaves, and `pads` the number of padding tokens.
        The result is None in the rare cases that only the Encoding can work out.
        """
        on_left = self.padding is not None and self.padding.direction == "left"
        if name == "sequences":
            sizes = (
                1 if slot.text is None else kept[slot.text][1] - kept[slot.text][0] for slot in self.template.slots
            )
            starts = list(accumulate(sizes, initial=pads * on_left))
            return [(id, (starts[first], starts[last])) for id, (first, last) in self.template.sequences]
        values, pad = self._values[name]
        column = [pad] * pads if on_left else []
        for (text, _, _, _, trims), value in zip(self.template.slots, values, strict=True):
            if text is None:
                column.append(value)
            elif name not in DIFFER_BY_TOKEN:
                column += [value] * (kept[text][1] - kept[text][0])
            elif (own := texts[text].column(name, row, *kept[text], trims)) is None:
                return None
            elif len(column) < len(own):  # moving a list's items is quicker than copying them
                own[:0] = column
                column = own
            else:
                column += own
        if pads and not on_left:
            column += [pad] * pads
        return column
