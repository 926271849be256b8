from tomak import _steps
from tomak._blocks.shared_settings import ByteLevelSettings
from tomak._text.byte_alphabet import ALPHABET, to_alphabet
from tomak._text.normalized import NormalizedString
from tomak._text.regex.pattern import Regex, compiled
from tomak.encoding.pretokenized import PreTokenizedString
from tomak.pre_tokenizers.base import PreTokenizer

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
        pretok.normalize(lambda piece: piece.substitute(to_alphabet))

    def kernel_steps(self) -> list[_steps.Step]:
        steps: list[_steps.Step] = [_steps.Prefix(" ", "every_piece")] if self.add_prefix_space else []
        if self.use_regex:
            steps.append(_steps.Split(compiled(Regex(GPT2_WORDS))))
        return [*steps, _steps.ToBytes()]
