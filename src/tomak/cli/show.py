from typing import Annotated

import typer

import tomak
from tomak.cli import _display, _input
from tomak.cli._shared import printable


def command(
    sources: _display.Sources,
    text: _display.Text = None,
    file: _display.File = None,
    ids: Annotated[bool, typer.Option(help="Print each token's id under it.")] = True,
    special_tokens: _display.SpecialTokens = True,
    encoding: _input.TextEncoding = "utf-8",
) -> None:
    """Show a text as coloured tokens, with their ids."""
    from tomak._explain.terminal import token_lines
    from tomak.encoding.encoding import group_tokens
    from tomak.tokenizer.tools import unknown_id

    tokenizers, console = list(map(tomak.load, sources)), _display.console()
    text = _display.one_text(text, file, encoding)
    for at, (source, tokenizer) in enumerate(zip(sources, tokenizers, strict=True)):
        result = tokenizer.encode(text, add_special_tokens=special_tokens)
        counts = f"{len(result):,} token{'s' * (len(result) != 1)}, {len(text):,} character{'s' * (len(text) != 1)}"
        console.print("\n" * bool(at) + f"{printable(source)}: {counts}", style="bold")
        color, unknown = bool(console.color_system), unknown_id(tokenizer)
        for line in token_lines(group_tokens(result), console.width, color=color, ids=ids, unknown=unknown):
            console.print(line)
