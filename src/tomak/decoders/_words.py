"""The decoders that put spaces back between words."""

from itertools import groupby

from tomak import _checks
from tomak._block import Setting
from tomak._shared_settings import MetaspaceSettings
from tomak.decoders._base import Decoder
from tomak.decoders._recipe import FIRST, LAST, NOT_FIRST, NOT_LAST, Edit, Recipe

_CLEANUP = {
    " .": ".", " ?": "?", " !": "!", " ,": ",", " ' ": "'", " n't": "n't", " 'm": "'m", " do not": " don't",
    " 's": "'s", " 've": "'ve", " 're": "'re",
}  # fmt: skip


def _cleaned(token: str) -> str:
    for old, new in _CLEANUP.items():
        token = token.replace(old, new)
    return token


class WordPiece(Decoder, name="WordPiece"):
    """Joins tokens that have the prefix to the one before. `cleanup` also closes up punctuation and contractions.

    >>> WordPiece().decode(["un", "##able", "to", "."])
    'unable to.'
    """

    prefix = Setting(_checks.text)
    cleanup = Setting(_checks.flag)

    def __init__(self, prefix: str = "##", cleanup: bool = True) -> None:
        self.prefix, self.cleanup = prefix, cleanup

    def decode_chain(self, tokens: list[str]) -> list[str]:
        later = [
            token.removeprefix(self.prefix) if token.startswith(self.prefix) else f" {token}" for token in tokens[1:]
        ]
        return [_cleaned(token) if self.cleanup else token for token in tokens[:1] + later]

    def _extend(self, recipe: Recipe) -> bool:
        possible = recipe.add(Edit.JOIN, self.prefix, " ", NOT_FIRST)
        return possible and (not self.cleanup or all(recipe.add(Edit.REPLACE, *rule) for rule in _CLEANUP.items()))


class Metaspace(MetaspaceSettings, Decoder, name="Metaspace"):
    """Turns `replacement` into spaces. Unless `prepend_scheme` is "never", the first token loses all of its own."""

    @property
    def _in_first_token(self) -> str:
        return " " if self.prepend_scheme == "never" else ""

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return [token.replace(self.replacement, " " if at else self._in_first_token) for at, token in enumerate(tokens)]

    def _extend(self, recipe: Recipe) -> bool:
        recipe.add(Edit.REPLACE, self.replacement, self._in_first_token, FIRST)
        return recipe.add(Edit.REPLACE, self.replacement, " ", NOT_FIRST)


class BPEDecoder(Decoder, name="BPEDecoder"):
    """Turns the end-of-word suffix into a space, and in the last token into nothing."""

    suffix = Setting(_checks.text)

    def __init__(self, suffix: str = "</w>") -> None:
        self.suffix = suffix

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return [token.replace(self.suffix, " " if at < len(tokens) else "") for at, token in enumerate(tokens, 1)]

    def _extend(self, recipe: Recipe) -> bool:
        recipe.add(Edit.REPLACE, self.suffix, "", LAST)
        return recipe.add(Edit.REPLACE, self.suffix, " ", NOT_LAST)


class CTC(Decoder, name="CTC"):
    """For speech models: collapses repeated tokens, then drops the padding.

    >>> CTC().decode(["h", "h", "i", "<pad>", "i", "|", "x"])
    'hii x'
    """

    pad_token = Setting(_checks.text)
    word_delimiter_token = Setting(_checks.text)
    cleanup = Setting(_checks.flag)

    def __init__(self, pad_token: str = "<pad>", word_delimiter_token: str = "|", cleanup: bool = True) -> None:
        self.pad_token, self.word_delimiter_token, self.cleanup = pad_token, word_delimiter_token, cleanup

    def decode_chain(self, tokens: list[str]) -> list[str]:
        tokens = [token.replace(self.pad_token, "") for token, _ in groupby(tokens)]
        if self.cleanup:
            tokens = [_cleaned(token).replace(self.word_delimiter_token, " ") for token in tokens]
        return [token for token in tokens if token]
