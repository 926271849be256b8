"""Tokens and explanations for a terminal. Without colour, the same is told with spaces and brackets."""

from collections.abc import Iterable, Iterator
from itertools import cycle

from rich.cells import cell_len
from rich.text import Text

from tomak._explain.layout import Row, sections
from tomak._explain.records import Records
from tomak.encoding.groups import TokenGroup, face

# Of the basic sixteen: a terminal that has no others would turn all pale colours into one white.
_STYLES = [f"black on bright_{color}" for color in ("cyan", "yellow", "green", "magenta")]
Cell = tuple[Text, str]  # a box, and the ids under it


def _set_out(cells: Iterable[Cell], width: int, gap: str) -> Iterator[Text]:
    """Lines of boxes that fit the width, each followed by a line of their ids if they have any."""
    boxes, ids, used = Text(), "", 0
    for box, under in cells:
        size = max(cell_len(box.plain), len(under))
        if used and used + size > width:
            yield from _lines(boxes, ids)
            boxes, ids, used = Text(), "", 0
        boxes.append(box).append(" " * (size - cell_len(box.plain)) + gap)
        ids, used = ids + under.ljust(size + len(gap)), used + size + len(gap)
    yield from _lines(boxes, ids)


def _lines(boxes: Text, ids: str) -> list[Text]:
    boxes.rstrip()
    return [boxes, Text(ids.rstrip(), "dim")] if ids.strip() else [boxes]


def token_lines(
    groups: list[TokenGroup], width: int, *, color: bool, ids: bool = True, unknown: int | None = None
) -> Iterator[Text]:
    """A new line begins where the text has one."""
    cells: list[Cell] = []
    styles, gap = cycle(_STYLES), " " if ids or not color else ""
    for at, group in enumerate(groups, 1):
        style = {"text": next(styles) if group.ids else "", "dropped": "dim"}.get(group.kind, "reverse")
        if unknown in group.ids:
            style = "bright_white on red"
        if group.ids or not group.text.isspace() or not gap:
            under = "+".join(f"{id}:unknown" if id == unknown else str(id) for id in group.ids) or "dropped"
            cells.append((Text(face(group), style), under if ids else ""))
        if "\n" in group.text or at == len(groups):
            yield from _set_out(cells, width, gap)
            cells = []


def _cells(row: Row, color: bool) -> Iterator[Cell]:
    before, after = row.omitted
    yield from [(Text("…", "dim"), "")] * bool(before)
    for at, (box, style) in enumerate(zip(row.boxes, cycle(_STYLES))):
        if row.focus is not None:  # only the box that changed stands out
            box, style = (box if color else f"[{box}]", _STYLES[1]) if at == row.focus else (box, "")
        yield Text(box, style), str(row.ids[at]) if row.ids else ""
    yield from [(Text("…", "dim"), "")] * bool(after)


def explanation_lines(explanation: Records, width: int, *, color: bool) -> Iterator[Text]:
    for at, section in enumerate(sections(explanation)):
        yield from [Text()] * bool(at)
        yield Text(section.title, "bold")
        indent = max((len(row.label) for row in section.rows if row.boxes), default=0) + 4
        for row in section.rows:
            label = f"  {row.label}"
            for line in _set_out(_cells(row, color), width - indent, " "):
                yield Text.assemble((label.ljust(indent), "dim"), line)
                label = ""


def explanation_text(explanation: Records) -> str:
    return "\n".join(line.plain.rstrip() for line in explanation_lines(explanation, 100, color=False))
