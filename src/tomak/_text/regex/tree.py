"""The syntax tree of a regular expression, whichever dialect it was written in."""

from __future__ import annotations

from collections.abc import Iterator

from tomak._support.named_tuple import NamedTuple
from tomak._text.charset import EVERYTHING, CharSet


class Concat(NamedTuple):
    items: tuple[Node, ...]


class Choice(NamedTuple):
    options: tuple[Node, ...]  # the first that matches wins


class Repeat(NamedTuple):
    item: Node
    least: int
    most: int | None
    lazy: bool = False


class Look(NamedTuple):
    item: Node
    behind: bool = False
    negated: bool = False


class Atomic(NamedTuple):
    item: Node


class Capture(NamedTuple):
    item: Node


class BackReference(NamedTuple):
    group: int


class SearchStart(NamedTuple):
    r"""`\G`: the end of the last match, or the start of the text."""


Node = CharSet | Concat | Choice | Repeat | Look | Atomic | Capture | BackReference | SearchStart

TEXT_START = Look(EVERYTHING, behind=True, negated=True)
TEXT_END = Look(EVERYTHING, negated=True)


def concat(*items: Node) -> Node:
    return items[0] if len(items) == 1 else Concat(items)


def choice(*options: Node) -> Node:
    return options[0] if len(options) == 1 else Choice(options)


def any_number(item: Node) -> Node:
    return Repeat(item, 0, None)


def one_or_more(item: Node) -> Node:
    return Repeat(item, 1, None)


def literal(text: str) -> Node:
    return concat(*(CharSet.between(char, char) for char in text))


def key_of(part: object) -> object:
    """For comparing nodes. As tuples, nodes of different kinds can be equal, but their keys cannot."""
    return (type(part), *map(key_of, part)) if isinstance(part, tuple) else part


def may_be_empty(node: Node) -> bool:
    match node:
        case CharSet():
            return False
        case Concat(items):
            return all(map(may_be_empty, items))
        case Choice(options):
            return any(map(may_be_empty, options))
        case Repeat(item, least):
            return least == 0 or may_be_empty(item)
        case Atomic(item) | Capture(item):
            return may_be_empty(item)
    return True


def one_character(node: Node) -> CharSet | None:
    """The characters that `node` matches, if it always reads just one."""
    match node:
        case CharSet():
            return node
        case Capture(item):
            return one_character(item)
        case Choice(options):
            sets = [chars for option in options if (chars := one_character(option)) is not None]
            return CharSet.union(sets) if len(sets) == len(options) else None
    return None


def walk(node: Node) -> Iterator[Node]:
    """Every node, in the order in which they begin in the pattern."""
    yield node
    match node:
        case Concat(parts) | Choice(parts):
            for part in parts:
                yield from walk(part)
        case Repeat(item) | Look(item) | Atomic(item) | Capture(item):
            yield from walk(item)


def unrolled_size(node: Node) -> int:
    """How many groups and ranges of characters there are once the required repeats are written out."""
    match node:
        case CharSet():
            return len(node.flips) // 2 or 1
        case Concat(parts) | Choice(parts):
            return sum(map(unrolled_size, parts)) or 1
        case Repeat(item, least):
            return (least + 1) * unrolled_size(item)
        case Look(item) | Atomic(item) | Capture(item):
            return 1 + unrolled_size(item)
    return 1


def to_python(node: Node) -> str:
    """The pattern for the `regex` module, with every class spelled out so that its own tables play no part."""
    match node:
        case CharSet():
            ranges = "".join(rf"\U{start:08x}-\U{end - 1:08x}" for start, end in node.ranges())
            return f"[{ranges}]" if ranges else "(?!)"
        case Concat(items):
            return "".join(map(to_python, items))
        case Choice(options):
            return f"(?:{'|'.join(map(to_python, options))})"
        case Repeat(item, least, most, lazy):
            return f"(?:{to_python(item)}){{{least},{'' if most is None else most}}}{'?' * lazy}"
        case Look(item, behind, negated):
            return f"(?{'<' * behind}{'!' if negated else '='}{to_python(item)})"
        case Atomic(item):
            return f"(?>{to_python(item)})"
        case Capture(item):
            return f"({to_python(item)})"
        case BackReference(group):
            return rf"\g<{group}>"
        case SearchStart():
            return r"\G"
