from tomak import _steps
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text.charset import CharMap
from tomak._text.normalized import NormalizedString
from tomak._text.regex.pattern import Regex, check_pattern, compiled, pattern_to_json
from tomak.normalizers.base import Normalizer


class Replace(Normalizer, name="Replace", required=2):
    """Replaces a string or a `Regex` by `content`, in which nothing has a special meaning.

    >>> Replace(Regex(" {2,}"), " ").normalize_str("a   b")
    'a b'
    """

    pattern = Setting(check_pattern, save=pattern_to_json)
    content = Setting(checks.text)

    def __init__(self, pattern: str | Regex, content: str) -> None:
        self.pattern, self.content = pattern, content

    def normalize(self, normalized: NormalizedString) -> None:
        normalized.replace(self.pattern, self.content)

    def kernel_steps(self) -> list[_steps.Step]:
        if isinstance(self.pattern, str) and len(self.pattern) == 1:
            return [_steps.Substitute(CharMap.of({self.pattern: self.content}))]
        return [_steps.Replace(compiled(self.pattern), self.content)]
