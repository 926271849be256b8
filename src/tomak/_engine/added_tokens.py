"""Tokens that are found in the text before the model sees it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tomak import _kernel
from tomak._support import checks, fast_json
from tomak._support.named_tuple import NamedTuple
from tomak._support.pickling import public
from tomak.errors import InvalidValueError

FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_LONGEST = 32_767  # a search can take this many steps at each character of a text


@public("tomak")
class AddedToken:
    """A token with rules for matching it.

    `single_word` refuses a match inside a word. `lstrip` and `rstrip` absorb the spaces beside it.
    `normalized` searches the normalized text, and by default is the opposite of `special`.
    Decoding can skip `special` tokens.

    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    >>> words.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> words.add_tokens([AddedToken("ox", single_word=True)])
    1
    >>> words.encode("fox ox").tokens
    ['fox', 'ox']
    """

    def __init__(
        self,
        content: str | None = None,
        single_word: bool = False,
        lstrip: bool = False,
        rstrip: bool = False,
        normalized: bool | None = None,
        special: bool = False,
        **unknown: Any,
    ) -> None:
        checks.ignore(unknown, "AddedToken")
        self.content = checks.text("" if content is None else content, "content")
        self.single_word, self.special = checks.flag(single_word, "single_word"), checks.flag(special, "special")
        self.lstrip, self.rstrip = checks.flag(lstrip, "lstrip"), checks.flag(rstrip, "rstrip")
        self._normalized = checks.optional(checks.flag)(normalized, "normalized")

    @property
    def normalized(self) -> bool:
        return not self.special if self._normalized is None else self._normalized

    @normalized.setter
    def normalized(self, value: bool) -> None:
        self._normalized = checks.flag(value, "normalized")

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("content", *FLAGS)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        AddedToken.__init__(self, **state)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AddedToken) and self.__getstate__() == other.__getstate__()

    def __lt__(self, other: AddedToken) -> bool:
        return self.content < str(other)

    def __hash__(self) -> int:
        return hash(self.content)

    def __str__(self) -> str:
        return self.content

    def __repr__(self) -> str:
        flags = ", ".join(f"{name}={getattr(self, name)}" for name in (*FLAGS[2::-1], *FLAGS[3:]))
        return f"AddedToken({fast_json.dumps(self.content).decode()}, {flags})"


class Entry(NamedTuple):
    """An added token as a tokenizer holds it; the fields are those of tokenizer.json."""

    id: int
    content: str
    single_word: bool
    lstrip: bool
    rstrip: bool
    normalized: bool
    special: bool

    @staticmethod
    def of(token: Any, *, special: bool = False) -> Entry:
        """From a string, or from an AddedToken of ours or of `tokenizers`. The id is yet to be set."""
        if isinstance(token, str):
            return Entry(-1, checks.text(token, "a token"), False, False, False, not special, special)
        if not all(hasattr(token, name) for name in ("content", *FLAGS)):
            raise checks.wrong_type(token, "each token", "a str or an AddedToken")
        flags = {name: bool(getattr(token, name)) for name in FLAGS}
        if special:
            flags |= {"special": True, "normalized": bool(getattr(token, "_normalized", token.normalized))}
        return Entry(-1, checks.text(token.content, "content"), **flags)

    @property
    def minds_neighbours(self) -> bool:
        return self.single_word or self.lstrip or self.rstrip

    def to_token(self) -> AddedToken:
        return AddedToken(*self[1:])


class AddedVocabulary:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        """`entries` are another's, and keep their ids whatever the model says."""
        self.by_id = {entry.id: entry for entry in entries}
        self.by_content = {entry.content: entry for entry in self.by_id.values()}
        self.may_be_normalized = any(entry.normalized for entry in self.by_id.values())
        self._id_limit = max(self.by_id, default=-1) + 1
        self._counted_for: _kernel.Vocabulary | None = None
        self._beyond = 0

    def count_beyond(self, vocabulary: _kernel.Vocabulary) -> int:
        """How many of these tokens the vocabulary lacks. `add` keeps the count, for callers who ask after each."""
        if self._counted_for is not vocabulary:
            self._beyond = sum(vocabulary.id(content) is None for content in self.by_content)
            self._counted_for = vocabulary
        return self._beyond

    def entries(self) -> list[Entry]:
        return sorted(self.by_id.copy().values())

    def add(self, entries: Iterable[Entry], vocabulary: _kernel.Vocabulary) -> int:
        """Add all or none, and return how many were new or changed.

        A known token keeps its id. A new one gets the id that it states if that is free, or else the next.
        """
        changes: dict[str, Entry] = {}
        taken: set[int] = set()
        limit, count = max(self._id_limit, vocabulary.id_limit), 0
        for entry in entries:
            known = changes.get(entry.content) or self.by_content.get(entry.content)
            id = known.id if known else vocabulary.id(entry.content)
            if id is None or (not known and (id in taken or id in self.by_id)):  # the latter after a change of model
                free = entry.id >= 0 and entry.id not in taken and entry.id not in self.by_id
                id = entry.id if free and vocabulary.token(entry.id) is None else limit
            if id >= _kernel.ID_LIMIT:
                raise InvalidValueError(
                    f"The token {entry.content!r:.80} has the id {id:,}; ids end at {_kernel.ID_LIMIT - 1:,}"
                )
            if len(entry.content) > _LONGEST:
                raise InvalidValueError(
                    f"The token {entry.content[:40]!r}... is too long: an added token may have {_LONGEST:,} characters"
                )
            entry = entry if entry.id == id else Entry(id, *entry[1:])
            if entry.content and entry != known:
                changes[entry.content] = entry
                taken.add(id)
                limit, count = max(limit, id + 1), count + 1
        if changes:
            if (counted := self._counted_for) is not None:
                self._beyond += sum(new not in self.by_content and counted.id(new) is None for new in changes)
            self.may_be_normalized |= any(entry.normalized for entry in changes.values())
            self.by_content.update(changes)
            self.by_id.update({entry.id: entry for entry in changes.values()})
            self._id_limit = max(self._id_limit, max(taken) + 1)
        return count
