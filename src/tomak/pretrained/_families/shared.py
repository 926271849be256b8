"""What the rows of the families have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from tomak import normalizers
from tomak._engine.added_tokens import AddedToken
from tomak._support import checks
from tomak._support.pickling import public
from tomak.errors import InvalidValueError
from tomak.models import Model
from tomak.pretrained import _edges, _keywords, _pieces
from tomak.pretrained._fast import PreTrainedTokenizerFast
from tomak.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tomak._formats.sentencepiece import Description

Settings = dict[str, Any]
exported = public("tomak.pretrained")


def roles(**tokens: str | AddedToken) -> Settings:
    return {f"{role}_token": token for role, token in tokens.items()}


def after_space(token: str) -> AddedToken:
    """A mask takes the place of a word together with the space before it."""
    return AddedToken(token, lstrip=True, special=True)


WITH_TYPE_IDS: Settings = {"model_input_names": ("input_ids", "token_type_ids", "attention_mask")}
PADS_LEFT: Settings = {"padding_side": "left"}
END_OF_TEXT = "<|endoftext|>"
SENTENCE_TOKENS = roles(bos="<s>", eos="</s>", unk="<unk>")
PADDED_TOKENS = SENTENCE_TOKENS | roles(pad="<pad>")
ROBERTA_TOKENS = PADDED_TOKENS | roles(sep="</s>", cls="<s>", mask=after_space("<mask>"))
T5_TOKENS = roles(eos="</s>", unk="<unk>", pad="<pad>")
BERT_TEMPLATES = ("cls $A sep", "cls $A sep $B:1 sep:1")
ROBERTA_TEMPLATES = ("cls $A sep", "cls $A sep sep $B sep")


def sentinels(settings: Settings) -> list[str]:
    count = checks.whole(0, 1 << 20)(settings["extra_ids"] or 0, "extra_ids")
    return [f"<extra_id_{number}>" for number in range(count)]


def name_sentinels(settings: Settings) -> None:
    """Make them special, unless the settings already list some."""
    additional = settings.get("additional_special_tokens") or ()
    if not any(
        str(token).startswith("<extra_id_") for token in (*additional, *(settings.get("extra_special_tokens") or ()))
    ):
        settings["additional_special_tokens"] = [*additional, *sentinels(settings)]


def token_and_id(tokenizer: Tokenizer | Model, settings: Settings, role: str) -> tuple[str, int]:
    token = str(settings[f"{role}_token"])
    if (id := tokenizer.token_to_id(token)) is None:
        raise InvalidValueError(f"The vocabulary lacks {token!r}. Pass a {role}_token that it has.")
    return token, id


def sep_and_cls(model: Model, settings: Settings) -> tuple[tuple[str, int], tuple[str, int]]:
    return token_and_id(model, settings, "sep"), token_and_id(model, settings, "cls")


def with_templates(tokenizer: Tokenizer, settings: Settings, templates: tuple[str, ...]) -> Tokenizer:
    """The templates, for a text and for a pair, name tokens by their roles."""
    if templates:
        single, pair = (
            [
                (role if role[0] == "$" else token_and_id(tokenizer, settings, role)[0], int(type_id or 0))
                for role, _, type_id in (part.partition(":") for part in template.split())
            ]
            for template in templates
        )
        tokenizer.post_processor = _edges.template(tokenizer, single, pair)
    return tokenizer


class Family(PreTrainedTokenizerFast):
    """Runs a tokenizer.json with a family's defaults. It passes over the keywords of other families."""

    _heeded = _keywords.FOR_ALL
    _templates: ClassVar[tuple[str, ...]] = ()  # for a pipeline that is built from older files


class PiecesFamily(Family):
    """A family whose older repositories have a SentencePiece model."""

    def _build(self, vocab: Any, merges: Any, settings: Settings) -> Tokenizer:
        model = _pieces.read(vocab)
        self._arrange(model, settings)
        tokenizer = _pieces.tokenizer_of(model, settings, legacy=self._is_legacy(settings))
        if steps := self._cleaning(settings):
            tokenizer.normalizer = normalizers.Sequence(
                steps + _edges.blocks_of(tokenizer.normalizer, normalizers.Normalizer)
            )
        return with_templates(tokenizer, settings, self._templates)

    def _arrange(self, model: Description, settings: Settings) -> None:
        """Give the pieces the ids that the family's models were trained with."""

    def _cleaning(self, settings: Settings) -> list[normalizers.Normalizer]:
        """What is done to a text before SentencePiece sees it."""
        return []

    def _is_legacy(self, settings: Settings) -> bool:
        return True
