from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tomak._blocks.block import Block
from tomak._steps import Step
from tomak._support import checks
from tomak._support.pickling import public

if TYPE_CHECKING:
    from tomak.encoding.pretokenized import PreTokenizedString


class PreTokenizer(Block):
    """For a pre-tokenizer of your own, subclass this and write `pre_tokenize`."""

    block_kind = "pre_tokenizers"

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        """Cut the pieces further, in place."""
        raise NotImplementedError(f"{type(self).__name__} must define pre_tokenize(self, pretok)")

    def pre_tokenize_str(self, sequence: str) -> list[tuple[str, tuple[int, int]]]:
        from tomak.encoding.pretokenized import PreTokenizedString

        text = PreTokenizedString(sequence)
        self.pre_tokenize(text)
        return [(piece, offsets) for piece, offsets, _ in text.get_splits()]

    @staticmethod
    def custom(pretok: Any) -> PreTokenizer:
        """Wrap any object that has a `pre_tokenize` method."""
        return CustomPreTokenizer(pretok)

    def kernel_steps(self) -> list[Step] | None:
        """What the kernel runs in place of `pre_tokenize`, if it can."""
        return None


@public("tomak.types")
class CustomPreTokenizer(PreTokenizer):
    def __init__(self, inner: Any) -> None:
        if not hasattr(inner, "pre_tokenize"):
            raise checks.wrong_type(inner, "pretok", "an object with a pre_tokenize method")
        self._inner = inner

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        self._inner.pre_tokenize(pretok)
