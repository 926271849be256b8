from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from tomak import _kernel
from tomak._blocks.block import Spec
from tomak._blocks.setting import Setting
from tomak._support import checks, fast_json
from tomak._text.token import CharToken, Token, in_bytes
from tomak.errors import InvalidValueError
from tomak.models import lattice
from tomak.models._seeded import SeededModel
from tomak.models.base import Banned, ScoredTokens

UNKNOWN_PENALTY = 10.0
LONGEST_PIECE = 32_767  # each place in a text may cost as many steps
_NO_UNKNOWN = "The text has a character that the Unigram vocabulary lacks, and the model has no unk_id. Give it one."
_SAMPLING = ("alpha", "nbest_size", "seed")
_MOST_PATHS = 2**20
_LARGEST_SCORE = 1e100
check_path_count = checks.whole(1, _MOST_PATHS)


def _alpha(value: Any, name: str) -> float:
    if not 0 <= checks.real(value, name) <= 1e6:
        raise InvalidValueError(f"{name} must be from 0 to 1,000,000, not {value!r}")
    return float(value)


def _scored_tokens(vocab: Any) -> ScoredTokens:
    entries = checks.items(vocab, "vocab")
    try:
        tokens = [token for token, _ in entries]
        scores = array("d", [float(score) for _, score in entries])
    except (TypeError, ValueError, OverflowError):
        raise InvalidValueError("vocab must be a list of (token, score) pairs") from None
    vocabulary = _kernel.Vocabulary(tokens)
    if max(map(len, tokens), default=0) > LONGEST_PIECE:
        raise InvalidValueError(
            f"vocab has the token {max(tokens, key=len)!r:.40}, over the limit of {LONGEST_PIECE:,} characters"
        )
    return ScoredTokens(vocabulary, scores)


