from collections.abc import Iterator

from tomak import _steps
from tomak._blocks.setting import Setting
from tomak._text.charsmap import Charsmap, check_charsmap, to_base64
from tomak._text.graphemes import graphemes
from tomak._text.normal_forms import Span
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class Precompiled(Normalizer, name="Precompiled", required=1):
    """Applies the compiled rules of a SentencePiece model, grapheme by grapheme, as `tokenizers` does."""

    precompiled_charsmap = Setting(check_charsmap, save=to_base64)

    def __init__(self, precompiled_charsmap: bytes | None) -> None:
        self.precompiled_charsmap = precompiled_charsmap

    def normalize(self, normalized: NormalizedString) -> None:
        if not self.precompiled_charsmap:
            return
        charsmap, text, spans = Charsmap(self.precompiled_charsmap), normalized.normalized, normalized.spans

        def replaced(start: int, end: int) -> Iterator[tuple[str, Span]]:
            if (result := charsmap.for_grapheme(text[start:end])) is not None:
                # Results pair with the grapheme's characters, and the last covers any marks that are left.
                for at, char in enumerate(result):
                    first = min(start + at, end - 1)
                    yield (
                        char,
                        (
                            spans[first][0],
                            spans[end - 1 if at == len(result) - 1 and text[start] != "\r" else first][1],
                        ),
                    )
            elif end - start == 1:
                yield text[start], spans[start]
            else:
                for at in range(start, end):
                    yield from replaced(at, at + 1)

        normalized.rewrite(part for grapheme in graphemes().matches(text) for part in replaced(*grapheme))

    def kernel_steps(self) -> list[_steps.Step]:
        return [_steps.ReplaceGraphemes(Charsmap(self.precompiled_charsmap))] if self.precompiled_charsmap else []
