"""Plain tables. They are never cut to a terminal's width, so no figure is lost in a pipe."""

from collections.abc import Sequence

from tomak.encoding.spelling import visible


def table(rows: Sequence[Sequence[str]], alignments: str = "") -> str:
    """`alignments` has "<" or ">" for the first columns; the others are set to the right.

    >>> print(table([["한", "1"], ["a", "10"]], "<"))
    한   1
    a   10
    """
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        padding = " " * (widths[at] - cell_len(cell))
        return cell + padding if alignments[at : at + 1] == "<" else padding + cell

    return "\n".join("  ".join(padded(at, cell) for at, cell in enumerate(row)).rstrip() for row in rows)


def one_line(text: str) -> str:
    """Escape what could drive a terminal, and leave spaces as they are."""
    return " ".join(map(visible, text.split(" ")))