class Unigram(SeededModel, name="Unigram"):
    """Picks the tokens whose scores have the highest sum. On a tie the longer last token wins.

    With an `alpha` above 0 it draws a path instead, with weight exp(alpha * sum): from the `nbest_size`
    best, or else from all. `seed` makes the series of results repeatable.

    >>> model = Unigram([("<unk>", 0.0), ("a", -2.0), ("b", -2.0), ("ab", -3.0)], unk_id=0)
    >>> [token.value for token in model.tokenize("abb")]
    ['ab', 'b']
    """

    byte_fallback = Setting(checks.flag)
    alpha = Setting(checks.optional(_alpha))
    nbest_size = Setting(checks.optional(checks.whole(0, _MOST_PATHS)))
    _bytes_span_run = True  # whether each fallback byte has the offsets of all the unknown text around it
    unk_id: int | None
    stated_scores: array[float]
    score_table: array[float]

    def __init__(
        self,
        vocab: Iterable[tuple[str, float]] | None = None,
        unk_id: int | None = None,
        byte_fallback: bool | None = None,
        alpha: float | None = None,
        nbest_size: int | None = None,
        *,
        seed: int | None = None,
    ) -> None:
        self.alpha, self.nbest_size, self.seed = alpha, nbest_size, seed
        self.byte_fallback = byte_fallback or False
        if vocab is None:
            vocab, unk_id = [("<unk>", 0.0)], unk_id or 0
        self.load_tables({"vocab": vocab, "unk_id": unk_id, "exact_scores": True})

    def load_tables(self, spec: Spec) -> None:
        table = given if isinstance(given := spec.get("vocab"), ScoredTokens) else _scored_tokens(given)
        vocabulary, scores = table.vocabulary, table.scores
        if (wild := _kernel.first_beyond(scores, _LARGEST_SCORE)) is not None:
            entry = vocabulary.token(wild), scores[wild]
            raise InvalidValueError(f"vocab has the entry {entry!r:.80}; a score must be a finite number")
        unk_id = checks.optional(checks.count)(spec.get("unk_id"), "unk_id")
        if unk_id is not None and unk_id >= len(scores):
            raise InvalidValueError(f"unk_id is {unk_id}, but vocab has {len(scores)} entries")
        # `tokenizers` rounds twice when it reads a score from a file, and that decides ties between paths.
        self.unk_id, self.stated_scores = unk_id, scores
        self.score_table = scores if spec.get("exact_scores") else table.rounded or _kernel.round_twice(scores)
        self._set_vocabulary(vocabulary)

    def to_tables(self) -> Spec:
        vocab = list(zip(self.kernel_vocabulary.tokens(), self.stated_scores.tolist(), strict=True))
        return {"unk_id": self.unk_id, "vocab": vocab, "exact_scores": self.score_table is self.stated_scores}

    def to_json_tables(self) -> Spec:
        scores = fast_json.dumps(self.stated_scores.tolist())[1:-1].decode()
        return {"unk_id": self.unk_id, "vocab": fast_json.verbatim(self.kernel_vocabulary.scored_json(scores))}

    def to_spec(self, *, json_tables: bool = False) -> Spec:
        """A file is read as `tokenizers` reads it, so that both give the same ids for it."""
        spec = super().to_spec(json_tables=json_tables)
        return {key: value for key, value in spec.items() if key not in ("exact_scores", *_SAMPLING)}

    def __getstate__(self) -> Any:
        if not self.spec_type:
            return super().__getstate__()
        spec = super().to_spec()
        return fast_json.dumps({key: value for key, value in spec.items() if key not in _SAMPLING or value is not None})

    def to_files(self) -> dict[str, bytes]:
        return {"unigram.json": fast_json.dumps(self.to_spec(), pretty=True)}

    @property
    def _unknown_score(self) -> float:
        return self.remembered(
            "unknown score", lambda: _kernel.lowest(self.score_table, _LARGEST_SCORE) - UNKNOWN_PENALTY
        )

    def candidates(self, word: str, start: int, banned: Banned) -> Iterator[tuple[int, int | None, float]]:
        """The end, id and score of each token that could begin at `start`."""
        longest = self.remembered("longest", lambda: max(map(len, self.kernel_vocabulary.tokens()), default=0))
        for end in range(start + 1, min(len(word), start + longest) + 1):
            if (id := self.allowed_id(word[start:end], banned)) is not None:
                yield end, id, self.score_table[id]
        if self.allowed_id(word[start], banned) is None:
            yield start + 1, self.unk_id, self._unknown_score

    def _edges(self, word: str, start: int, banned: Banned) -> Iterator[tuple[CharToken, float]]:
        for end, id, score in self.candidates(word, start, banned):
            if id is None:
                raise InvalidValueError(_NO_UNKNOWN)
            yield CharToken(id, word[start:end], start, end), score

    def best_path(self, word: str, banned: Banned) -> list[CharToken]:
        best = [0.0] + [-math.inf] * len(word)
        last: dict[int, CharToken] = {}
        for start in range(len(word)):
            for end, id, score in self.candidates(word, start, banned):
                if best[start] + score > best[end]:
                    if id is None:
                        raise InvalidValueError(_NO_UNKNOWN)
                    best[end], last[end] = best[start] + score, CharToken(id, word[start:end], start, end)
        return self._walk_back(last, len(word))

    @staticmethod
    def _walk_back(last: dict[int, CharToken], end: int) -> list[CharToken]:
        path = [last[end]]
        while path[-1].start:
            path.append(last[path[-1].start])
        return path[::-1]

    def nbest(self, sequence: str, n: int) -> list[tuple[list[Token], float]]:
        """The `n` best ways to write one word, best first, each with its sum of scores.

        >>> model = Unigram([("a", -2.0), ("b", -2.0), ("ab", -3.0)])
        >>> [([token.value for token in tokens], score) for tokens, score in model.nbest("ab", 5)]
        [(['ab'], -3.0), (['a', 'b'], -4.0)]
        """
        ranked = self.ranked_paths(checks.text(sequence, "sequence"), n, frozenset())
        return [(in_bytes(sequence, tokens), score) for tokens, score in ranked]

    def ranked_paths(self, word: str, n: int, banned: Banned) -> list[tuple[list[CharToken], float]]:
        count = check_path_count(n, "n")
        paths = lattice.best_paths(len(word), partial(self._edges, word, banned=banned), count)
        return [(self._fused(word, path.tokens(), banned), path.score) for path in paths]

    def tokenize_word(self, word: str, banned: Banned) -> list[CharToken]:
        edges = partial(self._edges, word, banned=banned)
        if not self.alpha:
            path = self.best_path(word, banned)
        elif self.nbest_size:
            path = lattice.draw_from_best(len(word), edges, self.nbest_size, self.alpha, self.random_source()).tokens()
        else:
            path = lattice.draw_from_all(len(word), edges, self.alpha, self.random_source()).tokens()
        return self._fused(word, path, banned)

    def _fallback_tokens(self, word: str, start: int, end: int) -> list[CharToken]:
        return self._byte_tokens(word[start:end], start, end)

    def _fused(self, word: str, path: list[CharToken], banned: Banned) -> list[CharToken]:
        tokens: list[CharToken] = []
        for is_unknown, group in groupby(path, lambda token: token.id == self.unk_id):
            run = list(group)
            if is_unknown:  # unknown neighbours fuse, and keep their text
                start, end = run[0].start, run[-1].end
                id = self.allowed_id(text := word[start:end], banned)
                spelled = self._fallback_tokens(word, start, end) if self.byte_fallback and id is None else []
                run = spelled or [CharToken(run[0].id if id is None else id, text, start, end)]
            tokens += run
        return tokens

    def irregular_ids(self) -> frozenset[int]:
        return frozenset([] if self.unk_id is None else [self.unk_id])

    def is_random(self) -> bool:
        return bool(self.alpha)

    def _native_options(self, banned: Banned) -> _kernel.UnigramOptions:
        unknown, fallback = _kernel.Unknown(self.unk_id, _NO_UNKNOWN), self._native_byte_tokens(self.byte_fallback)
        return _kernel.UnigramOptions(
            self.score_table, self._unknown_score, unknown, fallback, [*banned], self._bytes_span_run
        )

    def _native_best(self, options: _kernel.UnigramOptions) -> _kernel.Model:
        return _kernel.unigram(self.kernel_vocabulary, options)

    def kernel_model(self, banned: Banned, alphabet: str = "") -> _kernel.Model | None:
        if alphabet:
            return None
        options = self._native_options(banned)
        if self.alpha:
            return _kernel.sampling_unigram(self.kernel_vocabulary, options, self.alpha, self.nbest_size or 0)
        return self._native_best(options)
