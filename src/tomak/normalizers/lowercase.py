from tomak import _steps
from tomak._text import unicode
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class Lowercase(Normalizer, name="Lowercase"):
    """Lowers each character without regard to its neighbours.

    >>> Lowercase().normalize_str("Red FOX")
    'red fox'
    """

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.lowercase()

    def kernel_steps(self) -> list[_steps.Step]:
        return [_steps.Substitute(unicode.char_map("lowercase"))]
