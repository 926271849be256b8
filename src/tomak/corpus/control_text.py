"""Documents that spell out a control token, such as <|endoftext|>. Users are told, whichever way it is read."""

import warnings
from collections.abc import Sequence

from tomak import _kernel
from tomak._steps.base import code_table
from tomak._support import checks
from tomak._text.charset import NOTHING
from tomak.tokenizer import Tokenizer


class ControlText:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokens = [token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special]
        zeros = [0] * len(tokens)
        self._tokens = _kernel.AddedTokens(_kernel.Vocabulary(tokens), zeros, zeros, code_table([(NOTHING, 0)]))

    def find(self, texts: Sequence[str | bytes]) -> set[int]:
        """The numbers of the texts that hold some."""
        try:
            return set(_kernel.texts_holding(self._tokens, tuple(texts)))
        except _kernel.InvalidText:  # whether a lone surrogate is an error is for the tokenizer to say
            return self.find([checks.replace_surrogates(text) if isinstance(text, str) else text for text in texts])


def warn_of_control_text(documents: int, allowed: bool) -> None:
    if documents:
        subject = "1 document holds" if documents == 1 else f"{documents:,} documents hold"
        reading = "as that token." if allowed else "as plain text. Pass --allow-control-tokens to read it as the token."
        warnings.warn(f"{subject} the text of a control token, which was read {reading}", stacklevel=3)
