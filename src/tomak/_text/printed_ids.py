"""Reads token ids as programs print them: bare, as JSON, or as the lists, arrays, tensors and batches in a log."""

import re
from typing import NamedTuple

from tomak._support import fast_json
from tomak.errors import InvalidValueError

IGNORED_LABEL = -100
# The names under which ids are printed. Of several, the first here is read, and the rest of the text is not.
_NAMES = ("ids", "input_ids", "token_ids", "prompt_token_ids", "output_ids", "sequences", "labels")
_QUOTED = r"""'(?:[^'\\\n]|\\.){0,10000}'|"(?:[^"\\\n]|\\.){0,10000}\""""
# Other strings are matched too, so that nothing inside them is taken for a name.
_NAMED = re.compile(rf"""(?<!\w)(['"]?)({"|".join(_NAMES)})\1\s{{0,80}}[:=]\s*|(?<![\w\\])(?:{_QUOTED})""")
_PART = re.compile(
    r"(?P<numbers>[-+0-9,; \t\r\n]+)"
    r"|(?P<open>[\[(])|(?P<close>[\])]>?)"
    r"|(?P<wrapper>(?:<tf\.Tensor:[^>]{0,200}?numpy=)?(?:\w{1,20}\.){0,3}(?:\w{0,20}(?:[Tt]ensor|[Aa]rray)|u?int\d\d)\()"
    rf"|(?P<keyword>\w{{1,20}}=(?:{_QUOTED}|\([\d, ]*\)|[\w.:]+))"
)
_THOUSANDS = re.compile(r",0\d")


class PrintedIds(NamedTuple):
    rows: list[list[int]]
    ignored: int  # how many labels of -100 were left out


def read_ids(text: str) -> PrintedIds:
    """A row for each innermost list. Numbers outside any list are one row.

    >>> read_ids("{'input_ids': tensor([[5, 6], [7, -100]], device='cuda:0'), 'attention_mask': [[1, 1], [1, 0]]}")
    PrintedIds(rows=[[5, 6], [7]], ignored=1)
    """
    text = text.lstrip("\ufeff")
    rows = _json_row(text) or _named_rows(text) or _rows_at(text, 0, whole=True) or [[]]
    ignored = 0
    for at, row in enumerate(rows):
        if min(row, default=0) < 0:
            rows[at] = [id for id in row if id != IGNORED_LABEL]
            ignored += len(row) - len(rows[at])
        for id in (min(rows[at], default=0), max(rows[at], default=0)):
            if not 0 <= id < 2**32:
                raise InvalidValueError(f"{id!r:.40} cannot be a token id.")
    return PrintedIds(rows, ignored)


def open_brackets(line: str) -> int:
    """How many more it opens than it closes. A long array is printed over several lines."""
    bare = re.sub(rf"(?<![\w\\])(?:{_QUOTED})", "", line)
    return sum(map(bare.count, "[({")) - sum(map(bare.count, "])}"))


def _json_row(text: str) -> list[list[int]] | None:
    """The usual case in large files, which a library reads much faster."""
    if not text.startswith(("[", "{")):
        return None
    try:
        value = fast_json.loads(text)
    except ValueError:
        return None
    if isinstance(value, dict):
        value = next((value[name] for name in _NAMES if name in value), None)
    return [value] if isinstance(value, list) and set(map(type, value)) <= {int} else None


def _named_rows(text: str) -> list[list[int]]:
    if ":" not in text and "=" not in text:
        return []
    places = [(_NAMES.index(found[2]), found.end()) for found in _NAMED.finditer(text) if found[2]]
    best = min(places, default=(0, 0))[0]
    return [row for name, start in places if name == best for row in _rows_at(text, start, whole=False)]


def _rows_at(text: str, at: int, *, whole: bool) -> list[list[int]]:
    """Of all the rest of the text, or else of the one list that begins here."""
    rows: list[list[int]] = []
    row: list[int] | None = None
    opened: list[str | None] = []
    while at < len(text):
        part = _PART.match(text, at)
        kind = part and part.lastgroup
        if kind in ("open", "wrapper"):
            if kind == "open":
                rows += [row] if row else []
                row = []
            opened.append(kind)
        elif kind == "close" and opened:
            if opened.pop() == "open" and row is not None:
                rows.append(row)
                row = None
        elif part and kind == "numbers" and (whole or opened):
            if numbers := _numbers(text, at, part.end()):
                (row := row or []).extend(numbers)
        elif kind != "keyword" or opened[-1:] != ["wrapper"]:
            raise _not_an_id(text, at)
        at = part.end() if part else at
        if not (whole or opened):
            break
    if opened or not (whole or rows or row):
        raise InvalidValueError("The list of ids is not closed. Is it cut short?")
    return [*rows, row] if row else rows


def _numbers(text: str, start: int, end: int) -> list[int]:
    if found := _THOUSANDS.search(text, start, end):
        raise InvalidValueError(f"{_word_at(text, found.start(), ' ')} is not an id. Leave out the thousands' comma.")
    words = text[start:end].replace(",", " ").replace(";", " ").split()
    try:
        return list(map(int, words))
    except ValueError:
        wrong = next(word for word in words if not re.fullmatch(r"[-+]?[0-9]{1,99}", word))
        raise _not_an_id(wrong, 0) from None


def _word_at(text: str, at: int, ends: str = r" ,;\[\]()") -> str:
    before = re.split(rf"[\t\r\n{ends}]", text[max(at - 20, 0) : at])[-1]
    after = text[at] + re.split(rf"[\t\r\n{ends}]", text[at + 1 : at + 30])[0]
    return f"“{repr(before + after)[1:-1]}”"


def _not_an_id(text: str, at: int) -> InvalidValueError:
    if text.startswith(("...", "…"), at):
        return InvalidValueError("Some ids were left out in printing, as “...”. Print them all, with .tolist().")
    return InvalidValueError(
        f"{_word_at(text, at)} is not an id. Write ids as 1 2 3, [1, 2, 3], tensor([1, 2, 3]) or input_ids=[1, 2, 3]."
    )
