"""A tokenizer's blocks and settings, as the engine and the file formats see them."""

from __future__ import annotations

from typing import Any

from tomak import normalizers, pre_tokenizers
from tomak._blocks.block import Block
from tomak._engine.added_tokens import Entry
from tomak._engine.options import Padding, Truncation
from tomak._support.named_tuple import NamedTuple
from tomak._support.pickling import PICKLE_VERSION, check_pickle_version
from tomak.decoders import Decoder
from tomak.models import Model
from tomak.normalizers import Normalizer
from tomak.pre_tokenizers import PreTokenizer
from tomak.processors import PostProcessor

ROLES = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")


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
    def blocks(self) -> dict[str, Block]:
        """By role, in the order in which they run."""
        return {role: block for role in ROLES if (block := getattr(self, role)) is not None}

    @property
    def is_byte_level(self) -> bool:
        blocks = (self.normalizer, self.pre_tokenizer)
        return any(writes_bytes(leaf) for block in blocks if block is not None for leaf in block.leaf_blocks())

    @property
    def special_ids(self) -> frozenset[int]:
        return frozenset(entry.id for entry in self.added if entry.special)

    def duplicate(self) -> Pipeline:
        """With built-in blocks that no later change to these will reach."""
        blocks: Any = {role: block.duplicate() for role, block in self.blocks.items()}
        return self._replace(**blocks)

    def to_state(self) -> dict[str, Any]:
        """For a pickle, which must name none of our private classes."""
        defaults = {name: tuple(value) for name in ("truncation", "padding") if (value := getattr(self, name))}
        return {"version": PICKLE_VERSION} | self._asdict() | defaults | {"added": list(map(tuple, self.added))}

    @staticmethod
    def from_state(state: dict[str, Any]) -> Pipeline:
        check_pickle_version(state["version"])
        stored = Pipeline(**{name: state[name] for name in Pipeline._fields if name in state})
        return stored._replace(
            added=tuple(Entry(*entry) for entry in stored.added),
            truncation=stored.truncation and Truncation(*stored.truncation),
            padding=stored.padding and Padding(*stored.padding),
        )
