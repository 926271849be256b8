"""The output folder: whose it is, how far the work has come, and changes that a crash cannot tear."""

from __future__ import annotations

import os
import re
from collections import Counter
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from tomak._documents.sources import Source
from tomak._documents.tally import Tally
from tomak._support.files import read_bytes, write_file
from tomak._support.outputs import check_output
from tomak.corpus._formats import FORMATS
from tomak.corpus._manifest import (
    INPUTS,
    KIND,
    MANIFEST,
    UNFINISHED,
    Manifest,
    are_counts,
    damaged_files,
    describe,
    read_manifest,
    shard_names,
)
from tomak.corpus.batches import Place
from tomak.errors import FileError, FormatError, InvalidValueError


def _names(*formats: str) -> str:
    """A pattern for the files of a run in one of these formats."""
    suffixes = "|".join(re.escape(suffix) for format in formats for suffix in FORMATS[format].suffixes)
    return rf"shard-\d{{5,}}({suffixes})|{MANIFEST}|{UNFINISHED}|{INPUTS}"


_DRAFT = rf"\.({_names(*FORMATS)})\.(\w+\.)?tmp"
_WAY_OUT = "Choose another folder, or pass --overwrite to start again."


class Checkpoint(NamedTuple):
    """Where the next shard begins: after `rows` rows of a batch. The counts are of all before that batch."""

    place: Place
    rows: int
    documents: int
    tokens: int
    tally: Tally
    control_documents: int

    @staticmethod
    def at_start() -> Checkpoint:
        return Checkpoint(Place(0, 0), 0, 0, 0, Tally(), 0)


def _changed_input(recorded: bytes, listing: bytes) -> str | None:
    for old, new in zip_longest(recorded.splitlines(), listing.splitlines()):
        if old != new:
            was, now = (orjson.loads(line)["path"] if line else None for line in (old, new))
            if was == now:
                return f"{now} has changed"
            return f"{now or 'nothing'} now stands where {was or 'nothing'} stood among the inputs"
    return None


def _has_totals(manifest: Manifest) -> bool:
    totals = map(manifest.get, ("documents", "rows", "tokens", "padding", "dropped"))
    if not are_counts(manifest.get("control_documents", 0)):
        return False
    return isinstance(skipped := manifest.get("skipped"), dict) and are_counts(*totals, *skipped.values())


