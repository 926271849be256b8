from typing import Any

from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak.encoding.template import Template
from tomak.processors.base import PostProcessor
from tomak.processors.bert import token_and_id


class RobertaProcessing(PostProcessor, name="RobertaProcessing", required=2):
    """`<s> A </s>`, and `</s> B </s>`, all with type id 0. It trims offsets as `ByteLevel` does.

    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> words.post_processor = RobertaProcessing(("</s>", 4), ("<s>", 3))
    >>> words.encode("red", "fox").tokens
    ['<s>', 'red', '</s>', '</s>', 'fox', '</s>']
    """

    sep = Setting(token_and_id)
    cls = Setting(token_and_id)
    trim_offsets = Setting(checks.flag)
    add_prefix_space = Setting(checks.flag)

    def __init__(
        self,
        sep: tuple[str, int],
        cls: tuple[str, int] | None = None,
        trim_offsets: bool = True,
        add_prefix_space: bool = True,
        *,
        cls_token: Any = None,
    ) -> None:
        self.sep, self.cls = sep, cls or cls_token
        self.trim_offsets, self.add_prefix_space = trim_offsets, add_prefix_space

    def _lay_out(self, parts: list[Template], add_special_tokens: bool, *, for_windows: bool) -> list[Template]:
        if self.trim_offsets:
            parts = [part.trimmed(self.add_prefix_space) for part in parts]
        if not add_special_tokens:
            return parts if for_windows else [part.with_type(0) for part in parts]
        return [
            Template.between([self.sep if index else self.cls], part.with_type(0), [self.sep])
            for index, part in enumerate(parts)
        ]
