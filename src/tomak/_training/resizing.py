"""Makes a transformers model follow a vocabulary that was extended or pruned."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any, TypeVar

from tomak._support import checks
from tomak._support.pickling import public
from tomak._training.id_tables import IdTable, read_table
from tomak._training.model_settings import changed_ids, changed_sizes
from tomak.errors import InvalidValueError

M = TypeVar("M")


@public("tomak")
def resize_embeddings(model: M, table: Any) -> M:
    """Change a transformers model in place, so that it fits an extended or a pruned tokenizer. Returns the model.

    `table` is the `sources` of `extend_vocabulary`, the `id_map` of `prune_vocabulary`, or the folder that
    `tomak extend` or `tomak prune` wrote. A new token starts as the mean of the old tokens that spell it. The input
    rows, the output head and its bias follow, and so do the ids in `config` and `generation_config`.
    Make an optimizer only afterwards, since the tensors are new ones.
    """
    if not all(hasattr(model, name) for name in ("config", "get_input_embeddings", "named_modules")):
        raise checks.wrong_type(model, "model", "a PyTorch model from transformers")
    if (checked := read_table(table)) is not None:
        _resize(model, checked)
    return model


def _resize(model: Any, table: IdTable) -> None:
    """All is worked out before anything is set, so that a refusal leaves the model as it was."""
    if getattr(model, "peft_config", None):
        raise InvalidValueError("The model has adapters. Call resize_embeddings before you add them, or merge them.")
    rows = _input_rows(model)
    size = table.new_size(rows)
    new_ids = changed_ids([model.config, getattr(model, "generation_config", None)], rows, table.id_map)
    # Architectures keep tensors by id in many places. Two weightless copies of different sizes show them all.
    wanted, larger = _skeleton(model, rows, size, table.id_map), _skeleton(model, rows, max(rows, size) + 1, None)

    resized = {id(old): _resized(old, axis, table, size) for old, axis in _by_id(model, wanted, larger, rows)}
    tensors = [  # under each of their names, so that what was tied stays tied
        (model.get_submodule(path.rpartition(".")[0]), path.rpartition(".")[2], resized[id(old)])
        for path, old in _tensors(model).items()
        if id(old) in resized
    ]
    attributes = list(_changed_attributes(model, wanted, larger))
    for owner, name, value in [*tensors, *attributes, *changed_sizes(model.config, rows, size), *new_ids]:
        setattr(owner, name, value)


def _input_rows(model: Any) -> int:
    try:
        return len(model.get_input_embeddings().weight)
    except (NotImplementedError, AttributeError):
        raise InvalidValueError(f"A {type(model).__name__} has no table of input embeddings to resize.") from None


def _skeleton(model: Any, rows: int, size: int, id_map: dict[int, int] | None) -> Any:
    """The model as its class would build it for a vocabulary of `size`, with shapes but no numbers."""
    import torch

    config = copy.deepcopy(model.config)
    for owner, name, value in [*changed_ids([config], rows, id_map), *changed_sizes(config, rows, size)]:
        setattr(owner, name, value)
    try:
        with torch.device("meta"):
            return type(model)(config)
    except TypeError as error:
        raise InvalidValueError(
            f"A {type(model).__name__} cannot be built from its config alone ({error}). "
            "Pass the transformers model that it wraps."
        ) from error


def _tensors(model: Any) -> dict[str, Any]:
    return dict([*model.named_parameters(remove_duplicate=False), *model.named_buffers(remove_duplicate=False)])


def _by_id(model: Any, wanted: Any, larger: Any, rows: int) -> list[tuple[Any, int]]:
    """Each of the model's tensors that has an entry for every id, with the axis along which the ids run."""
    own, large, found = _tensors(model), _tensors(larger), {}
    for name, small in _tensors(wanted).items():
        if not (axes := [axis for axis, length in enumerate(small.shape) if length != large[name].shape[axis]]):
            continue
        tensor, shape = own.get(name), (*small.shape[: axes[0]], rows, *small.shape[axes[0] + 1 :])
        if tensor is None or tensor.shape != shape or tensor.is_meta or not tensor.is_floating_point():
            raise InvalidValueError(
                f"{name} is not a plain tensor with an entry for each of {rows:,} ids. "
                "Load the model without quantization or offloading, and resize it then."
            )
        found[id(tensor)] = tensor, axes[0]
    if id(model.get_input_embeddings().weight) not in found:
        raise InvalidValueError(f"The input embeddings have {rows:,} rows, but no vocab_size in the config says so.")
    return list(found.values())


def _resized(tensor: Any, axis: int, table: IdTable, size: int) -> Any:
    import torch

    old = tensor.detach().movedim(axis, 0)
    if table.id_map is not None:
        new = old[sorted(table.id_map, key=table.id_map.__getitem__)]
    else:
        new = torch.cat([old, old.new_zeros(size - len(old), *old.shape[1:])])
        average = None if all(table.sources.values()) else old[: min(table.sources)].mean(0)
        for id, parts in table.sources.items():
            new[id] = old[parts].mean(0) if parts else average
    new = new.movedim(0, axis).contiguous()
    return torch.nn.Parameter(new, tensor.requires_grad) if isinstance(tensor, torch.nn.Parameter) else new


def _changed_attributes(model: Any, wanted: Any, larger: Any) -> Iterator[tuple[Any, str, int]]:
    """The numbers that layers copied from the config, such as `num_embeddings` and `padding_idx`."""
    own, large = dict(model.named_modules(remove_duplicate=False)), dict(larger.named_modules(remove_duplicate=False))
    for path, layer in wanted.named_modules(remove_duplicate=False):
        for name, value in vars(layer).items():
            if type(value) is not int or value == (old := getattr(large[path], name)) or path not in own:
                continue
            if name == "padding_idx" and "position" in path:
                raise InvalidValueError(
                    f"This model counts positions from its padding id, which would change from {old} to {value}. "
                    f"Prune again, with the tokens of the ids below {old} in `keep`."
                )
            yield own[path], name, value
