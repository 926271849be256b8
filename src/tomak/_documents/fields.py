"""Which field of a record holds the text. A field that has a rival is never guessed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

USUAL_NAMES = ("text", "content", "contents", "raw_content", "document", "body", "sentence", "code")
# Names such as `id`, `doc_id` and `sourceUrl`: they hold strings that are about the text.
_BOOKKEEPING = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:id|idx|index|[gu]?uid|hash|url|path|file|filename|source|date|time|timestamp"
    r"|created|created_at|label|category|lang|language|license|split|version|meta|metadata)(?:\.|$)"
)
_DEEPEST = 4


def plain_name(name: str) -> str:
    return name.strip().lstrip("\ufeff").casefold()


def named_field(names: Iterable[str], wanted: str) -> str | None:
    """The one name that is `wanted`, case and padding aside."""
    names = list(names)
    found = [name for name in names if name == wanted] or [
        name for name in names if plain_name(name) == plain_name(wanted)
    ]
    return found[0] if len(found) == 1 else None


def choose_field(names: list[str], wordy: list[str], wanted: str | None) -> str | None:
    """The field that the user asked for, or else `text`, or else one that has no rival.

    `wordy` are the names that may hold words in any form, such as a list of messages.

    >>> choose_field(["id", "body"], ["id", "body"], None), choose_field(["n", "review"], ["review"], None)
    ('body', 'review')
    >>> choose_field(["code", "description"], ["code", "description"], None) is None
    True
    """
    if (field := named_field(names, wanted or "text")) or wanted:
        return field
    rivals = [name for name in wordy if not _BOOKKEEPING.search(name.strip())]
    return rivals[0] if len(rivals) == 1 and (len(wordy) == 1 or plain_name(rivals[0]) in USUAL_NAMES) else None


def no_field(strings: list[str], wanted: str | None, lists: Iterable[str] = ()) -> str:
    def listed(names: list[str]) -> str:
        return ", ".join(f"{name!r:.60}" for name in names[:30])

    problem = f"there is no single field {wanted!r}" if wanted else "cannot tell which field holds the text"
    choice = f"Pass --field with one of {listed(strings)}" if strings else "No field holds a string"
    if lists := list(lists):
        choice += f"; for a list ({listed(lists)}), pass --chat if it holds messages, or else join it into a string"
    elif {"prompt", "completion"} <= set(strings) or {"messages", "conversations"} & set(strings):
        choice += "; or pass --chat to read each record as a chat"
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
