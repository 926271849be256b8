import warnings
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak._text import unicode
from tomak._text.normalized import NormalizedString
from tomak.encoding.pretokenized import PreTokenizedString
from tomak.pre_tokenizers._only_in_tomak import OnlyInTomak

_LONGEST_ANALYSIS = 4096  # characters that Kiwi sees at once; it cannot be interrupted meanwhile


@cache
def _kiwi() -> Any:
    """With no worker threads, which a fork would lose, and no dictionary of names that have spaces in them."""
    kiwipiepy = checks.extra("kiwipiepy", "korean")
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


class Morphemes(OnlyInTomak, name="Morphemes"):
    """Cuts Korean into stems, particles and endings with the Kiwi analyser, which the extra `korean` brings.

    Pieces are spelled as in the text, so morphemes that are fused in one syllable stay together.
    White space is dropped. With `keep_spaces` it joins the piece after it, for `ByteLevel` or `Metaspace` to follow.
    """

    keep_spaces = Setting(checks.flag)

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
                yield piece.part(start, end)
