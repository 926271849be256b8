"""Truncation, the template and padding: the definition, on Encodings."""

from __future__ import annotations

from typing import Any, NamedTuple

from tomak._support import checks
from tomak.encoding import LONGEST_PADDING, Encoding
from tomak.errors import InvalidValueError
from tomak.processors.base import PostProcessor, checked_result, numbered

STRATEGIES = ("longest_first", "only_first", "only_second")
_strategy, _direction = checks.one_of(*STRATEGIES), checks.one_of("left", "right")
_padding_length = checks.optional(checks.whole(0, LONGEST_PADDING))
_LARGEST_PADDED_BATCH = 1 << 32


class Truncation(NamedTuple):
    max_length: int
    stride: int = 0
    strategy: str = "longest_first"
    direction: str = "right"

    @staticmethod
    def checked(
        max_length: Any, stride: Any = 0, strategy: Any = "longest_first", direction: Any = "right"
    ) -> Truncation:
        return Truncation(
            checks.whole(0, 2**128)(max_length, "max_length"),
            checks.count(stride, "stride"),
            _strategy(strategy, "strategy"),
            _direction(direction, "direction"),
        )

    def budget(self, special_tokens: int) -> int:
        """How many tokens are left for the texts."""
        if special_tokens > self.max_length:
            raise InvalidValueError(
                f"max_length is {self.max_length}, but the template alone has {special_tokens} tokens. "
                "Raise max_length, or pass add_special_tokens=False."
            )
        return min(self.max_length - special_tokens, 2**32 - 2)

    def apply(self, sides: list[Encoding], budget: int) -> None:
        kept = [len(side) for side in sides] + [0] * (2 - len(sides))
        if sum(kept) <= budget:
            return
        if budget == 0:
            kept = [0, 0]
        elif self.strategy == "longest_first":
            longer = int(kept[1] >= kept[0])
            kept[1 - longer] = min(kept[1 - longer], budget // 2)
            kept[longer] = budget - kept[1 - longer]
        else:
            cut = int(self.strategy == "only_second")
            if kept[1 - cut] >= budget:
                raise InvalidValueError(
                    f"Truncation with {self.strategy} leaves no room: {budget} tokens fit, and the "
                    f"{('first', 'second')[1 - cut]} text alone has {kept[1 - cut]}. "
                    "Raise max_length or use longest_first."
                )
            kept[cut] = budget - kept[1 - cut]
        for side, length in zip(sides, kept, strict=False):
            side.truncate(length, self.stride, self.direction)


class Padding(NamedTuple):
    length: int | None = None  # by default, that of the longest in the batch
    pad_to_multiple_of: int | None = None
    pad_id: int = 0
    pad_token: str = "[PAD]"
    pad_type_id: int = 0
    direction: str = "right"

    def checked(self) -> Padding:
        return Padding(
            _padding_length(self.length, "length"),
            _padding_length(self.pad_to_multiple_of, "pad_to_multiple_of"),
            checks.count(self.pad_id, "pad_id"),
            checks.text(self.pad_token, "pad_token"),
            checks.count(self.pad_type_id, "pad_type_id"),
            _direction(self.direction, "direction"),
        )

    def width(self, longest: int) -> int:
        length, multiple = longest if self.length is None else self.length, self.pad_to_multiple_of or 1
        return -(-length // multiple) * multiple

    def width_of_batch(self, rows: int, longest: int) -> int:
        if rows * (width := self.width(longest)) > _LARGEST_PADDED_BATCH:
            raise InvalidValueError(
                f"Padding {rows:,} rows to {width:,} tokens is over the limit of {_LARGEST_PADDED_BATCH:,} tokens "
                "in one call. Truncate the texts, pad to a shorter length, or encode smaller batches."
            )
        return width

    def apply(self, encoding: Encoding, width: int) -> None:
        encoding.pad(width, self.direction, self.pad_id, self.pad_type_id, self.pad_token)

    def apply_to_batch(self, encodings: list[Encoding]) -> None:
        width = self.width_of_batch(len(encodings), max(map(len, encodings), default=0))
        for encoding in encodings:
            self.apply(encoding, width)


class Shape(NamedTuple):
    """The options of one call."""

    add_special_tokens: bool = True
    truncation: Truncation | None = None
    padding: Padding | None = None


def arrange(sides: list[Encoding], processor: PostProcessor | None, shape: Shape) -> Encoding:
    """Truncate a text or a pair, and set it in the template. Padding is left to whoever knows the batch."""
    if shape.truncation:
        special = (
            processor.num_special_tokens_to_add(len(sides) == 2)
            if processor is not None and shape.add_special_tokens
            else 0
        )
        sides = [side.__copy__() for side in sides]
        shape.truncation.apply(sides, shape.truncation.budget(special))
    if processor is not None:
        pair = sides[1] if len(sides) == 2 else None
        return checked_result(processor.process(sides[0], pair, shape.add_special_tokens))
    if len(sides) == 1:
        return sides[0].__copy__()
    return numbered(sides[0], 0)._followed_by(numbered(sides[1], 1))
