from collections.abc import Iterable, Mapping
from typing import Any

from tomak._blocks.block import Spec
from tomak._blocks.setting import Setting
from tomak._kernel import EditKind
from tomak._support import checks
from tomak._text.charsmap import check_charsmap, to_base64
from tomak.decoders.base import Decoder
from tomak.decoders.byte_fallback import ByteFallback
from tomak.decoders.rules import FIRST, DecodeRules

SPACE_RULES = ("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces")


def _rules(value: Any, name: str) -> tuple[str, ...]:
    return tuple(checks.one_of(*SPACE_RULES)(rule, f"each of {name}") for rule in checks.items(value, name))


def _surfaces(value: Any, name: str) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise checks.wrong_type(value, name, "a dict from pieces to texts")
    return {checks.text(piece, name): checks.text(text, name) for piece, text in value.items()}


class SentencePiece(Decoder, name="SentencePiece"):
    """Decodes as SentencePiece does. `surfaces` gives the text of the unknown piece, and of control pieces.

    `strip` says how many pieces at the start lose a `▁`: "none", "one", or "all" until some text appears.
    `denormalizer` is a charsmap that runs last, with those of a normalizer's rules for spaces that
    `denormalizer_rules` names: "add_dummy_prefix", "remove_extra_whitespaces" and "escape_whitespaces".

    >>> SentencePiece({"<s>": "", "<unk>": " ⁇ "}).decode(["<s>", "▁a", "<unk>", "▁b"])
    'a ⁇  b'
    """

    surfaces = Setting(_surfaces)
    strip = Setting(checks.one_of("none", "one", "all"))
    byte_fallback = Setting(checks.flag)
    denormalizer = Setting(check_charsmap, save=to_base64)
    denormalizer_rules = Setting(_rules, save=list)

    def __init__(
        self,
        surfaces: Mapping[str, str] | None = None,
        *,
        strip: str = "all",
        byte_fallback: bool = False,
        denormalizer: bytes | None = None,
        denormalizer_rules: Iterable[str] = (),
    ) -> None:
        self.surfaces, self.strip = surfaces or {}, strip
        self.byte_fallback, self.denormalizer, self.denormalizer_rules = byte_fallback, denormalizer, denormalizer_rules

    def to_spec(self) -> Spec:
        return {key: value for key, value in super().to_spec().items() if value or key != "denormalizer_rules"}

    def decode_chain(self, tokens: list[str]) -> list[str]:
        texts, at_start = [], self.strip != "none"
        for token in tokens:
            if (text := self.surfaces.get(token)) is None:
                text = (token.removeprefix("▁") if at_start else token).replace("▁", " ")
                at_start = at_start and self.strip == "all"
            if text:
                texts.append(text)
                at_start = False
        text = "".join(ByteFallback().decode_chain(texts) if self.byte_fallback else texts)
        return [self._denormalized(text) if self.denormalizer else text]

    def _denormalized(self, text: str) -> str:
        from tomak import normalizers

        prefix, collapse, escape = (rule in self.denormalizer_rules for rule in SPACE_RULES)
        return normalizers.SentencePiece(
            self.denormalizer,
            prepend_scheme="always" if prefix else "never",
            remove_extra_whitespaces=collapse,
            escape_whitespaces=escape,
        ).normalize_str(text)

    def add_rules(self, rules: DecodeRules) -> bool:
        possible = not rules.edits and not self.denormalizer
        for piece, text in self.surfaces.items():
            rules.add(EditKind.WHOLE, piece, text)
        if self.strip != "none":
            rules.add(EditKind.JOIN, "▁", "", FIRST)
        if self.strip == "all":
            rules.add(EditKind.PASS_ON_FIRST)
        possible &= rules.add(EditKind.REPLACE, "▁", " ") and (
            not self.byte_fallback or ByteFallback().add_rules(rules)
        )
        rules.fuse()
        return possible
