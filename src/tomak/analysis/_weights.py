"""Finds the input-embedding matrix among a model's weights."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tomak._formats.hub import Repository
from tomak._support.files import as_path, read_json
from tomak.analysis._ranges import fetch_matrix
from tomak.analysis._safetensors import TensorFile
from tomak.errors import FormatError, InvalidValueError, MissingFileError

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
# What architectures call the layer. Of tied weights a file keeps only one name.
_LAYERS = (
    "shared", "encoder.embed_tokens", "embed_tokens", "word_embeddings", "word_embedding", "wte", "embed_in",
    "tok_embeddings", "token_embedding", "tokens_embed", "embeddings", "embedding",
)  # fmt: skip


def read_matrix(repository: Repository, tensor: str | None) -> NDArray[np.float32]:
    if (path := as_path(repository.source)).is_file():
        file = TensorFile.at(path)
        name = _choose(file.header, tensor, repository)
        if tensor is None and "lm_head" in name and re.search(r"-\d+-of-\d+$", path.stem):
            raise InvalidValueError(f"{path} is one of several shards, and has only the output head. Pass its folder.")
        return file.matrix(name)
    name = _WEIGHTS
    if (index := repository.find(_INDEX)) is not None:
        shards = _shards(index)
        tensor = _choose(shards, tensor, repository)
        name = shards[tensor]

    def extract(file: TensorFile) -> NDArray[np.float32]:
        return file.matrix(_choose(file.header, tensor, repository))

    if (matrix := fetch_matrix(repository, name, tensor, extract)) is not None:
        return matrix
    if (whole := repository.find(name)) is None:
        raise MissingFileError(f"{repository.source} has no {name}. Only weights in the safetensors format are read.")
    return extract(TensorFile.at(whole))


def _shards(index: Path) -> dict[str, str]:
    """The file that holds each tensor."""
    match read_json(index):
        case {"weight_map": dict(shards)} if all(
            isinstance(file, str) and Path(file).name == file for file in shards.values()
        ):
            return shards
    raise FormatError(f"{index} needs a weight_map from tensors to the names of files beside it.")


def _is_tied(repository: Repository) -> bool:
    """A model's file that has a head but no input embedding is tied, unless its configuration denies that."""
    home = Repository(path.parent) if (path := as_path(repository.source)).is_file() else repository
    match (config := home.find("config.json")) and read_json(config):
        case {"tie_word_embeddings": tied} | {"text_config": {"tie_word_embeddings": tied}}:
            return tied is not False
    return True


def _choose(names: Collection[str], tensor: str | None, repository: Repository) -> str:
    if tensor is not None and tensor in names:
        return tensor
    for layer in _LAYERS if tensor is None else ():
        if len(found := [name for name in names if f".{name}".endswith(f".{layer}.weight")]) == 1:
            return found[0]
        if found:
            raise InvalidValueError(f"{repository.source} has several embeddings. Choose a tensor from {found!r:.400}.")
    if tensor is None and len(heads := [name for name in names if f".{name}".endswith(".lm_head.weight")]) == 1:
        if _is_tied(repository):
            return heads[0]
        raise InvalidValueError(
            f"{repository.source} has only the output head {heads[0]!r:.80}, and its config.json says that this is "
            "not tied to the input embedding. Name the tensor to read it anyway."
        )
    problem = "no tensor that is known as an input embedding" if tensor is None else f"no tensor {tensor!r}"
    likely = sorted(names, key=lambda name: "emb" not in name)[:5]
    raise InvalidValueError(f"{repository.source} has {problem}. Name the tensor; its first are {likely!r:.400}.")
