from tomak import _steps
from tomak._blocks.shared_settings import MetaspaceSettings
from tomak._text.charset import CharMap
from tomak._text.normalized import NormalizedString
from tomak._text.regex.pattern import compiled
from tomak.encoding.pretokenized import PreTokenizedString
from tomak.pre_tokenizers.base import PreTokenizer


class Metaspace(MetaspaceSettings, PreTokenizer, name="Metaspace"):
    """Writes spaces as `replacement`, and with `split` cuts before each.

    `prepend_scheme` says which pieces get one in front: "always", "first" in the text, or "never".

    >>> [piece for piece, _ in Metaspace().pre_tokenize_str("a  b")]
    ['▁a', '▁', '▁b']
    """

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        def words(_: int, piece: NormalizedString) -> list[NormalizedString]:
            piece.replace(" ", self.replacement)
            is_first = self.prepend_scheme == "first" and piece.extent[0] == 0
            if (is_first or self.prepend_scheme == "always") and not piece.normalized.startswith(self.replacement):
                piece.prepend(self.replacement)
            return piece.split(self.replacement, "merged_with_next") if self.split else [piece]

        pretok.split(words)

    def kernel_steps(self) -> list[_steps.Step]:
        steps: list[_steps.Step] = [_steps.Substitute(CharMap.of({" ": self.replacement}))]
        if self.prepend_scheme != "never":
            steps.append(
                _steps.Prefix(self.replacement, "text_start" if self.prepend_scheme == "first" else "every_piece")
            )
        if self.split:
            steps.append(_steps.Split(compiled(self.replacement), "merged_with_next"))
        return steps
