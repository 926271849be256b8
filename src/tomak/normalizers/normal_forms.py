from typing import ClassVar

from tomak import _steps
from tomak._support import checks
from tomak._support.pickling import public
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class _NormalForm(Normalizer):
    _compatible: ClassVar[bool]
    _compose: ClassVar[bool]

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.to_normal_form(compatible=self._compatible, compose=self._compose)

    def kernel_steps(self) -> list[_steps.Step]:
        return [_steps.NormalForm(compatible=self._compatible, compose=self._compose)]


class NFC(_NormalForm, name="NFC"):
    """Joins letters with their accents.

    >>> len(NFC().normalize_str("e" + chr(0x301)))
    1
    """

    _compatible, _compose = False, True


class NFD(_NormalForm, name="NFD"):
    """Parts letters from their accents, and Hangul syllables into their letters.

    >>> len(NFD().normalize_str("한"))
    3
    """

    _compatible, _compose = False, False


class NFKC(_NormalForm, name="NFKC"):
    """NFC, with plain characters for ligatures, widths and the like.

    >>> NFKC().normalize_str("ﬁne ㎡")
    'fine m2'
    """

    _compatible, _compose = True, True


class NFKD(_NormalForm, name="NFKD"):
    """NFD, with plain characters for ligatures, widths and the like.

    >>> NFKD().normalize_str("ﬁ²")
    'fi2'
    """

    _compatible, _compose = True, False


NORMALIZERS = {"nfc": NFC, "nfd": NFD, "nfkc": NFKC, "nfkd": NFKD}


@public("tomak.normalizers")
def unicode_normalizer_from_str(normalizer: str) -> Normalizer:
    """The block for "nfc", "nfd", "nfkc" or "nfkd"."""
    return NORMALIZERS[checks.one_of(*NORMALIZERS)(normalizer, "normalizer")]()
