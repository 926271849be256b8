"""How to read a corpus."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from tomak._support import checks
from tomak.errors import InvalidTypeError, InvalidValueError

FORMATS = ("auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "arrow")


def _filled(value: Any, name: str) -> str:
    if not checks.text(value, name):
        raise InvalidValueError(f"{name} cannot be empty")
    return str(value)


def _encoding(value: Any, name: str) -> str:
    try:
        "a".encode(_filled(value, name))
    except (LookupError, UnicodeError):
        raise InvalidValueError(f"{name} must name a text encoding, such as cp949, not {value!r:.80}") from None
    return str(value)


def _delimiter(value: Any, name: str) -> str:
    if checks.character(value, name) in '"\r\n':
        raise InvalidValueError(f"{name} cannot be a quote or a line ending")
    return str(value)


def _patterns(value: Any, name: str) -> tuple[str, ...]:
    return tuple(_filled(item, name) for item in ([value] if isinstance(value, str) else checks.items(value, name)))


_CHECKS: dict[str, checks.Check[Any]] = {
    "format": checks.one_of(*FORMATS),
    "field": checks.optional(_filled),
    "per": checks.one_of("file", "line"),
    "separator": checks.optional(_filled),
    "keep_endings": checks.flag,
    "fold_newlines": checks.flag,
    "encoding": checks.optional(_encoding),
    "on_error": checks.one_of("error", "skip", "replace"),
    "delimiter": checks.optional(_delimiter),
    "quotes": checks.flag,
    "include": _patterns,
    "exclude": _patterns,
    "max_record_mb": checks.whole(1, 2047),
    "chat": checks.flag,
}


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """`read_documents` says what each means."""

    format: str = "auto"
    field: str | None = None
    per: str = "file"
    separator: str | None = None
    keep_endings: bool = False
    fold_newlines: bool = False
    encoding: str | None = None
    on_error: str = "error"
    delimiter: str | None = None
    quotes: bool = True
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    max_record_mb: int = 64
    chat: bool = False

    @staticmethod
    def checked(**options: Any) -> "ReadOptions":
        for name in options.keys() - _CHECKS.keys():
            raise InvalidTypeError(f"There is no option {name!r}. Those for reading are {', '.join(_CHECKS)}.")
        return ReadOptions(**{name: _CHECKS[name](value, name) for name, value in options.items()})

    @property
    def max_record(self) -> int:
        return self.max_record_mb << 20

    @property
    def too_long(self) -> str:
        return f"a record is over the limit of {self.max_record_mb} MB. Check --format, or raise --max-record-mb"
