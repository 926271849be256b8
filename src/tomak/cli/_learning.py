"""What the commands train, extend and prune share."""

from typing import Annotated

import typer

from tomak.cli._reading import Reading

Output = Annotated[str, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write the tokenizer.")]
HoldOut = Annotated[bool, typer.Option(help="Keep up to 1 document in 20 out of training, and measure on them.")]
MemoryLimit = Annotated[
    str | None, typer.Option(metavar="SIZE", help="Drop the rarest words to stay within this, such as 2GB.")
]


def by_line(reading: Reading, *, keep_endings: bool = True) -> Reading:
    """Plain text is read line by line, unless the user says otherwise."""
    if "separator" in reading or reading.get("per", "line") != "line":
        return reading
    return {"per": "line", "keep_endings": keep_endings} | reading
