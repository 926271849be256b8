"""Unigram, BPE and WordLevel under SentencePiece's rules. Reading a `.model` makes them."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tomak import _kernel
from tomak._blocks.block import Spec
from tomak._blocks.setting import Setting
from tomak._steps import Cuts
from tomak._steps.cuts import inner_pairs
from tomak._support import checks
from tomak._text.charset import EVERYTHING, CharSet, Codes, as_codes, codes_of
from tomak._text.token import CharToken
from tomak.errors import InvalidValueError
from tomak.models.base import BYTE_TOKENS, Banned, TableModel, make_vocabulary
from tomak.models.bpe import BPE
from tomak.models.unigram import UNKNOWN_PENALTY, Unigram
from tomak.models.word_level import WordLevel

SPACE = "▁"
REBASE = 100_000
_NEVER_IN_TEXT = ("unknown", "control", "unused", "byte")
_kind = checks.one_of("user_defined", *_NEVER_IN_TEXT)
Expansions = dict[int, list[tuple[int, int, int]]]  # an id's stand-ins, each with its start and end


def _mapping(spec: Spec, name: str, check: checks.Check[Any]) -> dict[str, Any]:
    if not isinstance(given := spec.get(name, {}), dict):
        raise checks.wrong_type(given, name, "a JSON object")
    return {key: check(value, name) for key, value in given.items()}


def _as_float32(scores: Any) -> array[float]:
    try:
        values = np.array(scores, np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.array(np.nan)
    if values.ndim != 1 or np.isnan(values).any():
        raise InvalidValueError("every score must be a number")
    return array("d", values.clip(-1e30, 1e30).astype(np.float32).astype(np.float64).tobytes())


class SentencePieceModel(TableModel):
    """A vocabulary whose entries have kinds. Those without one are normal."""

    byte_fallback: Any
    piece_kinds: dict[str, str]
    role_pieces: dict[str, str]  # the pieces named as "bos", "eos" and "pad"; kept only to be written again

    def _with_kinds(self, spec: Spec) -> Spec:
        """Tables from a trainer have no kinds. The reserved pieces then stay, after the new ones if need be."""
        if "piece_kinds" in spec:
            return spec
        old = vars(self).get("piece_kinds", {"<unk>": "unknown"})
        kinds = {piece: kind for piece, kind in old.items() if kind != "unused"}
        if isinstance(vocab := spec.get("vocab"), dict):
            missing = [piece for piece in kinds if piece not in vocab]
            vocab = vocab | {piece: id for id, piece in enumerate(missing, len(vocab))}
        elif isinstance(vocab, list):
            listed = {str(entry[0]) for entry in vocab if isinstance(entry, tuple)}
            vocab = vocab + [(piece, 0.0) for piece in kinds if piece not in listed]
        return spec | {"vocab": vocab, "piece_kinds": kinds, "roles": vars(self).get("role_pieces", {})}

    def _load_kinds(self, spec: Spec) -> None:
        kinds = _mapping(spec, "piece_kinds", _kind)
        self.piece_kinds = {
            piece: kind for piece, kind in kinds.items() if self.kernel_vocabulary.id(piece) is not None
        }
        self.role_pieces = _mapping(spec, "roles", checks.text)
        if len(self._ids_of("unknown")) != 1:
            raise InvalidValueError(f"exactly one piece must be the unknown one, not {len(self._ids_of('unknown'))}")
        if self.byte_fallback and (missing := [piece for piece in BYTE_TOKENS if piece not in self.piece_kinds]):
            raise InvalidValueError(f"byte fallback is on, but the piece {missing[0]} is missing")

    def _kind_tables(self) -> Spec:
        return {"piece_kinds": self.piece_kinds, "roles": self.role_pieces}

    def pieces_of(self, *kinds: str) -> list[str]:
        return [piece for piece, kind in self.piece_kinds.items() if kind in kinds]

    def _ids_of(self, *kinds: str) -> list[int]:
        return [self._unknown_id(piece) for piece in self.pieces_of(*kinds)]

    def _hidden(self, banned: Banned) -> Banned:
        return self.remembered(("hidden", banned), lambda: banned.union(self._ids_of(*_NEVER_IN_TEXT)))

    def piece_scores(self) -> list[float]:
        """In the order of `get_vocab`."""
        raise NotImplementedError

    @property
    def _unknown(self) -> tuple[int, str]:
        return self.remembered("unknown", lambda: (self._ids_of("unknown")[0], self.pieces_of("unknown")[0]))

    def _spelled(self, word: str, start: int, end: int) -> list[CharToken]:
        return [token for at in range(start, end) for token in self._byte_tokens(word[at], at, at + 1)]

    def _with_unknowns_fused(self, word: str, tokens: list[CharToken]) -> list[CharToken]:
        """Unknown text is spelled in bytes, or else fuses with its unknown neighbours."""
        result: list[CharToken] = []
        for token in tokens:
            if token.id != self._unknown[0]:
                result.append(token)
            elif self.byte_fallback and (spelled := self._spelled(word, token.start, token.end)):
                result += spelled
            elif result and result[-1].id == token.id:
                result[-1] = result[-1]._replace(end=token.end)
            else:
                result.append(token)
        return result

    def _under_rules(
        self, inner: _kernel.Model, reserved: list[int], expansions: Expansions, word_start: str = ""
    ) -> _kernel.Model:
        fallback = self._native_byte_tokens(self.byte_fallback)
        return _kernel.under_sentencepiece_rules(
            inner, self.kernel_vocabulary, reserved, expansions, self._unknown[0], fallback, word_start
        )


class SentencePieceUnigram(Unigram, SentencePieceModel, name="SentencePieceUnigram"):
    """Sums in 32 bits over the whole text, so that rounding decides between near-equal paths."""

    _bytes_span_run = False

    def load_tables(self, spec: Spec) -> None:
        super().load_tables((spec := self._with_kinds(spec)) | {"exact_scores": True})
        self._load_kinds(spec)
        self.unk_id, scores = self._unknown[0], self.stated_scores[:]
        for piece in self.pieces_of("user_defined"):  # high enough to win nearly always
            scores[self._unknown_id(piece)] = 0.1 * (len(piece.encode()) - 1)
        self.score_table = _as_float32(scores)

    def to_tables(self) -> Spec:
        return super().to_tables() | self._kind_tables()

    def piece_scores(self) -> list[float]:
        return self.stated_scores.tolist()

    @property
    def _unknown_score(self) -> float:
        def lowest() -> float:
            normal = np.delete(self.score_table, self._ids_of("user_defined", *_NEVER_IN_TEXT))
            return float(np.float32(normal.min(initial=1e30)) - np.float32(UNKNOWN_PENALTY))

        return self.remembered("unknown score", lowest)

    def allowed_id(self, token: str, banned: Banned) -> int | None:
        return super().allowed_id(token, self._hidden(banned))

    def best_path(self, word: str, banned: Banned) -> list[CharToken]:
        best = np.full(len(word) + 1, -np.inf, np.float32)
        best[0] = 0
        last: dict[int, CharToken] = {}
        for start in range(len(word)):
            if abs(best[start]) > REBASE:
                best[start:] -= best[start]
            for token, score in self._edges(word, start, banned):
                if (total := best[start] + np.float32(score)) > best[token.end]:
                    best[token.end], last[token.end] = total, token
        return self._walk_back(last, len(word))

    def _fallback_tokens(self, word: str, start: int, end: int) -> list[CharToken]:
        return self._spelled(word, start, end)

    def _native_options(self, banned: Banned) -> _kernel.UnigramOptions:
        return super()._native_options(self._hidden(banned))

    def _native_best(self, options: _kernel.UnigramOptions) -> _kernel.Model:
        return _kernel.running_unigram(self.kernel_vocabulary, options)

    def safe_cuts(self, banned: Banned) -> Cuts:
        """Where no token spans the place, and a known character keeps unknown ones from fusing."""
        pieces = self.kernel_vocabulary.tokens()
        for id in self._hidden(frozenset()):
            pieces[id] = ""
        known = CharSet.of("".join(piece for piece in pieces if len(piece) == 1))
        space = known & CharSet.of(SPACE)
        return Cuts([(EVERYTHING - inner_pairs(pieces).before(CharSet.of(SPACE)), space)])


class ScoredModel(SentencePieceModel):
    """Keeps the scores beside a plain vocabulary. A piece without one ranks below all others."""

    score_table: array[float]  # by id

    def _load_scored(self, spec: Spec) -> None:
        spec = self._with_kinds(spec)
        self._set_vocabulary(vocabulary := make_vocabulary(spec.get("vocab")))
        if not vocabulary.ids_are_unique:
            raise InvalidValueError("two pieces have the same id")
        self._load_kinds(spec)
        given = _mapping(spec, "scores", lambda score, _: score)
        lowest = min(_as_float32(list(given.values())), default=0.0)
        step = max(1.0, abs(lowest) / 2**22)  # large enough to show in 32 bits
        ids = vocabulary.ids()
        self.score_table = array("d", [0.0]) * vocabulary.id_limit
        scores = [
            given.get(piece, lowest - step * (id + 1)) for piece, id in zip(vocabulary.tokens(), ids, strict=True)
        ]
        np.asarray(self.score_table)[ids] = _as_float32(scores)

    def piece_scores(self) -> list[float]:
        return [self.score_table[id] for id in sorted(self.kernel_vocabulary.ids())]

    def _kind_tables(self) -> Spec:
        return super()._kind_tables() | {"scores": dict(zip(self.get_vocab(), self.piece_scores(), strict=True))}


class SentencePieceBPE(BPE, ScoredModel, name="SentencePieceBPE"):
    """Joins the two neighbours that make the piece with the highest score, so the merges follow from the pieces."""

    _cached_symbols: _kernel.Vocabulary

    def _joinable(self, piece: str) -> bool:
        return self.piece_kinds.get(piece, "unused") == "unused"

    def load_tables(self, spec: Spec) -> None:
        self._load_scored(spec)
        pieces, ids = self.kernel_vocabulary.tokens(), self.kernel_vocabulary.ids()
        results = {piece: id for piece, id in zip(pieces, ids, strict=True) if len(piece) > 1 and self._joinable(piece)}
        # A character that is no piece can still be merged into one, so it needs an id in the meantime.
        strays = sorted(set("".join(results)).difference(pieces))
        limit = self.kernel_vocabulary.id_limit
        if limit + len(strays) > _kernel.BPE_ID_LIMIT:
            raise InvalidValueError(f"there are {limit:,} ids; BPE ids end at {_kernel.BPE_ID_LIMIT - 1:,}")
        pieces, ids = pieces + strays, ids + list(range(limit, limit + len(strays)))
        self._cached_symbols = _kernel.Vocabulary(pieces, ids) if strays else self.kernel_vocabulary
        frozen = set(self.pieces_of("user_defined", "unknown"))
        singles = [id for piece, id in zip(pieces, ids, strict=True) if len(piece) == 1 and piece not in frozen]
        ranked = sorted(sorted(results.values()), key=self.score_table.__getitem__, reverse=True)
        self.merge_ids = self._symbols.all_splits(as_codes(ranked), as_codes([*singles, *results.values()]))

    @property
    def _symbols(self) -> _kernel.Vocabulary:
        return self._cached_symbols

    def to_tables(self) -> Spec:
        return super().to_tables() | self._kind_tables()

    def _rank_keys(self) -> Sequence[float] | None:
        return list(map(self.score_table.__getitem__, self.merge_results))

    def first_symbols(self, word: str) -> list[CharToken]:
        """User-defined pieces, leftmost and then longest, and single characters between them."""

        def pattern() -> re.Pattern[str]:
            whole = sorted(self.pieces_of("user_defined"), key=len, reverse=True)
            return re.compile("|".join([*map(re.escape, whole), "."]), re.DOTALL)

        return [
            CharToken(*(self._unknown if id is None else (id, found[0])), *found.span())
            for found in self.remembered("symbol pattern", pattern).finditer(word)
            for id in [self._symbols.id(found[0])]
        ]

    @property
    def _expansions(self) -> Expansions:
        """An unused piece falls apart again, and a character that is no normal piece ends up unknown."""

        def expansions() -> Expansions:
            strays = range(self.kernel_vocabulary.id_limit, self._symbols.id_limit)
            hidden = [self._unknown_id(piece) for piece in self.pieces_of("control") if len(piece) == 1]
            found: Expansions = {id: [(self._unknown[0], 0, 1)] for id in [*strays, *hidden]}
            for piece in sorted(self.pieces_of("unused"), key=len):  # so that its parts are done
                id = self._unknown_id(piece)
                found[id] = list(self._fallen_apart(piece, id, found)) if len(piece) > 1 else [(self._unknown[0], 0, 1)]
            return found

        return self.remembered("expansions", expansions)

    def _fallen_apart(self, piece: str, id: int, known: Expansions) -> Iterator[tuple[int, int, int]]:
        symbols = dict(enumerate(self.first_symbols(piece)))
        for _ in self.merge_symbols(symbols, frozenset([id]), dropout=False):
            pass
        for part in symbols.values():
            shown = self._unknown[0] if part.id in self._hidden(frozenset()) else part.id
            for inner, start, end in known.get(part.id, [(shown, 0, part.end - part.start)]):
                yield inner, part.start + start, part.start + end

    def _finished(self, word: str, symbols: list[CharToken]) -> list[CharToken]:
        tokens = [
            CharToken(id, self.kernel_vocabulary.token(id) or "", token.start + start, token.start + end)
            for token in symbols
            for id, start, end in self._expansions.get(token.id, [(token.id, 0, token.end - token.start)])
        ]
        return self._with_unknowns_fused(word, tokens)

    def kernel_model(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        if alphabet:
            return None
        reserved = self._ids_of("user_defined")
        plain = not reserved and not self._expansions and len(self._unknown[1]) > 1
        inner = self._native_merging(banned, self._unknown[1], fuse=plain, fallback=plain and self.byte_fallback)
        return inner if plain else self._under_rules(inner, reserved, self._expansions)

    def _known_characters(self) -> CharSet:
        return super()._known_characters() - CharSet.of(_single_characters(self.pieces_of(*_NEVER_IN_TEXT)))

    def safe_cuts(self, banned: Banned) -> Cuts:
        return super().safe_cuts(banned).without_pairs(inner_pairs(self.pieces_of("user_defined")))


def _single_characters(pieces: list[str]) -> Codes:
    return codes_of("".join(piece for piece in pieces if len(piece) == 1))


class SentencePieceCharacters(SentencePieceBPE, name="SentencePieceCharacters"):
    """Nothing merges."""

    def _joinable(self, piece: str) -> bool:
        return False


class SentencePieceWords(WordLevel, ScoredModel, name="SentencePieceWords"):
    """Looks up each word, where a word begins at `▁`."""

    byte_fallback = Setting(checks.flag)

    def __init__(self) -> None:
        self.unk_token, self.byte_fallback = "<unk>", False
        self.load_tables({"vocab": {}})

    def load_tables(self, spec: Spec) -> None:
        self._load_scored(spec)

    def to_tables(self) -> Spec:
        return super().to_tables() | self._kind_tables()

    def tokenize_word(self, word: str, banned: Banned) -> list[CharToken]:
        tokens = [
            CharToken(*(self._unknown if id is None else (id, found[0])), *found.span())
            for found in re.finditer(f"{SPACE}[^{SPACE}]*|[^{SPACE}]+", word)
            for id in [self.allowed_id(found[0], self._hidden(banned))]
        ]
        return self._with_unknowns_fused(word, tokens)

    def kernel_model(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        inner = super().kernel_model(self._hidden(banned), alphabet)
        return inner and self._under_rules(inner, [], {}, SPACE)
