"""The options of one call: as the user spells them, and as the engine needs them."""

from __future__ import annotations

import difflib
import logging
import warnings
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from tomak._engine.options import STRATEGIES, Columns, EncodeOptions, Padding, Truncation
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.pretrained.batch_encoding import tensor_kind

if TYPE_CHECKING:
    from tomak.pretrained._base import PreTrainedTokenizerBase

log = logging.getLogger("tomak")
NO_LIMIT = int(1e30)  # what `model_max_length` is when a model states none
_LARGEST_REAL_LIMIT = 10**20
side = checks.one_of("left", "right")
_padding_strategy = checks.one_of("longest", "max_length", "do_not_pad")
_truncation_strategy = checks.one_of(*STRATEGIES, "do_not_truncate")


class Request(NamedTuple):
    add_special_tokens: bool = True
    padding: bool | str | None = False
    truncation: bool | str | None = None
    max_length: int | None = None
    stride: int = 0
    is_split_into_words: bool = False
    pad_to_multiple_of: int | None = None
    padding_side: str | None = None
    return_tensors: str | None = None
    return_token_type_ids: bool | None = None
    return_attention_mask: bool | None = None
    return_overflowing_tokens: bool = False
    return_special_tokens_mask: bool = False
    return_offsets_mapping: bool = False
    return_length: bool = False
    verbose: bool = True
    split_special_tokens: bool | None = None
    truncation_side: str | None = None

    @staticmethod
    def of(keywords: dict[str, Any]) -> Request:
        warn_of_unknown(keywords, Request._fields)
        return Request(**{name: value for name, value in keywords.items() if name in Request._fields})


class Options(NamedTuple):
    """A request, checked and completed from a tokenizer's settings."""

    engine: EncodeOptions
    columns: dict[str, str]  # each column that the kernel fills, with the engine's name for it
    tensors: str | None
    split_special_tokens: bool
    overflow: bool
    offsets: bool
    length: bool
    warn_above: int | None  # a length that the model cannot take, if nothing cuts rows down to it


def model_limit(tokenizer: PreTrainedTokenizerBase) -> int | None:
    return int(tokenizer.model_max_length) if tokenizer.model_max_length <= _LARGEST_REAL_LIMIT else None


def resolve(request: Request, tokenizer: PreTrainedTokenizerBase) -> Options:
    limit = model_limit(tokenizer)
    length = limit if request.max_length is None else request.max_length
    truncation, padding = _truncation(request, tokenizer, length), _padding(request, tokenizer, length)
    if truncation and padding and truncation.max_length % (padding.pad_to_multiple_of or 1):
        raise InvalidValueError(
            f"max_length is {length}, which is not a multiple of pad_to_multiple_of={padding.pad_to_multiple_of}, "
            "so padding would undo the truncation. Change one of them."
        )
    if request.verbose and request.padding is True and request.max_length is not None and not truncation:
        warnings.warn(
            'max_length has no effect with padding=True alone. Add truncation=True, or pass padding="max_length".',
            stacklevel=4,
        )

    def wanted(flag: bool | None, name: str) -> bool:
        return name in tokenizer.model_input_names if flag is None else flag

    columns = {"input_ids": "ids"}
    if wanted(request.return_token_type_ids, "token_type_ids"):
        columns["token_type_ids"] = "type_ids"
    if wanted(request.return_attention_mask, "attention_mask"):
        columns["attention_mask"] = "attention_mask"
    if request.return_special_tokens_mask:
        columns["special_tokens_mask"] = "special_tokens_mask"
    split = bool(
        tokenizer.split_special_tokens if request.split_special_tokens is None else request.split_special_tokens
    )
    needs_offsets = request.return_offsets_mapping or request.return_overflowing_tokens
    return Options(
        engine=EncodeOptions(
            bool(request.add_special_tokens),
            truncation,
            padding,
            bool(request.is_split_into_words),
            Columns.OFFSETS if needs_offsets else Columns.IDS,
            tokenizer._special_token_ids() if split else frozenset(),
        ),
        columns=columns,
        tensors=tensor_kind(request.return_tensors, "return_tensors"),
        split_special_tokens=split,
        overflow=bool(request.return_overflowing_tokens),
        offsets=bool(request.return_offsets_mapping),
        length=bool(request.return_length),
        warn_above=limit if request.verbose and request.max_length is None and not truncation else None,
    )


def _truncation(request: Request, tokenizer: PreTrainedTokenizerBase, length: int | None) -> Truncation | None:
    asked = request.truncation
    if asked is None:
        asked = request.max_length is not None and not request.padding
    if not asked:
        return None
    strategy = "longest_first" if asked is True else _truncation_strategy(asked, "truncation")
    if strategy == "do_not_truncate":
        return None
    if length is None:
        _report_no_length("truncate", request)
        return None
    direction = side(request.truncation_side or tokenizer.truncation_side, "truncation_side")
    return Truncation.checked(length, request.stride or 0, strategy, direction)


def _padding(request: Request, tokenizer: PreTrainedTokenizerBase, length: int | None) -> Padding | None:
    if not request.padding:
        return None
    strategy = "longest" if request.padding is True else _padding_strategy(request.padding, "padding")
    if strategy == "do_not_pad":
        return None
    if strategy == "max_length" and length is None:
        _report_no_length("pad", request)
        return None
    token, id = tokenizer.pad_token, tokenizer.pad_token_id
    if token is None or id is None:
        raise InvalidValueError(
            "Padding needs a padding token, and this tokenizer has none in its vocabulary. Set "
            'tokenizer.pad_token = tokenizer.eos_token, or call tokenizer.add_special_tokens({"pad_token": "[PAD]"}).'
        )
    direction = side(request.padding_side or tokenizer.padding_side, "padding_side")
    width = length if strategy == "max_length" else None
    return Padding(width, request.pad_to_multiple_of, id, token, tokenizer.pad_token_type_id, direction).checked()


def _report_no_length(action: str, request: Request) -> None:
    if request.verbose:
        log.warning("Cannot %s: this tokenizer has no model_max_length. Pass max_length.", action)


def warn_of_unknown(names: Iterable[str], known: Collection[str], *, only_near_misses: bool = False) -> None:
    for name in names:
        if name in known:
            continue
        near = difflib.get_close_matches(name, known, 1, 0.88 if only_near_misses else 0.6)
        if near or not only_near_misses:
            advice = f" Did you mean {near[0]!r}?" if near else ""
            warnings.warn(f"The keyword {name!r} is not known, and has no effect.{advice}", stacklevel=3)
