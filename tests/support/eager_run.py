"""The eager run, which the kernel is held to."""

from tomak._engine.eager import EagerProgram
from tomak._engine.options import EncodeOptions


def eagerly(tokenizer, text):
    """The model's tokens for a text, with no truncation, template or padding."""
    pipeline = tokenizer.to_pipeline()._replace(post_processor=None)
    banned = pipeline.special_ids if tokenizer.encode_special_tokens else frozenset()
    return EagerProgram(pipeline).encode([text], None, EncodeOptions(banned=banned)).encodings()[0]


def columns(encoding):
    return encoding.ids, encoding.tokens, encoding.offsets, encoding.word_ids
