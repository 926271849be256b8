"""The settings that every tokenizer class takes and saves, each with its check."""

from collections.abc import Mapping
from typing import Any

from tomak._support import checks
from tomak.pretrained._options import side


def _length_limit(value: Any, name: str) -> int:
    if isinstance(value, float) and value >= 0:  # files say 1e30 or Infinity for "no limit"
        value = int(min(value, 1e30))
    return checks.whole(0, 10**40)(value, name)


def _texts(value: Any, name: str) -> list[str]:
    return [checks.text(each, f"each of {name}") for each in checks.items(value, name)]


def _templates(value: Any, name: str) -> str | dict[str, str]:
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        value = {each.get("name"): each.get("template") for each in value}
    if isinstance(value, Mapping):
        return {checks.text(key, f"a name in {name}"): checks.text(text, name) for key, text in value.items()}
    return checks.text(value, name)


SETTINGS: dict[str, checks.Check[Any]] = {
    "model_max_length": _length_limit,
    "model_input_names": _texts,
    "padding_side": side,
    "truncation_side": side,
    "pad_token_type_id": checks.count,
    "split_special_tokens": checks.flag,
    "clean_up_tokenization_spaces": checks.flag,
    "chat_template": _templates,
    "chat_control_tokens": _texts,
    "trust_chat_content": checks.flag,  # before the next, which a caller may give to overrule it
    "sanitize_control_tokens": checks.flag,
    "response_template": lambda value, name: value,
}
