from __future__ import annotations

import heapq
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tomak import _checks, _kernel
from tomak._block import Setting, Spec
from tomak._files import PathLike, read_lines, reading
from tomak._steps import Cuts
from tomak._text import unicode
from tomak._text.charset import EVERYTHING, CharSet, Codes
from tomak._text.token import CharToken
from tomak.errors import InvalidValueError
from tomak.models._base import BYTE_TOKENS, Banned, TableModel, is_path, make_vocabulary, read_vocab_json, vocab_json

if TYPE_CHECKING:
    import random

_optional_text = _checks.optional(_checks.text)


class BPE(TableModel, name="BPE"):
    """Starts from characters, and applies one merge at a time: the earliest in the list, then the leftmost.

    `dropout` skips each merge with that probability; `seed` makes the series of results repeatable.
    `cache_capacity` is accepted and has no effect.

    >>> model = BPE({"a": 0, "b": 1, "ab": 2, "aba": 3}, [("ab", "a"), ("a", "b")])
    >>> [token.value for token in model.tokenize("abab")]
    ['aba', 'b']
    """

    dropout = Setting(_checks.optional(_checks.probability))
    unk_token = Setting(_optional_text)
    continuing_subword_prefix = Setting(_optional_text)
    end_of_word_suffix = Setting(_optional_text)
    fuse_unk = Setting(_checks.flag)
    byte_fallback = Setting(_checks.flag)
    ignore_merges = Setting(_checks.flag)
    seed = Setting(_checks.optional(_checks.whole(0, 2**63 - 1)))
    _merges: Codes  # a row of left, right and resulting id for each merge

    def __init__(
        self,
        vocab: Mapping[str, int] | PathLike | None = None,
        merges: Iterable[tuple[str, str]] | PathLike | None = None,
        cache_capacity: int | None = None,
        dropout: float | None = None,
        unk_token: str | None = None,
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        fuse_unk: bool | None = None,
        byte_fallback: bool = False,
        ignore_merges: bool = False,
        *,
        seed: int | None = None,
    ) -> None:
        if (vocab is None) != (merges is None) or is_path(vocab) != is_path(merges):
            raise InvalidValueError("vocab and merges go together: pass both as data, both as paths, or neither")
        self.dropout, self.seed, self.unk_token = dropout, seed, unk_token
        self.continuing_subword_prefix, self.end_of_word_suffix = continuing_subword_prefix, end_of_word_suffix
        self.fuse_unk, self.byte_fallback, self.ignore_merges = fuse_unk or False, byte_fallback, ignore_merges
        if is_path(vocab):
            vocab, merges = self.read_file(str(vocab), str(merges))
        self._load_tables({"vocab": vocab or {}, "merges": merges or []})

    @staticmethod
    def read_file(vocab: PathLike, merges: PathLike) -> tuple[dict[str, int], list[tuple[str, str]]]:
        """Read a vocab.json and a merges.txt."""
        tokens, lines = read_vocab_json(vocab), read_lines(merges)
        with reading(merges):
            return tokens, _split_merges(lines)

    @classmethod
    def from_file(cls, vocab: PathLike, merges: PathLike, **kwargs: Any) -> BPE:
        return cls(*cls.read_file(vocab, merges), **kwargs)

    def _load_tables(self, spec: Spec) -> None:
        vocabulary, merges = make_vocabulary(spec.get("vocab")), _checks.items(spec.get("merges"), "merges")
        if vocabulary.id_limit > _kernel.BPE_ID_LIMIT:
            raise InvalidValueError(
                f"vocab has the id {vocabulary.id_limit - 1:,}; BPE ids end at {_kernel.BPE_ID_LIMIT - 1:,}"
            )
        if merges and isinstance(merges[0], str):
            merges = _split_merges(merges)
        self._merges = vocabulary.resolve_merges(merges, len((self.continuing_subword_prefix or "").encode()))
        self._set_vocabulary(vocabulary)

    def _merge_pairs(self) -> list[tuple[str, str]]:
        tokens = {id: token for token, id in self.get_vocab().items()}
        return [(tokens[left], tokens[right]) for left, right in self._merges[:, :2].tolist()]

    def _tables(self) -> Spec:
        return super()._tables() | {"merges": self._merge_pairs()}

    def _to_spec(self) -> Spec:
        return {key: value for key, value in super()._to_spec().items() if key != "seed" or value is not None}

    def _files(self) -> dict[str, bytes]:
        lines = [f"{left} {right}" for left, right in self._merge_pairs()]
        for line in lines:
            if line.count(" ") > 1 or "\n" in line or line.endswith("\r") or line.startswith("#version"):
                raise InvalidValueError(f"merges.txt cannot hold the merge {line!r}. Save the whole tokenizer instead.")
        return {"vocab.json": vocab_json(self), "merges.txt": "\n".join(["#version: 0.2", *lines, ""]).encode()}

    def _first_symbols(self, word: str) -> list[CharToken]:
        """A character that the vocabulary lacks becomes bytes, or else unknown, or else nothing."""
        symbols: list[CharToken] = []
        unknown: list[CharToken] = []  # written only at the next known character, so bytes overtake it
        for at, char in enumerate(word):
            token = ((self.continuing_subword_prefix or "") if at else "") + char
            token += (self.end_of_word_suffix or "") if at == len(word) - 1 else ""
            if (id := self._vocabulary.id(token)) is not None:
                symbols += [*unknown, CharToken(id, token, at, at + 1)]
                unknown = []
            elif self.byte_fallback and (spelled := self._byte_tokens(token, at, at + 1)):
                symbols += spelled
            elif unknown and self.fuse_unk:
                unknown = [unknown[0]._replace(end=at + 1)]
            elif self.unk_token is not None:
                symbols += unknown
                unknown = [CharToken(self._unknown_id(self.unk_token), self.unk_token, at, at + 1)]
        return symbols + unknown

    def _merge(self, symbols: dict[int, CharToken], banned: Banned) -> Iterator[int]:
        """Merge `symbols`, keyed by their first position, in place. Yields each merge's rank once it is made."""
        ranks = self._remember("ranks", lambda: {(a, b): rank for rank, (a, b, _) in enumerate(self._merges.tolist())})
        following, preceding = {at: at + 1 for at in symbols}, {at: at - 1 for at in symbols}

        def candidates(*places: int) -> list[tuple[int, int]]:
            pairs = [
                (at, symbols[at].id, symbols[following[at]].id)
                for at in places
                if at in symbols and following[at] in symbols
            ]
            found = [(ranks[left, right], at) for at, left, right in pairs if (left, right) in ranks]
            return [(rank, at) for rank, at in found if self._merges.item(rank, 2) not in banned]

        queue, skipped = sorted(candidates(*symbols)), []
        while queue:
            rank, at = candidate = heapq.heappop(queue)
            if candidate not in candidates(at):
                continue
            if self.dropout and self._random().random() < self.dropout:
                skipped.append(candidate)
                continue
            left, right, id = symbols[at], symbols.pop(following[at]), self._merges.item(rank, 2)
            symbols[at] = CharToken(id, self._vocabulary.token(id) or "", left.start, max(left.end, right.end))
            following[at] = following[following[at]]
            preceding[following[at]] = at
            for candidate in skipped + candidates(preceding[at], at):
                heapq.heappush(queue, candidate)
            skipped = []
            yield rank

    @property
    def _takes_whole_words(self) -> bool:
        return self.ignore_merges and not self.dropout

    def _tokenize(self, word: str, banned: Banned) -> list[CharToken]:
        if self._takes_whole_words and (id := self._id(word, banned)) is not None:
            return [CharToken(id, word, 0, len(word))]
        symbols = dict(enumerate(self._first_symbols(word)))
        for _ in self._merge(symbols, banned):
            pass
        return list(symbols.values())

    def _is_random(self) -> bool:
        return bool(self.dropout)

    def _random(self) -> random.Random:
        import random

        # Without a seed, forked workers must not repeat each other.
        return self._remember(("random", self.seed is None and os.getpid()), lambda: random.Random(self.seed))

    def _next_seed(self) -> int:
        return self._random().getrandbits(64)

    def _native(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        prefix, suffix = self.continuing_subword_prefix or "", self.end_of_word_suffix or ""
        if alphabet and (prefix or suffix):
            return None
        lacks_bytes = any(self._vocabulary.id(char) is None for char in alphabet)
        if lacks_bytes and (self.unk_token is not None or self.byte_fallback):
            return None
        return _kernel.bpe(
            self._vocabulary,
            self._merges,
            unknown=None if self.unk_token is None else self._native_unknown(self.unk_token),
            fuse_unknown=self.fuse_unk,
            fallback=self._native_byte_tokens(self.byte_fallback),
            prefix=prefix,
            suffix=suffix,
            whole_words=self._takes_whole_words,
            dropout=self.dropout or 0,
            alphabet=alphabet,
            banned=[*banned],
        )

    def _cuts(self, banned: Banned) -> Cuts:
        """Between two characters that no merge joins, each of which is a token or falls back to inert bytes."""
        vocabulary = self._vocabulary
        if (
            self.continuing_subword_prefix
            or self.end_of_word_suffix
            or self.ignore_merges
            or not vocabulary.ids_are_unique
        ):
            return Cuts()
        byte_ids = [id for id in map(vocabulary.id, BYTE_TOKENS) if id is not None]
        merging = np.zeros(vocabulary.id_limit, bool)
        merging[self._merges[:, :2]] = True
        known = EVERYTHING
        if not (self.byte_fallback and len(byte_ids) == 256 and not merging[byte_ids].any()):
            known = CharSet.of("".join(token for token in vocabulary.tokens() if len(token) == 1))
        befores, afters = vocabulary.junctions(self._merges).T
        letters = unicode.char_set("p:alphabetic")
        groups = [(known, CharSet.of(" ▁Ġ")), (letters, ~letters), (~letters, letters), (known, known)]
        rules = [(known, known - CharSet.of(afters))]
        for left, right in groups:
            rules.append(((left & known) - CharSet.of(befores[right.holds(afters)]), right & known))
        return Cuts(rules)


def _split_merges(lines: list[Any]) -> list[tuple[str, str]]:
    pairs = []
    for number, line in enumerate(lines, 1):
        try:
            if not line.startswith("#version"):
                left, right = line.split(" ")
                pairs.append((left, right))
        except (AttributeError, ValueError):
            raise InvalidValueError(
                f"line {number} of the merges is {line!r:.80}; write two tokens and one space"
            ) from None
    return pairs
