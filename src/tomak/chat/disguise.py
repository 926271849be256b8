"""Finds out which control tokens of a rendered chat are the template's own.

Before rendering, the characters that could open or close a control token are swapped, in all that is not trusted,
for stand-ins. Whatever the template then joins, trims or deletes, a control token in its output has both ends from
the template. The swap keeps every length, so positions hold once the characters are swapped back.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

from tomak.chat.rendered import any_of
from tomak.errors import InvalidValueError

_RARE_LETTERS = range(0x20000, 0x2A6D7)  # caseless and printable, so filters and repr() leave them alone
_RARE_OR_ESCAPED = re.compile(r"[\U00020000-\U0002a6d6]|\\ud8..\\ud[c-f]..")  # the latter as JSON has them


def _escaped(char: str) -> str:
    return json.dumps(char)[1:-1]


def _unused_characters(text: str) -> Iterator[str]:
    present: set[str] = set()
    for char in map(chr, _RARE_LETTERS):
        escaped = _escaped(char)
        if not present and (char in text or ("\\" in text and escaped[:6] in text)):  # one pass then finds them all
            present = {"", *_RARE_OR_ESCAPED.findall(text)}
        if char not in present and escaped not in present:
            yield char
    raise InvalidValueError("This chat uses every character of CJK Extension B; tomak needs a few to mark places.")


@lru_cache(64)
def _ends(controls: frozenset[str]) -> tuple[set[str], frozenset[str]]:
    """The signs at the ends of the control tokens, and the tokens that open with something more common."""
    signs = {char for token in controls for char in (token[0], token[-1]) if re.match(r"""[^\w\s"'\\]""", char)}
    return signs, frozenset(token for token in controls if token[0] not in signs)


def texts_in(data: Any) -> list[str]:
    """Every text at any depth, keys too."""
    texts, parts = [], [data]
    for part in parts:
        if type(part) is str:
            texts.append(part)
        elif isinstance(part, dict):
            parts += part
            parts += part.values()
        elif isinstance(part, (list, tuple)):
            parts += part
    return texts


def to_disguise(controls: frozenset[str], texts: Collection[str]) -> list[str]:
    """The texts that a disguise would change."""
    signs, wordlike = _ends(controls)
    return [text for sought in (*signs, *wordlike) for text in texts if sought in text]


@lru_cache(64)
def _pieces(controls: frozenset[str]) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """Every start and every end of the tokens. None if trimming or quoting a text could help to spell one."""
    if re.search(r"""[\s"'\\]""", "".join(controls)):
        return None
    halves = [(token[:at], token[at:]) for token in controls for at in range(1, len(token))]
    return tuple({start for start, _ in halves}), tuple({end for _, end in halves})


def are_harmless_whole(controls: frozenset[str], texts: list[str]) -> bool:
    """Whether no end of a control token can come from these texts, if they are only trimmed, quoted and joined.

    Such a token would lie inside a text, or run over one of its edges.
    """
    if (pieces := _pieces(controls)) is None or any(map(any_of(controls).search, texts)):
        return False
    starts, ends = pieces
    return not any(text.endswith(starts) or text.startswith(ends) for text in map(str.strip, texts))


class Disguise:
    def __init__(self, controls: frozenset[str], taken: str) -> None:
        """`taken` has every character that the template could write by itself."""
        signs, wordlike = _ends(controls)
        unused = _unused_characters(taken)
        self._stand_ins = dict(zip(sorted(signs | {token[0] for token in wordlike}), unused, strict=False))
        self._signs, self._wordlike = signs, any_of(wordlike) if wordlike else None

    def _text(self, text: str) -> str:
        if self._wordlike:
            text = self._wordlike.sub(lambda found: self._stand_ins[found[0][0]] + found[0][1:], text)
        for sign in self._signs:
            text = text.replace(sign, self._stand_ins[sign])
        return text

    def put_on(self, data: Any, spared: frozenset[str] = frozenset()) -> Any:
        if isinstance(data, str):
            if (changed := self._text(data)) is data or not spared:
                return changed
            return "".join(part if at % 2 else self._text(part) for at, part in enumerate(any_of(spared).split(data)))
        if isinstance(data, dict):
            return {self.put_on(key): self.put_on(value, spared) for key, value in data.items()}
        return type(data)(self.put_on(item, spared) for item in data) if isinstance(data, list | tuple) else data

    def unescape(self, text: str) -> str:
        """Undo what `tojson(ensure_ascii=True)` did to the stand-ins."""
        for char, stand_in in self._stand_ins.items() if "\\" in text else ():
            text = text.replace(_escaped(stand_in), stand_in if char.isascii() else _escaped(char))
        return text

    def take_off(self, text: str) -> str:
        for char, stand_in in self._stand_ins.items():
            text = text.replace(stand_in, char)
        return text
