"""The settings of a transformers model that hold token ids, or the size of the vocabulary."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from tomak.errors import InvalidValueError

Change = tuple[Any, str, Any]  # a configuration, a setting's name and its new value
_ID_ENDINGS = ("_token_id", "_token_ids", "_token_index", "_to_id")
_OTHER_IDS = ("bos_index", "eos_index", "pad_index", "unk_index", "mask_index", "force_words_ids")
# What these say about a token that is gone no longer matters.
_DISCOURAGED = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids")


def _nested(config: Any) -> Iterator[Any]:
    yield config
    for name in getattr(config, "sub_configs", ()):
        if (inner := getattr(config, name, None)) is not None:
            yield from _nested(inner)


def changed_sizes(config: Any, rows: int, size: int) -> list[Change]:
    return [
        (each, name, size)
        for each in _nested(config)
        for name, value in vars(each).items()
        if "vocab_size" in name and value == rows
    ]


def changed_ids(configs: Iterable[Any], rows: int, id_map: dict[int, int] | None) -> list[Change]:
    """A part of the model that has another vocabulary, such as one for sound, is left alone."""
    if id_map is None:
        return []
    return [
        (each, name, new)
        for config in configs
        for each in (() if config is None else _nested(config))
        if vars(each).get("vocab_size", rows) == rows
        for name, value in vars(each).items()
        if value is not None and (new := _renumbered(name, value, rows, id_map)) is not value
    ]


def _renumbered(name: str, value: Any, rows: int, id_map: dict[int, int]) -> Any:
    """
    >>> _renumbered("eos_token_id", [7, 9], 10, {7: 0, 9: 1}), _renumbered("bad_words_ids", [[7], [7, 8]], 10, {7: 0})
    ([0, 1], [[0]])
    """

    def stays(ids: Any) -> bool:
        return ids in id_map if isinstance(ids, int) else all(map(stays, ids))

    def new(ids: Any) -> Any:
        if isinstance(ids, dict):
            return {key: new(each) for key, each in ids.items()}
        if isinstance(ids, list | tuple):
            return type(ids)(map(new, ids))
        if type(ids) is not int or not 0 <= ids < rows:  # such as -1 for "none"
            return ids
        if ids not in id_map:
            raise InvalidValueError(
                f"The model's {name} has the id {ids}, which was pruned. "
                f"Prune again with that token in `keep`, or set {name} to None."
            )
        return id_map[ids]

    if name in _DISCOURAGED:
        return new(list(filter(stays, value))) or None
    if name == "sequence_bias":
        if isinstance(value, dict):
            return {new(ids): bias for ids, bias in value.items() if stays(ids)} or None
        return [[new(ids), bias] for ids, bias in value if stays(ids)] or None
    if name == "forced_decoder_ids":
        return [[position, new(id)] for position, id in value]
    return new(value) if name.endswith(_ID_ENDINGS) or name in _OTHER_IDS else value
