"""The base for tokenizers that users write in Python."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from tomak._engine.added_tokens import AddedToken, Entry
from tomak._support import checks
from tomak._support.files import read_bytes
from tomak.errors import InvalidValueError, MissingFileError
from tomak.pretrained._base import PreTrainedTokenizerBase
from tomak.pretrained._folder import SavedTokenizer
from tomak.pretrained._id_lists import Ids, gather
from tomak.pretrained._inputs import InputError, as_list, is_pair, read_inputs
from tomak.pretrained._options import Options, Request, warn_of_unknown
from tomak.pretrained.batch_encoding import BatchEncoding

if TYPE_CHECKING:
    from tomak.chat import AddedTokens, Chat

T = TypeVar("T", bound="PreTrainedTokenizer")
# For each `special_tokens_pattern`: the named tokens before the texts, between them and after them.
_PATTERNS: dict[str | None, tuple[str, str, str]] = {
    None: ("", "", ""),
    "none": ("", "", ""),
    "cls_sep": ("cls", "sep", "sep"),
    "cls_double_sep": ("cls", "sep sep", "sep"),
    "eos": ("", "eos", "eos"),
    "bos": ("bos", "bos", ""),
    "bos_eos": ("bos", "eos", "eos"),
}


class PreTrainedTokenizer(PreTrainedTokenizerBase):
    """Subclass this and write `_tokenize` and `get_vocab`. Set up the vocabulary before calling `__init__`.

    Also yours to override: `_convert_token_to_id`, `_convert_id_to_token`, `convert_tokens_to_string` and
    `build_inputs_with_special_tokens`; and, for saving and loading, `save_vocabulary` with `vocab_files_names`.
    """

    _added: dict[str, Entry]
    _optional_files: ClassVar[tuple[str, ...] | None] = None  # if set, all other `vocab_files_names` must be there

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)
        self._added = {}
        return self

    def __init__(self, **settings: Any) -> None:
        self.special_tokens_pattern = settings.get("special_tokens_pattern")
        if self.special_tokens_pattern not in _PATTERNS:
            raise InvalidValueError(
                f"special_tokens_pattern must be one of {list(_PATTERNS)}, not {self.special_tokens_pattern!r:.80}. "
                "For any other, override build_inputs_with_special_tokens."
            )
        super().__init__(**settings)

    @classmethod
    def _from_folder(cls: type[T], folder: SavedTokenizer, inputs: Iterable[Any] = ()) -> T:
        if folder.gguf_file:
            raise InvalidValueError(f"{cls.__name__} cannot read a gguf_file. Load it with AutoTokenizer.")
        if cls._optional_files is not None:
            for keyword, name in cls.vocab_files_names.items():
                if keyword not in (*cls._optional_files, *folder.overrides) and folder.find(name) is None:
                    raise MissingFileError(f"{folder.source} has no {name}, which {cls.__name__} needs.")
        return super()._from_folder(folder, inputs)

    # For subclasses

    def _tokenize(self, text: str) -> list[str]:
        """The tokens of a text that has no added tokens in it."""
        raise NotImplementedError(f"{type(self).__name__} must define _tokenize(self, text)")

    def _convert_token_to_id(self, token: str) -> int | None:
        return self._tables()[0].get(token)

    def _convert_id_to_token(self, index: int) -> str | None:
        return self._tables()[1].get(index)

    def _tables(self) -> tuple[dict[str, int], dict[int, str]]:
        if (tables := vars(self).get("_cached_tables")) is None:
            vocab = dict(self.get_vocab())
            tables = vars(self)["_cached_tables"] = vocab, {id: token for token, id in vocab.items()}
        return tables

    def prepare_for_tokenization(
        self, text: str, is_split_into_words: bool = False, **keywords: Any
    ) -> tuple[str, dict[str, Any]]:
        """Change a text before it is split. Returns it with the keywords that were not used."""
        return text, keywords

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return " ".join(tokens)

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str, ...]:
        raise NotImplementedError(
            f"{type(self).__name__} must define save_vocabulary(self, save_directory, filename_prefix)"
        )

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        before, middle, after = (
            [getattr(self, f"{role}_token_id") for role in roles.split()]
            for roles in _PATTERNS[self.special_tokens_pattern]
        )
        if None in before + middle + after:
            raise InvalidValueError(f"special_tokens_pattern={self.special_tokens_pattern!r} needs those tokens set.")
        return [*before, *token_ids_0, *(() if token_ids_1 is None else (*middle, *token_ids_1)), *after]

    # The vocabulary

    @property
    def vocab_size(self) -> int:
        return len(self.get_vocab())

    def __len__(self) -> int:
        return len(self.get_vocab().keys() | self._added.keys())

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {entry.id: entry.to_token() for entry in sorted(self._added.values())}

    def _id_of(self, token: str) -> int | None:
        return entry.id if (entry := self._added.get(token)) else self._convert_token_to_id(token)

    def _token_of(self, id: int) -> str | None:
        added = self._matcher()[1]
        return added[id] if id in added else self._convert_id_to_token(id)

    def _add_entries(self, entries: list[Entry]) -> int:
        if not entries:
            return 0
        vocab = {**self.get_vocab(), **self.get_added_vocab()}
        added, taken, before = dict(self._added), set(vocab.values()), len(vocab)
        limit = max(taken, default=-1) + 1
        for entry in filter(lambda entry: entry.content, entries):
            id = vocab.setdefault(entry.content, entry.id if entry.id >= 0 and entry.id not in taken else limit)
            taken.add(id)
            limit = max(limit, id + 1)
            if entry.special or entry.content not in added:
                added[entry.content] = entry._replace(id=id)
        self._added = added
        return len(vocab) - before

    def _vocabulary_state(self) -> object:
        return self._added

    def _matcher(self) -> tuple[re.Pattern[str], dict[int, str]]:
        """A pattern that finds the added tokens, longest first, and their texts by id."""
        added, known = self._added, vars(self).get("_cached_matcher")
        if known is None or known[0] is not added:
            choices = [
                rf"(?<!\w){re.escape(token)}(?!\w)" if added[token].single_word else re.escape(token)
                for token in sorted(added, key=len, reverse=True)
            ]
            pattern = re.compile(f"({'|'.join(choices) or '(?!)'})")
            known = vars(self)["_cached_matcher"] = added, pattern, {each.id: each.content for each in added.values()}
        return known[1], known[2]

    # Encoding and decoding

    def tokenize(self, text: str, split_special_tokens: bool | None = None, **keywords: Any) -> list[str]:
        text, unused = self.prepare_for_tokenization(checks.text(text, "text"), **keywords)
        warn_of_unknown(unused, Request._fields)
        if self.split_special_tokens if split_special_tokens is None else split_special_tokens:
            return list(self._tokenize(text))
        return list(self._tokens_around(self._matcher()[0].split(text)))

    def _tokens_around(self, parts: list[str]) -> Iterator[str]:
        """`parts` are plain texts and added tokens by turns."""
        for at, part in enumerate(parts):
            if at % 2:
                yield part
                continue
            if at and self._added[parts[at - 1]].rstrip:
                part = part.lstrip()
            if at + 1 < len(parts) and self._added[parts[at + 1]].lstrip:
                part = part.rstrip()
            yield from self._tokenize(part) if part else ()

    def _ids(self, text: Any, options: Options, others: dict[str, Any]) -> Ids:
        words = as_list(text, "With is_split_into_words, each text") if options.engine.pre_split else [text]
        if not all(isinstance(word, str) for word in words):
            raise InputError(f"Each text must be a str, not {text!r:.80}")
        keywords = others | {"split_special_tokens": options.split_special_tokens}
        return self._known_ids([token for word in words for token in self.tokenize(word, **keywords)])

    def _known_ids(self, tokens: list[str]) -> Ids:
        ids: list[Any] = self.convert_tokens_to_ids(tokens)
        if None in ids:
            raise InvalidValueError(f"The token {tokens[ids.index(None)]!r:.80} has no id. Add it, or set unk_token.")
        return ids

    def _encode(self, text: Any, pair: Any, options: Options, others: dict[str, Any] | None = None) -> BatchEncoding:
        first, second, batched = read_inputs(text, pair, options.engine.pre_split)
        pairs = zip(first, second, strict=True) if second else (
            item if is_pair(item, options.engine.pre_split) else (item, None) for item in first
        )  # fmt: skip
        ids = [
            (self._ids(one, options, others or {}), None if other is None else self._ids(other, options, others or {}))
            for one, other in pairs
        ]
        return self._gather(ids, batched, options)

    def _gather(self, ids: list[tuple[Ids, Ids | None]], batched: bool, options: Options) -> BatchEncoding:
        return gather(self, ids, batched, options)

    def _added_for_chats(self) -> AddedTokens:
        added, known = self._added, vars(self).get("_cached_added")
        if known is None or known[0] is not added:
            tokens = frozenset((entry.content, entry.special) for entry in added.values())
            known = vars(self)["_cached_added"] = added, tokens
        return known[1]

    def _encode_guarded(self, chats: list[Chat], batched: bool, options: Options) -> BatchEncoding:
        rows = [self._chat_tokens(chat, options.split_special_tokens) for chat in chats]
        return self._gather([(self._known_ids(tokens), None) for tokens in rows], batched, options)

    def _chat_tokens(self, chat: Chat, split_special_tokens: bool) -> list[str]:
        guarded = chat.guarded - {self.unk_token}  # `_tokenize` may give that one for any text
        matches = self._matcher()[0].finditer(chat.text)
        meant = [each for each in matches if each[0] not in chat.guarded or not chat.must_stay_text(*each.span())]
        if split_special_tokens or chat.meant_tokens() is not None:
            tokens = self.tokenize(chat.text, split_special_tokens=split_special_tokens)
        else:
            edges = [0, *(edge for each in meant for edge in each.span()), len(chat.text)]
            parts = [chat.text[start:end] for start, end in pairwise(edges)]
            parts[::2] = [self.prepare_for_tokenization(part)[0] if part else part for part in parts[::2]]
            tokens = list(self._tokens_around(parts))
        if sum(token in guarded for token in tokens) > sum(each[0] in guarded for each in meant):
            raise InvalidValueError(
                f"{type(self).__name__}._tokenize makes a control token of a message's text. "
                "Have it split such a text, or pass sanitize_control_tokens=False if you trust the messages."
            )
        return tokens

    def _decode_rows(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        special = {entry.id for entry in self._added.values() if entry.special} | set(self.all_special_ids)
        kept = ([id for id in ids if not (skip_special_tokens and id in special)] for ids in rows)
        return [
            self.convert_tokens_to_string([token for token in self.convert_ids_to_tokens(ids) if token is not None])
            for ids in kept
        ]

    def _saved_form(self) -> tuple[str, dict[str, bytes]]:
        with tempfile.TemporaryDirectory() as draft:  # so that a failure leaves the real folder as it was
            self.save_vocabulary(draft, filename_prefix=None)
            return type(self).__name__, {path.name: read_bytes(path) for path in sorted(Path(draft).iterdir())}
