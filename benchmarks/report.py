"""Turns the results that race.py saved into tables: `python benchmarks/report.py RESULTS [--publish]`."""

import argparse
import json
import re
import statistics
import textwrap
from pathlib import Path
from typing import Any

from heats import ONE_THREAD, REFERENCE, Result, counts
from jobs import JOBS
from measuring import figure, table, times

ROOT = Path(__file__).resolve().parents[1]
FIGURES = re.compile(r"(?<=<!-- figures -->).*(?=<!-- end of figures -->)", re.DOTALL)
HEADLINE = ("bulk", "files", "call", "padded", "chat", "decode", "stream", "load", "train")
NAMES = {REFERENCE: "tokenizers 0.23", "tokenizers1": "tokenizers 1.0"}
TIMES = {"ms": 1e3, "s": 1}  # the units that are a time, and not a speed
RATIOS = ["Against the best peer", "Against `tokenizers` 0.23"]

Record = dict[str, Any]


def failed(record: Record) -> bool:
    if "job" not in record:
        return record["failed"]
    return record["results"]["tomak"].get("right", 0) < JOBS[record["job"]].agreement or not best_peer(record)


def best_peer(cell: Record) -> str | None:
    speeds = {name: result["speed"] for name, result in cell["results"].items() if counts(name, result)}
    return max(speeds, key=speeds.__getitem__, default=None)


def ratio(cell: Record, peer: str | None) -> float | None:
    """How many times as fast tomak is. A wrong result scores 0."""
    if failed(cell):
        return 0
    theirs = cell["results"][peer].get("speed")
    return theirs and cell["results"]["tomak"]["speed"] / theirs


def mean(values: list[float | None]) -> float:
    known = [value for value in values if value is not None]
    return statistics.geometric_mean(known) if known and all(known) else 0


def pace(job: str, speed: float | None) -> str:
    unit = JOBS[job].unit
    return f"{figure(TIMES[unit] / speed if unit in TIMES else speed)} {unit}" if speed else "failed"


def progress(record: Record) -> str:
    if "job" not in record:
        return record["name"] + " FAILED" * record["failed"]
    results, job, peer = record["results"], record["job"], best_peer(record)
    if failed(record):
        return f"{record['name']:28} FAILED: {results['tomak']}"
    ours, theirs = (pace(job, results[name]["speed"]) for name in ("tomak", peer))
    return f"{record['name']:28}{ratio(record, peer):6.2f}x  tomak {ours}, {peer} {theirs}"


def paragraph(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False)


def listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def means(job: str, cells: list[Record]) -> list[str]:
    return [
        pace(job, mean([cell["results"]["tomak"].get("speed", 0) for cell in cells])),
        times(mean([ratio(cell, best_peer(cell)) for cell in cells])),
        times(mean([ratio(cell, REFERENCE) for cell in cells])),
    ]


def summary(jobs: dict[str, list[Record]]) -> str:
    rows = []
    for job, cells in jobs.items():
        speed, to_best, to_reference = means(job, cells)
        worst = min(ratio(cell, best_peer(cell)) for cell in cells)
        worst_to_reference = min((each for cell in cells if (each := ratio(cell, REFERENCE)) is not None), default=0)
        rows.append([f"[`{job}`](#{job})", speed, to_best, times(worst), to_reference, times(worst_to_reference)])
    return table(["Job", "tomak", RATIOS[0], "Worst cell", RATIOS[1], "Worst cell"], rows)


def job_section(job: str, cells: list[Record]) -> list[str]:
    extras = {"peak": "Peak MB"} if job in ("bulk", "files", "train") else {}
    extras |= {"tokens": "Held-out tokens"} if job == "train" else {}
    rows, notes = [], []
    for cell in cells:
        peer, to_reference = best_peer(cell), ratio(cell, REFERENCE)
        ours, theirs = cell["results"]["tomak"], cell["results"].get(peer, {})
        row = [cell["tokenizer"], cell["text"], pace(job, ours.get("speed"))]
        row += [f"{NAMES.get(peer, peer)}, {pace(job, theirs['speed'])}" if peer else "none"]
        row += [times(ratio(cell, peer)), "it failed" if to_reference is None else times(to_reference)]
        rows.append(
            row + [" / ".join(f"{each[key]:,}" if key in each else "none" for each in (ours, theirs)) for key in extras]
        )
        if (right := ours.get("right", 1)) < 1:
            notes.append(f"With {cell['tokenizer']} on {cell['text']}, {1 - right:.2%} of tomak's rows differ.")
    header = ["Tokenizer", "Text", "tomak", "Best peer", "Against it", RATIOS[1]]
    header += [f"{title}, tomak / peer" for title in extras.values()]
    return [f"### {job}", f"{JOBS[job].title}.", table(header, rows), paragraph(" ".join(notes))]


