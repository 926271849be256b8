"""Runs a call on the engine, and gathers the columns that were asked for."""

from __future__ import annotations

from typing import Any

from tomak._engine.inputs import encode_mixed
from tomak._engine.program import Program
from tomak._engine.results import EncodedBatch
from tomak.errors import InvalidTypeError
from tomak.pretrained._inputs import InputError, Inputs, is_pair
from tomak.pretrained._options import Options
from tomak.pretrained.batch_encoding import BatchEncoding, to_tensor


def run(program: Program, inputs: Inputs, options: Options) -> EncodedBatch:
    first, second, _ = inputs
    pre_split = options.engine.pre_split
    if second is None and first and type(first[0]) is not str and all(is_pair(item, pre_split) for item in first):
        first, second = [item[0] for item in first], [item[1] for item in first]
    try:
        return program.encode(first, second, options.engine)
    except InvalidTypeError as error:
        if second is None and any(is_pair(item, pre_split) for item in first):
            return encode_mixed(program, first, options.engine)
        words = not pre_split and isinstance(first[0], list)
        raise InputError(f"{error}{' For lists of words, pass is_split_into_words=True.' * words}") from None


def gather(rows: EncodedBatch, batched: bool, options: Options) -> BatchEncoding:
    samples = None
    if options.overflow:
        windows = [[row, *row.overflowing] for row in rows.encodings()]
        samples = [sample for sample, each in enumerate(windows) for _ in each]
        rows = EncodedBatch([window for each in windows for window in each])

    data: dict[str, Any] = {}
    result = object.__new__(BatchEncoding)
    result.data, result._encodings = data, rows.encodings
    kind = options.tensors
    for name, column in options.columns.items():
        if kind is None or (matrix := rows.matrix(column)) is None:
            data[name] = to_tensor(name, rows.lists(column), kind) if kind else rows.lists(column)
        else:
            data[name] = matrix if kind == "np" else to_tensor(name, matrix, kind)

    if options.offsets or options.length or options.overflow:
        details: dict[str, Any] = {}
        if options.offsets:
            details["offset_mapping"] = [row.offsets for row in result._rows()]
        if options.length:
            details["length"] = list(map(len, data["input_ids"]))
        if samples is not None:
            details["overflow_to_sample_mapping"] = samples
        data |= BatchEncoding(details, None, kind).data
    if not batched and kind is None and samples is None:
        result.data = {name: column if name == "length" else column[0] for name, column in data.items()}
    return result
