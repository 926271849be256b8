import re
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._support.named_tuple import NamedTuple
from tomak._support.pickling import public
from tomak.encoding.template import Template
from tomak.errors import InvalidValueError
from tomak.processors.base import PostProcessor

MOST_ITEMS, MOST_COPIES, MOST_SPECIAL_IDS = 1024, 16, 65_536


@public("tomak.types")
class TemplateItem(NamedTuple):
    """One word of a template, such as `$A:1` or `[SEP]`."""

    kind: str  # "Sequence" or "SpecialToken", as in a file
    id: str
    type_id: int


def _item(value: Any, name: str) -> TemplateItem:
    match value:
        case TemplateItem():
            return value
        case {"Sequence": {"id": "A" | "B" as id, "type_id": type_id}}:
            return TemplateItem("Sequence", id, checks.count(type_id, "type_id"))
        case {"SpecialToken": {"id": str(id), "type_id": type_id}}:
            return TemplateItem("SpecialToken", id, checks.count(type_id, "type_id"))
        case str() if found := re.fullmatch(r"(?:\$([AaBb]?)|\$([0-9]{1,9})|([^$:][^:]*))(?::([0-9]{1,9}))?", value):
            letter, number, token, type_id = found.groups()
            type_id = int(type_id or number or 0)
            return (
                TemplateItem("SpecialToken", token, type_id)
                if token
                else TemplateItem("Sequence", (letter or "A").upper(), type_id)
            )
    raise InvalidValueError(
        f"{name} has the part {value!r:.80}; write $A, $B or a special token, with an optional :type_id"
    )


def _template(value: Any, name: str) -> tuple[TemplateItem, ...]:
    items = tuple(
        _item(part, name) for part in (value.split() if isinstance(value, str) else checks.items(value, name))
    )
    used = [item.id for item in items if item.kind == "Sequence"]
    if len(items) > MOST_ITEMS or max(map(used.count, "AB")) > MOST_COPIES:
        raise InvalidValueError(
            f"{name} is over the limit for a template: {MOST_ITEMS:,} parts, with $A and $B {MOST_COPIES} times each"
        )
    if name == "single" and "B" in used:
        raise InvalidValueError("The template for a single text cannot use $B")
    return items


def _template_to_json(items: tuple[TemplateItem, ...]) -> list[Any]:
    return [{kind: {"id": id, "type_id": type_id}} for kind, id, type_id in items]


def _special_tokens(value: Any, name: str) -> dict[str, dict[str, Any]]:
    tokens = {}
    for entry in value.values() if isinstance(value, Mapping) else checks.items(value, name):
        match entry:
            case (str(token), id) | (id, str(token)):
                key, ids, texts = token, [id], [token]
            case {"id": str(key), "ids": [*ids], "tokens": [*texts]} if len(ids) == len(texts):
                pass
            case _:
                expected = "(token, id), or a dict with an id and as many ids as tokens"
                raise InvalidValueError(f"Each of {name} must be {expected}, not {entry!r:.80}")
        ids = [checks.count(id, f"the id of {key}") for id in ids]
        tokens[key] = {"id": key, "ids": ids, "tokens": [checks.text(text, name) for text in texts]}
    return dict(sorted(tokens.items()))


class TemplateProcessing(PostProcessor, name="TemplateProcessing"):
    """Follows a template in which `$A` and `$B` are the texts, and `:1` sets a type id.

    >>> bert = TemplateProcessing("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 1), ("[SEP]", 2)])
    >>> bert.num_special_tokens_to_add(is_pair=True)
    3
    """

    single = Setting(_template, save=_template_to_json)
    pair = Setting(_template, save=_template_to_json)
    special_tokens = Setting(_special_tokens)

    def __init__(
        self,
        single: str | Iterable[str] | None = None,
        pair: str | Iterable[str] | None = None,
        special_tokens: Iterable[Any] | None = None,
    ) -> None:
        self.single = "$A" if single is None else single
        self.pair = "$A $B:1" if pair is None else pair
        self.special_tokens = special_tokens or ()
        if {item.id for item in self.pair if item.kind == "Sequence"} != {"A", "B"}:
            raise InvalidValueError("The template for a pair must use both $A and $B")
        for items in (self.single, self.pair):
            sizes = (len(self._special(item).slots) for item in items if item.kind == "SpecialToken")
            if any(total > MOST_SPECIAL_IDS for total in accumulate(sizes)):
                raise InvalidValueError(f"The template's special tokens are over the limit of {MOST_SPECIAL_IDS:,} ids")

    def _special(self, item: TemplateItem) -> Template:
        if (token := self.special_tokens.get(item.id)) is None:
            raise InvalidValueError(f"The template uses {item.id!r}; add it to special_tokens with its id")
        return Template.of_tokens(zip(token["tokens"], token["ids"], strict=True), item.type_id)

    def _lay_out(self, parts: list[Template], add_special_tokens: bool, *, for_windows: bool) -> list[Template]:
        if len(parts) not in (1, 2):
            raise InvalidValueError(
                f"A template takes one or two sequences, but got {len(parts)}. Use one template only."
            )
        arranged = []
        for item in self.single if len(parts) == 1 else self.pair:
            if item.kind == "Sequence":
                index = "AB".index(item.id)
                arranged.append(parts[index] if for_windows else parts[index].with_type(item.type_id).numbered(index))
            elif add_special_tokens:
                arranged.append(self._special(item))
        return arranged
