"""Goes on training a tokenizer, without changing what any of its ids means."""

from __future__ import annotations

from typing import Any, NamedTuple

from tomak import _kernel, pre_tokenizers
from tomak._blocks.block import Spec
from tomak._engine.pipeline import Pipeline
from tomak._support import checks
from tomak._support.pickling import public
from tomak._text.regex.pattern import Regex
from tomak._training.original import Original, without_chance
from tomak.errors import InvalidValueError
from tomak.models import BPE, Unigram, WordLevel
from tomak.tokenizer import Tokenizer
from tomak.trainers import UnigramTrainer, memory
from tomak.trainers.base import large_count
from tomak.trainers.counting import Texts, WordCounts, count_words
from tomak.trainers.merges import Merge, learn_merges, spellings
from tomak.trainers.progress import Report, progress, warn
from tomak.trainers.unigram import SCORE_DIGITS

Sources = dict[str, list[int]]  # the new tokens in order, each with the old ids that spell it


@public("tomak.types")
class Extension(NamedTuple):
    """`sources` gives, for each new id, the old ids that spell its token."""

    tokenizer: Any
    """Of the class that was given."""
    sources: dict[int, list[int]]


@public("tomak")
def extend_vocabulary(
    tokenizer: Any,
    texts: Texts,
    new_tokens: int,
    *,
    non_ascii_only: bool = False,
    across_words: bool | None = None,
    min_frequency: int = 2,
    memory_limit: int | str | None = None,
    show_progress: bool = True,
) -> Extension:
    """A new tokenizer of the same class with `new_tokens` more tokens, learned from texts or batches of texts.

    Old ids keep their meaning, and the new ones follow the highest. With `non_ascii_only`, every new token holds
    something other than ASCII, so ASCII text keeps its ids. A token must occur `min_frequency` times.

    If the tokenizer does not split text at spaces, `across_words` says whether a new token may span several words.
    By default it may, except in a vocabulary like Llama 2's, which SentencePiece learned word by word.

    >>> letters = tomak.Tokenizer(tomak.models.BPE({"a": 0, "b": 1}, []))
    >>> extended, sources = extend_vocabulary(letters, ["abab", "ab"], 1)
    >>> extended.encode("abb").tokens, sources
    (['ab', 'b'], {2: [0, 1]})
    """
    original = Original(tokenizer)
    new_tokens = checks.whole(0, _kernel.ID_LIMIT - len(original.tokens))(new_tokens, "new_tokens")
    limit = memory.checked_limit(memory_limit, "memory_limit")
    least = max(1, large_count(min_frequency, "min_frequency"))
    plain = original.plain_characters if checks.flag(non_ascii_only, "non_ascii_only") else ""
    pipeline = _for_counting(original, checks.optional(checks.flag)(across_words, "across_words"))
    with progress(checks.flag(show_progress, "show_progress")) as report:
        counts = count_words(pipeline, texts, memory_limit=limit, with_added_tokens=False, report=report)
        tables, sources = _Extender(original, counts, new_tokens, plain, least, limit, report).run()
    counts.warn_of_dropped()
    if len(sources) < new_tokens:
        warn(f"The text offers only {len(sources):,} of the {new_tokens:,} new tokens. Train on more text.")
    extended = original.in_given_class(original.changed(tables))
    return Extension(extended, dict(enumerate(sources.values(), len(original.tokens))))


def _for_counting(original: Original, across_words: bool | None) -> Pipeline:
    """The pipeline that cuts the texts into the stretches within which tokens are learned."""
    pipeline = original.pipeline
    words = count_words(pipeline._replace(added=()), ["a b"]).most_common()
    if len(words) != 1 or words[0][0][-3::2] != "ab":
        if across_words:
            raise InvalidValueError(
                "across_words is set, but this tokenizer splits text at spaces, so no text would become such a token. "
                "First give it a pre-tokenizer that does not, such as ByteLevel(use_regex=False)."
            )
        return pipeline
    if across_words is None and _learned_by_words(original, words[0][0][-2]):
        warn(
            "This tokenizer does not split text at spaces, but its tokens stay within words, so the new ones will "
            "too. Choose with across_words=True or False (--across-words or --within-words)."
        )
    elif across_words is not False:
        return pipeline
    space = f"\\x{{{ord(words[0][0][-2]):x}}}"
    split = pre_tokenizers.Split(Regex(f"{space}+[^{space}]*"), "isolated")
    earlier = [] if pipeline.pre_tokenizer is None else [pipeline.pre_tokenizer]
    return pipeline._replace(pre_tokenizer=pre_tokenizers.Sequence([*earlier, split]))


def _learned_by_words(original: Original, space: str) -> bool:
    """SentencePiece splits at spaces while it learns, and not afterwards. A few stray tokens prove nothing."""
    if space != "▁" or isinstance(original.model, WordLevel):
        return False
    return 100 * sum(space in token.strip(space) for token in original.vocab) < len(original.vocab)


