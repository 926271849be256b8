import re
import sys
from typing import Annotated

import typer

import tomak
from tomak.cli import _input
from tomak.cli._shared import AsJson, Source, json_line, printable
from tomak.errors import FormatError

_CONTROLS = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# `int` and `split` would take these: 1_000, the thousands of 1,000, and line breaks other than CR and LF.
_NOT_IDS = re.compile(r"[_\v\f\x1c-\x1e\x85\u2028\u2029]|,0\d")


def command(
    source: Source,
    files: _input.Files = None,
    text: Annotated[str | None, typer.Option(help='Decode these ids instead of files, as in "15496 995".')] = None,
    special_tokens: Annotated[bool, typer.Option(help="Keep special tokens, such as [CLS].")] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Write the tokens' exact bytes, and add no line ending.")] = False,
    encoding: _input.TextEncoding = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Print the text of each line of ids. A line has numbers, a JSON array, or what `encode --json` prints."""
    tokenizer = tomak.load(source)
    way_out = "To decode ids themselves, pass them with --text."
    for part in _input.read(files, text, encoding, by_line=True, any_ending=True, way_out=way_out):
        rows = [_ids(line, f"{part.source}, line {at}") for at, line in enumerate(part.texts, part.first_line)]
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


def _ids(line: str, place: str) -> list[int]:
    import orjson

    try:
        if (line := line.lstrip("\ufeff")).lstrip().startswith(("[", "{")):
            ids = orjson.loads(line)
            ids = ids.get("ids", ids.get("input_ids")) if isinstance(ids, dict) else ids
        else:
            ids = None if _NOT_IDS.search(line) else list(map(int, line.replace(",", " ").split()))
    except ValueError:
        ids = None
    if not isinstance(ids, list) or not set(map(type, ids)) <= {int}:
        raise FormatError(
            f'{place}: {line!r:.60} is not a list of ids. Write them as 1 2 3, [1, 2, 3] or {{"ids": […]}}.'
        )
    for id in (min(ids, default=0), max(ids, default=0)):
        if not 0 <= id < 2**32:
            raise FormatError(f"{place}: {id!r:.40} cannot be a token id.")
    return ids
