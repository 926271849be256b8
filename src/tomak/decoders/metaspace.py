from tomak._blocks.shared_settings import MetaspaceSettings
from tomak._kernel import EditKind
from tomak.decoders.base import Decoder
from tomak.decoders.rules import FIRST, NOT_FIRST, DecodeRules


class Metaspace(MetaspaceSettings, Decoder, name="Metaspace"):
    """Turns `replacement` into spaces. Unless `prepend_scheme` is "never", the first token loses all of its own.

    >>> Metaspace().decode(["▁red", "▁f", "ox"])
    'red fox'
    """

    @property
    def _in_first_token(self) -> str:
        return " " if self.prepend_scheme == "never" else ""

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return [token.replace(self.replacement, " " if at else self._in_first_token) for at, token in enumerate(tokens)]

    def add_rules(self, rules: DecodeRules) -> bool:
        rules.add(EditKind.REPLACE, self.replacement, self._in_first_token, FIRST)
        return rules.add(EditKind.REPLACE, self.replacement, " ", NOT_FIRST)
