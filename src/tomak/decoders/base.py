from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tomak._blocks.block import Block
from tomak._support import checks
from tomak._support.pickling import public
from tomak.decoders.rules import DecodeRules


class Decoder(Block):
    """For a decoder of your own, subclass this and write `decode_chain`."""

    block_kind = "decoders"

    def decode_chain(self, tokens: list[str]) -> list[str]:
        """The tokens for the next decoder; after the last one they are joined."""
        if type(self).decode is Decoder.decode:
            raise NotImplementedError(f"{type(self).__name__} must define decode_chain(self, tokens)")
        return [self.decode(tokens)]

    def decode(self, tokens: Iterable[str]) -> str:
        return "".join(
            self.decode_chain([checks.text(token, "each token") for token in checks.items(tokens, "tokens")])
        )

    @staticmethod
    def custom(decoder: Any) -> Decoder:
        """Wrap any object that has a `decode_chain` or a `decode` method."""
        return CustomDecoder(decoder)

    def add_rules(self, rules: DecodeRules) -> bool:
        """Add this decoder's work to the kernel's rules. False if it must run in Python."""
        return False


@public("tomak.types")
class CustomDecoder(Decoder):
    def __init__(self, inner: Any) -> None:
        if not hasattr(inner, "decode_chain") and not hasattr(inner, "decode"):
            raise checks.wrong_type(inner, "decoder", "an object with a decode_chain method")
        self._inner = inner

    def decode_chain(self, tokens: list[str]) -> list[str]:
        if hasattr(self._inner, "decode_chain"):
            return checks.items(self._inner.decode_chain(tokens), "the result of decode_chain")
        return [self._inner.decode(tokens)]
