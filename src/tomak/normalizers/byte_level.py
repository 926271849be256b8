from tomak import _steps
from tomak._text.byte_alphabet import to_alphabet
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class ByteLevel(Normalizer, name="ByteLevel"):
    """Writes each byte as a visible character.

    >>> ByteLevel().normalize_str("é ok")
    'Ã©Ġok'
    """

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.substitute(to_alphabet)

    def kernel_steps(self) -> list[_steps.Step]:
        return [_steps.ToBytes()]
