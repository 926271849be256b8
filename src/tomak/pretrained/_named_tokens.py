"""Reads the special tokens that have a name, such as `pad_token`, from keywords and configurations."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from tomak._engine.added_tokens import AddedToken, Entry
from tomak._support import checks
from tomak.errors import InvalidValueError

if TYPE_CHECKING:
    from tomak.pretrained._base import PreTrainedTokenizerBase

USUAL_NAMES = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
TokenLike = str | AddedToken
EXTRA_NAMES = ("extra_special_tokens", "additional_special_tokens")  # in transformers 5, and in 4


def is_token(value: object) -> bool:
    return isinstance(value, str) or hasattr(value, "single_word")


def checked_token(value: Any, name: str) -> TokenLike:
    if not is_token(value):
        raise checks.wrong_type(value, name, "a str or an AddedToken")
    return value if isinstance(value, str) else Entry.of(value, special=True).to_token()


def take_tokens(
    settings: dict[str, Any], names: Collection[str]
) -> tuple[dict[str, TokenLike | None], list[TokenLike]]:
    """Move the named and the extra tokens out of a constructor's keywords. Any `x_token` makes a new name."""
    named: dict[str, TokenLike | None] = {}
    extra: dict[str, TokenLike] = {}
    for key in (*reversed(EXTRA_NAMES), "model_specific_special_tokens"):
        if isinstance(tokens := settings.pop(key, None) or [], Mapping):
            named |= {name: checked_token(token, name) for name, token in tokens.items()}
        else:
            extra |= {str(token): checked_token(token, f"each of {key}") for token in checks.items(tokens, key)}
    for name, value in list(settings.items()):
        if name in names or name in named or (name.endswith("_token") and is_token(value)):
            named[name] = checks.optional(checked_token)(settings.pop(name), name)
    return named, list(extra.values())


def add_stated_tokens(tokenizer: PreTrainedTokenizerBase, numbered: Mapping[Any, Any] | None) -> None:
    """Add the tokens that a configuration lists by id, and then the special ones that are still missing."""
    added, special = tokenizer.get_added_vocab(), {str(token): token for token in tokenizer.all_special_tokens_extended}
    entries = []
    for id, token in (numbered or {}).items():
        if not isinstance(token, str):
            entry = Entry.of(token)
            entries.append(entry._replace(id=int(id), special=entry.special or entry.content in special))
        elif token not in added:  # a bare str says nothing of the flags, so those that are known stand
            entries.append(Entry.of(special.get(token, token), special=token in special)._replace(id=int(id)))
    tokenizer._add_entries(sorted(entries))
    tokenizer.sanitize_special_tokens()


def read_special_tokens(
    given: Any, names: Collection[str]
) -> tuple[dict[str, TokenLike], list[TokenLike], list[TokenLike]]:
    """The named tokens of a dict for `add_special_tokens`, its extra ones, and all of them in its order."""
    if not isinstance(given, Mapping):
        raise checks.wrong_type(given, "special_tokens_dict", 'a dict like {"pad_token": "[PAD]"}')
    named, extra, tokens = {}, [], []
    for name, value in given.items():
        if name in EXTRA_NAMES:
            extra = [checked_token(token, f"each of {name}") for token in checks.items(value, name)]
            tokens += extra
        elif name in names:
            named[name] = checked_token(value, name)
            tokens.append(named[name])
        else:
            known = ", ".join([*names, *EXTRA_NAMES])
            raise InvalidValueError(f"{name!r:.80} is not the name of a special token. The names are {known}.")
    return named, extra, tokens
