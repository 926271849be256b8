"""A tokenizer's blocks and settings, as the engine and the file formats see them."""

from typing import NamedTuple

from tomak import normalizers, pre_tokenizers
from tomak._engine.added_tokens import Entry
from tomak._engine.options import Padding, Truncation
from tomak.decoders import Decoder
from tomak.models import Model
from tomak.normalizers import Normalizer
from tomak.pre_tokenizers import PreTokenizer
from tomak.processors import PostProcessor


def writes_bytes(block: object) -> bool:
    """Whether the text is in the byte alphabet after this block."""
    return isinstance(block, normalizers.ByteLevel | pre_tokenizers.ByteLevel)


class Pipeline(NamedTuple):
    model: Model
    normalizer: Normalizer | None = None
    pre_tokenizer: PreTokenizer | None = None
    post_processor: PostProcessor | None = None
    decoder: Decoder | None = None
    added: tuple[Entry, ...] = ()
    truncation: Truncation | None = None
    padding: Padding | None = None
    encode_special_tokens: bool = False
    surrogates: str = "error"
    # What a version 2.0 file says about its tokens. They change no id, and are kept only to be saved again.
    control_tokens: tuple[str, ...] = ()
    role_to_token: tuple[tuple[str, str], ...] = ()

    @property
    def is_byte_level(self) -> bool:
        blocks = (self.normalizer, self.pre_tokenizer)
        return any(writes_bytes(leaf) for block in blocks if block is not None for leaf in block.leaf_blocks())

    @property
    def banned(self) -> frozenset[int]:
        """When special tokens count as text, the model must not produce their ids either."""
        return frozenset(entry.id for entry in self.added if entry.special and self.encode_special_tokens)
