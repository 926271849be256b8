"""Units other than words and subwords: characters, n-grams and Korean morphemes. Only tomak knows these blocks."""

import warnings
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import orjson

from tomak import _checks, _steps
from tomak._block import Setting, Spec
from tomak._pretokenized import PreTokenizedString
from tomak._text import graphemes as clusters
from tomak._text import unicode
from tomak._text.charset import EVERYTHING, CharSet
from tomak._text.normalized import NormalizedString
from tomak._text.pattern import Pattern
from tomak._text.regex_tree import any_number, concat, one_or_more
from tomak.pre_tokenizers._base import PreTokenizer
from tomak.pre_tokenizers._splitters import Rule, Splitter, keeping

LARGEST_N = 64
_LONGEST_ANALYSIS = 4096  # characters that Kiwi sees at once; it cannot be interrupted meanwhile


class _OnlyInTomak(PreTokenizer):
    """Warns when it is written to a tokenizer.json. A pickle needs tomak anyway."""

    def _to_spec(self) -> Spec:
        spec = super()._to_spec()
        warnings.warn(
            f"Only tomak knows the pre-tokenizer {self._name}: other libraries will not load this tokenizer.json.",
            stacklevel=2,
        )
        return spec

    def __getstate__(self) -> Any:
        return orjson.dumps(super()._to_spec()) if self._name else super().__getstate__()


@cache
def _code_points() -> Pattern:
    return Pattern(EVERYTHING)


@cache
def _words() -> Pattern:
    letters = one_or_more(unicode.char_set("word"))
    return Pattern(concat(letters, any_number(concat(CharSet.of("'’"), letters))))


class Characters(_OnlyInTomak, Splitter, name="Characters"):
    """Makes each code point a piece, spaces too. With `graphemes`, each character as a reader sees it.

    >>> [piece for piece, _ in Characters(graphemes=True).pre_tokenize_str("a 🇰🇷")]
    ['a', ' ', '🇰🇷']
    """

    graphemes = Setting(_checks.flag)

    def __init__(self, graphemes: bool = False) -> None:
        self.graphemes = graphemes

    def _rule(self) -> Rule:
        return Rule(clusters.graphemes() if self.graphemes else _code_points())


class NGram(_OnlyInTomak, name="NGram", required=1):
    """Gives every run of `n` neighbouring words or characters, so pieces overlap. A shorter text is one piece.

    A word is a run of letters and digits, with any apostrophes inside it. What lies between two becomes one space.

    >>> NGram(2).pre_tokenize_str("Nice to, uh")
    [('Nice to', (0, 7)), ('to uh', (5, 11))]
    """

    n = Setting(_checks.whole(1, LARGEST_N))
    unit = Setting(_checks.one_of("word", "char"))

    def __init__(self, n: int, unit: str = "word") -> None:
        self.n, self.unit = n, unit

    def _units(self) -> Pattern:
        return _words() if self.unit == "word" else _code_points()

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        pretok.split(lambda _, piece: self._grams(piece))

    def _grams(self, piece: NormalizedString) -> Iterator[NormalizedString]:
        units = list(self._units().matches(piece.normalized))
        joint = " " if self.unit == "word" else ""
        for first in range(max(len(units) - self.n + 1, min(len(units), 1))):
            run = units[first : first + self.n]
            text = joint.join(piece.normalized[start:end] for start, end in run)
            spans = [span for start, end in run for span in piece._spans[start : end + len(joint)]]
            yield NormalizedString._within(piece._source, text, spans[: len(text)])

    def _steps(self) -> list[_steps.Step] | None:
        return [_steps.Split(*keeping(self._units()))] if self.n == 1 else None


@cache
def _kiwi() -> Any:
    """With no worker threads, which a fork would lose, and no dictionary of names that have spaces in them."""
    kiwipiepy = _checks.extra("kiwipiepy", "korean")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*num_workers=0", DeprecationWarning)  # that 0 once meant all cores
        return kiwipiepy.Kiwi(num_workers=0, load_multi_dict=False)


def _morpheme_edges(text: str) -> Iterator[int]:
    """Where morphemes start, leaving out places that lie inside another."""
    start = 0
    while start < len(text):
        end = start + _LONGEST_ANALYSIS
        if end < len(text):
            end = max(text.rfind(space, start, end) for space in " \n") + 1 or end
        reached = 0
        for morpheme in _kiwi().tokenize(text[start:end]):
            if morpheme.len and morpheme.start >= reached:
                yield start + morpheme.start
            # A syllable that two morphemes share stays with the first.
            elif morpheme.start + morpheme.len > reached > morpheme.start:
                yield start + reached
            reached = max(reached, morpheme.start + morpheme.len)
        start = end


class Morphemes(_OnlyInTomak, name="Morphemes"):
    """Cuts Korean into stems, particles and endings with the Kiwi analyser, which the extra `korean` brings.

    Pieces are spelled as in the text, so morphemes that are fused in one syllable stay together.
    White space is dropped. With `keep_spaces` it joins the piece after it, for `ByteLevel` or `Metaspace` to follow.
    """

    keep_spaces = Setting(_checks.flag)

    def __init__(self, keep_spaces: bool = False) -> None:
        self.keep_spaces = keep_spaces

    def pre_tokenize(self, pretok: PreTokenizedString) -> None:
        pretok.split(lambda _, piece: self._morphemes(piece))

    def _morphemes(self, piece: NormalizedString) -> Iterator[NormalizedString]:
        text, spaces = piece.normalized, unicode.char_set("white_space")
        blank = [char in spaces for char in text]
        edges = {0, *_morpheme_edges(text), *(at for at in range(1, len(text)) if blank[at] != blank[at - 1])}
        if self.keep_spaces:
            edges = {at for at in edges if at == 0 or not blank[at - 1]}
        for start, end in pairwise(sorted({*edges, len(text)})):
            if self.keep_spaces or not blank[start]:
                yield piece._part(start, end)
