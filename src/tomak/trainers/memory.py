"""How a `memory_limit` is shared out. Only sizes enter, never a measurement, so that results repeat."""

import re
from typing import Any

from tomak._support import checks, resources
from tomak.errors import InvalidValueError

UNLIMITED = 2**62
_LEAST = 32_000_000
_FOR_TEXTS = 16_000_000  # a batch of texts, and its words before any can be dropped
_PER_THREAD = 16_000_000
_PER_TOKEN = 500  # a token of the result, in the kernel and in Python
_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def checked_limit(value: Any, name: str) -> int | None:
    """A number of bytes, or a size with its unit.

    >>> checked_limit("1.5 GB", "memory_limit"), checked_limit("64MiB", "memory_limit")
    (1500000000, 67108864)
    """
    if value is None:
        return None
    size = value
    if isinstance(value, str):
        if not (match := re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) ?(?:([kmgt])(i?))?b?", value.strip().lower())):
            raise InvalidValueError(f'{name} is {value!r:.80}; write a size such as "500MB" or "2GB"')
        size = int(float(match[1]) * (1024 if match[3] else 1000) ** _UNITS[match[2] or ""])
    if (size := checks.whole(0, UNLIMITED)(size, name)) < _LEAST:
        raise InvalidValueError(f'{name} is {size:,} bytes, but training needs 32 MB. Write a size such as "500MB".')
    return size


def part_of(limit: int | None, parts: int) -> int | None:
    """The limit for each of several counts that are held at once."""
    return None if limit is None else _FOR_TEXTS + (limit - _FOR_TEXTS) // parts


def for_counting(limit: int | None) -> int:
    """The bytes that words may take while they are counted. The rest is slack for growing tables."""
    return UNLIMITED if limit is None else (limit - _FOR_TEXTS) * 3 // 5


def for_learning(limit: int | None, tokens: int) -> int:
    """The bytes that words and candidates may take while a vocabulary of `tokens` is learned."""
    return UNLIMITED if limit is None else max(limit // 4, limit * 4 // 5 - tokens * _PER_TOKEN)


def thread_count(limit: int | None) -> int:
    return min(resources.thread_count(), (limit or UNLIMITED) // _PER_THREAD)
