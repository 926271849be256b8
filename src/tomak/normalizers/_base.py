from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tomak import _checks
from tomak._block import Block, BlockSequence
from tomak._steps import Step
from tomak._text.normalized import NormalizedString


class Normalizer(Block):
    """For a normalizer of your own, subclass this and write `normalize`."""

    _kind = "normalizers"

    def normalize(self, normalized: NormalizedString) -> None:
        """Change the text in place."""
        raise NotImplementedError(f"{type(self).__name__} must define normalize(self, normalized)")

    def normalize_str(self, sequence: str) -> str:
        text = NormalizedString(sequence)
        self.normalize(text)
        return text.normalized

    @staticmethod
    def custom(normalizer: Any) -> Normalizer:
        """Wrap any object that has a `normalize` method."""
        return CustomNormalizer(normalizer)

    def _steps(self) -> list[Step] | None:
        """What the kernel runs in place of `normalize`, if it can."""
        return None


class CustomNormalizer(Normalizer):
    def __init__(self, inner: Any) -> None:
        if not hasattr(inner, "normalize"):
            raise _checks.wrong_type(inner, "normalizer", "an object with a normalize method")
        self._inner = inner

    def normalize(self, normalized: NormalizedString) -> None:
        self._inner.normalize(normalized)


class Sequence(BlockSequence[Normalizer], Normalizer, name="Sequence"):
    """Runs normalizers one after another."""

    _member, _opens_members = Normalizer, True

    def __init__(self, normalizers: Iterable[Normalizer]) -> None:
        super().__init__(normalizers)

    def normalize(self, normalized: NormalizedString) -> None:
        for normalizer in self:
            normalizer.normalize(normalized)
