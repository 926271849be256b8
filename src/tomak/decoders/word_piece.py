from tomak._blocks.setting import Setting
from tomak._kernel import EditKind
from tomak._support import checks
from tomak.decoders.base import Decoder
from tomak.decoders.rules import NOT_FIRST, DecodeRules

_CLEANUP = {
    " .": ".", " ?": "?", " !": "!", " ,": ",", " ' ": "'", " n't": "n't", " 'm": "'m", " do not": " don't",
    " 's": "'s", " 've": "'ve", " 're": "'re",
}  # fmt: skip


def cleaned(token: str) -> str:
    for old, new in _CLEANUP.items():
        token = token.replace(old, new)
    return token


class WordPiece(Decoder, name="WordPiece"):
    """Joins tokens that have the prefix to the one before. `cleanup` also closes up punctuation and contractions.

    >>> WordPiece().decode(["un", "##able", "to", "."])
    'unable to.'
    """

    prefix = Setting(checks.text)
    cleanup = Setting(checks.flag)

    def __init__(self, prefix: str = "##", cleanup: bool = True) -> None:
        self.prefix, self.cleanup = prefix, cleanup

    def decode_chain(self, tokens: list[str]) -> list[str]:
        later = [
            token.removeprefix(self.prefix) if token.startswith(self.prefix) else f" {token}" for token in tokens[1:]
        ]
        return [cleaned(token) if self.cleanup else token for token in tokens[:1] + later]

    def add_rules(self, rules: DecodeRules) -> bool:
        possible = rules.add(EditKind.JOIN, self.prefix, " ", NOT_FIRST)
        return possible and (not self.cleanup or all(rules.add(EditKind.REPLACE, *rule) for rule in _CLEANUP.items()))
