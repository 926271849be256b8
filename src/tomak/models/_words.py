"""WordLevel and WordPiece: the models that are nothing but a vocabulary."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from tomak import _checks, _kernel
from tomak._block import Setting
from tomak._files import PathLike, read_lines
from tomak._text import unicode
from tomak._text.token import CharToken
from tomak.errors import InvalidValueError
from tomak.models._base import Banned, TableModel, make_vocabulary, read_vocab_json, vocab_json


class WordLevel(TableModel, name="WordLevel"):
    """Each word is one token, or else the unknown one."""

    unk_token = Setting(_checks.text)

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

    def _files(self) -> dict[str, bytes]:
        return {"vocab.json": vocab_json(self)}

    def _tokenize(self, word: str, banned: Banned) -> list[CharToken]:
        if (id := self._id(word, banned)) is None:
            return [CharToken(self._unknown_id(self.unk_token), self.unk_token, 0, len(word))]
        return [CharToken(id, word, 0, len(word))]

    def _native(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        return (
            None if alphabet else _kernel.word_level(self._vocabulary, self._native_unknown(self.unk_token), [*banned])
        )


class WordPiece(TableModel, name="WordPiece"):
    """Takes the longest token again and again. At a dead end the whole word is unknown.

    >>> model = WordPiece({"[UNK]": 0, "un": 1, "##a": 2, "##able": 3})
    >>> [token.value for token in model.tokenize("unable")]
    ['un', '##able']
    """

    unk_token = Setting(_checks.text)
    continuing_subword_prefix = Setting(_checks.text)
    max_input_chars_per_word = Setting(_checks.whole(0, 2**63))

    def __init__(
        self,
        vocab: Mapping[str, int] | PathLike | None = None,
        unk_token: str = "[UNK]",
        max_input_chars_per_word: int = 100,
        continuing_subword_prefix: str = "##",
        **unknown: Any,
    ) -> None:
        _checks.ignore(unknown, "WordPiece")
        self.unk_token, self.continuing_subword_prefix = unk_token, continuing_subword_prefix
        self.max_input_chars_per_word = max_input_chars_per_word
        self._set_vocabulary(
            make_vocabulary(self.read_file(vocab) if isinstance(vocab, str | os.PathLike) else vocab or {})
        )

    @staticmethod
    def read_file(vocab: PathLike) -> dict[str, int]:
        """Read a vocab.txt, in which a token's id is its line number."""
        spaces, lines = unicode.char_set("white_space").chars(), read_lines(vocab)
        if len(lines) == 1:  # a token may hold a CR, but not where those are the only line ends
            lines = lines[0].split("\r")
        while lines and not lines[-1].strip(" \t"):
            lines.pop()
        return {line.rstrip(spaces): id for id, line in enumerate(lines)}

    @classmethod
    def from_file(cls, vocab: PathLike, **kwargs: Any) -> WordPiece:
        return cls(cls.read_file(vocab), **kwargs)

    def _files(self) -> dict[str, bytes]:
        vocab, spaces = self.get_vocab(), unicode.char_set("white_space").chars()
        for line, (token, id) in enumerate(vocab.items()):
            if id != line or "\n" in token or token != token.rstrip(spaces) or (not token and id == len(vocab) - 1):
                raise InvalidValueError(
                    f"vocab.txt cannot hold the token {token!r} with id {id}: it needs ids without gaps, and tokens "
                    "without line breaks or final spaces, and the last cannot be empty. Save the whole tokenizer."
                )
        return {"vocab.txt": "".join(f"{token}\n" for token in vocab).encode()}

    def _tokenize(self, word: str, banned: Banned) -> list[CharToken]:
        tokens: list[CharToken] = []
        start = 0
        while start < len(word) <= self.max_input_chars_per_word:
            for end in range(len(word), start, -1):
                token = (self.continuing_subword_prefix if start else "") + word[start:end]
                if (id := self._id(token, banned)) is not None:
                    tokens.append(CharToken(id, token, start, end))
                    start = end
                    break
            else:
                break
        if start < len(word):
            return [CharToken(self._unknown_id(self.unk_token), self.unk_token, 0, len(word))]
        return tokens

    def _native(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        if alphabet:
            return None
        unknown, prefix = self._native_unknown(self.unk_token), self.continuing_subword_prefix
        return _kernel.word_piece(self._vocabulary, unknown, prefix, self.max_input_chars_per_word, [*banned])
