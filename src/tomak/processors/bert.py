from typing import Any

from tomak._blocks.block import Setting
from tomak._support import checks
from tomak.encoding import Encoding
from tomak.processors.base import PostProcessor


def token_and_id(value: Any, name: str) -> tuple[str, int]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise checks.wrong_type(value, name, "a (token, id) pair")
    return checks.text(value[0], f"the token of {name}"), checks.count(value[1], f"the id of {name}")


def _between(before: tuple[str, int] | None, part: Encoding, after: tuple[str, int], type_id: int) -> Encoding:
    opening = Encoding._special([before[1]], [before[0]], type_id) if before else Encoding()
    closing = Encoding._special([after[1]], [after[0]], type_id)
    return opening._followed_by(part)._followed_by(closing)


class BertProcessing(PostProcessor, name="BertProcessing", required=2):
    """`[CLS] A [SEP]`, and `B [SEP]` with type id 1."""

    sep = Setting(token_and_id)
    cls = Setting(token_and_id)

    def __init__(self, sep: tuple[str, int], cls: tuple[str, int] | None = None, *, cls_token: Any = None) -> None:
        self.sep, self.cls = sep, cls or cls_token

    def _arrange(self, parts: list[Encoding], add_special_tokens: bool) -> list[Encoding]:
        if not add_special_tokens:
            return parts
        return [
            _between(None if index else self.cls, part, self.sep, min(index, 1)) for index, part in enumerate(parts)
        ]
