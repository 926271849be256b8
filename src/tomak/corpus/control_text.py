"""Documents that spell out a control token, such as <|endoftext|>. Users are told, whichever way it is read."""

import re
import warnings
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from tomak.tokenizer import Tokenizer


class ControlText:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokens = sorted(token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special)
        # `re` tries alternatives one by one, and a model may have thousands of tokens that begin alike.
        self._patterns = {
            first: re.compile(
                "|".join(f"(?:{'|'.join(map(re.escape, alike))})" for _, alike in groupby(group, itemgetter(slice(2))))
            )
            for first, group in groupby(tokens, itemgetter(0))
        }

    def find(self, texts: Sequence[str]) -> set[int]:
        """The numbers of the texts that hold some. Looking for one character first is far quicker than a search."""
        return {
            number
            for first, pattern in self._patterns.items()
            for number, text in enumerate(texts)
            if first in text and pattern.search(text)
        }


def warn_of_control_text(documents: int, allowed: bool) -> None:
    if documents:
        subject = "1 document holds" if documents == 1 else f"{documents:,} documents hold"
        reading = "as that token." if allowed else "as plain text. Pass --allow-control-tokens to read it as the token."
        warnings.warn(f"{subject} the text of a control token, which was read {reading}", stacklevel=3)
