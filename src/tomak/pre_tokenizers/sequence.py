from __future__ import annotations

from collections.abc import Iterable

from tomak._blocks.sequence import BlockSequence
from tomak.encoding.pretokenized import PreTokenizedString
from tomak.pre_tokenizers.base import PreTokenizer


class Sequence(BlockSequence[PreTokenizer], PreTokenizer, name="Sequence"):
    """Runs pre-tokenizers one after another. Each sees one piece at a time.

    >>> Sequence([tomak.pre_tokenizers.WhitespaceSplit(), tomak.pre_tokenizers.Digits()]).pre_tokenize_str("a b2")
    [('a', (0, 1)), ('b', (2, 3)), ('2', (3, 4))]
    """

    member_class, opens_members = PreTokenizer, True

    def __init__(self, pretokenizers: Iterable[PreTokenizer]) -> None:
        super().__init__(pretokenizers)

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        for pre_tokenizer in self:
            pre_tokenizer.pre_tokenize(pretok)
            if pre_tokenizer.spec_type:  # a user's own may do as it likes
                pretok.check_growth()
