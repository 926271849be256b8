"""Tokens as boxes, for a notebook. Styles are inline, since notebooks may strip style sheets."""

from collections.abc import Iterable
from html import escape
from itertools import cycle

from tomak.encoding.groups import face, groups_of
from tomak.encoding.runs import Run
from tomak.encoding.spelling import visible

MOST_BOXES = 5000  # more would make the notebook slow to open and large to save
COLORS = ("#cfe2ff", "#ffe3b3", "#cdeccf", "#f8d0dc", "#e0d4f7")  # pale, for dark text on any background
_INK = "#1b1f24"
PLAIN = "#e6e8eb"
FONT = "font:13px/1.45 ui-monospace,Menlo,Consolas,monospace;text-align:left;color:inherit"
_BOX = "display:inline-block;vertical-align:top;margin:1px;padding:0 4px;border-radius:3px;text-align:center"


def as_code(text: str) -> str:
    """Notebooks typeset what stands between two dollar signs, but not within <code>."""
    return f'<code style="all:unset;overflow-wrap:anywhere">{escape(text) or "&nbsp;"}</code>'


def box(text: str, color: str, ids: Iterable[int] = (), tip: str = "") -> str:
    under = " ".join(map(str, ids))
    under = under and f'<small style="display:block;font-size:10px;opacity:.7">{under}</small>'
    title = tip and f' title="{escape(tip)}"'
    return f'<span style="{_BOX};color:{_INK};background:{color}"{title}>{as_code(text)}{under}</span>'


def note(text: str) -> str:
    return f'<span style="opacity:.65">{escape(text)}</span>'


def tokens_html(runs: Iterable[Run], size: int) -> str:
    """`runs` are the start of an encoding that has `size` tokens."""
    colors, parts = cycle(COLORS), []
    for group in groups_of(runs):
        if group.ids:
            tip = f"{' '.join(map(visible, group.tokens))}  {group.offsets}"
            parts.append(box(face(group), next(colors) if group.kind == "text" else PLAIN, group.ids, tip))
        elif not group.text.isspace():
            parts.append(f'<del style="opacity:.65" title="no token">{as_code(face(group))}</del>')
        parts += ["<br>"] * ("\n" in group.text)
    count = f"{size:,} token{'s' * (size != 1)}" + f"; the first {MOST_BOXES:,} are shown" * (size > MOST_BOXES)
    return f'<div style="{FONT}">{"".join(parts)}<div>{note(count)}</div></div>'
