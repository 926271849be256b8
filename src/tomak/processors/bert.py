from typing import Any

from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak.encoding.template import Template
from tomak.processors.base import PostProcessor


def token_and_id(value: Any, name: str) -> tuple[str, int]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise checks.wrong_type(value, name, "a (token, id) pair")
    return checks.text(value[0], f"the token of {name}"), checks.count(value[1], f"the id of {name}")


class BertProcessing(PostProcessor, name="BertProcessing", required=2):
    """`[CLS] A [SEP]`, and `B [SEP]` with type id 1.

    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> words.post_processor = BertProcessing(("[SEP]", 4), ("[CLS]", 3))
    >>> words.encode("red", "fox").tokens
    ['[CLS]', 'red', '[SEP]', 'fox', '[SEP]']
    """

    sep = Setting(token_and_id)
    cls = Setting(token_and_id)

    def __init__(self, sep: tuple[str, int], cls: tuple[str, int] | None = None, *, cls_token: Any = None) -> None:
        self.sep, self.cls = sep, cls or cls_token

    def _lay_out(self, parts: list[Template], add_special_tokens: bool, *, for_windows: bool) -> list[Template]:
        if not add_special_tokens:
            return parts
        return [
            Template.between([] if index else [self.cls], part, [self.sep], min(index, 1))
            for index, part in enumerate(parts)
        ]
