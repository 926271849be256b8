from __future__ import annotations

from typing import Any

from tomak._blocks.block import Block, Spec
from tomak._support import checks
from tomak.encoding import Encoding


class PostProcessor(Block):
    """For a post-processor of your own, subclass this and write `process`."""

    block_kind = "processors"

    def process(self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True) -> Encoding:
        sides = checked_sides(encoding, pair)
        parts = [numbered(side, index)._with_type(index) for index, side in enumerate(sides)]
        return Encoding.merge(self._arrange(parts, add_special_tokens), growing_offsets=False)

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return len(self.process(Encoding(), Encoding() if is_pair else None, True))

    @staticmethod
    def custom(processor: Any) -> PostProcessor:
        """Wrap any object that has a `process` method."""
        return CustomPostProcessor(processor)

    def _arrange(self, parts: list[Encoding], add_special_tokens: bool) -> list[Encoding]:
        """The parts of the result, in order."""
        raise NotImplementedError(
            f"{type(self).__name__} must define process(self, encoding, pair, add_special_tokens)"
        )

    @classmethod
    def type_in_spec(cls, spec: Spec) -> Any:
        """As in `tokenizers`, these two are told apart by their fields, whatever the type says."""
        if "sep" in spec and "cls" in spec:
            return "RobertaProcessing" if "trim_offsets" in spec and "add_prefix_space" in spec else "BertProcessing"
        return super().type_in_spec(spec)


class CustomPostProcessor(PostProcessor):
    def __init__(self, inner: Any) -> None:
        if not hasattr(inner, "process"):
            raise checks.wrong_type(inner, "processor", "an object with a process method")
        self._inner = inner

    def process(self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True) -> Encoding:
        return checked_result(self._inner.process(encoding, pair, add_special_tokens))


def checked_result(encoding: Any) -> Encoding:
    if not isinstance(encoding, Encoding):
        raise checks.wrong_type(encoding, "the result of process", "an Encoding")
    return encoding


def checked_sides(encoding: Any, pair: Any) -> list[Encoding]:
    """Copies without the sequence ids of an earlier run, which would mix with the new ones."""
    sides = [encoding] if pair is None else [encoding, pair]
    for name, side in zip(("encoding", "pair"), sides, strict=False):
        if not isinstance(side, Encoding):
            raise checks.wrong_type(side, name, "an Encoding")
    return [side._everywhere(Encoding._unnumbered) if side._content.sequences else side.__copy__() for side in sides]


def numbered(part: Encoding, sequence: int) -> Encoding:
    return part._everywhere(lambda window: window._as_sequence(sequence))
