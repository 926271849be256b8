"""The forms that users' texts take, and the checks on them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Protocol

from tomak._engine.options import EncodeOptions
from tomak._engine.results import EncodedBatch
from tomak._support import checks
from tomak.errors import InvalidTypeError


class Encodes(Protocol):
    """The one call from texts to ids, which `Program` runs in the kernel and `EagerProgram` in Python."""

    def encode(self, texts: Sequence[Any], pairs: Sequence[Any] | None, options: EncodeOptions) -> EncodedBatch: ...


def without_surrogates(texts: Sequence[Any], surrogates: str, first_number: int | None = None) -> tuple[str, ...]:
    """Replaces lone surrogates or refuses them, as `surrogates` says. An error numbers texts from `first_number`."""
    for text in texts:
        if not isinstance(text, str):
            raise checks.wrong_type(text, "A text", "a str")
    if surrogates == "replace":
        return tuple(map(checks.replace_surrogates, texts))
    is_alone = len(texts) == 1 and first_number is None
    try:
        return tuple(
            checks.text(text, "The text" if is_alone else f"Text {at}")
            for at, text in enumerate(texts, first_number or 0)
        )
    except InvalidTypeError as error:
        raise InvalidTypeError(f'{error}. Set tokenizer.surrogates = "replace" to read it as U+FFFD.') from None


def word_lists(texts: Iterable[Any]) -> tuple[list[Any], ...]:
    return tuple(checks.items(words, "With is_pretokenized, each input") for words in texts)


def _is_pair(item: Any, pre_split: bool) -> bool:
    if isinstance(item, str | bytes | Mapping | Set) or not hasattr(item, "__len__") or len(item) != 2:
        return False
    return not pre_split or not isinstance(item[0], str)


def encode_mixed(program: Encodes, items: list[Any], options: EncodeOptions) -> EncodedBatch:
    """Encode a batch in which texts and pairs may be mixed."""
    pairs = [] if set(map(type, items)) == {str} else [item for item in items if _is_pair(item, options.pre_split)]
    if not pairs:
        return program.encode(items, None, options)
    if len(pairs) == len(items):
        return program.encode([first for first, _ in pairs], [second for _, second in pairs], options)
    singles = [item for item in items if not _is_pair(item, options.pre_split)]
    groups = [
        iter(encode_mixed(program, group, options._replace(padding=None)).encodings()) for group in (singles, pairs)
    ]
    encodings = [next(groups[_is_pair(item, options.pre_split)]) for item in items]
    if options.padding:
        options.padding.apply_to_batch(encodings)
    return EncodedBatch(encodings)
