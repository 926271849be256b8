from tomak import _checks, _steps
from tomak._block import Setting
from tomak._text.byte_alphabet import to_alphabet
from tomak._text.charset import CharMap
from tomak._text.normalized import NormalizedString
from tomak._text.pattern import Regex, check_pattern, compiled, pattern_to_json
from tomak.normalizers._base import Normalizer


class Strip(Normalizer, name="Strip"):
    """Removes white space from the ends of the text, and from around its special tokens."""

    left = Setting(_checks.flag, key="strip_left")
    right = Setting(_checks.flag, key="strip_right")

    def __init__(self, left: bool = True, right: bool = True) -> None:
        self.left, self.right = left, right

    def normalize(self, normalized: NormalizedString) -> None:
        if self.left:
            normalized.lstrip()
        if self.right:
            normalized.rstrip()

    def _steps(self) -> list[_steps.Step]:
        return [_steps.Strip(self.left, self.right)]


class Replace(Normalizer, name="Replace", required=2):
    """Replaces a string or a `Regex` by `content`, in which nothing has a special meaning.

    >>> Replace(Regex(" {2,}"), " ").normalize_str("a   b")
    'a b'
    """

    pattern = Setting(check_pattern, save=pattern_to_json)
    content = Setting(_checks.text)

    def __init__(self, pattern: str | Regex, content: str) -> None:
        self.pattern, self.content = pattern, content

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.replace(self.pattern, self.content)

    def _steps(self) -> list[_steps.Step]:
        if isinstance(self.pattern, str) and len(self.pattern) == 1:
            return [_steps.Substitute(CharMap.of({self.pattern: self.content}))]
        return [_steps.Replace(compiled(self.pattern), self.content)]


class Prepend(Normalizer, name="Prepend"):
    """Puts a string before the text, and after each of its special tokens."""

    prepend = Setting(_checks.text)

    def __init__(self, prepend: str = "▁") -> None:
        self.prepend = prepend

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.prepend(self.prepend)

    def _steps(self) -> list[_steps.Step]:
        return [_steps.Prefix(self.prepend, "segment")]


class ByteLevel(Normalizer, name="ByteLevel"):
    """Writes each byte as a visible character.

    >>> ByteLevel().normalize_str("é ok")
    'Ã©Ġok'
    """

    def normalize(self, normalized: NormalizedString) -> None:
        normalized._substitute(to_alphabet)

    def _steps(self) -> list[_steps.Step]:
        return [_steps.ToBytes()]
