from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tomak import _checks
from tomak._block import Block, BlockSequence
from tomak.decoders._recipe import Recipe


class Decoder(Block):
    """For a decoder of your own, subclass this and write `decode_chain`."""

    _kind = "decoders"

    def decode_chain(self, tokens: list[str]) -> list[str]:
        """The tokens for the next decoder; after the last one they are joined."""
        if type(self).decode is Decoder.decode:
            raise NotImplementedError(f"{type(self).__name__} must define decode_chain(self, tokens)")
        return [self.decode(tokens)]

    def decode(self, tokens: Iterable[str]) -> str:
        return "".join(
            self.decode_chain([_checks.text(token, "each token") for token in _checks.items(tokens, "tokens")])
        )

    @staticmethod
    def custom(decoder: Any) -> Decoder:
        """Wrap any object that has a `decode_chain` or a `decode` method."""
        return CustomDecoder(decoder)

    def _extend(self, recipe: Recipe) -> bool:
        """Add this decoder's work to the kernel's recipe. False if it must run in Python."""
        return False


class CustomDecoder(Decoder):
    def __init__(self, inner: Any) -> None:
        if not hasattr(inner, "decode_chain") and not hasattr(inner, "decode"):
            raise _checks.wrong_type(inner, "decoder", "an object with a decode_chain method")
        self._inner = inner

    def decode_chain(self, tokens: list[str]) -> list[str]:
        if hasattr(self._inner, "decode_chain"):
            return _checks.items(self._inner.decode_chain(tokens), "the result of decode_chain")
        return [self._inner.decode(tokens)]


class Sequence(BlockSequence[Decoder], Decoder, name="Sequence"):
    """Runs decoders one after another."""

    _member = Decoder

    def __init__(self, decoders: Iterable[Decoder]) -> None:
        super().__init__(decoders)

    def decode_chain(self, tokens: list[str]) -> list[str]:
        original_size = sum(map(len, tokens))
        for decoder in (leaf for member in self for leaf in member._leaves()):
            tokens = decoder.decode_chain(tokens)
            if decoder._name:  # a user's own may do as it likes
                _checks.growth(sum(map(len, tokens)), original_size)
        return tokens
