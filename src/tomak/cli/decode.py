import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

import tomak
from tomak.cli import _input
from tomak.cli._shared import AsJson, Source, json_line, printable
from tomak.errors import FormatError, InvalidValueError

_CONTROLS = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LONGEST_PRINTOUT = 1 << 24  # characters in a list that is printed over several lines


def command(
    source: Source,
    files: _input.Files = None,
    text: Annotated[str | None, typer.Option(help='Decode these ids instead of files, as in "15496 995".')] = None,
    special_tokens: Annotated[bool, typer.Option(help="Keep special tokens, such as [CLS].")] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Write the tokens' exact bytes, and add no line ending.")] = False,
    encoding: _input.TextEncoding = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Print the text of each line of ids. It has numbers, JSON, or an array or a batch as a log prints it."""
    tokenizer = tomak.load(source)
    way_out = "To decode ids themselves, pass them with --text."
    for rows in _rows(_input.read(files, text, encoding, by_line=True, any_ending=True, way_out=way_out)):
        if as_json:
            texts = tokenizer.decode_batch(rows, not special_tokens)
            output = b"".join(json_line({"text": each}) for each in texts)
        elif raw:
            output = b"".join(tokenizer.decode_bytes(ids, not special_tokens) for ids in rows)
        else:
            texts = tokenizer.decode_batch(rows, not special_tokens)
            output = "".join(each.removesuffix("\n") + "\n" for each in texts).encode()
        if sys.stdout.isatty():  # decoded text must not drive the terminal
            output = _CONTROLS.sub(lambda found: printable(found[0]), output.decode(errors="backslashreplace")).encode()
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()


def _rows(parts: Iterator[_input.Lines]) -> Iterator[list[list[int]]]:
    """The rows that each part completes. A line that leaves a bracket open goes on in the next."""
    from tomak._text.printed_ids import open_brackets, read_ids

    def parsed(lines: list[str]) -> list[list[int]]:
        try:
            return read_ids("\n".join(lines)).rows
        except InvalidValueError as error:
            raise FormatError(f"{place}: {lines[0]!r:.60} is not a list of ids. {error}") from None

    held: list[str] = []
    place, depth, size = "", 0, 0
    for part in parts:
        rows = []
        for at, line in enumerate(part.texts, part.first_line):
            if held and (at == 1 or size > _LONGEST_PRINTOUT):  # it will never be closed
                rows += parsed(held)
                held = []
            if not held:
                place, depth, size = f"{part.source}, line {at}", 0, 0
                if line[:1] + line[-1:] in ("[]", "{}") or line[:1].isdigit():  # nearly always whole
                    with suppress(InvalidValueError):
                        rows += read_ids(line).rows
                        continue
            held.append(line)
            depth, size = depth + open_brackets(line), size + len(line)
            if depth <= 0:
                rows += parsed(held)
                held = []
        yield rows
    if held:
        yield parsed(held)
