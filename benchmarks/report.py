"""Turn the output of race.py into tables and a chart: `python benchmarks/report.py LOG CHART.svg`."""

import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import NullFormatter

Cells = dict[tuple[str, str], float]
CELL = re.compile(r"^(\w+) (\S+) +(\S+) +([\d.]+)x ", re.MULTILINE)


def read(log: str) -> dict[str, Cells]:
    """Each job's ratios. A line such as `# bulk, one core` names the runs that follow it."""
    jobs: dict[str, Cells] = defaultdict(dict)
    for title, text in re.findall(r"(?:^# (.*)\n)?((?:^(?!# ).*\n?)+)", log, re.MULTILINE):
        for job, tokenizer, corpus, ratio in CELL.findall(text):
            jobs[title or job][tokenizer, corpus] = float(ratio)
    return jobs


def table(jobs: dict[str, Cells]) -> str:
    tokenizers = list(dict.fromkeys(tokenizer for cells in jobs.values() for tokenizer, _ in cells))
    rows = [["Job", "Text", *tokenizers], ["---"] * (2 + len(tokenizers))]
    for job, cells in jobs.items():
        for corpus in dict.fromkeys(corpus for _, corpus in cells):
            ratios = [cells.get((tokenizer, corpus)) for tokenizer in tokenizers]
            rows.append([job, corpus, *("" if r is None else f"**{r:.2f}**" if r < 1 else f"{r:.2f}" for r in ratios)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def summary(jobs: dict[str, Cells]) -> str:
    rows = ["| Job | Geometric mean | Worst cell |", "| --- | --- | --- |"]
    for job, cells in jobs.items():
        mean = statistics.geometric_mean(cells.values()) if all(cells.values()) else 0
        rows.append(f"| {job} | {mean:.2f} | {min(cells.values()):.2f} |")
    return "\n".join(rows)


def chart(jobs: dict[str, Cells], path: Path) -> None:
    figure, axes = plt.subplots(figsize=(7, 1 + 0.35 * len(jobs)))
    for row, cells in enumerate(jobs.values()):
        ratios = list(cells.values())
        colours = ["#c2410c" if ratio < 1 else "#2563eb" for ratio in ratios]
        axes.scatter(ratios, [row] * len(ratios), c=colours, alpha=0.6, linewidths=0)
    axes.axvline(1, color="#555", linewidth=1)
    axes.set(xscale="log", xlabel="the best peer's time over tomak's; one dot a cell")
    axes.set_xticks([0.5, 1, 2, 4, 8, 16], ["0.5×", "1×", "2×", "4×", "8×", "16×"])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yticks(range(len(jobs)), list(jobs))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, bbox_inches="tight", metadata={"Date": None})


if __name__ == "__main__":
    results = read(Path(sys.argv[1]).read_text())
    print(summary(results), table(results), sep="\n\n")
    chart(results, Path(sys.argv[2]))
