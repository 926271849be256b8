"""Tokenizers that draw their pieces at random."""

from __future__ import annotations

import copy
import heapq
import random
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tomak._support import checks
from tomak._text.token import CharToken
from tomak.models.base import Banned
from tomak.models.sentencepiece import SentencePieceBPE
from tomak.sentencepiece._model import LoadedModel, SentencePieceError
from tomak.tokenizer import Tokenizer

_MOST_BEST, _MOST_SAMPLERS = 512, 8
_NEARLY_ZERO = 1e-30  # an alpha of 0 makes all paths equally likely in SentencePiece, and turns sampling off in tomak
_seeds: list[random.Random | None] = [None]


def set_random_generator_seed(seed: int) -> None:
    """Make the draws from here on repeatable. They are not the draws that SentencePiece makes from that seed."""
    _seeds[0] = random.Random(checks.count(seed, "seed"))


def check_best(nbest_size: int) -> int:
    if checks.whole(-(2**31))(nbest_size, "nbest_size") > _MOST_BEST:
        raise SentencePieceError(f"nbest_size must be at most {_MOST_BEST}, not {nbest_size}")
    return nbest_size


class _DroppingBPE(SentencePieceBPE):
    """SentencePiece's dropout, in which a skipped merge is lost. BPE's own tries it again, and so merges far more."""

    def kernel_model(self, banned: Banned, alphabet: str = "") -> None:
        return None

    def _merges_by_pair(self) -> dict[tuple[int, int], tuple[int, int, int]]:
        merges = zip(self.merge_rows(), self.merge_ranks(), strict=True)
        return {(left, right): (rank, row, id) for row, ((left, right, id), rank) in enumerate(merges)}

    def merge_symbols(self, symbols: dict[int, CharToken], banned: Banned, *, dropout: bool = True) -> Iterator[int]:
        if not dropout:
            yield from super().merge_symbols(symbols, banned, dropout=False)
            return
        merges, draw = self.remembered("merges by pair", self._merges_by_pair), self.random_source().random
        following, preceding = {at: at + 1 for at in symbols}, {at: at - 1 for at in symbols}
        queue: list[tuple[int, int, int, int, CharToken, CharToken]] = []

        def offer(at: int) -> None:
            left, right = symbols.get(at), symbols.get(following.get(at, -1))
            if left and right and (merge := merges.get((left.id, right.id))):
                heapq.heappush(queue, (merge[0], at, *merge[1:], left, right))

        for at in symbols:
            offer(at)
        while queue:
            _, at, row, id, left, right = heapq.heappop(queue)
            if symbols.get(at) is left and symbols.get(following[at]) is right and draw() >= (self.dropout or 0):
                del symbols[following[at]]
                symbols[at] = CharToken(id, left.value + right.value, left.start, right.end)
                following[at] = following[following[at]]
                preceding[following[at]] = at
                offer(preceding[at])
                offer(at)
                yield row


class Samplers:
    """Each setting has its own compiled tokenizer, and the latest few are kept."""

    def __init__(self, model: LoadedModel) -> None:
        self._model, self._made = model, lru_cache(_MOST_SAMPLERS)(self._make)

    def get(self, nbest_size: int, alpha: float) -> Tokenizer:
        return self._made(nbest_size, alpha, _seeds[0])

    def _make(self, nbest_size: int, alpha: float, seeds: random.Random | None) -> Tokenizer:
        kind, best = self._model.description.model_type, max(check_best(nbest_size), 0)
        if not alpha >= 0:
            raise SentencePieceError(f"alpha must be 0 or more, not {alpha}")
        if kind not in ("unigram", "bpe"):
            raise SentencePieceError(f"Only unigram and bpe models can sample, and this is a {kind} model.")
        tokenizer = copy.copy(self._model.tokenizer)
        model: Any = tokenizer.model
        if kind == "bpe":
            model = tokenizer.model = _DroppingBPE.from_spec(model.to_spec())
            model.dropout = min(alpha, 1.0)
        else:
            model.alpha, model.nbest_size = alpha or _NEARLY_ZERO, best
        model.seed = seeds and seeds.getrandbits(63)
        return tokenizer
