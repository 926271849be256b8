"""Which field of a record holds the text."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

USUAL_NAMES = ("text", "content", "contents", "raw_content", "document", "body", "sentence", "code")
_DEEPEST = 4


def _plain(name: str) -> str:
    return name.strip().lstrip("\ufeff").casefold()


def named_field(names: Iterable[str], wanted: str | None) -> str | None:
    """The name that the user asked for, or else "text", or else the only usual one. Case and padding aside."""
    names = list(names)
    if names.count(wanted or "text") == 1:
        return wanted or "text"
    for accepted in [(_plain(wanted),)] if wanted else [("text",), USUAL_NAMES]:
        if found := [name for name in names if _plain(name) in accepted]:
            return found[0] if len(found) == 1 else None
    return None


def choose_field(names: Iterable[str], textual: list[str], wanted: str | None) -> str | None:
    """Where fields have types, the only textual one is plain too, whatever its name."""
    only = textual[0] if len(textual) == 1 and not wanted and "." not in textual[0] else None
    return named_field(dict.fromkeys([*names, *textual]), wanted) or only


def no_field(candidates: list[str], wanted: str | None) -> str:
    problem = f"there is no single field {wanted!r}" if wanted else "cannot tell which field holds the text"
    listed = ", ".join(f"{name!r:.60}" for name in candidates[:30])
    choice = f"Pass --field with one of {listed}" if candidates else "No field holds text"
    return f"{problem}. {choice}; or read the file as it is with --format text"


def textual_paths(record: Mapping[str, Any], depth: int = 0) -> Iterator[str]:
    """
    >>> list(textual_paths({"id": 1, "title": "a", "page": {"body": "b"}}))
    ['title', 'page.body']
    """
    for name, value in record.items():
        if isinstance(value, str):
            yield name
        elif isinstance(value, dict) and depth < _DEEPEST:
            yield from (f"{name}.{path}" for path in textual_paths(value, depth + 1))


def value_at(record: Mapping[str, Any], path: str) -> Any:
    """None if it is missing."""
    if (name := named_field(record, path)) is not None:
        return record[name]
    first, _, rest = path.partition(".")
    inner = record.get(first)
    return value_at(inner, rest) if rest and isinstance(inner, dict) else None
