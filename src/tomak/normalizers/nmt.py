from tomak import _steps
from tomak._text import unicode
from tomak._text.charset import CharMap
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class Nmt(Normalizer, name="Nmt"):
    """Deletes control characters, and turns line breaks and invisible separators into spaces.

    >>> Nmt().normalize_str("red" + chr(9) + "fox")
    'red fox'
    """

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.filter(lambda char: char not in unicode.char_set("nmt_controls"))
        normalized.map(lambda char: " " if char in unicode.char_set("nmt_spaces") else char)

    def kernel_steps(self) -> list[_steps.Step]:
        spaces = CharMap.of(dict.fromkeys(unicode.char_set("nmt_spaces").chars(), " "))
        return [_steps.Delete(unicode.char_set("nmt_controls")), _steps.Substitute(spaces)]
