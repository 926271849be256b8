"""Truncating, templating and padding ids that are already plain lists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tomak._engine.options import Padding, shared_out
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.pretrained._options import Options, Request
from tomak.pretrained.batch_encoding import BatchEncoding

if TYPE_CHECKING:
    from tomak.pretrained._base import PreTrainedTokenizerBase

Ids = list[int]


def plain(value: Any) -> Any:
    """Arrays and tensors as lists, also inside a list."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(value) if value and type(value[0]) is int else [plain(each) for each in value]
    return value


def finish_rows(
    tokenizer: PreTrainedTokenizerBase, inputs: Sequence[tuple[Ids, Ids | None]], options: Options
) -> list[dict[str, Any]]:
    if options.offsets:
        raise InvalidValueError("return_offsets_mapping needs a text and a fast tokenizer; ids have no offsets.")
    rows = [_framed(tokenizer, first, second, options) for first, second in inputs]
    if options.warn_above is not None:
        tokenizer._warn_if_too_long((row["input_ids"] for row in rows), options.warn_above)
    if options.engine.padding:
        _pad_rows(rows, "input_ids", options.engine.padding)
    return [row | {"length": len(row["input_ids"])} for row in rows] if options.length else rows


def gather(
    tokenizer: PreTrainedTokenizerBase, inputs: Sequence[tuple[Ids, Ids | None]], batched: bool, options: Options
) -> BatchEncoding:
    rows = finish_rows(tokenizer, inputs, options)
    if not batched:
        return BatchEncoding(rows[0], None, options.tensors, prepend_batch_axis=True)
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else options.columns)}
    return BatchEncoding(columns, None, options.tensors)


def _framed(tokenizer: PreTrainedTokenizerBase, first: Ids, second: Ids | None, options: Options) -> dict[str, Any]:
    add_special, cut = options.engine.add_special_tokens, options.engine.truncation
    overflow: Ids = []
    excess = 0
    if cut:
        if options.overflow and second is not None and cut.strategy == "longest_first":
            raise InvalidValueError('The overflow of a pair needs truncation="only_first" or "only_second".')
        budget = cut.budget(tokenizer.num_special_tokens_to_add(second is not None) if add_special else 0)
        excess = max(len(first) + len(second or ()) - budget, 0)
        first, second, overflow = truncated(first, second, excess, cut.strategy, cut.stride, cut.direction)
    ids = tokenizer.build_inputs_with_special_tokens(first, second) if add_special else first + (second or [])
    row: dict[str, Any] = {"input_ids": ids}
    for name, make in (
        ("token_type_ids", tokenizer.create_token_type_ids_from_sequences),
        ("special_tokens_mask", tokenizer.get_special_tokens_mask),
    ):
        if name in options.columns:
            row[name] = make(first, second) if add_special else [0] * len(ids)
    if options.overflow and not options.tensors:
        row |= {"overflowing_tokens": overflow, "num_truncated_tokens": excess}
    if "attention_mask" in options.columns:
        row["attention_mask"] = [1] * len(ids)
    return row


def pad(
    tokenizer: PreTrainedTokenizerBase,
    encoded_inputs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    padding: bool | str,
    max_length: int | None,
    pad_to_multiple_of: int | None,
    padding_side: str | None,
    return_attention_mask: bool | None,
    return_tensors: str | None,
    verbose: bool,
) -> BatchEncoding:
    given, main = _as_columns(encoded_inputs), tokenizer.model_input_names[0]
    if given and main not in given:
        raise InvalidValueError(f"pad() needs {main!r}, but got only {list(given)}. Encode the texts first.")
    options = tokenizer._options(
        Request(
            padding=padding,
            truncation=False,
            max_length=max_length,
            pad_to_multiple_of=pad_to_multiple_of,
            padding_side=padding_side,
            return_attention_mask=return_attention_mask,
            return_tensors=return_tensors or _tensor_kind_of(given.get(main)),
            verbose=verbose,
        )
    )
    columns = {name: plain(column) for name, column in given.items()}
    if not columns.get(main):
        return BatchEncoding(columns)
    single = not isinstance(columns[main][0], list)
    rows = [columns] if single else _as_rows(columns)
    if "attention_mask" in options.columns:
        for row in rows:
            row.setdefault("attention_mask", [1] * len(row[main]))
    if options.engine.padding:
        _pad_rows(rows, main, options.engine.padding)
    return BatchEncoding(rows[0] if single else _as_columns(rows), None, options.tensors)


def truncated(
    first: Ids, second: Ids | None, excess: int, strategy: str, stride: int, side: str
) -> tuple[Ids, Ids | None, Ids]:
    def cut(ids: Ids, count: int) -> tuple[Ids, Ids]:
        if count > len(ids):
            raise InvalidValueError(
                f"Truncation with {strategy} must remove {count} tokens from a text that has {len(ids)}. "
                "Raise max_length or use longest_first."
            )
        if side == "left":
            return ids[count:], ids[: count + stride]
        return ids[: len(ids) - count], ids[-count - stride :]

    if excess <= 0:
        return first, second, []
    if strategy == "only_second":
        return first, *cut(second or [], excess)
    if strategy == "only_first" or second is None:
        first, overflow = cut(first, excess)
        return first, second, overflow
    lengths = [len(first), len(second)]
    kept = shared_out(lengths, sum(lengths) - excess, odd_one_to=0)  # the fast tokenizers give it to the longer
    return cut(first, lengths[0] - kept[0])[0], cut(second, lengths[1] - kept[1])[0], []


def _pad_rows(rows: list[dict[str, Any]], main: str, padding: Padding) -> None:
    fillers = {
        main: padding.pad_id,
        "token_type_ids": padding.pad_type_id,
        "attention_mask": 0,
        "special_tokens_mask": 1,
        "assistant_masks": 0,
        "offset_mapping": (0, 0),
    }
    width = padding.width_of_batch(len(rows), max((len(row[main]) for row in rows), default=0))
    for row in rows:
        missing = width - len(row[main])
        for name in fillers.keys() & row.keys():
            filling = [fillers[name]] * missing
            row[name] = filling + row[name] if padding.direction == "left" else row[name] + filling


def _as_columns(examples: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    if isinstance(examples, Mapping):
        return examples
    rows = checks.items(examples, "encoded_inputs")
    for at, row in enumerate(rows):
        if not isinstance(row, Mapping) or not rows[0].keys() <= row.keys():
            raise checks.wrong_type(row, f"Example {at}", "a mapping with the same keys as the others")
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


def _as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    sizes = {name: len(column) if isinstance(column, list) else None for name, column in columns.items()}
    if len(set(sizes.values())) > 1:
        raise InvalidValueError(f"The columns of a batch must have the same number of rows, not {sizes}.")
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _tensor_kind_of(rows: Any) -> str | None:
    """Arrays that go into pad() come out as the same kind."""
    sample = rows[0] if isinstance(rows, list | tuple) and rows else rows
    return {"torch": "pt", "numpy": "np"}.get(type(sample).__module__)
