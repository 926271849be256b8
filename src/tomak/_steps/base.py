from collections.abc import Sequence

from tomak import _kernel
from tomak._steps.cuts import Cuts
from tomak._steps.scripts import NO_SCRIPT, Script
from tomak._text.charset import CharSet, as_codes, range_starts
from tomak._text.masks import Mask

ASCII = as_codes(range(128))


class Step:
    def native(self) -> _kernel.Step:
        raise NotImplementedError

    def cuts(self, later: Cuts) -> Cuts:
        """The safe cuts in this step's input, given those that later stages allow within a piece of its output."""
        return Cuts()

    def cuts_within_words(self, later: Cuts) -> Cuts:
        """Like `cuts`, but only places where this step never ends a piece."""
        return self.cuts(later)

    def keeps(self, later: Script) -> Script:
        """The part of a script whose runs this step hands on whole, given the part that later steps do."""
        return NO_SCRIPT

    def passing_pairs(self) -> list[Mask]:
        """For each ASCII character, those that may follow it with a third after them, such that the two stay as they
        are, side by side in one piece, and this step allows a cut between them."""
        return [0] * len(ASCII)


def code_table(flags: Sequence[tuple[CharSet, int]]) -> _kernel.CodeTable:
    """Each character's value is the bitwise or of the flags of the sets that hold it."""
    starts = range_starts(chars for chars, _ in flags)
    return _kernel.table_of_flags(starts, [(chars.flips, int(flag)) for chars, flag in flags])
