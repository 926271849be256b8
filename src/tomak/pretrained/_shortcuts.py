"""Prepares the kernel's answers to the tiny calls of a tokenizer class. The Python methods stay the definition."""

from __future__ import annotations

import weakref
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from tomak import _kernel
from tomak._blocks.setting import Watch
from tomak._engine.shortcuts import ShortText, SmallBatch
from tomak.pretrained._options import Request
from tomak.pretrained.batch_encoding import BatchEncoding, torch

if TYPE_CHECKING:
    from tomak.pretrained._fast import PreTrainedTokenizerFast

# The methods that each call goes through. The kernel cannot answer for a subclass that changes one.
HOOKS = {
    "__call__": ("_options", "_encode", "_gather"),
    "encode": ("__call__", "_options", "_encode", "_gather"),
    "decode": ("_decode_rows", "_loses_spaces"),
    "convert_ids_to_tokens": ("_token_of",),
    "convert_tokens_to_ids": ("_id_of", "convert_tokens_to_ids"),
    "convert_tokens_to_string": ("decoder",),
}


class ForgetShortcuts(Watch):
    """Passes a change of the pipeline on to the tokenizer that wraps it."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self._tokenizer = weakref.ref(tokenizer)

    def notify(self) -> None:
        if (tokenizer := self._tokenizer()) is not None:
            vars(tokenizer)["_shortcuts"] = {}


def quick_call(tokenizer: PreTrainedTokenizerFast, method: str) -> _kernel.QuickCall | None:
    backend = tokenizer.backend_tokenizer
    match method:
        case "__call__" | "encode" if type(names := tokenizer.model_input_names) is list:
            prepare = partial(_prepare, cast("PreTrainedTokenizerFast", weakref.proxy(tokenizer)))
            return _kernel.quick_call(None if method == "encode" else BatchEncoding, prepare, names)
        case "decode" if not (tokenizer.clean_up_tokenization_spaces and tokenizer._loses_spaces()):
            quick = backend.program.decoding.quick
            return quick.decode(False, True) if quick else None
        case "convert_ids_to_tokens":
            return backend.quick_lookups(lists=True)["id_to_token"]
        case "convert_tokens_to_ids":
            return backend.quick_lookups(lists=True)["token_to_id"]
        case "convert_tokens_to_string":
            return backend.program.decoding.quick_join()
    return None


def _prepare(tokenizer: PreTrainedTokenizerFast, **keywords: Any) -> object:
    """How to answer for one text with these keywords, and for a few."""
    if not keywords.keys() <= set(Request._fields):
        return None
    options, program = tokenizer._options(Request(**keywords)), tokenizer.backend_tokenizer.program
    if options.overflow or options.offsets or options.length or options.engine.pre_split:
        return None
    way = None if options.tensors else ShortText.of(program, options.engine)
    columns = [(name, *way.around_text(column)) for name, column in options.columns.items() if way and column != "ids"]
    convert = torch().from_numpy if options.tensors == "pt" else None
    batch = SmallBatch.of(program, options.engine, options.columns, bool(options.tensors), convert)
    return way, columns, options.warn_above, None, batch
