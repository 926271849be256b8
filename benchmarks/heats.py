"""Races the contestants of one cell, which is one job with one tokenizer on one text."""

import json
import os
import pickle
import signal
import statistics
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from jobs import JOBS, SAMPLED, Work, batches, work_for
from supplies import HERE, Supplies

REFERENCE, ONE_THREAD = "tokenizers", "tomak on one thread"
UNCHECKED = "sentencepiece"  # it does the same work, but follows its own file, with its own ids
PEER_AGREEMENT = 0.9  # a peer counts when this share of its rows is right
FAR_BEHIND = 2  # a peer this much slower than the best is stopped, and gets no more laps
LONGEST_LAP = 30
HEAT = 4  # how many laps get ready at once; more would spend the time saved on touching new memory

Result = dict[str, Any]


class Cell(NamedTuple):
    job: str
    tokenizer: str
    text: Path

    @property
    def title(self) -> str:
        return f"{self.job} {self.tokenizer} {self.text.stem}"


def counts(name: str, result: Result) -> bool:
    return not name.startswith("tomak") and "speed" in result and result["right"] >= PEER_AGREEMENT


class Lap:
    """A process that runs lap.py, and what it has reported."""

    def __init__(self, name: str, command: list[Any], amount: float, scratch: Path) -> None:
        self.name, self.amount, self.result = name, amount, {}
        self.log = Path(tempfile.mkdtemp(dir=scratch), "log")
        environment = os.environ | {"TMPDIR": str(self.log.parent)}
        if name == ONE_THREAD:
            environment["TOMAK_NUM_THREADS"] = "1"
        with self.log.open("w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen(command, env=environment, bufsize=0, **pipes)
        self.replies = open(self.process.stdout.fileno(), closefd=False)  # noqa: SIM115

    def tell(self, line: object = "") -> None:
        with suppress(BrokenPipeError):
            self.process.stdin.write(f"{line}\n".encode())

    def listen(self) -> bool:
        if "failure" in self.result:
            return False
        if line := self.replies.readline():
            self.result |= json.loads(line)
        elif self.process.wait() == -signal.SIGALRM:
            self.result = {"failure": "stopped"}
        else:
            last_words = self.log.read_text(errors="replace").strip().splitlines()[-1:]
            self.result = {"failure": f"exit status {self.process.returncode}: {''.join(last_words)[:300]}"}
        return bool(line)

    def end(self) -> None:
        with self.process:
            self.process.kill()


class Heats:
    """The laps of one cell."""

    def __init__(self, cell: Cell, supplies: Supplies, scratch: Path) -> None:
        self.cell, self.supplies, self.scratch = cell, supplies, scratch
        self.laps: dict[str, list[Result]] = {}
        self.best_speed = 0.0
        work = work_for(*cell, supplies, scratch)
        self.work = self.reference_work = self.save(work, "work")
        self.expected = None  # unless it is known beforehand, the reference's first lap says what is right
        if cell.job in SAMPLED:
            self.reference_work = self.save(work_for(*cell, supplies, scratch, sampled=True), "sample")
            rows = None if cell.job == "files" else len(work.items[0])
            self.expected = supplies.answers(*cell)["checksums"][:rows]

    def save(self, work: Work, name: str) -> tuple[Path, float]:
        (self.scratch / name).write_bytes(pickle.dumps(vars(work)))
        return self.scratch / name, work.amount

    def start(self, name: str) -> Lap:
        job, tokenizer, _ = self.cell
        file, amount = self.reference_work if name == REFERENCE else self.work
        subject = tokenizer if job == "train" else self.supplies.vocabulary(tokenizer)
        command = [self.supplies.python(name), HERE / "lap.py", name.split()[0], job, subject, file]
        return Lap(name, command, amount, self.scratch)

    def run(self, names: list[str], may_stop: bool) -> None:
        for heat in batches(names, HEAT):
            self.run_heat(heat, may_stop)

    def run_heat(self, names: list[str], may_stop: bool) -> None:
        """The laps get ready together and are checked together. In between, each has the machine to itself."""
        with ExitStack() as stack:
            laps = []
            for name in names:
                laps.append(self.start(name))
                stack.callback(laps[-1].end)
            for lap in laps:
                lap.listen()
            unchecked = []
            for lap in laps:
                is_peer = not lap.name.startswith("tomak")
                stoppable = may_stop and is_peer and lap.name != REFERENCE and self.best_speed
                lap.tell(min(FAR_BEHIND * lap.amount / self.best_speed, LONGEST_LAP) if stoppable else LONGEST_LAP)
                if not lap.listen():
                    continue
                lap.result["speed"] = lap.amount / lap.result["seconds"]
                if may_stop and is_peer and lap.result["speed"] > self.best_speed:  # it sets the limit only if right
                    lap.tell()
                    self.check(lap)
                else:
                    unchecked.append(lap)
            for lap in unchecked:
                lap.tell()
            for lap in unchecked:
                self.check(lap)
        for lap in laps:
            self.laps.setdefault(lap.name, []).append(lap.result)

    def check(self, lap: Lap) -> None:
        if not lap.listen():
            return
        lap.process.wait()  # its memory is freed before the next lap starts
        rows = lap.result.pop("rows", None)
        if lap.name == REFERENCE and self.expected is None:
            self.expected = rows
        if rows is None or lap.name in (REFERENCE, UNCHECKED):
            lap.result["right"] = 1
        elif self.expected is None:
            lap.result = {"failure": "the reference gave nothing to check it against"}
        else:
            same = sum(ours == theirs for ours, theirs in zip(rows, self.expected, strict=False))
            lap.result["right"] = same / max(len(rows), len(self.expected))
        if counts(lap.name, lap.result):
            self.best_speed = max(self.best_speed, lap.result["speed"])

    def race(self, names: list[str]) -> dict[str, Result]:
        self.run(names, may_stop=True)
        again = [
            name
            for name, (first,) in self.laps.items()
            if name.startswith("tomak") or (counts(name, first) and FAR_BEHIND * first["speed"] >= self.best_speed)
        ]
        self.run(again * (JOBS[self.cell.job].laps - 1), may_stop=False)
        return {name: median_of(laps) for name, laps in self.laps.items()}


def median_of(laps: list[Result]) -> Result:
    """The median lap, with the worst check and the highest peak of all. One failed lap fails the contestant."""
    if failed := [lap for lap in laps if "failure" in lap]:
        return failed[0]
    seconds = [lap["seconds"] for lap in laps]
    worst = {"right": min(lap["right"] for lap in laps), "peak": max(lap["peak"] for lap in laps)}
    return laps[seconds.index(statistics.median_high(seconds))] | worst | {"laps": seconds}