class _Extender:
    def __init__(
        self,
        original: Original,
        counts: WordCounts,
        size: int,
        plain: str,
        least: int,
        memory_limit: int | None,
        report: Report,
    ) -> None:
        self.original, self.counts, self.size, self.plain, self.least = original, counts, size, frozenset(plain), least
        self.memory_limit, self.report = memory_limit, report
        self.steady = Original(Tokenizer.from_pipeline(without_chance(original.pipeline)))
        # Other libraries renumber the added tokens that the model lacks, so those join the model.
        self.vocab = original.vocab | {entry.content: entry.id for entry in original.pipeline.added}

    def run(self) -> tuple[Spec, Sources]:
        model = self.steady.model
        if isinstance(model, Unigram):
            return self._pieces(model)
        if isinstance(model, WordLevel):
            common = self.counts.most_common(len(self.vocab) + self.size if not self.plain else None)
            words = [word for word, count in common if self._may_add(word, count)][: self.size]
            return {"vocab": self._vocab_with(words)}, {word: self._old_ids(word) for word in words}
        return self._merges()

    def _may_add(self, token: str, count: int) -> bool:
        return count >= self.least and token not in self.vocab and not self.plain.issuperset(token)

    def _vocab_with(self, tokens: list[str]) -> dict[str, int]:
        return self.vocab | {token: id for id, token in enumerate(tokens, len(self.original.tokens))}

    def _old_ids(self, text: str) -> list[int]:
        try:
            return [token.id for token in self.steady.model.tokenize(text)]
        except InvalidValueError:  # it is unknown to a model that has no unknown token
            return []

    def _merges(self) -> tuple[Spec, Sources]:
        """Characters that the vocabulary lacks compete with merges, by the tokens that they would save."""
        original = self.original
        missing = {
            token: (count * len(char.encode()), char)
            for char, count, places in self.counts.native.characters()
            for token in spellings(char, places, original.prefix, original.suffix)
            if self._may_add(token, count)
        }
        characters = sorted(missing, key=lambda token: (-missing[token][0], token))[: self.size]
        merges = self._learn_merges(characters, self.size)
        if characters:
            worths = [(missing[token][0], True) for token in characters] + [(m.occurrences, False) for m in merges]
            characters = characters[: sum(is_character for _, is_character in sorted(worths)[::-1][: self.size])]
            merges = self._learn_merges(characters, self.size - len(characters))

        sources = {token: self._old_ids(missing[token][1]) for token in characters}
        for left, right, token, _ in merges:
            if token not in self.vocab and token not in sources:
                parts = (sources[part] if part in sources else [self.vocab[part]] for part in (left, right))
                sources[token] = [id for part in parts for id in part]
        tables: Spec = {"vocab": self._vocab_with(list(sources))}
        if isinstance(original.model, BPE):
            tables["merges"] = list(dict.fromkeys(original.model.merge_pairs() + [merge[:2] for merge in merges]))
        return tables, sources

    def _learn_merges(self, characters: list[str], size: int) -> list[Merge]:
        original = self.original
        start = self.steady.changed_model({"vocab": self._vocab_with(characters)})
        tokens = original.tokens + characters
        roles = [
            _kernel.MergeRole.FROZEN
            if id in original.reserved
            else _kernel.MergeRole.PLAIN
            if self.plain.issuperset(token)
            else _kernel.MergeRole.FREE
            for id, token in enumerate(tokens)
        ]
        return learn_merges(
            self.counts,
            start.kernel_model(frozenset()),
            tokens,
            roles,
            size,
            prefix=original.prefix,
            min_frequency=self.least,
            memory_limit=self.memory_limit,
            report=self.report,
        )

    def _pieces(self, model: Unigram) -> tuple[Spec, Sources]:
        """All scores are estimated on the new text, and the new ones are then shifted to the scale of the old."""
        original, found = self.original, self.counts.characters()
        old = {
            token: model.score_table[id]
            for token, id in original.vocab.items()
            if token and id not in original.reserved
        }
        # Unknown characters come first, but leave half the room to longer pieces.
        characters = sorted((char for char in found if self._may_add(char, found[char])), key=lambda c: (-found[c], c))
        characters = characters[: (self.size + 1) // 2]
        required = [token for token in old if all(char in found for char in token)] + characters
        pieces = UnigramTrainer(memory_limit=self.memory_limit).learn_tokens(
            self.counts,
            required,
            [token for token in self.vocab if token not in old],
            self.size - len(characters),
            self.report,
            plain="".join(self.plain),
            min_frequency=self.least,
        )
        used = [piece for piece in pieces if piece.text in old and piece.expected_count >= 1]
        weight = sum(piece.expected_count for piece in used) or 1
        shift = sum(piece.expected_count * (old[piece.text] - piece.score) for piece in used) / weight
        # The lowest score sets that of unknown text, so it must stay the lowest.
        lowest = min(old.values(), default=min((piece.score for piece in pieces), default=0.0))
        new = sorted((piece for piece in pieces if piece.text not in old), key=lambda p: (-p.score, p.text))

        entries = model.to_tables()["vocab"]
        entries += [(token or f"<unused {id}>", lowest) for id, token in enumerate(original.tokens)][len(entries) :]
        entries += [(text, max(lowest, round(score + min(shift, 0), SCORE_DIGITS))) for text, score, _ in new]
        return {"vocab": entries}, {piece.text: self._old_ids(piece.text) for piece in new}
