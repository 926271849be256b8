from __future__ import annotations

from collections.abc import Iterable

from tomak._blocks.sequence import BlockSequence
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class Sequence(BlockSequence[Normalizer], Normalizer, name="Sequence"):
    """Runs normalizers one after another.

    >>> Sequence([tomak.normalizers.NFD(), tomak.normalizers.StripAccents()]).normalize_str("café")
    'cafe'
    """

    member_class, opens_members = Normalizer, True

    def __init__(self, normalizers: Iterable[Normalizer]) -> None:
        super().__init__(normalizers)

    def normalize(self, normalized: NormalizedString) -> None:
        for normalizer in self:
            normalizer.normalize(normalized)
