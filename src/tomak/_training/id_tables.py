"""The tables that lead from an old vocabulary to a changed one, as `resize_embeddings` takes them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tomak._support import checks
from tomak._support.files import as_path, read_json, reading
from tomak._training.extension import Extension
from tomak._training.pruning import Pruning
from tomak._training.recipes.folders import ID_TABLE_VERSION
from tomak.analysis.embeddings import most_spare_rows
from tomak.errors import FormatError, InvalidValueError, MissingFileError

_NAMES = ("sources", "id_map")


class IdTable(NamedTuple):
    """Either an extension's `sources` or a pruning's `id_map`."""

    sources: dict[int, list[int]]
    id_map: dict[int, int] | None

    def new_size(self, rows: int) -> int:
        """How many rows a model needs that has `rows` now. New tokens take spare rows first."""
        needed = min(self.sources) if self.id_map is None else max(self.id_map) + 1
        if rows < needed:
            raise InvalidValueError(
                f"The table is for a model with at least {needed:,} ids, and this one has {rows:,}. Is it another "
                "model, or already resized? If you added tokens before, call model.resize_token_embeddings first."
            )
        if self.id_map is not None:
            return len(self.id_map)
        if rows - needed > most_spare_rows(rows):
            raise InvalidValueError(
                f"The table is for a model with {needed:,} ids, and this one has {rows:,}. "
                "Is it another model, or already resized?"
            )
        return max(rows, needed + len(self.sources))


def read_table(table: Any) -> IdTable | None:
    """None for an empty table, which an extension that learned nothing has."""
    if isinstance(table, str | os.PathLike):
        path = _file_of(as_path(table))
        stored = _stored(path)
        with reading(path):
            return _checked(stored)
    if isinstance(table, Extension | Pruning):
        table = table[1]
    if not isinstance(table, Mapping):
        raise checks.wrong_type(table, "table", "the sources of extend_vocabulary or the id_map of prune_vocabulary")
    return _checked(table)


def _file_of(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = [file for name in _NAMES if (file := path / f"{name}.json").is_file()]
    if len(found) != 1:
        raise MissingFileError(f"{path} must hold one of sources.json and id_map.json. Name the table's own file.")
    return found[0]


def _stored(path: Path) -> dict[Any, Any]:
    match read_json(path):
        case {"version": version, "sources": dict(table)} | {"version": version, "id_map": dict(table)}:
            if version != ID_TABLE_VERSION:
                raise FormatError(f"{path} has the version {version!r:.20}, and this tomak reads {ID_TABLE_VERSION}.")
            return {int(id) if id.isdecimal() and len(id) < 11 else id: value for id, value in table.items()}
    raise FormatError(f"{path} is not the sources.json of `tomak extend`, nor the id_map.json of `tomak prune`.")


def _checked(table: Mapping[Any, Any]) -> IdTable | None:
    def id_of(value: Any) -> int:
        return checks.count(value, "each id in the table")

    if not table:
        return None
    if not isinstance(next(iter(table.values())), Iterable):
        id_map = {id_of(old): id_of(new) for old, new in table.items()}
        if sorted(id_map.values()) != list(range(len(id_map))):
            raise InvalidValueError(f"An id_map must give each of the new ids 0 to {len(id_map) - 1:,} once.")
        return IdTable({}, id_map)
    sources = {id_of(id): list(map(id_of, checks.items(parts, "each source"))) for id, parts in table.items()}
    first = min(sources)
    if max(sources) != first + len(sources) - 1 or any(part >= first for parts in sources.values() for part in parts):
        raise InvalidValueError("The new ids in sources must follow each other, and be spelled with old ids only.")
    return IdTable(sources, None)
