"""The output folder: whose it is, how far the work has come, and changes that a crash cannot tear."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from tomak._documents.sources import Source
from tomak._documents.tally import Tally
from tomak._support import fast_json
from tomak._support.files import read_bytes, write_file
from tomak._support.outputs import check_output
from tomak.corpus import _marks, chats
from tomak.corpus._formats import FORMATS
from tomak.corpus._manifest import (
    HELD_OUT,
    INPUTS,
    JOURNAL,
    KIND,
    MANIFEST,
    UNFINISHED,
    Manifest,
    are_counts,
    damaged_files,
    describe,
    is_of_chats,
    read_manifest,
    shard_names,
    suffixes,
)
from tomak.corpus.batches import Carried, Place
from tomak.errors import FileError, FormatError, InvalidValueError


def _names(endings: Iterable[str]) -> str:
    """A pattern for the files of a run whose shards have these suffixes."""
    return rf"shard-\d{{5,}}({'|'.join(map(re.escape, endings))})|{MANIFEST}|{UNFINISHED}|{JOURNAL}|{INPUTS}"


_ANY = _names([*chain(*(each.suffixes for each in FORMATS.values())), ".validation.parquet", _marks.SUFFIX])
_DRAFT = rf"\.({_ANY})\.(\w+\.)?tmp"
_WAY_OUT = "Choose another folder, or pass --overwrite to start again."


class Checkpoint(NamedTuple):
    """Where the next shard begins: after `rows` rows of a batch. The counts are of all before that batch."""

    place: Place
    rows: int
    documents: int
    tokens: int
    tally: Tally
    counts: Counter[str]
    carried: Carried

    @staticmethod
    def at_start() -> Checkpoint:
        return Checkpoint(Place(0, 0), 0, 0, 0, Tally(), Counter(), Carried([], [], []))


def _changed_input(recorded: bytes, listing: bytes) -> str | None:
    for old, new in zip_longest(recorded.splitlines(), listing.splitlines()):
        if old != new:
            was, now = (fast_json.loads(line)["path"] if line else None for line in (old, new))
            if was == now:
                return f"{now} has changed"
            return f"{now or 'nothing'} now stands where {was or 'nothing'} stood among the inputs"
    return None


def _has_totals(manifest: Manifest) -> bool:
    totals = map(manifest.get, ("documents", "rows", "tokens", "padding", "dropped"))
    of_chats = map(manifest.get, chats.COUNTS if is_of_chats(manifest) else ())
    if not are_counts(manifest.get("control_documents", 0), *of_chats):
        return False
    return isinstance(skipped := manifest.get("skipped"), dict) and are_counts(*totals, *skipped.values())


def _matching(folder: Path, pattern: str) -> list[Path]:
    return [folder / name for name in sorted(os.listdir(folder)) if re.fullmatch(pattern, name)]


def _own_files(folder: Path) -> list[Path]:
    """The files that earlier runs wrote. Their records come last, so that they can be removed last."""
    names, records = set(), []
    for record in _matching(folder, f"{MANIFEST}|{UNFINISHED}"):
        with record.open("rb") as file:
            if f'"{KIND}"'.encode() not in file.read(100):
                continue
        records.append(record)
        try:
            earlier = read_manifest(record)
        except FormatError:  # it is tomak's, but can no longer tell its shards
            names |= {path.name for path in _matching(folder, _ANY)} - {MANIFEST, UNFINISHED, JOURNAL}
            continue
        # A run may have been stopped between writing a shard and recording it.
        numbers = range(len(earlier["shards"]) + (record.name == UNFINISHED))
        names |= {INPUTS, *(name for number in numbers for name in shard_names(earlier, number))}
    journal = [folder / JOURNAL] if folder / UNFINISHED in records else []
    return [*(folder / name for name in sorted(names)), *journal, *records]


def _is_a_split(folder: Path) -> bool:
    """Unlike a corpus of its own that happens to have the name."""
    for name in (MANIFEST, UNFINISHED):
        with suppress(FileError, FormatError):
            return read_manifest(folder / name).get("split") == "validation"
    return False


def _checkpoint(record: Manifest) -> Checkpoint | None:
    """None if it is damaged."""
    match record.get("checkpoint"):
        case [
            [unit, batch],
            rows,
            documents,
            tokens,
            [size, dict(skipped), [*examples]],
            dict(counts),
            [[*ids], [*loss], [*lengths]],
        ] if (
            are_counts(unit, batch, rows, documents, tokens, size, *skipped.values(), *counts.values())
            and are_counts(*ids, *loss, *lengths)
            and len(ids) == len(loss) == sum(lengths)
        ):
            tally, carried = Tally(size, Counter(skipped), list(map(str, examples))), Carried(ids, loss, lengths)
            return Checkpoint(Place(unit, batch), rows, documents, tokens, tally, Counter(counts), carried)
    return None


class ShardFolder:
    """`settings` is the start of the manifest. `division` names the way that the work is cut into batches."""

    def __init__(self, path: Path, settings: Manifest, sources: list[Source], division: str) -> None:
        self.path, self.settings, self.division = path, settings, division
        self.listing = b"".join(
            fast_json.dumps(
                {"path": os.fsencode(name).decode(errors="backslashreplace"), "bytes": size, "version": stamp}
            )
            + b"\n"
            for name, size, stamp, *_ in map(Source.absolute, sources)
        )
        self.inputs = [source.path for source in sources]
        self.rereadable = all(source.size is not None for source in sources)
        self.shards: list[Manifest] = []
        self._earlier: Manifest | None = None
        """The record of an earlier run of the same command."""
        self._claimed = False

    def _remove(self, pattern: str) -> None:
        for path in _matching(self.path, pattern):
            path.unlink()

    def _own_files(self) -> list[Path]:
        """A run that has a validation split leaves the earlier one to the ShardFolder of that."""
        held_out = self.path / HELD_OUT
        is_stale = not self.settings["options"]["validation"] and _is_a_split(held_out)
        return [*(_own_files(held_out) if is_stale else []), *_own_files(self.path)]

    def _check_files(self) -> None:
        own, needed = self._own_files(), _matching(self.path, _names(suffixes(self.settings)))
        check_output([*own, *needed, *_matching(self.path, _DRAFT)], overwrite=True, inputs=self.inputs)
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
            {"output_format": each["output_format"], "chat": False, **each["reading"], **each["options"]}
            for each in (earlier, fast_json.loads(fast_json.dumps(self.settings)))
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
        wanted = self.settings
        if not overwrite:
            return self._resume()
        # A command that overwrites may be stopped too, and must then be able to go on with its own work.
        if self.rereadable and not (self.path / MANIFEST).exists():
            with suppress(InvalidValueError):
                if (start := self._resume()) and self.shards:
                    return start
        self.settings, self.shards, self._earlier, self._claimed = wanted, [], None, False
        return Checkpoint.at_start()

    def _resume(self) -> Checkpoint | None:
        """Refuses a folder that holds anything but this same work."""
        record = next(filter(Path.exists, (self.path / MANIFEST, self.path / UNFINISHED)), None)
        if record is None:
            expected = ("lost+found", HELD_OUT if self.settings["options"]["validation"] else "")
            if others := [name for name in sorted(os.listdir(self.path)) if name[0] != "." and name not in expected]:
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
        self.settings = self.settings | {"marks": bool(earlier.get("marks"))}  # packed rows once had none
        self.remove_drafts()
        if record.name == MANIFEST:
            self._end_journal()
        # Starting over is always safe, since `commit` holds each shard to its record. That mends damaged shards,
        # and it is the only way to know that a pipe brings the same text again.
        if not self.rereadable or any(damaged_files(self.path, earlier["shards"], checksums=True)):
            return Checkpoint.at_start()
        if record.name == MANIFEST:
            return None if _has_totals(earlier) else Checkpoint.at_start()
        if earlier.get("division") != self.division or earlier["version"] == 1:
            return Checkpoint.at_start()
        self.shards = list(earlier["shards"])
        if checkpoint := _checkpoint(earlier):
            return checkpoint
        raise FormatError(f"{record} is damaged. {_WAY_OUT}")

    def _end_journal(self) -> None:
        for name in (JOURNAL, UNFINISHED):
            (self.path / name).unlink(missing_ok=True)

    def _save(self, name: str, facts: dict[str, Any]) -> None:
        record = self.settings | facts | {"shards": self.shards}
        write_file(self.path / name, fast_json.dumps(record, pretty=True) + b"\n")

    def _claim(self) -> None:
        """Put off until the first shard is ready, so that a run that fails early changes nothing."""
        if not self._claimed:
            for path in self._own_files():
                path.unlink(missing_ok=True)
            if not self.settings["options"]["validation"]:
                with suppress(OSError):
                    (self.path / HELD_OUT).rmdir()
            self._save(UNFINISHED, {})
            write_file(self.path / INPUTS, self.listing)
            self._claimed = True

    def drafts(self) -> list[Path]:
        """Where to write the next shard."""
        drafts = [self.path / f".{name}.tmp" for name in shard_names(self.settings, len(self.shards))]
        for draft in drafts:
            draft.unlink(missing_ok=True)  # it could be a link
        return drafts

    def remove_drafts(self) -> None:
        self._remove(_DRAFT)

    def commit(self, drafts: list[Path], rows: int, tokens: int, after: Checkpoint | None) -> None:
        """`after` is None for the last shard, which only `finish` records."""
        names = shard_names(self.settings, len(self.shards))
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
            checkpoint = [list(after.place), *after[1:4], tally, dict(after.counts), list(after.carried)]
            progress = {"version": self.settings["version"], "division": self.division, "checkpoint": checkpoint}
            with (self.path / JOURNAL).open("ab") as journal:  # the line before may have been cut short
                journal.write(
                    b"\n" + fast_json.dumps({"number": len(self.shards) - 1, "shard": shard, "progress": progress})
                )

    def finish(self, totals: dict[str, Any]) -> None:
        if self._earlier and len(self.shards) < len(self._earlier["shards"]):
            raise self._refuse("the input is shorter now")
        self._claim()
        self._save(MANIFEST, totals)
        self._end_journal()
