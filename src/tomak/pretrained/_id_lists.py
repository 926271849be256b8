"""Truncating, templating and padding ids that are already plain lists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tomak._engine.options import STRATEGIES, Padding, shared_out
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.pretrained._batch_encoding import BatchEncoding
from tomak.pretrained._named_tokens import NamedTokens
from tomak.pretrained._options import NO_LIMIT, Options, Request, log, resolve

Ids = list[int]
_MOST_REQUESTS = 256
_TEXT = -1  # stands for a text's ids when the template is probed


def plain(value: Any) -> Any:
    """Arrays and tensors as lists, also inside a list."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(value) if value and type(value[0]) is int else [plain(each) for each in value]
    return value


class IdLists(NamedTokens):
    model_input_names: list[str] = ["input_ids", "attention_mask"]  # noqa: RUF012 (each instance takes a copy)
    model_max_length = NO_LIMIT
    padding_side = "right"
    truncation_side = "right"
    pad_token_type_id = 0
    split_special_tokens = False
    _cached_options: tuple[object, dict[tuple[Any, ...], Options]] = (None, {})
    _cached_warning = False

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        vars(self).pop("_cached_options", None)

    def _options(self, request: tuple[Any, ...]) -> Options:
        """Checking a request costs more than encoding a short batch, so the result is kept until a setting changes."""
        (state, known), key = self._cached_options, (request, *self.model_input_names)
        if state is not (current := self._vocabulary_state()):
            _, known = vars(self)["_cached_options"] = current, {}
        try:
            return known[key]
        except KeyError:
            pass
        except TypeError:  # a value such as a tensor or a list
            return resolve(Request(*request), self)
        if len(known) > _MOST_REQUESTS:
            known.clear()
        options = known[key] = resolve(Request(*request), self)
        return options

    def _vocabulary_state(self) -> object:
        """The same object until the vocabulary changes."""
        return self

    def _special_token_ids(self) -> frozenset[int]:
        return frozenset(id for id, token in self.added_tokens_decoder.items() if token.special)

    def _warn_if_too_long(self, rows: Any, limit: int) -> None:
        if getattr(rows, "ndim", 0) == 2:
            rows = rows[:1]
        if not self._cached_warning and (length := max(map(len, rows), default=0)) > limit:
            self._cached_warning = True
            log.warning("A text has %d tokens, but the model takes %d at most. Pass truncation=True.", length, limit)

    # The template

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        return [*token_ids_0, *(token_ids_1 or ())]

    def create_token_type_ids_from_sequences(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        first = len(self.build_inputs_with_special_tokens(token_ids_0))
        return [0] * first + [1] * (len(self.build_inputs_with_special_tokens(token_ids_0, token_ids_1)) - first)

    def get_special_tokens_mask(
        self, token_ids_0: Ids, token_ids_1: Ids | None = None, already_has_special_tokens: bool = False
    ) -> Ids:
        if not already_has_special_tokens:
            second = None if token_ids_1 is None else [_TEXT] * len(token_ids_1)
            return [
                int(id != _TEXT) for id in self.build_inputs_with_special_tokens([_TEXT] * len(token_ids_0), second)
            ]
        if token_ids_1 is not None:
            raise InvalidValueError("With already_has_special_tokens=True, pass the joined ids as token_ids_0 alone.")
        special = set(self.all_special_ids)
        return [int(id in special) for id in plain(token_ids_0)]

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return len(self.build_inputs_with_special_tokens([_TEXT], [_TEXT] if pair else None)) - 1 - bool(pair)

    @property
    def max_len_single_sentence(self) -> int:
        return self.model_max_length - self.num_special_tokens_to_add(pair=False)

    @property
    def max_len_sentences_pair(self) -> int:
        return self.model_max_length - self.num_special_tokens_to_add(pair=True)

    # Truncation

    def truncate_sequences(
        self,
        ids: Ids,
        pair_ids: Ids | None = None,
        num_tokens_to_remove: int = 0,
        truncation_strategy: str = "longest_first",
        stride: int = 0,
    ) -> tuple[Ids, Ids | None, Ids]:
        """The two sequences after the cut, and the ids that were cut off with `stride` more."""
        strategy = checks.one_of(*STRATEGIES, "do_not_truncate")(truncation_strategy, "truncation_strategy")
        if strategy == "do_not_truncate":
            return ids, pair_ids, []
        return _truncated(ids, pair_ids, num_tokens_to_remove, strategy, stride, self.truncation_side)

    def prepare_for_model(
        self, ids: Ids, pair_ids: Ids | None = None, *, prepend_batch_axis: bool = False, **options: Any
    ) -> BatchEncoding:
        """Truncate ids, set them in the template and pad them. `options` are those of a call."""
        resolved = self._options(Request.of(options))
        row = self._finish_rows([(plain(ids), plain(pair_ids))], resolved)[0]
        return BatchEncoding(row, None, resolved.tensors, prepend_batch_axis)

    def _finish_rows(self, inputs: Sequence[tuple[Ids, Ids | None]], options: Options) -> list[dict[str, Any]]:
        if options.offsets:
            raise InvalidValueError("return_offsets_mapping needs a text and a fast tokenizer; ids have no offsets.")
        rows = [self._framed(first, second, options) for first, second in inputs]
        if options.warn_above is not None:
            self._warn_if_too_long((row["input_ids"] for row in rows), options.warn_above)
        if options.engine.padding:
            _pad_rows(rows, "input_ids", options.engine.padding)
        return [row | {"length": len(row["input_ids"])} for row in rows] if options.length else rows

    def _framed(self, first: Ids, second: Ids | None, options: Options) -> dict[str, Any]:
        add_special, cut = options.engine.add_special_tokens, options.engine.truncation
        overflow: Ids = []
        excess = 0
        if cut:
            if options.overflow and second is not None and cut.strategy == "longest_first":
                raise InvalidValueError('The overflow of a pair needs truncation="only_first" or "only_second".')
            budget = cut.budget(self.num_special_tokens_to_add(second is not None) if add_special else 0)
            excess = max(len(first) + len(second or ()) - budget, 0)
            first, second, overflow = _truncated(first, second, excess, cut.strategy, cut.stride, cut.direction)
        ids = self.build_inputs_with_special_tokens(first, second) if add_special else first + (second or [])
        row: dict[str, Any] = {"input_ids": ids}
        for name, make in (
            ("token_type_ids", self.create_token_type_ids_from_sequences),
            ("special_tokens_mask", self.get_special_tokens_mask),
        ):
            if name in options.columns:
                row[name] = make(first, second) if add_special else [0] * len(ids)
        if options.overflow and not options.tensors:
            row |= {"overflowing_tokens": overflow, "num_truncated_tokens": excess}
        if "attention_mask" in options.columns:
            row["attention_mask"] = [1] * len(ids)
        return row

    # Padding

    def pad(
        self,
        encoded_inputs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: str | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Pad one example, a list of examples or a mapping of columns. This is what a collator calls."""
        given, main = _as_columns(encoded_inputs), self.model_input_names[0]
        if given and main not in given:
            raise InvalidValueError(f"pad() needs {main!r}, but got only {list(given)}. Encode the texts first.")
        options = self._options(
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


def _truncated(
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
