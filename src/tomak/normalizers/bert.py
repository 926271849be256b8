from tomak import _steps
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text import unicode
from tomak._text.charset import CharMap
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


class BertNormalizer(Normalizer, name="BertNormalizer"):
    """BERT's cleaning. `strip_accents=None` follows `lowercase`.

    >>> BertNormalizer().normalize_str("Héllò\\t中")
    'hello  中 '
    """

    clean_text = Setting(checks.flag)
    handle_chinese_chars = Setting(checks.flag)
    strip_accents = Setting(checks.optional(checks.flag))
    lowercase = Setting(checks.flag)

    def __init__(
        self,
        clean_text: bool = True,
        handle_chinese_chars: bool = True,
        strip_accents: bool | None = None,
        lowercase: bool = True,
    ) -> None:
        self.clean_text, self.handle_chinese_chars = clean_text, handle_chinese_chars
        self.strip_accents, self.lowercase = strip_accents, lowercase

    @property
    def _strips_accents(self) -> bool:
        return self.lowercase if self.strip_accents is None else self.strip_accents

    def normalize(self, normalized: NormalizedString) -> None:
        if self.clean_text:
            normalized.filter(lambda char: char not in unicode.char_set("bert_controls"))
            normalized.map(lambda char: " " if char in unicode.char_set("white_space") else char)
        if self.handle_chinese_chars:
            normalized.substitute(lambda char: f" {char} " if char in unicode.char_set("bert_chinese") else char)
        if self._strips_accents:
            normalized.nfd()
            normalized.filter(lambda char: char not in unicode.char_set("bert_accents"))
        if self.lowercase:
            normalized.lowercase()

    def kernel_steps(self) -> list[_steps.Step]:
        steps: list[_steps.Step] = []
        if self.clean_text:
            spaces = dict.fromkeys(unicode.char_set("white_space").chars().replace(" ", ""), " ")
            steps += _steps.Delete(unicode.char_set("bert_controls")), _steps.Substitute(CharMap.of(spaces))
        if self.handle_chinese_chars:
            steps.append(_steps.Surround(unicode.char_set("bert_chinese")))
        if self._strips_accents:
            steps += _steps.NormalForm(compatible=False, compose=False), _steps.Delete(unicode.char_set("bert_accents"))
        if self.lowercase:
            steps.append(_steps.Substitute(unicode.char_map("lowercase")))
        return steps
