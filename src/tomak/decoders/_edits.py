from tomak import _checks
from tomak._block import Setting
from tomak._text.pattern import Regex, check_pattern, compiled, pattern_to_json
from tomak.decoders._base import Decoder
from tomak.decoders._recipe import Edit, Recipe, strip


class Fuse(Decoder, name="Fuse"):
    """Joins all tokens, so that later decoders see the whole text."""

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return ["".join(tokens)]

    def _extend(self, recipe: Recipe) -> bool:
        recipe.fuse()
        return True


class Strip(Decoder, name="Strip"):
    """Removes up to `left` leading and `right` trailing copies of a character from each token."""

    content = Setting(_checks.character)
    start = Setting(_checks.count)
    stop = Setting(_checks.count)

    def __init__(self, content: str = " ", left: int = 0, right: int = 0) -> None:
        self.content, self.start, self.stop = content, left, right

    def decode_chain(self, tokens: list[str]) -> list[str]:
        return [strip(token, self.content, self.start, self.stop) for token in tokens]

    def _extend(self, recipe: Recipe) -> bool:
        recipe.strips.append((self.content, self.start, self.stop))
        return recipe.fused


class Replace(Decoder, name="Replace", required=2):
    """Replaces a string or a `Regex` within each token."""

    pattern = Setting(check_pattern, save=pattern_to_json)
    content = Setting(_checks.text)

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
        _checks.growth((sum(map(len, kept)) - len(kept)) * len(self.content), sum(map(len, tokens)))
        return list(map(self.content.join, kept))

    def _extend(self, recipe: Recipe) -> bool:
        return isinstance(self.pattern, str) and recipe.add(Edit.REPLACE, self.pattern, self.content)
