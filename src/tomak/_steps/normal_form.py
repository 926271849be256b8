from functools import cached_property
from itertools import chain

from tomak import _kernel
from tomak._steps.base import ASCII, Step, code_table
from tomak._steps.cuts import Cuts, becoming, if_all_in
from tomak._steps.scripts import Script
from tomak._text import unicode
from tomak._text.charset import CharPairs, CharSet, as_codes
from tomak._text.masks import EVERY, Mask
from tomak._text.normal_forms import LEAD, LEADS, TAIL, TAILS, VOWEL, VOWELS

_SYLLABLES = CharSet.between("가", "힣")
_LEADS = CharSet([LEAD, LEAD + LEADS])
_VOWELS_AND_TAILS = CharSet([VOWEL, VOWEL + VOWELS, TAIL + 1, TAIL + TAILS])


class NormalForm(Step):
    def __init__(self, *, compatible: bool, compose: bool) -> None:
        self.compose = compose
        self.decompositions = unicode.char_map("compatible" if compatible else "canonical")
        self.marks, self.classes = map(as_codes, unicode.table("combining_classes"))
        self.compositions = list(map(as_codes, unicode.table("compositions") if compose else [[], [], []]))
        # What may move past, or join, the character before it.
        self.attaching = CharSet.of(self.marks + self.compositions[1])
        if compose:
            self.attaching |= _VOWELS_AND_TAILS
        # Letters such as é, which are taken apart and put together again.
        restored = CharSet.of(self.compositions[2])
        if compatible and compose:
            canonical = unicode.char_map("canonical")
            restored -= CharSet.of("".join(c for c in restored.chars() if self.decompositions(c) != canonical(c)))
        self.to_first, self.to_last = self.decompositions.edges
        self.restored = restored - self.to_first.before(self.attaching)

    @cached_property
    def _unstable(self) -> CharSet:
        changing = CharSet.of(self.decompositions.sources)
        return (changing - self.restored if self.compose else changing | _SYLLABLES) | self.attaching

    def native(self) -> _kernel.Step:
        parts, unstable = self.decompositions, code_table([(self._unstable, 1)])
        triples = as_codes(chain.from_iterable(zip(*self.compositions, strict=True)))
        return _kernel.normal_form_step(
            unstable, self.marks, self.classes, parts.sources, parts.lengths, parts.outputs, triples
        )

    def _before_composing(self, chars: CharSet) -> CharSet:
        """The starters that are in `chars` whatever they compose to."""
        firsts, _, results = self.compositions
        while lost := chars & CharPairs(firsts, results).before(~chars):
            chars -= lost
        return chars - _LEADS if self.compose and _SYLLABLES - chars else chars

    def cuts(self, later: Cuts) -> Cuts:
        """The character after a cut must start afresh. The one before must end with a known character."""

        def right_side(chars: CharSet) -> CharSet:
            chars = self._before_composing(chars) - self.attaching
            return if_all_in(becoming(chars, self.to_first), _LEADS, _SYLLABLES)

        def left_side(chars: CharSet) -> CharSet:
            ending = becoming(chars - self.attaching, self.to_last)
            return (
                ending | (chars & self.restored) if self.compose else if_all_in(ending, _VOWELS_AND_TAILS, _SYLLABLES)
            )

        return later.mapped(left_side, right_side)

    def keeps(self, later: Script) -> Script:
        joining = self.attaching | self.to_first.before(self.attaching)
        return later.before(
            self._unstable, CharSet.of(self.compositions[0]) | self.restored | _LEADS | _SYLLABLES, joining
        )

    def passing_pairs(self) -> list[Mask]:
        return [EVERY] * len(ASCII)
