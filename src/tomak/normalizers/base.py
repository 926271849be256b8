from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tomak._blocks.block import Block
from tomak._steps import Step
from tomak._support import checks
from tomak._support.pickling import public

if TYPE_CHECKING:
    from tomak._text.normalized import NormalizedString


class Normalizer(Block):
    """For a normalizer of your own, subclass this and write `normalize`."""

    block_kind = "normalizers"

    def normalize(self, normalized: NormalizedString) -> None:
        """Change the text in place."""
        raise NotImplementedError(f"{type(self).__name__} must define normalize(self, normalized)")

    def normalize_str(self, sequence: str) -> str:
        from tomak._text.normalized import NormalizedString

        text = NormalizedString(sequence)
        self.normalize(text)
        return text.normalized

    @staticmethod
    def custom(normalizer: Any) -> Normalizer:
        """Wrap any object that has a `normalize` method."""
        return CustomNormalizer(normalizer)

    def kernel_steps(self) -> list[Step] | None:
        """What the kernel runs in place of `normalize`, if it can."""
        return None


@public("tomak.types")
class CustomNormalizer(Normalizer):
    def __init__(self, inner: Any) -> None:
        if not hasattr(inner, "normalize"):
            raise checks.wrong_type(inner, "normalizer", "an object with a normalize method")
        self._inner = inner

    def normalize(self, normalized: NormalizedString) -> None:
        self._inner.normalize(normalized)
