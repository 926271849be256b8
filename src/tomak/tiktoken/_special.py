"""Which special tokens a call may make, and the engine's program for texts that have some."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import count
from os.path import commonprefix

from tomak._engine.added_tokens import Entry
from tomak._engine.options import EncodeOptions
from tomak._engine.pipeline import Pipeline
from tomak._engine.program import Program
from tomak._support import checks
from tomak.errors import InvalidValueError

Choice = str | Collection[str]  # "all", or some tokens


@lru_cache(64)
def _any_of(tokens: frozenset[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))))


class SpecialTokens:
    def __init__(self, ordinary: Pipeline, ids: dict[str, int]) -> None:
        self._ordinary, self._all = ordinary, frozenset(ids)
        self.prefix = commonprefix(list(ids))  # noqa: RUF071 (these are no paths)
        """A text that lacks this has no special token, which is much quicker to see."""

        # tiktoken lets tokens share an id, and the engine does not. The later ones get spare ids while they are in it.
        vocabulary, taken = ordinary.model.kernel_vocabulary, set[int]()
        stated = set(ids.values())
        spare = (id for id in count(vocabulary.id_limit) if id not in stated)
        self._engine_ids: dict[str, int] = {}
        for token, id in ids.items():
            self._engine_ids[token] = id if id not in taken and vocabulary.token(id) is None else next(spare)
            taken.add(id)
        self._true_ids = {id: ids[token] for token, id in self._engine_ids.items() if id != ids[token]}
        self._split_by = lru_cache(64)(self._split)

    @cached_property
    def program(self) -> Program:
        added = (Entry.of(token, special=True)._replace(id=id) for token, id in self._engine_ids.items())
        return Program(self._ordinary._replace(added=tuple(sorted(added))))

    def _split(self, allowed: frozenset[str]) -> tuple[frozenset[str], EncodeOptions]:
        """The tokens that are not allowed, and the options that ban them."""
        others = self._all - allowed
        return others, EncodeOptions(banned=frozenset(map(self._engine_ids.__getitem__, others)))

    def options(self, texts: Sequence[str], allowed: Choice, disallowed: Choice) -> EncodeOptions | None:
        """Raises if a text has a disallowed token. None if the texts are ordinary ones."""
        if isinstance(allowed, str) and allowed != "all":
            raise checks.wrong_type(allowed, "allowed_special", '"all" or a set of tokens')
        others, options = self._split_by(self._all if allowed == "all" else frozenset(allowed))
        suspects = [text for text in texts if self.prefix in text]
        if refused := others if disallowed == "all" else frozenset(disallowed or ()):
            search = _any_of(refused).search
            for text in suspects if disallowed == "all" else texts:
                if found := search(text):
                    raise _refusal(found[0])
        return options if suspects and len(others) < len(self._all) else None

    def encode(self, texts: Sequence[str], options: EncodeOptions) -> list[list[int]]:
        rows, true_ids = self.program.encode(texts, None, options).lists("ids"), self._true_ids
        if true_ids:
            return [row if true_ids.keys().isdisjoint(row) else [true_ids.get(id, id) for id in row] for row in rows]
        return rows


def _refusal(token: str) -> InvalidValueError:
    # Programs look for the first sentence, which is tiktoken's.
    return InvalidValueError(
        f"Encountered text corresponding to disallowed special token {token!r}.\n"
        f"To encode it as that token, pass allowed_special={{{token!r}}}. "
        "To encode it as ordinary text, pass disallowed_special=()."
    )
