from tomak._blocks.setting import Setting
from tomak._kernel import EditKind
from tomak._support import checks
from tomak._text.regex.pattern import Regex, check_pattern, compiled, pattern_to_json
from tomak.decoders.base import Decoder
from tomak.decoders.rules import DecodeRules


class Replace(Decoder, name="Replace", required=2):
    """Replaces a string or a `Regex` within each token.

    >>> Replace("_", " ").decode(["red", "_fox"])
    'red fox'
    """

    pattern = Setting(check_pattern, save=pattern_to_json)
    content = Setting(checks.text)

    def __init__(self, pattern: str | Regex, content: str) -> None:
        self.pattern, self.content = pattern, content

    def _kept_parts(self, token: str) -> list[str]:
        """What stands before, between and after the matches."""
        if isinstance(self.pattern, str) and token:
            return token.split(self.pattern) if self.pattern else ["", *token, ""]
        edges = [0, *(edge for match in compiled(self.pattern).matches(token) for edge in match), len(token)]
        return [token[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

    def decode_chain(self, tokens: list[str]) -> list[str]:
        kept = list(map(self._kept_parts, tokens))
        checks.growth((sum(map(len, kept)) - len(kept)) * len(self.content), sum(map(len, tokens)))
        return list(map(self.content.join, kept))

    def add_rules(self, rules: DecodeRules) -> bool:
        return isinstance(self.pattern, str) and rules.add(EditKind.REPLACE, self.pattern, self.content)
