"""Tokens and explanations for a notebook. Styles are inline, since notebooks may strip style sheets."""

from collections.abc import Iterable
from html import escape
from itertools import cycle

from tomak._explain.layout import Row, face, sections
from tomak._explain.results import Explanation
from tomak.encoding import Encoding
from tomak.encoding.groups import group_tokens
from tomak.encoding.spelling import visible

MOST_BOXES = 5000  # more would make the notebook slow to open and large to save
_COLORS = ("#cfe2ff", "#ffe3b3", "#cdeccf", "#f8d0dc", "#e0d4f7")  # pale, for dark text on any background
_INK = "#1b1f24"
_PLAIN = "#e6e8eb"
_FONT = "font:13px/1.45 ui-monospace,Menlo,Consolas,monospace;text-align:left;color:inherit"
_BOX = "display:inline-block;vertical-align:top;margin:1px;padding:0 4px;border-radius:3px;text-align:center"
_CELL = "text-align:left;vertical-align:top;background:none;border:0;padding:1px 12px 1px 0"


def _text(text: str) -> str:
    """Notebooks typeset what stands between two dollar signs, but not within <code>."""
    return f'<code style="all:unset;overflow-wrap:anywhere">{escape(text) or "&nbsp;"}</code>'


def _box(text: str, color: str, ids: Iterable[int] = (), tip: str = "") -> str:
    under = " ".join(map(str, ids))
    under = under and f'<small style="display:block;font-size:10px;opacity:.7">{under}</small>'
    title = tip and f' title="{escape(tip)}"'
    return f'<span style="{_BOX};color:{_INK};background:{color}"{title}>{_text(text)}{under}</span>'


def _note(text: str) -> str:
    return f'<span style="opacity:.65">{escape(text)}</span>'


def encoding_html(encoding: Encoding) -> str:
    size, colors, parts = len(encoding), cycle(_COLORS), []
    for group in group_tokens(encoding._window(0, MOST_BOXES)):
        if group.ids:
            tip = f"{' '.join(map(visible, group.tokens))}  {group.offsets}"
            parts.append(_box(face(group), next(colors) if group.kind == "text" else _PLAIN, group.ids, tip))
        elif not group.text.isspace():
            parts.append(f'<del style="opacity:.65" title="no token">{_text(face(group))}</del>')
        parts += ["<br>"] * ("\n" in group.text)
    count = f"{size:,} token{'s' * (size != 1)}" + f"; the first {MOST_BOXES:,} are shown" * (size > MOST_BOXES)
    return f'<div style="{_FONT}">{"".join(parts)}<div>{_note(count)}</div></div>'


def _row(row: Row) -> str:
    colors = cycle(_COLORS if row.focus is None else [_PLAIN] * row.focus + [_COLORS[1]] + [_PLAIN] * len(row.boxes))
    boxes = [_box(box, next(colors), row.ids[at : at + 1]) for at, box in enumerate(row.boxes[:MOST_BOXES])]
    before, after = "… " * bool(row.omitted[0]), " …" * bool(row.omitted[1] or row.boxes[MOST_BOXES:])
    label = f'<td style="{_CELL};white-space:nowrap">{_note(row.label)}</td>'
    return f'<tr style="background:none">{label}<td style="{_CELL}">{before}{"".join(boxes)}{after}</td></tr>'


def explanation_html(explanation: Explanation) -> str:
    """The words' steps share a budget of boxes, and all but the first few begin folded."""
    parts, budget, every = [], MOST_BOXES, sections(explanation)
    for at, section in enumerate(every):
        is_word, rows = 0 < at < len(every) - 1, []
        for row in section.rows:
            if not is_word or budget > 0:
                rows.append(_row(row))
                budget -= len(row.boxes) * is_word
        if at == len(every) - 1 and budget <= 0:
            parts.append(_note("Further steps are not shown. Print the explanation to see them."))
        if rows:
            title = f'<summary style="cursor:pointer"><b>{_text(section.title)}</b></summary>'
            table = f'<table style="{_FONT};margin:2px 0 8px 16px;table-layout:auto">{"".join(rows)}</table>'
            parts.append(f"<details{' open' * (at <= 4 or not is_word)}>{title}{table}</details>")
    return f'<div style="{_FONT}">{"".join(parts)}</div>'
