from tomak import _steps
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class Prepend(Normalizer, name="Prepend"):
    """Puts a string before the text, and after each of its special tokens.

    >>> Prepend("▁").normalize_str("fox")
    '▁fox'
    """

    prepend = Setting(checks.text)

    def __init__(self, prepend: str = "▁") -> None:
        self.prepend = prepend

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.prepend(self.prepend)

    def kernel_steps(self) -> list[_steps.Step]:
        return [_steps.Prefix(self.prepend, "segment_start")]
