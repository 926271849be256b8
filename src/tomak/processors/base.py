from __future__ import annotations

from typing import Any

from tomak._blocks.block import Block, Spec
from tomak._support import checks
from tomak._support.pickling import public
from tomak.encoding import Encoding
from tomak.encoding.template import Template


class PostProcessor(Block):
    """For a post-processor of your own, subclass this and write `process`."""

    block_kind = "processors"

    def process(self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True) -> Encoding:
        texts = checked_texts(encoding, pair)
        parts = [_first_part(index, False).fill(texts, _first_part(index, True)) for index in range(len(texts))]
        return Encoding.merge(self._apply(parts, add_special_tokens), growing_offsets=False)

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return len(self.process(Encoding(), Encoding() if is_pair else None, True))

    @staticmethod
    def custom(processor: Any) -> PostProcessor:
        """Wrap any object that has a `process` method."""
        return CustomPostProcessor(processor)

    def to_template(self, is_pair: bool, add_special_tokens: bool) -> Template | None:
        """What `process` does, as data for the kernel. None if it runs Python code."""
        if not all(block.spec_type for block in self.leaf_blocks()):
            return None
        parts = [_first_part(index, False) for index in range(1 + is_pair)]
        for block in self.leaf_blocks():
            parts = block._lay_out(parts, add_special_tokens, for_windows=False)
        return Template.join(parts)

    def _apply(self, parts: list[Encoding], add_special_tokens: bool) -> list[Encoding]:
        """`_lay_out`, on tokens."""
        slots = list(map(Template.of_text, range(len(parts))))
        first, later = (self._lay_out(slots, add_special_tokens, for_windows=flag) for flag in (False, True))
        return [template.fill(parts, for_windows) for template, for_windows in zip(first, later, strict=True)]

    def _lay_out(self, parts: list[Template], add_special_tokens: bool, *, for_windows: bool) -> list[Template]:
        """The definition of a built-in post-processor: from the parts that it is given to those of its result.

        `tokenizers` treats the further windows of a truncated text a little differently, hence `for_windows`.
        """
        raise NotImplementedError(
            f"{type(self).__name__} must define process(self, encoding, pair, add_special_tokens)"
        )

    @classmethod
    def type_in_spec(cls, spec: Spec) -> Any:
        """As in `tokenizers`, these two are told apart by their fields, whatever the type says."""
        if "sep" in spec and "cls" in spec:
            return "RobertaProcessing" if "trim_offsets" in spec and "add_prefix_space" in spec else "BertProcessing"
        return super().type_in_spec(spec)


@public("tomak.types")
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


def checked_texts(encoding: Any, pair: Any) -> list[Encoding]:
    """Copies without the sequence ids of an earlier run, which would mix with the new ones."""
    texts = [encoding] if pair is None else [encoding, pair]
    for name, text in zip(("encoding", "pair"), texts, strict=False):
        if not isinstance(text, Encoding):
            raise checks.wrong_type(text, name, "an Encoding")
    return [text.without_sequence_ids() for text in texts]


def _first_part(index: int, for_windows: bool) -> Template:
    """A text as a post-processor gets it."""
    part = Template.of_text(index).numbered(index)
    return part if for_windows else part.with_type(index)