def serial_shares(one: Result, many: Result, cores: int) -> list[float]:
    """By Amdahl's law from the two times, and from the time that cores stood idle in the lap on all of them."""
    from_times = (cores * many["seconds"] / one["seconds"] - 1) / (cores - 1)
    from_idling = (cores * many["seconds"] / many["cpu_seconds"] - 1) / (cores - 1)
    return [from_times, from_idling]


def scaling_section(cells: list[Record], cores: int) -> list[str]:
    rows = []
    for cell in cells:
        one, many = cell["results"].get(ONE_THREAD, {}), cell["results"]["tomak"]
        if cores > 1 and "speed" in one and "speed" in many:
            speeds = [pace(cell["job"], each["speed"]) for each in (one, many)]
            shares = [f"{share:.1%}" for share in serial_shares(one, many, cores)]
            rows.append([f"`{cell['job']}`", cell["tokenizer"], cell["text"], *speeds, *shares])
    header = ["Job", "Tokenizer", "Text", "One thread", f"{cores} threads", "From the speeds", "From idle time"]
    caption = "The last two columns are estimates of the serial share, which [Method](#method) explains."
    return ["### The serial share", paragraph(caption), table(header, rows)] if rows else []


def circumstances(run: Record, records: list[Record]) -> list[str]:
    texts = listed([f"{name} ({megabytes:,.0f} MB)" for name, megabytes in run["texts"].items()])
    about = (
        f"All figures come from one run on {run['date']}, which measured tomak {run['tomak']} under Python "
        f"{run['python']} on Linux. The machine had {run['cores']} cores ({run['processor']}) and {run['gigabytes']} "
        f"GB of memory. The texts were {texts}, by the sizes of their JSON Lines files. The other libraries were "
        f"{listed(run['peers'])}."
    )
    missing = [name for name in run["planned"] if name not in {record["name"] for record in records}]
    return [paragraph(about), paragraph(f"The run ended before it reached {listed(missing)}.") if missing else ""]


def by_job(records: list[Record]) -> dict[str, list[Record]]:
    jobs = {job: [record for record in records if record.get("job") == job] for job in JOBS}
    return {job: cells for job, cells in jobs.items() if cells}


def page(run: Record, records: list[Record]) -> str:
    jobs = by_job(records)
    parts = [summary(jobs), *circumstances(run, records)]
    for job, cells in jobs.items():
        parts += job_section(job, cells)
    parts += scaling_section([cell for cells in jobs.values() for cell in cells], run["cores"])
    for side in (record for record in records if "job" not in record):
        failure = "This benchmark failed, or ran out of time." * side["failed"]
        parts += [f"### {side['name']}", paragraph(side["caption"]), side["output"], failure]
    return "\n\n".join(filter(None, parts))


def headline(run: Record, records: list[Record]) -> str:
    rows = [[JOBS[job].title, *means(job, cells)] for job, cells in by_job(records).items() if job in HEADLINE]
    cells = [record for record in records if "job" in record]
    lost = sum(ratio(cell, best_peer(cell)) < 1 for cell in cells)
    about = (
        f"Each figure is a geometric mean over several tokenizers, on {run['cores']} cores ({run['processor']}). "
        "A ratio says how many times as fast tomak is. "
        f"A peer was faster in {lost or 'none'} of the run's {len(cells)} cases."
    )
    return f"{table(['Job', 'tomak', *RATIOS], rows)}\n\n{paragraph(about)}"


def read(results: Path) -> tuple[Record, list[Record]]:
    run, *records = map(json.loads, results.read_text().splitlines())
    return run, records


def publish(results: Path) -> None:
    for file, write in ((ROOT / "docs/performance.md", page), (ROOT / "README.md", headline)):
        text = file.read_text(encoding="utf-8")
        if not (old := FIGURES.search(text)):
            raise SystemExit(
                f"{file} lacks the marks <!-- figures --> and <!-- end of figures -->. The results are in {results}."
            )
        file.write_text(f"{text[: old.start()]}\n\n{write(*read(results))}\n\n{text[old.end() :]}", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--publish", action="store_true", help="write into docs/performance.md and README.md")
    options = parser.parse_args()
    if options.publish:
        publish(options.results)
    else:
        print(headline(*read(options.results)), page(*read(options.results)), sep="\n\n")
