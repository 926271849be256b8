"""Inner cuts: safe cuts within a word of Korean, Chinese or Japanese, whose words seldom come again whole.
They also part `fox,` and `self.name` where the pre-tokenizer splits at spaces alone.

A cut between two neighbours x and y of one script is safe if two things hold.

1. The steps leave x and y as they are, side by side in one piece, and give for the two sides apart what they give
   for the whole, with that piece in two parts. `Step.keeps` proves this, from the last step back to the first. It
   may depend on the character that ends the script's run: a spoiler is one that could break it.
2. No token of the model holds the end of x and the start of y. Then no merge or path leads across the place. The
   kernel looks that up for each pair, in kernel/models/spanned_pairs.h.

After a cut, the left run ends with its text and the right one ends as before. So any number of cuts can be made.
"""

from __future__ import annotations

from tomak._support.named_tuple import NamedTuple
from tomak._text.charset import NOTHING, CharSet


class Script(NamedTuple):
    chars: CharSet
    spoilers: CharSet = NOTHING

    def before(self, lost: CharSet, changed: CharSet = NOTHING, spoilers: CharSet = NOTHING) -> Script:
        """What holds before a step that has `spoilers` of its own, and may change the `lost` and the `changed`.

        The lost leave the script. Both kinds could become, or lead on to, a spoiler of a later step.
        """
        return Script(self.chars - lost, self.spoilers | lost | changed | spoilers if self.spoilers else spoilers)


NO_SCRIPT = Script(NOTHING)
ASCII_SCRIPT = Script(CharSet.between("!", "~"))
# The kernel needs characters of three bytes in UTF-8 in the first two, and ASCII in the third.
SCRIPTS = (
    Script(CharSet.between("가", "힣")),
    Script(CharSet.between("一", "龥") | CharSet.between("ぁ", "ゖ") | CharSet.between("ァ", "ヺ") | CharSet.of("ー")),
    ASCII_SCRIPT,
)
# Looking for inner cuts does not pay if ordinary cuts part most of these, or the model lacks their letters.
COMMON_WORDS = (("에서", "하는", "으로", "이다"), ("我们", "一个", "です", "して"), ("s,", "e.", "d)", "t:"))
