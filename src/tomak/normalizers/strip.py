from tomak import _steps
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class Strip(Normalizer, name="Strip"):
    """Removes white space from the ends of the text, and from around its special tokens.

    >>> Strip(left=False).normalize_str(" fox ")
    ' fox'
    """

    left = Setting(checks.flag, key="strip_left")
    right = Setting(checks.flag, key="strip_right")

    def __init__(self, left: bool = True, right: bool = True) -> None:
        self.left, self.right = left, right

    def normalize(self, normalized: NormalizedString) -> None:
        if self.left:
            normalized.lstrip()
        if self.right:
            normalized.rstrip()

    def kernel_steps(self) -> list[_steps.Step]:
        return [_steps.Strip(self.left, self.right)]
