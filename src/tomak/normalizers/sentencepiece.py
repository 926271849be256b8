from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from tomak import _steps
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text.charsmap import Charsmap, check_charsmap, to_base64
from tomak._text.normal_forms import Span
from tomak._text.normalized import NormalizedString
from tomak.normalizers.base import Normalizer


def _strings(value: Any, name: str) -> tuple[str, ...]:
    return tuple(text for text in checks.items(value, name) if checks.text(text, f"each of {name}"))


class SentencePiece(Normalizer, name="SentencePiece"):
    """SentencePiece's whole normalization: a charsmap applied by longest match, then its rules for spaces.

    The charsmap leaves `user_defined` strings alone. `prepend_scheme` says what gets the dummy space:
    "always" each stretch between special tokens, "first" only the one that starts the text, or "never".

    >>> SentencePiece().normalize_str("  two  words ")
    '▁two▁words'
    """

    precompiled_charsmap = Setting(check_charsmap, save=to_base64)
    prepend_scheme = Setting(checks.one_of("always", "first", "never"))
    remove_extra_whitespaces = Setting(checks.flag)
    escape_whitespaces = Setting(checks.flag)
    treat_whitespace_as_suffix = Setting(checks.flag)
    user_defined = Setting(_strings, save=list)

    def __init__(
        self,
        precompiled_charsmap: bytes | None = None,
        *,
        prepend_scheme: str = "always",
        remove_extra_whitespaces: bool = True,
        escape_whitespaces: bool = True,
        treat_whitespace_as_suffix: bool = False,
        user_defined: Iterable[str] = (),
    ) -> None:
        self.precompiled_charsmap, self.prepend_scheme = precompiled_charsmap, prepend_scheme
        self.remove_extra_whitespaces, self.escape_whitespaces = remove_extra_whitespaces, escape_whitespaces
        self.treat_whitespace_as_suffix, self.user_defined = treat_whitespace_as_suffix, user_defined

    @property
    def _space(self) -> str:
        return "▁" if self.escape_whitespaces else " "

    def _replacements(self, text: str, spans: list[Span]) -> Iterator[list[tuple[str, Span]]]:
        """What each match, or else each character, becomes."""
        charsmap, at = Charsmap(self.precompiled_charsmap), 0
        while at < len(text):
            size = max((len(kept) for kept in self.user_defined if text.startswith(kept, at)), default=0)
            if not size and (found := charsmap.longest(text, at)):
                size, replacement = found
                yield [(char, (spans[at][0], spans[at + size - 1][1])) for char in replacement]
            else:
                size = size or 1
                yield list(zip(text[at : at + size], spans[at : at + size], strict=True))
            at += size

    def normalize(self, normalized: NormalizedString) -> None:
        if not normalized.normalized:
            return
        collapse, space = self.remove_extra_whitespaces, self._space
        parts: list[tuple[str, Span]] = []
        after_space = blank = collapse
        for chars in self._replacements(normalized.normalized, normalized.spans):
            blank = blank and [char for char, _ in chars] == [" "]
            while after_space and chars and chars[0][0] == " ":
                del chars[0]
            if chars:
                normalized.allow_size(len(parts) + len(chars))
                parts += [(space if char == " " else char, span) for char, span in chars]
                after_space = collapse and chars[-1][0] == " "
        while collapse and parts and parts[-1][0] == space:
            parts.pop()

        if self.prepend_scheme == "always" or (self.prepend_scheme == "first" and normalized.extent[0] == 0):
            if not self.treat_whitespace_as_suffix and (parts or not collapse):
                parts.insert(0, (space, parts[0][1] if parts else normalized.spans[0]))
            elif self.treat_whitespace_as_suffix and not blank:
                parts.append((space, parts[-1][1] if parts else normalized.spans[0]))
        normalized.rewrite(parts)

    def kernel_steps(self) -> list[_steps.Step]:
        rules = (self._space, self.remove_extra_whitespaces, self.prepend_scheme, self.treat_whitespace_as_suffix)
        return [_steps.ReplaceLongest(self.precompiled_charsmap, self.user_defined, *rules)]
