"""The pre-tokenizers that keep spaces, as visible characters, so that decoding can put them back."""

from tomak import _steps
from tomak._pretokenized import PreTokenizedString
from tomak._shared_settings import ByteLevelSettings, MetaspaceSettings
from tomak._text.byte_alphabet import ALPHABET, to_alphabet
from tomak._text.charset import CharMap
from tomak._text.normalized import NormalizedString
from tomak._text.pattern import Regex, compiled
from tomak.pre_tokenizers._base import PreTokenizer

GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


class ByteLevel(ByteLevelSettings, PreTokenizer, name="ByteLevel"):
    """Cuts with GPT-2's regex, and writes each byte as a visible character.

    >>> [piece for piece, _ in ByteLevel().pre_tokenize_str("It's né")]
    ['ĠIt', "'s", 'ĠnÃ©']
    """

    @staticmethod
    def alphabet() -> list[str]:
        """The 256 characters that stand for bytes."""
        return list(ALPHABET)

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        def words(_: int, piece: NormalizedString) -> list[NormalizedString]:
            if self.add_prefix_space and not piece.normalized.startswith(" "):
                piece.prepend(" ")
            return piece.split(Regex(GPT2_WORDS), "isolated") if self.use_regex else [piece]

        pretok.split(words)
        pretok.normalize(lambda piece: piece._substitute(to_alphabet))

    def _steps(self) -> list[_steps.Step]:
        steps: list[_steps.Step] = [_steps.Prefix(" ", "every piece")] if self.add_prefix_space else []
        if self.use_regex:
            steps.append(_steps.Split(compiled(Regex(GPT2_WORDS))))
        return [*steps, _steps.ToBytes()]


class Metaspace(MetaspaceSettings, PreTokenizer, name="Metaspace"):
    """Writes spaces as `replacement`, and with `split` cuts before each.

    `prepend_scheme` says which pieces get one in front: "always", "first" in the text, or "never".

    >>> [piece for piece, _ in Metaspace().pre_tokenize_str("a  b")]
    ['▁a', '▁', '▁b']
    """

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        def words(_: int, piece: NormalizedString) -> list[NormalizedString]:
            piece.replace(" ", self.replacement)
            is_first = self.prepend_scheme == "first" and piece._extent[0] == 0
            if (is_first or self.prepend_scheme == "always") and not piece.normalized.startswith(self.replacement):
                piece.prepend(self.replacement)
            return piece.split(self.replacement, "merged_with_next") if self.split else [piece]

        pretok.split(words)

    def _steps(self) -> list[_steps.Step]:
        steps: list[_steps.Step] = [_steps.Substitute(CharMap.of({" ": self.replacement}))]
        if self.prepend_scheme != "never":
            steps.append(_steps.Prefix(self.replacement, "text" if self.prepend_scheme == "first" else "every piece"))
        if self.split:
            steps.append(_steps.Split(compiled(self.replacement), "merged_with_next"))
        return steps
