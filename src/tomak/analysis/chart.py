"""A comparison as bar charts: a panel for each rate, a group of bars for each corpus."""

import io

from tomak._support import checks
from tomak._support.files import PathLike, as_path, write_file
from tomak.analysis._comparison import FLATTERED, METRICS, Measurement, is_flattered
from tomak.analysis.table import one_line
from tomak.errors import InvalidValueError

_FORMATS = ("png", "svg", "pdf")
_MOST_BARS = 400
_TITLES = (
    "Bytes per token\n(more is better)",
    "Tokens per word\n(fewer is better)",
    "Unknown tokens",
    "Split characters",
    "Round-trip loss",
)
# Matplotlib's own font has no Korean, Chinese or Japanese, which names of files may hold.
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK KR", "Apple SD Gothic Neo", "Malgun Gothic", "NanumGothic")


def chart_format(path: PathLike) -> str:
    """Raises if the chart cannot be drawn, so that a command can find out before it measures."""
    if (format := as_path(path).suffix[1:].lower()) not in _FORMATS:
        raise InvalidValueError(f"A chart's file name ends in .png, .svg or .pdf, but {path} does not.")
    checks.extra("matplotlib", "charts")
    return format


def save_chart(rows: list[Measurement], path: PathLike) -> None:
    format = chart_format(path)
    if not 0 < len(rows) <= _MOST_BARS:
        raise InvalidValueError(f"A chart holds 1 to {_MOST_BARS} rows, and this comparison has {len(rows):,}.")
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import get_font_names

    fonts = [font for font in _FONTS if font in get_font_names()]
    corpora, names = list(dict.fromkeys(row.corpus for row in rows)), list(dict.fromkeys(row.tokenizer for row in rows))
    palette, group = matplotlib.colormaps["tab10" if len(names) <= 10 else "tab20"].colors, len(names) + 1
    places = [corpora.index(row.corpus) * group + names.index(row.tokenizer) for row in rows]
    colors = [palette[names.index(row.tokenizer) % len(palette)] for row in rows]
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9, "font.family": fonts}):
        figure = Figure(figsize=(12, 1.2 + 0.2 * group * len(corpora) + 0.07 * len(names)), layout="constrained")
        panels = figure.subplots(1, len(METRICS), sharey=True)
        for panel, metric, title in zip(panels, METRICS, _TITLES, strict=True):
            values = [getattr(row, metric.name) for row in rows]
            bars = panel.barh(places, [value or 0 for value in values], 0.85, color=colors)
            for bar, row in zip(bars, rows, strict=True):
                bar.set_alpha(0.3 if is_flattered(row) and not metric.is_share else 1)
            panel.bar_label(bars, list(map(metric.show, values)), padding=3, fontsize=8)
            panel.set(title=title, xticks=[], xlim=(0, 1.35 * max(0.01, *(value or 0 for value in values))))
            panel.tick_params(left=False)
            panel.spines[["top", "right", "bottom"]].set_visible(False)
        panels[0].set_yticks([(at + 0.5) * group - 1 for at in range(len(corpora))], list(map(_label, corpora)))
        panels[0].set_ylim(len(corpora) * group - 1, -1)
        labels, note = list(map(_label, names)), f"Pale bars: {FLATTERED}" if any(map(is_flattered, rows)) else None
        columns = 120 // (max(map(len, labels)) + 8)
        figure.legend(bars[: len(names)], labels, loc="outside lower center", ncols=columns, title=note, frameon=False)
        figure.savefig(content := io.BytesIO(), format=format, dpi=130)
    write_file(path, content.getvalue())


def _label(name: str) -> str:
    return one_line(name if len(name) <= 44 else "…" + name[-43:])
