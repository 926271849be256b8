from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tomak import _checks
from tomak._block import Block, BlockSequence
from tomak._pretokenized import PreTokenizedString
from tomak._steps import Step


class PreTokenizer(Block):
    """For a pre-tokenizer of your own, subclass this and write `pre_tokenize`."""

    _kind = "pre_tokenizers"

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        """Cut the pieces further, in place."""
        raise NotImplementedError(f"{type(self).__name__} must define pre_tokenize(self, pretok)")

    def pre_tokenize_str(self, sequence: str) -> list[tuple[str, tuple[int, int]]]:
        text = PreTokenizedString(sequence)
        self.pre_tokenize(text)
        return [(piece, offsets) for piece, offsets, _ in text.get_splits()]

    @staticmethod
    def custom(pretok: Any) -> PreTokenizer:
        """Wrap any object that has a `pre_tokenize` method."""
        return CustomPreTokenizer(pretok)

    def _steps(self) -> list[Step] | None:
        """What the kernel runs in place of `pre_tokenize`, if it can."""
        return None


class CustomPreTokenizer(PreTokenizer):
    def __init__(self, inner: Any) -> None:
        if not hasattr(inner, "pre_tokenize"):
            raise _checks.wrong_type(inner, "pretok", "an object with a pre_tokenize method")
        self._inner = inner

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        self._inner.pre_tokenize(pretok)


class Sequence(BlockSequence[PreTokenizer], PreTokenizer, name="Sequence"):
    """Runs pre-tokenizers one after another. Each sees one piece at a time."""

    _member, _opens_members = PreTokenizer, True

    def __init__(self, pretokenizers: Iterable[PreTokenizer]) -> None:
        super().__init__(pretokenizers)

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        for pre_tokenizer in self:
            pre_tokenizer.pre_tokenize(pretok)
            if pre_tokenizer._name:  # a user's own may do as it likes
                _checks.growth(sum(len(piece.text.normalized) for piece in pretok._pieces), len(pretok._source))
