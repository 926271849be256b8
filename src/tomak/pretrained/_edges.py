"""What a pipeline puts at the edges of a text: a prefix space, and the tokens of its template."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tomak import decoders, normalizers, pre_tokenizers, processors
from tomak._engine.options import EncodeOptions
from tomak.errors import InvalidValueError
from tomak.processors.template import TemplateItem
from tomak.tokenizer import Tokenizer


def blocks_of(block: Any, kind: Any) -> list[Any]:
    return [] if block is None else [each for each in block.leaf_blocks() if isinstance(each, kind)]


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


def set_prefix_space(tokenizer: Tokenizer, wanted: bool, legacy: bool | None) -> None:
    if wanted == has_prefix_space(tokenizer):
        return
    splitter = tokenizer.pre_tokenizer
    prepends = [
        block for block in blocks_of(tokenizer.normalizer, normalizers.Prepend) if block.prepend in ("", "▁", " ")
    ]
    if isinstance(splitter, pre_tokenizers.ByteLevel):
        for block in (splitter, *blocks_of(tokenizer.post_processor, processors.RobertaProcessing)):
            block.add_prefix_space = wanted
        return
    if marks := _space_marks(tokenizer):
        scheme = "first" if legacy is False or (legacy is None and _is_unsplit(splitter)) else "always"
        for block in marks + blocks_of(tokenizer.decoder, decoders.Metaspace):
            block.prepend_scheme = "never" if not wanted else scheme if _has_two_ways(tokenizer) else "always"
    elif not wanted or prepends:
        for block in prepends:
            block.prepend = ("▁" if _replaces_spaces(tokenizer) else " ") if wanted else ""
        for block in [] if wanted else blocks_of(splitter, pre_tokenizers.ByteLevel):
            block.add_prefix_space = False
    elif blocks_of(splitter, pre_tokenizers.ByteLevel) or _replaces_spaces(tokenizer):
        # After another splitter, ByteLevel would put a space before every piece.
        raise InvalidValueError(
            "add_prefix_space=True cannot be applied to this pipeline. Leave it out, and put the space into the text."
        )
    _strip_prefix_space(tokenizer, wanted)


def _strip_prefix_space(tokenizer: Tokenizer, wanted: bool) -> None:
    """Decoding takes a first space away only if encoding adds one."""
    for block in blocks_of(tokenizer.decoder, decoders.SentencePiece):
        if block.strip != "all":
            block.strip = "one" if wanted else "none"
    steps = blocks_of(tokenizer.decoder, decoders.Decoder)
    if steps and isinstance(last := steps[-1], decoders.Strip) and last.content == " ":
        last.start = int(wanted)
    elif steps and isinstance(steps[-1], decoders.Fuse) and wanted:
        tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", left=1)])


def _replaces_spaces(tokenizer: Tokenizer) -> bool:
    replacements = blocks_of(tokenizer.normalizer, normalizers.Replace)
    return any((block.pattern, block.content) == (" ", "▁") for block in replacements)


def _is_unsplit(splitter: Any) -> bool:
    return isinstance(splitter, pre_tokenizers.Metaspace) and not splitter.split


def _has_two_ways(tokenizer: Tokenizer) -> bool:
    """Whether only the first stretch of a text may get the space. After a splitter, every word needs it."""
    return tokenizer.pre_tokenizer is None or _is_unsplit(tokenizer.pre_tokenizer)


def is_legacy(tokenizer: Tokenizer) -> bool:
    return has_prefix_space(tokenizer) and all(block.prepend_scheme != "first" for block in _space_marks(tokenizer))


def set_legacy(tokenizer: Tokenizer, legacy: bool) -> None:
    """With `legacy`, the text after a special token gets a prefix space too."""
    if not (has_prefix_space(tokenizer) and _has_two_ways(tokenizer)):
        return
    for block in (marks := _space_marks(tokenizer)):
        block.prepend_scheme = "always" if legacy else "first"
    if not (marks or legacy):  # older files have Prepend and Replace, which know only the legacy way
        if len(blocks_of(tokenizer.normalizer, normalizers.Normalizer)) != 2 or not _replaces_spaces(tokenizer):
            raise InvalidValueError("legacy=False cannot be applied to this pipeline. Leave it out.")
        tokenizer.normalizer = None
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)


def template(tokenizer: Tokenizer, single: Sequence[tuple[str, int]], pair: Sequence[tuple[str, int]]) -> Any:
    """A post-processor from tokens and their type ids, where "$A" and "$B" are the texts."""
    ids = {token: tokenizer.token_to_id(token) for token, _ in (*single, *pair) if token not in ("$A", "$B")}
    for token, id in ids.items():
        if id is None:
            raise InvalidValueError(f"The template needs the token {token!r}, which is not in the vocabulary.")

    def slots(parts: Sequence[tuple[str, int]]) -> list[Any]:
        return [
            TemplateItem("SpecialToken", token, type_id)
            if token in ids
            else TemplateItem("Sequence", token[1], type_id)
            for token, type_id in parts
        ]

    return processors.TemplateProcessing(slots(single), slots(pair), list(ids.items()))


def set_template(tokenizer: Tokenizer, single: Sequence[tuple[str, int]], pair: Sequence[tuple[str, int]]) -> None:
    """Servers name the language on every request. The same template again must not cost them the compiled program."""
    old: Any = tokenizer.post_processor
    new = template(tokenizer, single, pair)
    if type(old) is not type(new) or old.__getstate__() != new.__getstate__():
        tokenizer.post_processor = new


def between(tokenizer: Tokenizer, before: str | None, after: str | None) -> Any:
    """A post-processor that sets each text between two optional tokens."""
    first, second = (
        [(token, type_id) for token in (before, text, after) if token is not None]
        for type_id, text in enumerate(("$A", "$B"))
    )
    return template(tokenizer, first, first + second)


def renumber(processor: Any, tokenizer: Tokenizer, renamed: Mapping[str, str]) -> None:
    """Give the tokens of a post-processor their new names, and the ids that these have in `tokenizer`."""

    def renumbered(token: str) -> tuple[str, int]:
        if (id := tokenizer.token_to_id(token := renamed.get(token, token))) is None:
            raise InvalidValueError(f"The template needs the token {token!r}. Pass it in new_special_tokens.")
        return token, id

    for block in blocks_of(processor, (processors.BertProcessing, processors.RobertaProcessing)):
        block.sep, block.cls = renumbered(block.sep[0]), renumbered(block.cls[0])
    for block in blocks_of(processor, processors.TemplateProcessing):
        groups = {name: [*map(renumbered, group["tokens"])] for name, group in block.special_tokens.items()}
        block.special_tokens = [
            {"id": name, "tokens": [token for token, _ in group], "ids": [id for _, id in group]}
            for name, group in groups.items()
        ]


def ends(tokenizer: Tokenizer) -> tuple[list[str], list[str]]:
    """The tokens that the template puts before a single text, and after it."""
    ids = [id for id, _ in fill_template(tokenizer, [-1], None)]
    at = ids.index(-1) if -1 in ids else len(ids)
    tokens = [str(tokenizer.id_to_token(id)) for id in ids if id != -1]
    return tokens[:at], tokens[at:]


def fill_template(tokenizer: Tokenizer, first: Sequence[int], second: Sequence[int] | None) -> list[tuple[int, int]]:
    """Each id and type id of a finished row."""
    if (frame := tokenizer.program.frame(EncodeOptions(), second is not None)) is None:
        raise InvalidValueError("This post-processor is Python code, which takes Encodings. Call it on texts instead.")
    return [
        (id, type_id)
        for slot, type_id in zip(frame.template.slots, frame.type_ids, strict=True)
        for id in ([slot.id] if slot.text is None else (first, second or ())[slot.text])
    ]
