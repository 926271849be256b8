import tomak
from tomak.cli import _display, _input
from tomak.cli._shared import AsJson, Source, print_json


def command(
    source: Source,
    text: _display.Text = None,
    file: _display.File = None,
    special_tokens: _display.SpecialTokens = True,
    encoding: _input.TextEncoding = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Show a text's way to its ids, block by block and merge by merge."""
    from tomak._explain.terminal import explanation_lines

    tokenizer = tomak.load(source)
    explanation = tokenizer.explain(_display.one_text(text, file, encoding), add_special_tokens=special_tokens)
    if as_json:
        print_json(explanation.to_dict())
        return
    console = _display.console()
    for line in explanation_lines(explanation, console.width, color=bool(console.color_system)):
        console.print(line)
