"""JSON Lines, JSON arrays, and indented objects one after another."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from tomak import _kernel
from tomak._documents.fields import choose_field, no_field, plain_name, textual_paths, value_at
from tomak._documents.open_file import Documents, OpenFile, in_blocks, is_unicode
from tomak._support import checks, fast_json

_LENIENT = json.JSONDecoder(strict=False)  # takes NaN and raw tabs, which real files have
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_MOST_KEYS = 1000
_LONGEST_WORD = 16  # a parser that fails this near the end of its input may only need more of it


def first_record(stream: OpenFile) -> Any:
    """The first line's value, or None if that line is not JSON by itself."""
    try:
        return _LENIENT.decode(stream.head.lstrip().partition(stream.newline)[0].decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def _is_wordy(value: Any) -> bool:
    """Whether it holds strings, or may in another record, as null and [] may."""
    values = [value]
    for each in values:
        if each is None or isinstance(each, str) or each in ([], {}):
            return True
        values += each.values() if isinstance(each, dict) else each if isinstance(each, list) else ()
    return False


def field_of(record: dict[str, Any], wanted: str | None) -> str | None:
    names = list(dict.fromkeys([*record, *textual_paths(record)]))
    field = choose_field(names, [name for name, value in record.items() if _is_wordy(value)], wanted)
    if field and not wanted and plain_name(field) != "text" and isinstance(record[field], list | dict):
        return None
    return field


def _no_field(record: dict[str, Any], wanted: str | None) -> str:
    lists = (name for name, value in record.items() if isinstance(value, list) and _is_wordy(value))
    return no_field(list(textual_paths(record)), wanted, lists)


class _Texts:
    """Takes the text out of records. The first one settles the field."""

    def __init__(self, stream: OpenFile) -> None:
        self.stream = stream
        self.field: str | None = None
        self.keys: set[str] | None = None
        """If the field is a guess, the keys that are known to be no rivals of it."""
        if stream.part.field:
            self._settle(stream.part.field)

    def _settle(self, field: str) -> None:
        self.field = field
        self.keys = None if self.stream.options.field or plain_name(field) == "text" else {field}
        self.stream.tally.note_field(field, self.stream.source)

    def _problem_of_chat(self, record: Any) -> str | None:
        try:
            return None if is_unicode(json.dumps(record, ensure_ascii=False)) else self.stream.undecodable
        except RecursionError as error:  # writing takes a few more frames than reading did
            return _invalid(error)

    def of(self, record: Any, line: int) -> list[str]:
        """The record's text, or nothing if it is skipped."""
        stream, text, wanted = self.stream, record, self.stream.options.field
        if stream.options.chat:
            if problem := stream.options.on_error != "replace" and self._problem_of_chat(record):
                stream.reject(line, problem)
                return []
            return stream.chats(record, line)
        if isinstance(record, dict):
            if self.field is None and (field := field_of(record, wanted)):
                self._settle(field)
            if self.field is None:
                if not wanted:
                    raise stream.error(line, _no_field(record, None))
                stream.reject(line, _no_field(record, wanted))
                return []
            text = value_at(record, self.field)
            if self.keys and isinstance(text, str) and not self.keys.issuperset(record):
                if plain_name(field_of(record, None) or "") != plain_name(self.field):
                    raise stream.error(line, _no_field(record, None))
                self.keys.update(record if len(self.keys) < _MOST_KEYS else ())
        if not isinstance(text, str):
            subject = f"the field {self.field!r}" if isinstance(record, dict) else "the record"
            kind = "missing or null" if text is None else f"of type {type(text).__name__}, not text"
            stream.reject(line, f"{subject} is {kind}")
        elif is_unicode(text):
            return [text]
        elif stream.options.on_error == "replace":
            return [checks.replace_surrogates(text)]
        elif re.search("[\udc80-\udcff]", text):
            stream.reject(line, stream.undecodable)
        else:
            stream.reject(line, "the text has half of a surrogate pair. --on-error replace reads it as U+FFFD")
        return []

    def of_line(self, data: bytes, line: int) -> list[str]:
        if not (written := data.decode("utf-8", self.stream.errors).lstrip("\ufeff").strip()):
            return []
        try:
            record = _LENIENT.decode(written)
        except (ValueError, RecursionError) as error:
            is_unsure = self.field is None and not self.stream.options.chat
            way_out = ". To read the file as it is, pass --format text" if is_unsure else ""
            self.stream.reject(line, _invalid(error) + way_out if is_unicode(written) else self.stream.undecodable)
            return []
        return self.of(record, line)


def _invalid(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')}, column {error.colno})"
    return "not valid JSON (nested too deeply, or a number is too long)"


def _chats_of_lines(stream: OpenFile) -> Iterator[str]:
    picker = _Texts(stream)
    for first, lines in stream.lines():
        for number, line in enumerate(lines, first):
            try:
                record = fast_json.loads(line)
            except ValueError:
                yield from picker.of_line(line, number)
            else:
                yield from stream.chats(record, number)


def read_json_lines(stream: OpenFile) -> Iterator[Documents]:
    return in_blocks(_chats_of_lines(stream)) if stream.options.chat else _texts_of_lines(stream)


def _texts_of_lines(stream: OpenFile) -> Iterator[Documents]:
    picker, loads = _Texts(stream), fast_json.loads
    for first, lines in stream.lines():
        field, keys = picker.field, picker.keys
        names = [field or "", *(keys or ())]
        # The kernel compares each key of a record with each of the names.
        as_utf8 = field and stream.part.takes_utf8 and len(names) <= _MOST_KEYS and all(map(is_unicode, names))
        if as_utf8 and (found := _kernel.texts_of_lines(tuple(lines), names[0], names if keys else None)) is not None:
            yield Documents(found)
            continue
        texts: list[str] = []
        for number, line in enumerate(lines, first):
            try:
                text = (record := loads(line))[field]
            except (ValueError, LookupError, TypeError):
                text = None
            if type(text) is str and (keys is None or keys.issuperset(record)):
                texts.append(text)
            else:
                texts += picker.of_line(line, number)
                field, keys = picker.field, picker.keys
        yield Documents(texts)


class _Scanner:
    """Takes JSON values off the front of a stream, and keeps only the one that it is reading."""

    def __init__(self, stream: OpenFile) -> None:
        self.stream, self.pieces = stream, codecs.iterdecode(stream.blocks, "utf-8", stream.errors)
        self.text, self.at, self.line = "", 0, 1

    def _read_more(self) -> bool:
        """Doubles what is held, so that a long value is parsed only a few times."""
        held, limit = self.text[self.at :], self.stream.options.max_record
        if len(held) > limit:
            raise self.stream.error(self.line, self.stream.options.too_long)
        pieces, size = [], len(held)
        for piece in self.pieces:
            pieces.append(piece)
            if (size := size + len(piece)) > min(2 * len(held), limit):
                break
        if pieces:
            self.text, self.at = "".join([held, *pieces]), 0
        return bool(pieces)

    def move_to(self, at: int) -> None:
        self.line, self.at = self.line + self.text.count("\n", self.at, at), at

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            self.move_to(_SPACE.match(self.text, self.at).end())  # type: ignore[union-attr]
            if self.at < len(self.text) or not self._read_more():
                return self.text[self.at : self.at + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def value(self) -> tuple[Any, int]:
        """The next value, and the line on which it begins."""
        self.peek()
        while True:
            try:
                value, end = _LENIENT.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or len(self.text) - error.pos < _LONGEST_WORD
                if not (cut_short and self._read_more()):
                    self.move_to(error.pos)
                    raise self.stream.error(self.line, _invalid(error)) from None
            except (ValueError, RecursionError) as error:
                raise self.stream.error(self.line, _invalid(error)) from None
            else:
                line = self.line
                self.move_to(end)
                return value, line

    def records(self) -> Iterator[tuple[Any, int]]:
        while self.peek():
            if not self.take("["):
                yield self.value()
                continue
            while not self.take("]"):
                yield self.value()
                if not self.take(",") and self.peek() != "]":
                    raise self.stream.error(self.line, "not valid JSON (expected ',' or ']'). Is the file cut short?")


def read_json_values(stream: OpenFile) -> Iterator[Documents]:
    picker = _Texts(stream)
    yield from in_blocks(text for record, line in _Scanner(stream).records() for text in picker.of(record, line))