class ShardFolder:
    """`settings` is the start of the manifest. `division` names the way that the work is cut into batches."""

    def __init__(self, path: Path, settings: Manifest, sources: list[Source], division: str) -> None:
        self.path, self.settings, self.division = path, settings, division
        self.listing = b"".join(
            orjson.dumps({"path": os.fsencode(name).decode(errors="backslashreplace"), "bytes": size, "version": stamp})
            + b"\n"
            for name, size, stamp, _ in map(Source.absolute, sources)
        )
        self.inputs = [source.path for source in sources]
        self.rereadable = all(source.size is not None for source in sources)
        self.shards: list[Manifest] = []
        self._earlier: Manifest | None = None
        """The record of an earlier run of the same command."""
        self._claimed = False

    def _matching(self, pattern: str) -> list[Path]:
        return [self.path / name for name in sorted(os.listdir(self.path)) if re.fullmatch(pattern, name)]

    def _remove(self, pattern: str) -> None:
        for path in self._matching(pattern):
            path.unlink()

    def _own_files(self) -> list[Path]:
        """The files that earlier runs wrote. Their records come last, so that they can be removed last."""
        names, records = set(), []
        for record in self._matching(f"{MANIFEST}|{UNFINISHED}"):
            with record.open("rb") as file:
                if f'"{KIND}"'.encode() not in file.read(100):
                    continue
            records.append(record)
            try:
                earlier = read_manifest(record)
            except FormatError:  # it is tomak's, but can no longer tell its shards
                names |= {path.name for path in self._matching(_names(*FORMATS))} - {MANIFEST, UNFINISHED}
                continue
            # A run may have been stopped between writing a shard and recording it.
            numbers = range(len(earlier["shards"]) + (record.name == UNFINISHED))
            names |= {INPUTS, *(name for number in numbers for name in shard_names(earlier["output_format"], number))}
        return [*(self.path / name for name in sorted(names)), *records]

    def _check_files(self) -> None:
        own, needed = self._own_files(), self._matching(_names(self.settings["output_format"]))
        check_output([*own, *needed, *self._matching(_DRAFT)], overwrite=True, inputs=self.inputs)
        if others := sorted(set(needed) - set(own)):
            raise FileError(
                f"{others[0]} was not written by `tomak corpus`, which needs that name. "
                "Move it, or choose another folder."
            )

    def _refuse(self, why: str) -> InvalidValueError:
        return InvalidValueError(f"{self.path} holds the output of another run: {why}. {_WAY_OUT}")

    def _difference(self, earlier: Manifest) -> str | None:
        if earlier["tokenizer"]["sha256"] != self.settings["tokenizer"]["sha256"]:
            return "the tokenizer was another"
        was, now = (
            {"output_format": each["output_format"], **each["options"], **each["reading"]}
            for each in (earlier, orjson.loads(orjson.dumps(self.settings)))
        )
        if changes := [
            f"{name} was {was.get(name)!r} and is now {now[name]!r}" for name in now if was.get(name) != now[name]
        ]:
            return ", ".join(changes)
        try:
            return _changed_input(read_bytes(self.path / INPUTS), self.listing)
        except (FileError, ValueError, LookupError, TypeError):
            return f"its {INPUTS} is missing or damaged"

    def start(self, overwrite: bool) -> Checkpoint | None:
        """Where to go on from, or None if all is done."""
        self._check_files()
        if not overwrite:
            return self._resume()
        # A command that overwrites may be stopped too, and must then be able to go on with its own work.
        if self.rereadable and not (self.path / MANIFEST).exists():
            with suppress(InvalidValueError):
                if (start := self._resume()) and self.shards:
                    return start
        self.shards, self._earlier, self._claimed = [], None, False
        return Checkpoint.at_start()

    def _resume(self) -> Checkpoint | None:
        """Refuses a folder that holds anything but this same work."""
        record = next(filter(Path.exists, (self.path / MANIFEST, self.path / UNFINISHED)), None)
        if record is None:
            if others := [name for name in sorted(os.listdir(self.path)) if name[0] != "." and name != "lost+found"]:
                raise InvalidValueError(f"{self.path} is not empty: it holds {others[0]}. {_WAY_OUT}")
            return Checkpoint.at_start()
        try:
            earlier = read_manifest(record)
        except FormatError as error:
            raise FormatError(f"{error} {_WAY_OUT}") from None
        if record.name == UNFINISHED and not earlier["shards"]:  # there is nothing to lose
            return Checkpoint.at_start()
        if difference := self._difference(earlier):
            raise self._refuse(difference)
        self._earlier, self._claimed = earlier, True
        self._remove(_DRAFT if record.name == UNFINISHED else f"{_DRAFT}|{UNFINISHED}")
        # Starting over is always safe, since `commit` holds each shard to its record. That mends damaged shards,
        # and it is the only way to know that a pipe brings the same text again.
        if not self.rereadable or any(damaged_files(self.path, earlier["shards"], checksums=True)):
            return Checkpoint.at_start()
        if record.name == MANIFEST:
            return None if _has_totals(earlier) else Checkpoint.at_start()
        control_documents: Any = earlier.get("control_documents")
        if earlier.get("division") != self.division or not are_counts(control_documents):
            return Checkpoint.at_start()
        self.shards = list(earlier["shards"])
        match earlier.get("checkpoint"):
            case [[unit, batch], rows, documents, tokens, [size, dict(skipped), [*examples]]] if are_counts(
                unit, batch, rows, documents, tokens, size, *skipped.values()
            ):
                tally = Tally(size, Counter(skipped), list(map(str, examples)))
                return Checkpoint(Place(unit, batch), rows, documents, tokens, tally, control_documents)
        raise FormatError(f"{record} is damaged. {_WAY_OUT}")

    def _save(self, name: str, facts: dict[str, Any]) -> None:
        record = self.settings | facts | {"shards": self.shards}
        write_file(self.path / name, orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))

    def _claim(self) -> None:
        """Put off until the first shard is ready, so that a run that fails early changes nothing."""
        if not self._claimed:
            for path in self._own_files():
                path.unlink(missing_ok=True)
            self._save(UNFINISHED, {})
            write_file(self.path / INPUTS, self.listing)
            self._claimed = True

    def drafts(self) -> list[Path]:
        """Where to write the next shard."""
        self.remove_drafts()
        return [self.path / f".{name}.tmp" for name in shard_names(self.settings["output_format"], len(self.shards))]

    def remove_drafts(self) -> None:
        self._remove(_DRAFT)

    def commit(self, drafts: list[Path], rows: int, tokens: int, after: Checkpoint | None) -> None:
        """`after` is None for the last shard, which only `finish` records."""
        names = shard_names(self.settings["output_format"], len(self.shards))
        shard = {"rows": rows, "tokens": tokens, "files": dict(zip(names, map(describe, drafts), strict=True))}
        known = self._earlier["shards"] if self._earlier else []
        repeated = len(self.shards) < len(known)
        if known[len(self.shards)] != shard if repeated else self._claimed and (self.path / MANIFEST).exists():
            raise self._refuse(f"the input gives another {names[0]} now")
        self._claim()
        for draft, name in zip(drafts, names, strict=True):
            draft.replace(self.path / name)
        self.shards.append(shard)
        if after and not repeated:
            tally = [after.tally.size, dict(after.tally.skipped), after.tally.examples]
            facts = {"division": self.division, "control_documents": after.control_documents}
            self._save(UNFINISHED, facts | {"checkpoint": [list(after.place), *after[1:4], tally]})

    def finish(self, totals: dict[str, Any]) -> None:
        if self._earlier and len(self.shards) < len(self._earlier["shards"]):
            raise self._refuse("the input is shorter now")
        self._claim()
        self._save(MANIFEST, totals)
        (self.path / UNFINISHED).unlink(missing_ok=True)
