"""What a pipeline puts at the edges of a text: a prefix space, and the tokens of its template."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from tomak import decoders, normalizers, pre_tokenizers, processors
from tomak.errors import InvalidValueError
from tomak.processors._template import Slot
from tomak.tokenizer import Tokenizer


def blocks_of(block: Any, kind: Any) -> list[Any]:
    return [] if block is None else [each for each in block._leaves() if isinstance(each, kind)]


def _space_marks(tokenizer: Tokenizer) -> list[Any]:
    """The blocks that have a `prepend_scheme`."""
    marks = blocks_of(tokenizer.pre_tokenizer, pre_tokenizers.Metaspace)
    return marks + blocks_of(tokenizer.normalizer, normalizers.SentencePiece)


def has_prefix_space(tokenizer: Tokenizer) -> bool:
    return (
        any(block.add_prefix_space for block in blocks_of(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel))
        or any(block.prepend_scheme != "never" for block in _space_marks(tokenizer))
        or any(block.prepend in ("▁", " ") for block in blocks_of(tokenizer.normalizer, normalizers.Prepend))
    )


def glues_words(tokenizer: Tokenizer) -> bool:
    """Whether a word that is encoded alone looks like the middle of a word."""
    return isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel) and not has_prefix_space(tokenizer)


def set_prefix_space(tokenizer: Tokenizer, wanted: bool) -> None:
    if wanted == has_prefix_space(tokenizer):
        return
    splitter = tokenizer.pre_tokenizer
    if isinstance(splitter, pre_tokenizers.ByteLevel):
        for block in (splitter, *blocks_of(tokenizer.post_processor, processors.RobertaProcessing)):
            block.add_prefix_space = wanted
    elif marks := _space_marks(tokenizer):
        for block in marks + blocks_of(tokenizer.decoder, decoders.Metaspace):
            block.prepend_scheme = "always" if wanted else "never"
    elif not wanted:
        for block in blocks_of(tokenizer.normalizer, normalizers.Prepend):
            block.prepend = ""
        for block in blocks_of(splitter, pre_tokenizers.ByteLevel):
            block.add_prefix_space = False
    elif blocks_of(splitter, pre_tokenizers.ByteLevel):
        # After another splitter, ByteLevel would put a space before every piece.
        warnings.warn("add_prefix_space has no effect on this pipeline. Put the space into the text.", stacklevel=3)


def template(tokenizer: Tokenizer, single: Sequence[tuple[str, int]], pair: Sequence[tuple[str, int]]) -> Any:
    """A post-processor from tokens and their type ids, where "$A" and "$B" are the texts."""
    ids = {token: tokenizer.token_to_id(token) for token, _ in (*single, *pair) if token not in ("$A", "$B")}
    for token, id in ids.items():
        if id is None:
            raise InvalidValueError(f"The template needs the token {token!r}, which is not in the vocabulary.")

    def slots(parts: Sequence[tuple[str, int]]) -> list[Any]:
        return [
            Slot("SpecialToken", token, type_id) if token in ids else Slot("Sequence", token[1], type_id)
            for token, type_id in parts
        ]

    return processors.TemplateProcessing(slots(single), slots(pair), list(ids.items()))


def between(tokenizer: Tokenizer, before: str | None, after: str | None) -> Any:
    """A post-processor that sets each text between two optional tokens."""
    first, second = (
        [(token, type_id) for token in (before, text, after) if token is not None]
        for type_id, text in enumerate(("$A", "$B"))
    )
    return template(tokenizer, first, first + second)


def fill_template(tokenizer: Tokenizer, first: Sequence[int], second: Sequence[int] | None) -> list[tuple[int, int]]:
    """Each id and type id of a finished row."""
    slots = tokenizer._program().slots(True, second is not None)
    return [(each, type_id) for source, id, type_id in slots for each in (first, second or (), [id])[source]]
