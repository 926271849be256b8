"""What belongs to one call: truncation, padding, the columns wanted, and which added tokens may match."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

from tomak._support import checks
from tomak._support.named_tuple import NamedTuple
from tomak.encoding.encoding import LONGEST_PADDING, Encoding
from tomak.encoding.runs import Span
from tomak.encoding.template import Template
from tomak.errors import InvalidValueError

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

    def kept(self, first: int, second: int, budget: int) -> list[int]:
        """How many tokens stay of two texts with these lengths.

        >>> Truncation(5).kept(4, 4, 5), Truncation(5).kept(1, 9, 5)
        ([2, 3], [1, 4])
        """
        lengths = [first, second]
        if first + second <= budget or budget == 0:
            return [min(length, budget) for length in lengths]
        if self.strategy == "longest_first":
            return shared_out(lengths, budget, odd_one_to=int(second >= first))
        spared = int(self.strategy == "only_first")
        if lengths[spared] >= budget:
            raise InvalidValueError(
                f"Truncation with {self.strategy} leaves no room: {budget} tokens fit, and the "
                f"{('first', 'second')[spared]} text alone has {lengths[spared]}. "
                "Raise max_length or use longest_first."
            )
        lengths[1 - spared] = budget - lengths[spared]
        return lengths

    def apply(self, texts: list[Encoding], special_tokens: int) -> list[Encoding]:
        """Truncated copies of a text or a pair."""
        copies = [text.__copy__() for text in texts]
        kept = self.kept(len(texts[0]), sum(map(len, texts[1:])), self.budget(special_tokens))
        for text, length in zip(copies, kept, strict=False):
            text.truncate(length, self.stride, self.direction)
        return copies


def shared_out(lengths: list[int], budget: int, odd_one_to: int) -> list[int]:
    """Each of two texts, which do not both fit, gets half of the budget and whatever the other leaves."""
    other = min(lengths[1 - odd_one_to], max(budget // 2, budget - lengths[odd_one_to]))
    return [other, budget - other] if odd_one_to else [budget - other, other]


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


class Columns(Enum):
    """What the caller is going to read."""

    LENGTHS = auto()  # nothing but `starts`, so no ids are kept
    IDS = auto()  # offsets and words cost a second pass, if they are read after all
    OFFSETS = auto()  # everything, in one pass


class Guard(NamedTuple):
    """Keeps some added tokens out of some parts of the texts, such as what a user wrote in a chat."""

    ids: frozenset[int]
    spans: Sequence[Sequence[Span]]
    """For each text, its guarded spans in order, none of them empty. A guarded token that touches one stays text."""


class EncodeOptions(NamedTuple):
    add_special_tokens: bool = True
    truncation: Truncation | None = None
    padding: Padding | None = None
    pre_split: bool = False
    """Each text is a list of words."""
    columns: Columns = Columns.IDS
    banned: frozenset[int] = frozenset()
    """The ids that no text may become, neither as added tokens nor through the model."""
    guard: Guard | None = None
    """It covers the first text of a pair, and none that is pre-split. The model never makes a guarded id."""
    template: Template | None = None
    """A template for one text, to use in place of the post-processor."""
    continued: bool = False
    """The first text is the rest of one that was parted at `Encoder.next_break`."""
    most_threads: int | None = None
