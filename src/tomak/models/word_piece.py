from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from tomak import _kernel
from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._support.files import PathLike, read_lines
from tomak._text import unicode
from tomak._text.token import CharToken
from tomak.errors import InvalidValueError
from tomak.models.base import Banned, TableModel, make_vocabulary


class WordPiece(TableModel, name="WordPiece"):
    """Takes the longest token again and again. At a dead end the whole word is unknown.

    >>> model = WordPiece({"[UNK]": 0, "un": 1, "##a": 2, "##able": 3})
    >>> [token.value for token in model.tokenize("unable")]
    ['un', '##able']
    """

    unk_token = Setting(checks.text)
    continuing_subword_prefix = Setting(checks.text)
    max_input_chars_per_word = Setting(checks.whole(0, 2**63))

    def __init__(
        self,
        vocab: Mapping[str, int] | PathLike | None = None,
        unk_token: str = "[UNK]",
        max_input_chars_per_word: int = 100,
        continuing_subword_prefix: str = "##",
        **unknown: Any,
    ) -> None:
        checks.ignore(unknown, "WordPiece")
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

    def to_files(self) -> dict[str, bytes]:
        vocab, spaces = self.get_vocab(), unicode.char_set("white_space").chars()
        for line, (token, id) in enumerate(vocab.items()):
            if id != line or "\n" in token or token != token.rstrip(spaces) or (not token and id == len(vocab) - 1):
                raise InvalidValueError(
                    f"vocab.txt cannot hold the token {token!r} with id {id}: it needs ids without gaps, and tokens "
                    "without line breaks or final spaces, and the last cannot be empty. Save the whole tokenizer."
                )
        return {"vocab.txt": "".join(f"{token}\n" for token in vocab).encode()}

    def tokenize_word(self, word: str, banned: Banned) -> list[CharToken]:
        tokens: list[CharToken] = []
        start = 0
        while start < len(word) <= self.max_input_chars_per_word:
            for end in range(len(word), start, -1):
                token = (self.continuing_subword_prefix if start else "") + word[start:end]
                if (id := self.allowed_id(token, banned)) is not None:
                    tokens.append(CharToken(id, token, start, end))
                    start = end
                    break
            else:
                break
        if start < len(word):
            return [CharToken(self._unknown_id(self.unk_token), self.unk_token, 0, len(word))]
        return tokens

    def kernel_model(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        if alphabet:
            return None
        unknown, prefix = self._native_unknown(self.unk_token), self.continuing_subword_prefix
        return _kernel.word_piece(self.kernel_vocabulary, unknown, prefix, self.max_input_chars_per_word, [*banned])
