from __future__ import annotations

from collections.abc import Iterable

from tomak._blocks.sequence import BlockSequence
from tomak._support import checks
from tomak.decoders.base import Decoder


class Sequence(BlockSequence[Decoder], Decoder, name="Sequence"):
    """Runs decoders one after another.

    >>> Sequence([tomak.decoders.Fuse(), tomak.decoders.Strip(" ", 1)]).decode([" red", " fox"])
    'red fox'
    """

    member_class = Decoder

    def __init__(self, decoders: Iterable[Decoder]) -> None:
        super().__init__(decoders)

    def decode_chain(self, tokens: list[str]) -> list[str]:
        original_size = sum(map(len, tokens))
        for decoder in (leaf for member in self for leaf in member.leaf_blocks()):
            tokens = decoder.decode_chain(tokens)
            if decoder.spec_type:  # a user's own may do as it likes
                checks.growth(sum(map(len, tokens)), original_size)
        return tokens
