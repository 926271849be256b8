from __future__ import annotations

import heapq
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from operator import ne
from typing import Any

from tomak import _kernel
from tomak._blocks.block import Spec
from tomak._blocks.setting import Setting
from tomak._steps import Cuts
from tomak._support import checks, fast_json
from tomak._support.files import PathLike, read_lines, reading
from tomak._text import unicode
from tomak._text.charset import EVERYTHING, CharPairs, CharSet, Codes, as_codes
from tomak._text.token import CharToken
from tomak.errors import InvalidValueError
from tomak.models._seeded import SeededModel
from tomak.models.base import BYTE_TOKENS, Banned, ReadMerges, is_path, make_vocabulary, read_vocab_json, vocab_json

_optional_text = checks.optional(checks.text)


class BPE(SeededModel, name="BPE"):
    """Starts from characters, and applies one merge at a time: the earliest in the list, then the leftmost.

    `dropout` skips each merge with that probability; `seed` makes the series of results repeatable.
    With `rank_by_result`, neighbouring merges that make the same token share a rank, as in tiktoken.
    `cache_capacity` is accepted and has no effect.

    >>> model = BPE({"a": 0, "b": 1, "ab": 2, "aba": 3}, [("ab", "a"), ("a", "b")])
    >>> [token.value for token in model.tokenize("abab")]
    ['aba', 'b']
    """

    dropout = Setting(checks.optional(checks.probability))
    unk_token = Setting(_optional_text)
    continuing_subword_prefix = Setting(_optional_text)
    end_of_word_suffix = Setting(_optional_text)
    fuse_unk = Setting(checks.flag)
    byte_fallback = Setting(checks.flag)
    ignore_merges = Setting(checks.flag)
    rank_by_result = Setting(checks.flag)
    merge_ids: Codes  # the left, the right and the resulting id of each merge, end to end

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
        rank_by_result: bool = False,
        **unknown: Any,
    ) -> None:
        checks.ignore(unknown, "BPE")
        if (vocab is None) != (merges is None) or is_path(vocab) != is_path(merges):
            raise InvalidValueError("vocab and merges go together: pass both as data, both as paths, or neither")
        self.dropout, self.seed, self.unk_token = dropout, seed, unk_token
        self.continuing_subword_prefix, self.end_of_word_suffix = continuing_subword_prefix, end_of_word_suffix
        self.fuse_unk, self.byte_fallback, self.ignore_merges = fuse_unk or False, byte_fallback, ignore_merges
        self.rank_by_result = rank_by_result
        if isinstance(vocab, str | os.PathLike) and isinstance(merges, str | os.PathLike):
            vocab, merges = self.read_file(vocab, merges)
        self.load_tables({"vocab": vocab or {}, "merges": merges or []})

    @staticmethod
    def read_file(vocab: PathLike, merges: PathLike) -> tuple[dict[str, int], list[tuple[str, str]]]:
        """Read a vocab.json and a merges.txt."""
        tokens, lines = read_vocab_json(vocab), read_lines(merges)
        with reading(merges):
            pairs = _split_merges(lines)
            _check_not_cut(tokens, pairs)
        return tokens, pairs

    @classmethod
    def from_file(cls, vocab: PathLike, merges: PathLike, **kwargs: Any) -> BPE:
        return cls(*cls.read_file(vocab, merges), **kwargs)

    def load_tables(self, spec: Spec) -> None:
        vocabulary, merges = make_vocabulary(spec.get("vocab")), spec.get("merges")
        if vocabulary.id_limit > _kernel.BPE_ID_LIMIT:
            raise InvalidValueError(
                f"vocab has the id {vocabulary.id_limit - 1:,}; BPE ids end at {_kernel.BPE_ID_LIMIT - 1:,}"
            )
        self.set_tables(
            vocabulary, merges.ids if isinstance(merges, ReadMerges) else self._resolved(vocabulary, merges)
        )

    def _resolved(self, vocabulary: _kernel.Vocabulary, given: Any) -> Codes:
        merges = checks.items(given, "merges")
        if merges and isinstance(merges[0], str):
            merges = [merge for merge in merges if str(merge)[:8] != "#version"]
        return vocabulary.resolve_merges(merges, len((self.continuing_subword_prefix or "").encode()))

    def set_tables(self, vocabulary: _kernel.Vocabulary, merges: Codes) -> None:
        self.merge_ids = merges
        self._set_vocabulary(vocabulary)

    @property
    def _symbols(self) -> _kernel.Vocabulary:
        """Everything that can take part in a merge."""
        return self.kernel_vocabulary

    @property
    def merge_results(self) -> Codes:
        return self.merge_ids[2::3]

    def merge_rows(self) -> Iterator[tuple[int, int, int]]:
        return zip(self.merge_ids[::3], self.merge_ids[1::3], self.merge_results, strict=True)

    def _rank_keys(self) -> Sequence[float] | None:
        """If neighbouring merges can share a rank: a value for each that is equal where they do."""
        return self.merge_results if self.rank_by_result else None

    def _shared_ranks(self) -> Codes:
        """Empty if each merge has a rank of its own."""
        keys = self._rank_keys()
        return as_codes(list(accumulate(map(ne, keys, keys[1:]), initial=0)) if keys else ())

    def merge_ranks(self) -> Sequence[int]:
        return self._shared_ranks() or range(len(self.merge_ids) // 3)

    def merge_pairs(self) -> list[tuple[str, str]]:
        if not self.kernel_vocabulary.ids_are_unique:
            return self._pairs_among_shared_ids()
        tokens = {id: token for token, id in self.get_vocab().items()}
        rows = self.merge_rows()
        return [(tokens[left], tokens[right]) for left, right, _ in rows if left in tokens and right in tokens]

    def _pairs_among_shared_ids(self) -> list[tuple[str, str]]:
        """Of the tokens that share an id, a merge must name those that make its result, or it will not load again."""
        vocab, skipped = self.get_vocab(), len(self.continuing_subword_prefix or "")
        tokens = {id: list(group) for id, group in groupby(vocab, vocab.__getitem__)}

        def spelled(left: int, right: int, result: int) -> tuple[str, str]:
            fitting = ((a, b) for a in tokens[left] for b in tokens[right] if vocab.get(a + b[skipped:]) == result)
            return next(fitting, (tokens[left][-1], tokens[right][-1]))

        return [spelled(*merge) for merge in self.merge_rows()]

    def to_tables(self) -> Spec:
        return super().to_tables() | {"merges": self.merge_pairs()}

    def to_json_tables(self) -> Spec:
        return super().to_json_tables() | {
            "merges": fast_json.verbatim(self.kernel_vocabulary.merges_json(self.merge_ids))
        }

    def to_spec(self, *, json_tables: bool = False) -> Spec:
        unset = {"seed": self.seed is None, "rank_by_result": not self.rank_by_result}
        return {key: value for key, value in super().to_spec(json_tables=json_tables).items() if not unset.get(key)}

    def to_files(self) -> dict[str, bytes]:
        lines = [f"{left} {right}" for left, right in self.merge_pairs()]
        for line in lines:
            if line.count(" ") > 1 or "\n" in line or line.endswith(("\r", " ")) or line.startswith(("#version", " ")):
                raise InvalidValueError(f"merges.txt cannot hold the merge {line!r}. Save the whole tokenizer instead.")
        return {"vocab.json": vocab_json(self), "merges.txt": "\n".join(["#version: 0.2", *lines, ""]).encode()}

    def first_symbols(self, word: str) -> list[CharToken]:
        """A character that the vocabulary lacks becomes bytes, or else unknown, or else nothing."""
        symbols: list[CharToken] = []
        unknown: list[CharToken] = []  # written only at the next known character, so bytes overtake it
        for at, char in enumerate(word):
            token = ((self.continuing_subword_prefix or "") if at else "") + char
            token += (self.end_of_word_suffix or "") if at == len(word) - 1 else ""
            if (id := self.kernel_vocabulary.id(token)) is not None:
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

    def merge_symbols(self, symbols: dict[int, CharToken], banned: Banned, *, dropout: bool = True) -> Iterator[int]:
        """Merge `symbols`, keyed by their first position, in place. Yields each merge's row once it is made."""
        rows = self.remembered("rows", lambda: {(a, b): row for row, (a, b, _) in enumerate(self.merge_rows())})
        ranks = self.remembered("ranks", self.merge_ranks)
        following, preceding = {at: at + 1 for at in symbols}, {at: at - 1 for at in symbols}

        def candidates(*places: int) -> list[tuple[int, int, int]]:
            pairs = [
                (at, symbols[at].id, symbols[following[at]].id)
                for at in places
                if at in symbols and following[at] in symbols
            ]
            found = [(rows[left, right], at) for at, left, right in pairs if (left, right) in rows]
            return [(ranks[row], at, row) for row, at in found if self.merge_ids[3 * row + 2] not in banned]

        queue, skipped = sorted(candidates(*symbols)), []
        while queue:
            _, at, row = candidate = heapq.heappop(queue)
            if candidate not in candidates(at):
                continue
            if dropout and self.dropout and self.random_source().random() < self.dropout:
                skipped.append(candidate)
                continue
            left, right, id = symbols[at], symbols.pop(following[at]), self.merge_ids[3 * row + 2]
            symbols[at] = CharToken(id, self.kernel_vocabulary.token(id) or "", left.start, max(left.end, right.end))
            following[at] = following[following[at]]
            preceding[following[at]] = at
            for candidate in skipped + candidates(preceding[at], at):
                heapq.heappush(queue, candidate)
            skipped = []
            yield row

    @property
    def takes_whole_words(self) -> bool:
        return self.ignore_merges and not self.dropout

    def tokenize_word(self, word: str, banned: Banned) -> list[CharToken]:
        if self.takes_whole_words and (id := self.allowed_id(word, banned)) is not None:
            return [CharToken(id, word, 0, len(word))]
        symbols = dict(enumerate(self.first_symbols(word)))
        for _ in self.merge_symbols(symbols, banned):
            pass
        return self._finished(word, list(symbols.values()))

    def _finished(self, word: str, symbols: list[CharToken]) -> list[CharToken]:
        """The tokens, once nothing more merges."""
        return symbols

    def is_random(self) -> bool:
        return bool(self.dropout)

    def kernel_model(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        if alphabet and (self.continuing_subword_prefix or self.end_of_word_suffix):
            return None
        lacks_bytes = any(self.kernel_vocabulary.id(char) is None for char in alphabet)
        if lacks_bytes and (self.unk_token is not None or self.byte_fallback):
            return None
        return self._native_merging(
            banned, self.unk_token, fuse=self.fuse_unk, fallback=self.byte_fallback, alphabet=alphabet
        )

    def _native_merging(
        self, banned: Banned, unknown: str | None, *, fuse: bool, fallback: bool, alphabet: str = ""
    ) -> _kernel.Model:
        return _kernel.bpe(
            self._symbols,
            self.merge_ids,
            unknown=None if unknown is None else self._native_unknown(unknown),
            fuse_unknown=fuse,
            fallback=self._native_byte_tokens(fallback),
            prefix=self.continuing_subword_prefix or "",
            suffix=self.end_of_word_suffix or "",
            whole_words=self.takes_whole_words,
            dropout=self.dropout or 0,
            alphabet=alphabet,
            banned=[*banned],
            ranks=self._shared_ranks(),
        )

    def _known_characters(self) -> CharSet:
        return CharSet.of("".join(token for token in self.kernel_vocabulary.tokens() if len(token) == 1))

    def safe_cuts(self, banned: Banned) -> Cuts:
        """Between two characters that no merge joins, each of which is a token or falls back to inert bytes."""
        vocabulary = self._symbols
        if (
            self.continuing_subword_prefix
            or self.end_of_word_suffix
            or self.ignore_merges
            or not vocabulary.ids_are_unique
        ):
            return Cuts()
        byte_ids = [id for id in map(vocabulary.id, BYTE_TOKENS) if id is not None]
        are_bytes = _kernel.holds(_kernel.set_of(as_codes(byte_ids)), self.merge_ids)
        bytes_are_inert = self.byte_fallback and len(byte_ids) == 256 and 1 not in are_bytes[::3] + are_bytes[1::3]
        known = EVERYTHING if bytes_are_inert else self._known_characters()
        junctions = vocabulary.junctions(self.merge_ids)
        joined = CharPairs(junctions[::2], junctions[1::2])
        letters = unicode.char_set("p:alphabetic")
        groups = [(known, CharSet.of(" ▁Ġ")), (letters, ~letters), (~letters, letters), (known, known)]
        rules = [(known, known - CharSet.of(joined.seconds))]
        for left, right in groups:
            rules.append(((left & known) - joined.before(right), right & known))
        return Cuts(rules)


def _split_merges(lines: list[str]) -> list[tuple[str, str]]:
    # A token may hold a CR. A merge has one space, so in a line with more the CRs are line ends.
    lines = [part for line in lines for part in (line.split("\r") if line.count(" ") > 1 else [line])]
    pairs = []
    for number, line in enumerate(lines, 1):
        if line.startswith("#version") or not line.strip(" \r"):
            continue
        if len(pair := line.strip(" ").split(" ")) != 2:
            raise InvalidValueError(f"line {number} of the merges is {line!r:.80}; write two tokens and one space")
        pairs.append((pair[0], pair[1]))
    return pairs


def _check_not_cut(vocab: dict[str, int], merges: list[tuple[str, str]]) -> None:
    """A merges.txt has no end mark, but a token that is two others joined nearly always has a merge."""
    if len(vocab) <= 2 * len(merges):
        return
    short = (token for token in vocab if len(token) <= 100)  # trying every cut of a huge one would take too long
    joined = [each for each in short if any(each[:at] in vocab and each[at:] in vocab for at in range(1, len(each)))]
    if len(joined) > 2 * len(merges):
        raise InvalidValueError(
            f"it has {len(merges):,} merges, but the vocabulary has {len(joined):,} tokens that need one, such as "
            f"{joined[-1]!r:.40}. Is the file empty or cut short? If it is meant so, pass vocab and merges as data."
        )
