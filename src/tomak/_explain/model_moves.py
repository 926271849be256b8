"""Follows a model's own methods through one word."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any

from tomak._explain.records import Move
from tomak._text.token import CharToken
from tomak.encoding.spelling import Spell
from tomak.models import BPE, Model, Unigram, WordPiece
from tomak.models.base import Banned
from tomak.models.lattice import best_paths

_CONTEXT = 16  # tokens listed on each side of a step: whole states would grow with the square of a long word
_RUNNERS_UP = 3
Moves = tuple[list[Move], list[str]]  # steps, and the tokens that they reach


class _Symbols(dict[int, CharToken]):
    """Notes the place of BPE's latest merge."""

    latest = 0

    def __setitem__(self, at: int, symbol: CharToken) -> None:
        self.latest = at
        super().__setitem__(at, symbol)


class ModelObserver:
    def __init__(self, model: Model, banned: Banned, spell: Spell) -> None:
        self.model, self.banned, self.spell = model, banned, cache(spell)

    def follow(self, word: str) -> tuple[list[Move], list[CharToken]]:
        """The steps, and the model's tokens. A last step shows those if the others do not end in them."""
        model = self.model
        if model.is_overridden("tokenize_chars", "tokenize"):
            tokens = model.tokenize_chars(word, self.banned)
            return [self._step("result", "Python code", _values(tokens))], tokens
        if isinstance(model, BPE):
            steps, reached = self._merges(model, word)
        elif isinstance(model, WordPiece):
            steps, reached = self._matches(model, word)
        elif isinstance(model, Unigram):
            steps, reached = self._paths(model, word)
        else:
            steps, reached = self._whole(word) if model.token_to_id(word) is not None else ([], [])
        tokens = model.tokenize_chars(word, self.banned)
        named = [model.id_to_token(token.id) or token.value for token in tokens]  # an unknown token may keep its text
        if named != reached:
            steps.append(self._step("result", "drawn" if model.is_random() else "becomes", named))
        return steps, tokens

    def _step(self, kind: str, note: str, tokens: list[str], focus: int | None = None, **facts: Any) -> Move:
        if focus is not None:
            start, stop = max(focus - _CONTEXT, 0), min(focus + _CONTEXT + 1, len(tokens))
            facts["omitted"] = start, len(tokens) - stop
            tokens, focus = tokens[start:stop], focus - start
        return Move(kind, note, list(tokens), list(map(self.spell, tokens)), focus, **facts)

    def _whole(self, word: str) -> Moves:
        return [self._step("whole", "in the vocabulary", [word])], [word]

    def _merges(self, model: BPE, word: str) -> Moves:
        if model.takes_whole_words and model.allowed_id(word, self.banned) is not None:
            return self._whole(word)
        chance = model.random_source().getstate() if model.dropout else None
        symbols, ranks = _Symbols(enumerate(model.first_symbols(word))), model.remembered("ranks", model.merge_ranks)
        places, state = list(symbols), _values(list(symbols.values()))
        steps = [self._step("start", "start", state)]
        for row in model.merge_symbols(symbols, self.banned):
            at, rank = bisect_left(places, symbols.latest), ranks[row]
            del places[at + 1]
            state[at : at + 2] = [symbols[symbols.latest].value]
            steps.append(self._step("merge", f"rank {rank}", state, at, rank=rank))
        if chance:  # so that the model's own run skips the same merges
            model.random_source().setstate(chance)
        return steps, state

    def _matches(self, model: WordPiece, word: str) -> Moves:
        if len(word) > model.max_input_chars_per_word:
            return [self._step("dead_end", f"over {model.max_input_chars_per_word} characters", [word], 0)], []
        steps, found, rest = [], [], word
        for token in _matches_before_dead_end(model, word, self.banned):
            found.append(token.value)
            rest = word[token.end :]
            steps.append(self._step("match", "longest match", found + [rest] * bool(rest), len(found) - 1))
        if rest:
            return [*steps, self._step("dead_end", "no token fits", [*found, rest], len(found))], []
        return steps, found

    def _paths(self, model: Unigram, word: str) -> Moves:
        def edges(start: int) -> Iterator[tuple[CharToken, float]]:
            for end, id, score in model.candidates(word, start, self.banned):
                if id is not None:
                    yield CharToken(id, word[start:end], start, end), score

        best = _values(model.best_path(word, self.banned))
        paths = [(path.score, _values(path.tokens())) for path in best_paths(len(word), edges, _RUNNERS_UP + 1)]
        steps = [self._step("best", f"best {paths[0][0]:.2f}", best, score=paths[0][0])]
        for score, path in [each for each in paths if each[1] != best][:_RUNNERS_UP]:
            fork = next(at for at, token in enumerate(path) if token != best[at])
            steps.append(self._step("runner_up", f"runner-up {score:.2f}", path, fork, score=score))
        return steps, best


def _values(tokens: list[CharToken]) -> list[str]:
    return [token.value for token in tokens]


def _matches_before_dead_end(model: WordPiece, word: str, banned: Banned) -> list[CharToken]:
    """The model discards its matches at a dead end. They are those of the longest beginning that it can spell."""
    for end in range(len(word), 0, -1):
        tokens = model.tokenize_word(word[:end], banned)
        if tokens[0].value == word[: tokens[0].end]:
            return tokens
    return []
