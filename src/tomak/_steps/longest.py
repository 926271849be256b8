"""The step behind SentencePiece's normalizer."""

from collections.abc import Sequence
from functools import lru_cache

from tomak import _kernel
from tomak._steps.base import Step, code_table
from tomak._steps.cuts import Cuts, becoming, inner_pairs
from tomak._steps.scripts import NO_SCRIPT, Script
from tomak._text.charset import END, EVERYTHING, NOTHING, CharMap, CharPairs, CharSet, Codes, codes_of
from tomak._text.charsmap import Charsmap

_LONGEST_CHARACTER = 4  # in bytes
_NO_CHARACTER = CharSet([END])  # what an empty replacement begins with


@lru_cache(4)
def survey(data: bytes) -> tuple[_kernel.Charsmap, CharMap, tuple[Codes, Codes, Codes]]:
    """A charsmap, its keys of one character, and the outline of its longer ones. Raises if it is damaged."""
    parsed = Charsmap(data)
    charsmap = _kernel.Charsmap(parsed.cells, parsed.replacements)
    singles = CharMap(*charsmap.keys(_LONGEST_CHARACTER, of_one_character=True))
    return charsmap, singles, charsmap.outline()


class ReplaceLongest(Step):
    """Applies a charsmap by longest match, except to the strings that are `kept`, and tidies spaces."""

    def __init__(
        self, charsmap: bytes, kept: Sequence[str], space: str, collapse: bool, dummy: str, dummy_last: bool
    ) -> None:
        self.kept, self.space, self.collapse, self.dummy, self.dummy_last = kept, space, collapse, dummy, dummy_last
        self.charsmap, self.singles, (self.heads, self.firsts, self.tails) = survey(charsmap)

    def _kept_edges(self, end: int) -> Codes:
        return codes_of("".join(text[end] for text in self.kept))

    def native(self) -> _kernel.Step:
        part, whole = _kernel.KeyPart, CharSet.of(self.singles.sources + self._kept_edges(0))
        parts = [(whole, part.WHOLE), (CharSet.of(self.heads), part.HEAD), (CharSet.of(self.tails), part.TAIL)]
        rules = (ord(self.space), self.collapse, _kernel.Dummy[self.dummy.upper()], self.dummy_last)
        kept = _kernel.Vocabulary(list(self.kept))
        return _kernel.longest_map_step(self.charsmap, kept, code_table(parts), *rules)

    def keeps(self, later: Script) -> Script:
        if self.dummy_last and self.dummy != "never":
            return NO_SCRIPT
        tails, heads = CharSet.of(self.tails), CharSet.of(self.heads)
        lost = CharSet.of(self.singles.sources) | tails | CharSet.of(" ".join([self.space, *self.kept, ""]))
        return later.before(lost, heads, tails if heads & later.chars else NOTHING)

    def cuts(self, later: Cuts) -> Cuts:
        if self.dummy_last and self.dummy != "never":  # the kernel does not know which chunk is the last
            return Cuts()
        blank = CharSet.of(" ")
        (to_first, to_last), longer = self.singles.edges, CharPairs(self.heads, self.firsts)
        # No cut touches what may be deleted, or taken by a key that began earlier.
        unsure, may_vanish = self.singles.deleted | CharSet.of(self.tails), longer.before(_NO_CHARACTER)
        staying = codes_of((longer.before(EVERYTHING) - CharSet.of(to_first.firsts)).chars())
        to_first += longer + CharPairs.alike(staying + self._kept_edges(0))
        to_last += CharPairs.alike(self._kept_edges(-1))

        def unescaped(chars: CharSet) -> CharSet:
            return chars | blank if self.space in chars else chars - blank

        def left_side(chars: CharSet) -> CharSet:
            chars = unescaped(chars) - CharSet.of(f" {self.space}" if self.collapse else "")
            return becoming(chars, to_last, unsure)

        def right_side(chars: CharSet) -> CharSet:
            return becoming(unescaped(chars), to_first, unsure | may_vanish)

        return later.mapped(left_side, right_side).without_pairs(inner_pairs(self.kept))
