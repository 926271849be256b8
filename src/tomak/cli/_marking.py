"""The options that decide a document's ids. `count` and `corpus` share them, so that their numbers agree."""

from typing import Annotated

import typer

Bos = Annotated[bool, typer.Option("--bos", help="Put the model's BOS token before each document.")]
Eos = Annotated[bool, typer.Option("--eos", help="Put the model's EOS token after each document.")]
BosToken = Annotated[str | None, typer.Option(metavar="TOKEN", help="Like --bos, with this token.")]
EosToken = Annotated[str | None, typer.Option(metavar="TOKEN", help="Like --eos, with this token.")]
SpecialTokens = Annotated[bool, typer.Option(help="Add the model's own tokens, such as [CLS].")]
AllowControlTokens = Annotated[
    bool, typer.Option("--allow-control-tokens", help="Let special tokens spelled out in the text become ids.")
]
ChatTemplate = Annotated[
    str | None, typer.Option(metavar="FILE", help="With --chat: a Jinja template to use in place of the model's.")
]
Loss = Annotated[
    str | None,
    typer.Option(metavar="assistant|last|all", help="With --chat: what carries loss.  [default: assistant]"),
]
