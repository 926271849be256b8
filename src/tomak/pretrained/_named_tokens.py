"""A tokenizer's vocabulary, and the special tokens that have a name, such as `pad_token`."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from tomak._engine.added_tokens import AddedToken, Entry
from tomak._support import checks
from tomak.errors import InvalidValueError

TokenLike = str | AddedToken
EXTRA_NAMES = ("extra_special_tokens", "additional_special_tokens")  # in transformers 5, and in 4


def is_token(value: object) -> bool:
    return isinstance(value, str) or hasattr(value, "single_word")


def _token(value: Any, name: str) -> TokenLike:
    if not is_token(value):
        raise checks.wrong_type(value, name, "a str or an AddedToken")
    return value if isinstance(value, str) else Entry.of(value, special=True).to_token()


class NamedTokens:
    """Each named token reads and writes as two attributes: `pad_token` and `pad_token_id`."""

    SPECIAL_TOKENS_ATTRIBUTES: ClassVar[list[str]] = [
        f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
    ]
    _named: dict[str, TokenLike | None]
    _extra: list[TokenLike]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)  # users' subclasses may name tokens before they call __init__
        vars(self).update(_named=dict.fromkeys(cls.SPECIAL_TOKENS_ATTRIBUTES), _extra=[])
        return self

    def _take_named_tokens(self, settings: dict[str, Any]) -> None:
        """Move the tokens out of a constructor's keywords. Any `x_token` that holds one makes a new name."""
        extra: dict[str, TokenLike] = {}
        for key in (*reversed(EXTRA_NAMES), "model_specific_special_tokens"):
            if isinstance(tokens := settings.pop(key, None) or [], Mapping):
                self._named.update({name: _token(token, name) for name, token in tokens.items()})
            else:
                extra |= {str(token): _token(token, f"each of {key}") for token in checks.items(tokens, key)}
        self._extra = list(extra.values()) or self._extra
        for name, value in list(settings.items()):
            if name in self._named or (name.endswith("_token") and is_token(value)):
                self._named[name] = checks.optional(_token)(settings.pop(name), name)

    def __getattr__(self, name: str) -> Any:
        if (role := name.removesuffix("_id")) in vars(self).get("_named", ()):
            if (token := self._named[role]) is None:
                return None
            return str(token) if role == name else self.convert_tokens_to_ids(str(token))
        if (role := name.removesuffix("_ids")) in EXTRA_NAMES:
            tokens = list(map(str, self._extra))
            return tokens if role == name else self.convert_tokens_to_ids(tokens)
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if (role := name.removesuffix("_id")) in self._named:
            token = value if role == name or value is None else self._known_token(value, name)
            name, value = "_named", self._named | {role: checks.optional(_token)(token, name)}
        elif (role := name.removesuffix("_ids")) in EXTRA_NAMES:
            given = checks.items(value or [], name)
            tokens = given if role == name else [self._known_token(id, name) for id in given]
            name, value = "_extra", [_token(token, f"each of {role}") for token in tokens]
        super().__setattr__(name, value)

    def _known_token(self, id: Any, name: str) -> str:
        if (token := self._token_of(checks.count(id, name))) is None:
            raise InvalidValueError(f"{name} cannot be {id}: no token has that id. Use add_special_tokens to make one.")
        return token

    # What a subclass provides

    def _id_of(self, token: str) -> int | None:
        raise NotImplementedError

    def _token_of(self, id: int) -> str | None:
        raise NotImplementedError

    def _add_entries(self, entries: list[Entry]) -> int:
        raise NotImplementedError

    def get_vocab(self) -> dict[str, int]:
        raise NotImplementedError(f"{type(self).__name__} must define get_vocab(self)")

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        raise NotImplementedError

    # The vocabulary

    def get_added_vocab(self) -> dict[str, int]:
        return {token.content: id for id, token in self.added_tokens_decoder.items()}

    @property
    def added_tokens_encoder(self) -> dict[str, int]:
        return self.get_added_vocab()

    def convert_tokens_to_ids(self, tokens: str | Iterable[str] | None) -> Any:
        """The id of a token, or the ids of several. A token that is not known gets the id of `unk_token`."""
        if tokens is None:
            return None
        if not is_token(tokens):
            return [
                id
                if type(token) is str and (id := self._id_of(token)) is not None
                else self.convert_tokens_to_ids(token)
                for token in checks.items(tokens, "tokens")
            ]
        if (id := self._id_of(str(tokens))) is None and self.unk_token is not None:
            return self._id_of(self.unk_token)
        return id

    def convert_ids_to_tokens(self, ids: int | Iterable[int], skip_special_tokens: bool = False) -> Any:
        given = ids.tolist() if hasattr(ids, "tolist") else ids
        if isinstance(given, int):
            return self._token_of(given)
        skipped = set(self.all_special_ids) if skip_special_tokens else ()
        return [self._token_of(id) for id in map(operator.index, checks.items(given, "ids")) if id not in skipped]

    def add_tokens(self, new_tokens: TokenLike | Iterable[TokenLike], special_tokens: bool = False) -> int:
        """Add tokens that are matched whole in the text. Returns how many were new or changed."""
        tokens = [new_tokens] if is_token(new_tokens) else checks.items(new_tokens or [], "new_tokens")
        return self._add_entries([Entry.of(token, special=special_tokens) for token in tokens])

    # Special tokens

    def add_special_tokens(
        self,
        special_tokens_dict: Mapping[str, Any],
        replace_extra_special_tokens: bool = True,
        *,
        replace_additional_special_tokens: bool = True,
    ) -> int:
        """Name tokens, as in `{"pad_token": "[PAD]"}`, and add those that the vocabulary lacks."""
        if not isinstance(special_tokens_dict, Mapping):
            raise checks.wrong_type(special_tokens_dict, "special_tokens_dict", 'a dict like {"pad_token": "[PAD]"}')
        named, extra, tokens = {}, [], []
        for name, value in special_tokens_dict.items():
            if name in EXTRA_NAMES:
                extra = [_token(token, f"each of {name}") for token in checks.items(value, name)]
                tokens += extra
            elif name in self._named:
                named[name] = _token(value, name)
                tokens.append(named[name])
            else:
                names = ", ".join([*self._named, *EXTRA_NAMES])
                raise InvalidValueError(f"{name!r:.80} is not the name of a special token. The names are {names}.")
        count = self.add_tokens(tokens, special_tokens=True)
        replace = extra and replace_extra_special_tokens and replace_additional_special_tokens
        self._named = self._named | named
        self._extra = list({str(token): token for token in (extra if replace else self._extra + extra)}.values())
        return count

    def _add_stated_tokens(self, numbered: Mapping[Any, Any] | None) -> None:
        """Add the tokens that a configuration lists by id, and then the special ones that are still missing."""
        added, special = self.get_added_vocab(), {str(token): token for token in self.all_special_tokens_extended}
        entries = []
        for id, token in (numbered or {}).items():
            if not isinstance(token, str):
                entry = Entry.of(token)
                entries.append(entry._replace(id=int(id), special=entry.special or entry.content in special))
            elif token not in added:  # a bare str says nothing of the flags, so those that are known stand
                entries.append(Entry.of(special.get(token, token), special=token in special)._replace(id=int(id)))
        self._add_entries(sorted(entries))
        self.sanitize_special_tokens()

    def sanitize_special_tokens(self) -> int:
        """Add the special tokens that are named but not yet matched in text."""
        added = self.get_added_vocab()
        missing = [token for token in self.all_special_tokens_extended if str(token) not in added]
        return self.add_tokens(missing, special_tokens=True)

    @property
    def special_tokens_map_extended(self) -> dict[str, TokenLike]:
        return {name: token for name, token in self._named.items() if token is not None}

    @property
    def special_tokens_map(self) -> dict[str, str]:
        return {name: str(token) for name, token in self.special_tokens_map_extended.items()}

    @property
    def all_special_tokens_extended(self) -> list[TokenLike]:
        tokens: dict[str, TokenLike] = {}
        for token in (*self.special_tokens_map_extended.values(), *self._extra):
            tokens.setdefault(str(token), token)
        return list(tokens.values())

    @property
    def all_special_tokens(self) -> list[str]:
        return list(map(str, self.all_special_tokens_extended))

    @property
    def all_special_ids(self) -> list[int]:
        return [self.convert_tokens_to_ids(token) for token in self.all_special_tokens]
