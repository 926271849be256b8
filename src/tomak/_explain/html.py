"""An explanation for a notebook."""

from itertools import cycle

from tomak._explain.layout import Row, Section
from tomak.encoding.html import COLORS, FONT, MOST_BOXES, PLAIN, as_code, box, note

_CELL = "text-align:left;vertical-align:top;background:none;border:0;padding:1px 12px 1px 0"


def _row(row: Row) -> str:
    colors = cycle(COLORS if row.focus is None else [PLAIN] * row.focus + [COLORS[1]] + [PLAIN] * len(row.boxes))
    boxes = [box(text, next(colors), row.ids[at : at + 1]) for at, text in enumerate(row.boxes[:MOST_BOXES])]
    before, after = "… " * bool(row.omitted[0]), " …" * bool(row.omitted[1] or row.boxes[MOST_BOXES:])
    label = f'<td style="{_CELL};white-space:nowrap">{note(row.label)}</td>'
    return f'<tr style="background:none">{label}<td style="{_CELL}">{before}{"".join(boxes)}{after}</td></tr>'


def sections_html(every: list[Section]) -> str:
    """The words' steps share a budget of boxes, and all but the first few begin folded."""
    parts, budget = [], MOST_BOXES
    for at, section in enumerate(every):
        is_word, rows = 0 < at < len(every) - 1, []
        for row in section.rows:
            if not is_word or budget > 0:
                rows.append(_row(row))
                budget -= len(row.boxes) * is_word
        if at == len(every) - 1 and budget <= 0:
            parts.append(note("Further steps are not shown. Print the explanation to see them."))
        if rows:
            title = f'<summary style="cursor:pointer"><b>{as_code(section.title)}</b></summary>'
            table = f'<table style="{FONT};margin:2px 0 8px 16px;table-layout:auto">{"".join(rows)}</table>'
            parts.append(f"<details{' open' * (at <= 4 or not is_word)}>{title}{table}</details>")
    return f'<div style="{FONT}">{"".join(parts)}</div>'
