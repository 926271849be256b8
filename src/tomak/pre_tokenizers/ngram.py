from collections.abc import Iterator
from functools import cache

from tomak import _steps
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text import unicode
from tomak._text.charset import CharSet
from tomak._text.normalized import NormalizedString
from tomak._text.regex.pattern import Pattern
from tomak._text.regex.tree import any_number, concat, one_or_more
from tomak.encoding.pretokenized import PreTokenizedString
from tomak.pre_tokenizers._only_in_tomak import OnlyInTomak
from tomak.pre_tokenizers.characters import code_points
from tomak.pre_tokenizers.splitter import keeping

LARGEST_N = 64


@cache
def _words() -> Pattern:
    letters = one_or_more(unicode.char_set("word"))
    return Pattern(concat(letters, any_number(concat(CharSet.of("'’"), letters))))


class NGram(OnlyInTomak, name="NGram", required=1):
    """Gives every run of `n` neighbouring words or characters, so pieces overlap. A shorter text is one piece.

    A word is a run of letters and digits, with any apostrophes inside it. What lies between two becomes one space.

    >>> NGram(2).pre_tokenize_str("Nice to, uh")
    [('Nice to', (0, 7)), ('to uh', (5, 11))]
    """

    n = Setting(checks.whole(1, LARGEST_N))
    unit = Setting(checks.one_of("word", "char"))

    def __init__(self, n: int, unit: str = "word") -> None:
        self.n, self.unit = n, unit

    def _units(self) -> Pattern:
        return _words() if self.unit == "word" else code_points()

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        pretok.split(lambda _, piece: self._grams(piece))

    def _grams(self, piece: NormalizedString) -> Iterator[NormalizedString]:
        units = list(self._units().matches(piece.normalized))
        joint = " " if self.unit == "word" else ""
        for first in range(max(len(units) - self.n + 1, min(len(units), 1))):
            run = units[first : first + self.n]
            text = joint.join(piece.normalized[start:end] for start, end in run)
            spans = [span for start, end in run for span in piece.spans[start : end + len(joint)]]
            yield NormalizedString.within(piece.source, text, spans[: len(text)])

    def kernel_steps(self) -> list[_steps.Step] | None:
        return [_steps.Split(*keeping(self._units()))] if self.n == 1 else None
