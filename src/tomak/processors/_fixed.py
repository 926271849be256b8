"""The post-processors of BERT, RoBERTa and GPT-2."""

from typing import Any

from tomak import _checks
from tomak._block import Setting
from tomak._shared_settings import ByteLevelSettings
from tomak.encoding import Encoding
from tomak.processors._base import PostProcessor, numbered


def _token_and_id(value: Any, name: str) -> tuple[str, int]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise _checks.wrong_type(value, name, "a (token, id) pair")
    return _checks.text(value[0], f"the token of {name}"), _checks.count(value[1], f"the id of {name}")


def _between(before: tuple[str, int] | None, part: Encoding, after: tuple[str, int], type_id: int) -> Encoding:
    opening = Encoding._special([before[1]], [before[0]], type_id) if before else Encoding()
    closing = Encoding._special([after[1]], [after[0]], type_id)
    return opening._followed_by(part)._followed_by(closing)


def _trimmed(part: Encoding, spares_first_space: bool) -> Encoding:
    return part._everywhere(
        lambda window: window._with_runs(lambda run: run._replace(trims=(*run.trims, spares_first_space)))
    )


class BertProcessing(PostProcessor, name="BertProcessing", required=2):
    """`[CLS] A [SEP]`, and `B [SEP]` with type id 1."""

    sep = Setting(_token_and_id)
    cls = Setting(_token_and_id)

    def __init__(self, sep: tuple[str, int], cls: tuple[str, int] | None = None, *, cls_token: Any = None) -> None:
        self.sep, self.cls = sep, cls or cls_token

    def _arrange(self, parts: list[Encoding], add_special_tokens: bool) -> list[Encoding]:
        if not add_special_tokens:
            return parts
        return [
            _between(None if index else self.cls, part, self.sep, min(index, 1)) for index, part in enumerate(parts)
        ]


class RobertaProcessing(PostProcessor, name="RobertaProcessing", required=2):
    """`<s> A </s>`, and `</s> B </s>`, all with type id 0. It trims offsets as `ByteLevel` does."""

    sep = Setting(_token_and_id)
    cls = Setting(_token_and_id)
    trim_offsets = Setting(_checks.flag)
    add_prefix_space = Setting(_checks.flag)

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


class ByteLevel(ByteLevelSettings, PostProcessor, name="ByteLevel"):
    """With `trim_offsets`, leaves a token's outer spaces out of its offsets. It adds no tokens."""

    def _arrange(self, parts: list[Encoding], add_special_tokens: bool) -> list[Encoding]:
        if self.trim_offsets:
            parts = [_trimmed(part, self.add_prefix_space) for part in parts]
        return [numbered(part, index) for index, part in enumerate(parts)]
