from tomak import _steps
from tomak._text import unicode
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class StripAccents(Normalizer, name="StripAccents"):
    """Deletes combining marks. Put NFD or NFKD first, or `é` has none to delete.

    >>> StripAccents().normalize_str(tomak.normalizers.NFD().normalize_str("café"))
    'cafe'
    """

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.filter(lambda char: char not in unicode.char_set("accents"))

    def kernel_steps(self) -> list[_steps.Step]:
        return [_steps.Delete(unicode.char_set("accents"))]
