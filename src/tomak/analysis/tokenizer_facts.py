"""What the tools ask of any tokenizer."""

from tomak.tokenizer import Tokenizer


def bare(tokenizer: Tokenizer) -> Tokenizer:
    """The same blocks, giving the tokens of the whole text and no others."""
    return Tokenizer.from_pipeline(tokenizer.to_pipeline()._replace(post_processor=None, truncation=None, padding=None))


def unknown_id(tokenizer: Tokenizer) -> int | None:
    token = getattr(tokenizer.model, "unk_token", None)
    return getattr(tokenizer.model, "unk_id", None) if token is None else tokenizer.model.token_to_id(token)
