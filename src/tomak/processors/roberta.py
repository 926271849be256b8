from typing import Any

from tomak._blocks.block import Setting
from tomak._support import checks
from tomak.encoding import Encoding
from tomak.processors.base import PostProcessor
from tomak.processors.bert import _between, token_and_id
from tomak.processors.byte_level import _trimmed


class RobertaProcessing(PostProcessor, name="RobertaProcessing", required=2):
    """`<s> A </s>`, and `</s> B </s>`, all with type id 0. It trims offsets as `ByteLevel` does."""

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

    def _arrange(self, parts: list[Encoding], add_special_tokens: bool) -> list[Encoding]:
        if self.trim_offsets:
            parts = [_trimmed(part, self.add_prefix_space) for part in parts]
        if not add_special_tokens:
            return [part._with_type(0) for part in parts]
        parts = [part._everywhere(lambda window: window._with_type(0)) for part in parts]
        return [_between(self.sep if index else self.cls, part, self.sep, 0) for index, part in enumerate(parts)]
