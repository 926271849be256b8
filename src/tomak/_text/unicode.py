"""The Unicode tables that tools/unicode_tables.py pins, the same on every Python version."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from tomak._text.charset import CharMap, CharSet


@cache
def _places() -> tuple[bytes, dict[str, slice]]:
    """The file, and where each table stands in it. It has one a line, so that only those in use are parsed."""
    data, places = Path(__file__).with_name("unicode.json").read_bytes(), {}
    start = data.index(b'"')
    while (colon := data.find(b'":', start)) > 0:
        end = data.index(b"\n", colon)
        places[data[start + 1 : colon].decode()], start = slice(colon + 2, end), end + 1
    return data, places


@cache
def table(name: str) -> Any:
    data, places = _places()
    return json.loads(data[places[name]].rstrip(b",\r"))


@cache
def char_set(name: str) -> CharSet:
    return CharSet(table(name))


@cache
def char_map(name: str) -> CharMap:
    return CharMap(*table(name))


_ALIASES = {
    "letter": "l", "uppercaseletter": "lu", "lowercaseletter": "ll", "titlecaseletter": "lt", "modifierletter": "lm",
    "otherletter": "lo", "mark": "m", "nonspacingmark": "mn", "number": "n", "decimalnumber": "nd", "digit": "nd",
    "punctuation": "p", "punct": "p", "symbol": "s", "separator": "z", "other": "c", "control": "cc", "cntrl": "cc",
    "alpha": "alphabetic", "upper": "uppercase", "lower": "lowercase", "space": "whitespace", "hani": "han",
}  # fmt: skip


@cache
def named_property(name: str) -> CharSet | None:
    """What `\\p{name}` matches, if it is pinned."""
    name = "".join(char for char in name.lower() if char not in " _-")
    name = name.removeprefix("is").removeprefix("gc=").removeprefix("script=").removeprefix("sc=")
    name = _ALIASES.get(name, name)
    if len(name) == 1:
        parts = [key for key in _places()[1] if len(key) == 4 and key.startswith(f"p:{name}") and key != "p:yi"]
        return CharSet.union(map(char_set, parts)) if parts else None
    if name == "alnum":
        return char_set("p:alphabetic") | char_set("p:nd")
    if name == "word":
        return char_set("word") - CharSet.of("\u200c\u200d")
    return char_set(f"p:{name}") if f"p:{name}" in _places()[1] else None
