"""The blocks that each family of tokenizers puts around its model.

Vocabulary files, the pretrained classes, the ready-made tokenizers and the training recipes all get them here.
"""

from typing import Any

from tomak import decoders, normalizers, pre_tokenizers, processors
from tomak._engine.pipeline import Pipeline
from tomak._text.regex.pattern import Regex
from tomak.models import BPE, WordPiece

BERT_TOKENS = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
# The names of BertNormalizer's settings, by their names in a tokenizer_config.json.
BERT_CLEANING = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
END_OF_WORD = "</w>"
_CLIP_WORDS = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
TokenAndId = tuple[str, int]


def bert(model: WordPiece, sep: TokenAndId | None = None, cls: TokenAndId | None = None, **cleaning: Any) -> Pipeline:
    """`cleaning` goes to BertNormalizer. A model that is yet to be trained has no `sep` and `cls`, and no template."""
    return Pipeline(
        model,
        normalizers.BertNormalizer(**cleaning),
        pre_tokenizers.BertPreTokenizer(),
        processors.BertProcessing(sep, cls) if sep and cls else None,
        decoders.WordPiece(prefix=model.continuing_subword_prefix),
    )


def gpt2(model: BPE, *, add_prefix_space: bool = False, trim_offsets: bool = False) -> Pipeline:
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
    return Pipeline(model, None, splitter, processors.ByteLevel(trim_offsets=trim_offsets), decoders.ByteLevel())


def roberta(model: BPE, sep: TokenAndId, cls: TokenAndId, *, add_prefix_space: bool = False) -> Pipeline:
    template = processors.RobertaProcessing(sep, cls, add_prefix_space=add_prefix_space)
    return gpt2(model, add_prefix_space=add_prefix_space)._replace(post_processor=template)


def qwen2(model: BPE, *, add_prefix_space: bool = False) -> Pipeline:
    from tomak._formats.encodings import PATTERNS

    words = pre_tokenizers.Split(Regex(PATTERNS["qwen"]), "isolated")
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space, use_regex=False)
    return gpt2(model)._replace(normalizer=normalizers.NFC(), pre_tokenizer=pre_tokenizers.Sequence([words, to_bytes]))


def clip(model: BPE, end: TokenAndId, start: TokenAndId) -> Pipeline:
    """The model must have `END_OF_WORD` as its suffix."""
    cleaning = [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Lowercase()]
    words = pre_tokenizers.Split(Regex(_CLIP_WORDS), "removed", invert=True)
    return Pipeline(
        model,
        normalizers.Sequence(cleaning),
        pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(add_prefix_space=False)]),
        processors.RobertaProcessing(end, start, trim_offsets=False, add_prefix_space=False),
        decoders.ByteLevel(),
    )


def xlnet_cleaning(*, keep_accents: bool = False) -> list[normalizers.Normalizer]:
    """What XLNet does to a text before SentencePiece sees it."""
    accents = [] if keep_accents else [normalizers.NFKD(), normalizers.StripAccents()]
    return [normalizers.Replace("``", '"'), normalizers.Replace("''", '"'), *accents]
