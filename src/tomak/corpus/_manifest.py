"""The record of a folder of shards."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from tomak._support import fast_json
from tomak._support.files import read_bytes, read_json
from tomak.corpus import _marks
from tomak.corpus._formats import FORMATS
from tomak.errors import FormatError

KIND, VERSION = "tomak corpus", 2  # version 1 lacks control_documents, marks, chats and splits
MANIFEST, UNFINISHED, INPUTS = "manifest.json", "unfinished.json", "inputs.jsonl"
JOURNAL = "unfinished.jsonl"  # a line for each shard since UNFINISHED, which would take quadratic time to rewrite
# The folder of the validation split. If it were named so, `datasets` would find no other split.
HELD_OUT = "held-out"

Manifest = dict[str, Any]


def suffixes(manifest: Manifest) -> list[str]:
    split = manifest.get("split", "train")
    own = [suffix.replace("train", split) for suffix in FORMATS[manifest["output_format"]].suffixes]
    return [*own, _marks.SUFFIX] if manifest.get("marks") else own


def shard_names(manifest: Manifest, number: int) -> list[str]:
    return [f"shard-{number:05}{suffix}" for suffix in suffixes(manifest)]


def is_of_chats(manifest: Manifest) -> bool:
    return bool(manifest["reading"].get("chat"))


def stored_dtype(manifest: Manifest) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(manifest["dtype"]).newbyteorder("<")
    return dtype


def describe(path: Path) -> dict[str, Any]:
    digest = xxhash.xxh3_128()  # SHA-256 would take a tenth of the whole run
    with path.open("rb", buffering=0) as file:
        for block in iter(partial(file.read, 1 << 18), b""):
            digest.update(block)
        return {"bytes": file.tell(), "xxh128": digest.hexdigest()}


def damaged_files(folder: Path, shards: Iterable[Manifest], *, checksums: bool) -> Iterable[Path]:
    for shard in shards:
        for name, facts in shard["files"].items():
            path = folder / name
            if not path.is_file() or path.stat().st_size != facts["bytes"] or (checksums and describe(path) != facts):
                yield path


def are_counts(*values: object) -> bool:
    return all(type(value) is int and 0 <= value < 2**63 for value in values)


def _is_sound(manifest: Manifest) -> bool:
    return (
        manifest["dtype"] in ("uint16", "uint32", "int32", "int64")
        and isinstance(manifest["tokenizer"]["sha256"], str)
        and isinstance(manifest["options"], dict)
        and isinstance(manifest["reading"], dict)
        and isinstance(manifest["shards"], list)
        and manifest["output_format"] in FORMATS
        and manifest.get("split", "train") in ("train", "validation")
        and all(
            list(shard["files"]) == shard_names(manifest, number)
            and all(file.keys() == {"bytes", "xxh128"} for file in shard["files"].values())
            and are_counts(shard["rows"], shard["tokens"])
            for number, shard in enumerate(manifest["shards"])
        )
        and are_counts(sum(shard["rows"] for shard in manifest["shards"]))
    )


def _replay(journal: bytes, manifest: Manifest) -> None:
    for line in journal.splitlines():
        try:
            entry = fast_json.loads(line)
        except ValueError:  # a run was stopped while it wrote this line
            continue
        if entry["number"] == len(manifest["shards"]):
            manifest["shards"].append(entry["shard"])
            manifest.update(**entry["progress"])


def read_manifest(path: Path) -> Manifest:
    manifest = read_json(path)
    if not isinstance(manifest, dict) or manifest.get("kind") != KIND:
        raise FormatError(f"{path} was not written by `tomak corpus`.")
    if manifest.get("version") not in (1, VERSION):
        raise FormatError(f"{path} has version {manifest.get('version')!r:.40}; upgrade tomak to read it.")
    try:
        if path.name == UNFINISHED and path.with_name(JOURNAL).exists():
            _replay(read_bytes(path.with_name(JOURNAL)), manifest)
        if _is_sound(manifest):
            return manifest
    except (LookupError, TypeError, AttributeError):
        pass
    raise FormatError(f"{path} is damaged.")
