"""Follows a model's own methods through one word."""

import heapq
from bisect import bisect_left
from functools import cache
from typing import Any

from tomak._explain.explanation import Step
from tomak._explain.spelling import Spell
from tomak._text.token import CharToken
from tomak.models import BPE, Model, Unigram, WordPiece
from tomak.models._base import Banned

_CONTEXT = 16  # tokens listed on each side of a step: whole states would grow with the square of a long word
_RUNNERS_UP = 3


class _Symbols(dict[int, CharToken]):
    """Notes the place of BPE's latest merge."""

    latest = 0

    def __setitem__(self, at: int, symbol: CharToken) -> None:
        self.latest = at
        super().__setitem__(at, symbol)


class Tracer:
    def __init__(self, model: Model, banned: Banned, spell: Spell) -> None:
        self.model, self.banned, self.spell = model, banned, cache(spell)

    def trace(self, word: str) -> tuple[list[Step], list[CharToken]]:
        """The steps, and the tokens that they end in."""
        model = self.model
        if model._overrides("_run", "tokenize") or not model._name:
            tokens = model._run(word, self.banned)
            return [self._step("result", "Python code", _values(tokens))], tokens
        if isinstance(model, BPE):
            return self._merges(model, word)
        tokens = model._run(word, self.banned)
        if isinstance(model, WordPiece):
            return self._matches(model, word, tokens), tokens
        if isinstance(model, Unigram):
            return self._paths(model, word, tokens), tokens
        known = _values(tokens) == [word]
        return [
            self._step(*(("whole", "in the vocabulary") if known else ("result", "unknown")), _values(tokens))
        ], tokens

    def _step(self, kind: str, note: str, tokens: list[str], focus: int | None = None, **facts: Any) -> Step:
        if focus is not None:
            start, stop = max(focus - _CONTEXT, 0), min(focus + _CONTEXT + 1, len(tokens))
            facts["omitted"] = start, len(tokens) - stop
            tokens, focus = tokens[start:stop], focus - start
        return Step(kind, note, list(tokens), list(map(self.spell, tokens)), focus, **facts)

    def _merges(self, model: BPE, word: str) -> tuple[list[Step], list[CharToken]]:
        if model._takes_whole_words and model._id(word, self.banned) is not None:
            return [self._step("whole", "in the vocabulary", [word])], model._run(word, self.banned)
        symbols = _Symbols(enumerate(model._first_symbols(word)))
        places, state = list(symbols), _values(list(symbols.values()))
        steps = [self._step("start", "start", state)]
        for rank in model._merge(symbols, self.banned):
            at = bisect_left(places, symbols.latest)
            del places[at + 1]
            state[at : at + 2] = [symbols[symbols.latest].value]
            steps.append(self._step("merge", f"rank {rank}", state, at, rank=rank))
        return steps, list(symbols.values())

    def _matches(self, model: WordPiece, word: str, result: list[CharToken]) -> list[Step]:
        unknown = self._step("result", "unknown", _values(result))
        if len(word) > model.max_input_chars_per_word:
            return [self._step("dead_end", f"over {model.max_input_chars_per_word} characters", [word], 0), unknown]
        steps, found, done = [], [], 0
        for token in _matches_before_dead_end(model, word, self.banned):
            found.append(token.value)
            rest = [word[token.end :]] if token.end < len(word) else []
            steps.append(self._step("match", "longest match", found + rest, len(found) - 1))
            done = token.end
        if done < len(word):
            steps += [self._step("dead_end", "no token fits", [*found, word[done:]], len(found)), unknown]
        return steps

    def _paths(self, model: Unigram, word: str, result: list[CharToken]) -> list[Step]:
        best, paths = _values(model._best_path(word, self.banned)), _top_paths(model, word, self.banned)
        score = paths[0][0]
        steps = [self._step("best", f"best {score:.2f}", best, score=score)]
        others = [(score, path) for score, path in paths if path != best][:_RUNNERS_UP]
        steps += [self._step("runner_up", f"runner-up {score:.2f}", path, score=score) for score, path in others]
        named = [model.id_to_token(token.id) or token.value for token in result]  # an unknown token keeps its text
        if named != best:
            steps.append(self._step("result", "unknown characters", named))
        return steps


def _values(tokens: list[CharToken]) -> list[str]:
    return [token.value for token in tokens]


def _matches_before_dead_end(model: WordPiece, word: str, banned: Banned) -> list[CharToken]:
    """The model discards its matches at a dead end. They are those of the longest beginning that it can spell."""
    for end in range(len(word), 0, -1):
        tokens = model._tokenize(word[:end], banned)
        if tokens[0].value == word[: tokens[0].end]:
            return tokens
    return []


def _top_paths(model: Unigram, word: str, banned: Banned) -> list[tuple[float, list[str]]]:
    """Each position keeps its few best ways to be reached: a score, the position before, and which way there."""
    ways: list[list[tuple[float, int, int]]] = [[(0.0, 0, 0)], *([] for _ in word)]
    for start in range(len(word) + 1):
        ways[start] = heapq.nlargest(_RUNNERS_UP + 1, ways[start])
        for end, _, score in model._candidates(word, start, banned) if start < len(word) else ():
            ways[end] += [(way[0] + score, start, which) for which, way in enumerate(ways[start])]
    paths = []
    for which, (score, _, _) in enumerate(ways[-1]):
        path, end = [], len(word)
        while end:
            _, start, which = ways[end][which]
            path.append(word[start:end])
            end = start
        paths.append((score, path[::-1]))
    return paths
