"""What the commands that write files share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from tomak.cli._reading import Reading

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output. An input is never replaced.")]


def input_files(corpora: list[str], reading: Reading, *tokenizers: str) -> Iterator[str | Path]:
    """The files that a command reads."""
    from tomak._documents import ReadOptions, find_sources
    from tomak.pretrained.saving import tokenizer_files

    for source in tokenizers:
        yield from tokenizer_files(source)
        yield from (path for suffix in ("model", "spm", "tiktoken") for path in Path(source).glob(f"*.{suffix}"))
    yield from (source.path for source in find_sources(corpora, ReadOptions.checked(**reading)))
