from typing import Annotated

import typer


def command(
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--tokenizer",
            "-t",
            metavar="SOURCE",
            help="A name on the Hub, a folder or a file; repeat it for more. [default: six well-known ones]",
        ),
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The port on 127.0.0.1; 0 takes any free one. [default: 8765 if it is free]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Explore and compare tokenizers on a local web page."""
    from tomak.playground import serve

    serve(sources or None, port=port, open_browser=browser)
