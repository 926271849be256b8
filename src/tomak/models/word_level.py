from __future__ import annotations

import os
from collections.abc import Mapping

from tomak import _kernel
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._support.files import PathLike
from tomak._text.token import CharToken
from tomak.models.base import Banned, TableModel, make_vocabulary, read_vocab_json, vocab_json


class WordLevel(TableModel, name="WordLevel"):
    """Each word is one token, or else the unknown one.

    >>> [token.id for token in WordLevel({"?": 0, "fox": 1}, unk_token="?").tokenize("cub")]
    [0]
    """

    unk_token = Setting(checks.text)

    def __init__(self, vocab: Mapping[str, int] | PathLike | None = None, unk_token: str | None = None) -> None:
        self.unk_token = "<unk>" if unk_token is None else unk_token
        self._set_vocabulary(
            make_vocabulary(self.read_file(vocab) if isinstance(vocab, str | os.PathLike) else vocab or {})
        )

    @staticmethod
    def read_file(vocab: PathLike) -> dict[str, int]:
        return read_vocab_json(vocab)

    @classmethod
    def from_file(cls, vocab: PathLike, unk_token: str | None = None) -> WordLevel:
        return cls(cls.read_file(vocab), unk_token)

    def to_files(self) -> dict[str, bytes]:
        return {"vocab.json": vocab_json(self)}

    def tokenize_word(self, word: str, banned: Banned) -> list[CharToken]:
        if (id := self.allowed_id(word, banned)) is None:
            return [CharToken(self._unknown_id(self.unk_token), self.unk_token, 0, len(word))]
        return [CharToken(id, word, 0, len(word))]

    def kernel_model(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        return (
            None
            if alphabet
            else _kernel.word_level(self.kernel_vocabulary, self._native_unknown(self.unk_token), [*banned])
        )
