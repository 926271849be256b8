from functools import cached_property

import numpy as np

from tomak import _kernel
from tomak._steps.base import ASCII, Step, code_table
from tomak._steps.cuts import Cuts, becoming, if_all_in
from tomak._steps.scripts import Script
from tomak._text import unicode
from tomak._text.charset import CharSet, Flags
from tomak._text.normal_forms import LEAD, LEADS, TAIL, TAILS, VOWEL, VOWELS

_SYLLABLES = CharSet.between("가", "힣")
_LEADS = CharSet([LEAD, LEAD + LEADS])
_VOWELS_AND_TAILS = CharSet([VOWEL, VOWEL + VOWELS, TAIL + 1, TAIL + TAILS])


class NormalForm(Step):
    def __init__(self, *, compatible: bool, compose: bool) -> None:
        self.compose = compose
        self.decompositions = unicode.char_map("compatible" if compatible else "canonical")
        self.marks, self.classes = np.array(unicode.table("combining_classes"), np.uint32)
        self.compositions = np.array(unicode.table("compositions") if compose else [[], [], []], np.uint32)
        # What may move past, or join, the character before it.
        self.attaching = CharSet.of(np.concatenate([self.marks, self.compositions[1]]))
        if compose:
            self.attaching |= _VOWELS_AND_TAILS
        # Letters such as é, which are taken apart and put together again.
        restored = CharSet.of(self.compositions[2])
        if compatible and compose:
            canonical = unicode.char_map("canonical")
            restored -= CharSet.of("".join(c for c in restored.chars() if self.decompositions(c) != canonical(c)))
        sources, firsts, _ = self.decompositions.edges()
        self.restored = restored - CharSet.of(sources[self.attaching.holds(firsts)])

    @cached_property
    def _unstable(self) -> CharSet:
        changing = CharSet.of(self.decompositions.sources)
        return (changing - self.restored if self.compose else changing | _SYLLABLES) | self.attaching

    def native(self) -> _kernel.Step:
        parts, unstable = self.decompositions, code_table([(self._unstable, 1)])
        triples = np.ascontiguousarray(self.compositions.T)
        return _kernel.normal_form_step(
            unstable, self.marks, self.classes, parts.sources, parts.lengths, parts.outputs, triples
        )

    def _before_composing(self, chars: CharSet) -> CharSet:
        """The starters that are in `chars` whatever they compose to."""
        firsts, _, results = self.compositions
        while (lost := chars.holds(firsts) & ~chars.holds(results)).any():
            chars -= CharSet.of(firsts[lost])
        return chars - _LEADS if self.compose and _SYLLABLES - chars else chars

    def cuts(self, later: Cuts) -> Cuts:
        """The character after a cut must start afresh. The one before must end with a known character."""
        sources, firsts, lasts = self.decompositions.edges()

        def right_side(chars: CharSet) -> CharSet:
            chars = self._before_composing(chars) - self.attaching
            return if_all_in(becoming(chars, sources, firsts), _LEADS, _SYLLABLES)

        def left_side(chars: CharSet) -> CharSet:
            ending = becoming(chars - self.attaching, sources, lasts)
            return (
                ending | (chars & self.restored) if self.compose else if_all_in(ending, _VOWELS_AND_TAILS, _SYLLABLES)
            )

        return later.mapped(left_side, right_side)

    def keeps(self, later: Script) -> Script:
        sources, firsts, _ = self.decompositions.edges()
        joining = self.attaching | CharSet.of(sources[self.attaching.holds(firsts)])
        return later.before(
            self._unstable, CharSet.of(self.compositions[0]) | self.restored | _LEADS | _SYLLABLES, joining
        )

    def passing_pairs(self) -> Flags:
        return np.ones((len(ASCII), len(ASCII)), bool)
