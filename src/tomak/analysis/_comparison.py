"""The figures of several tokenizers on several texts."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

from tomak._support.files import PathLike
from tomak.analysis.table import one_line, table


class Metric(NamedTuple):
    name: str
    title: str
    is_share: bool = True

    def show(self, value: float | None) -> str:
        if value is None:
            return "-"
        if not self.is_share:
            return f"{value:.2f}"
        return "0" if value == 0 else "<0.01%" if value < 0.0001 else f"{value:.2%}"


METRICS = (
    Metric("bytes_per_token", "bytes/token", False),
    Metric("tokens_per_word", "tokens/word", False),
    Metric("unknown_rate", "unknown"),
    Metric("split_rate", "split"),
    Metric("loss_rate", "loss"),
)


FLATTERED = (
    "Over 1% of the tokens are unknown. One can stand for a whole word, so the counts look better than they are."
)


def is_flattered(row: Measurement) -> bool:
    return (row.unknown_rate or 0) > 0.01


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


@dataclass
class Measurement:
    """One tokenizer's counts on one corpus. A rate is None if there is nothing to divide by."""

    corpus: str
    tokenizer: str
    documents: int = 0
    bytes: int = 0
    characters: int = 0
    words: int = 0
    tokens: int = 0
    unknown_tokens: int = 0
    split_characters: int = 0
    lost_characters: int = 0
    changed_documents: int = 0

    @property
    def bytes_per_token(self) -> float | None:
        return _ratio(self.bytes, self.tokens)

    @property
    def tokens_per_word(self) -> float | None:
        """Words are what whitespace separates."""
        return _ratio(self.tokens, self.words)

    @property
    def unknown_rate(self) -> float | None:
        return _ratio(self.unknown_tokens, self.tokens)

    @property
    def split_rate(self) -> float | None:
        """The share of characters that are spread over several tokens."""
        return _ratio(self.split_characters, self.characters)

    @property
    def loss_rate(self) -> float | None:
        """The share of characters that are lost, changed or added by encoding and then decoding."""
        return _ratio(self.lost_characters, self.characters)


@dataclass(frozen=True, repr=False)
class Comparison:
    """A row for each corpus and tokenizer. `comparison[corpus, tokenizer]` is one of them."""

    rows: list[Measurement]

    def __getitem__(self, key: tuple[str, str]) -> Measurement:
        return {(row.corpus, row.tokenizer): row for row in self.rows}[key]

    def to_dict(self) -> dict[str, Any]:
        """Counts and rates as plain data, ready for JSON."""
        return {"rows": [asdict(row) | {each.name: getattr(row, each.name) for each in METRICS} for row in self.rows]}

    def save_chart(self, path: PathLike) -> None:
        """Draw the rates in a .png, .svg or .pdf file. Needs the extra `charts`."""
        from tomak.analysis.chart import save_chart

        save_chart(self.rows, path)

    def _cells(self) -> list[list[str]]:
        """A heading for each corpus, and its tokenizers under it."""
        cells = [["", "tokens", *(each.title for each in METRICS)]]
        for corpus, rows in groupby(self.rows, lambda row: row.corpus):
            cells.append([one_line(corpus), *[""] * (len(METRICS) + 1)])
            for row in rows:
                rates = (each.show(getattr(row, each.name)) for each in METRICS)
                cells.append([f"  {one_line(row.tokenizer)}{' *' * is_flattered(row)}", f"{row.tokens:,}", *rates])
        return cells

    def _footnotes(self) -> list[str]:
        return [f"* {FLATTERED}"] * any(map(is_flattered, self.rows))

    def __str__(self) -> str:
        return "\n\n".join([table(self._cells(), "<"), *self._footnotes()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        def line(cells: list[str]) -> str:
            tag = "td" if cells[0].startswith("  ") else "th"
            first = f'<{tag} style="text-align:left;white-space:pre">{escape(cells[0])}</{tag}>'
            return first + "".join(
                f'<{tag} style="text-align:right;padding-left:1em">{escape(cell)}</{tag}>' for cell in cells[1:]
            )

        rows = "".join(f"<tr>{line(cells)}</tr>" for cells in self._cells())
        return f"<table>{rows}</table>{''.join(self._footnotes())}"
