"""Steps that act at the edges of a segment or a piece."""

from typing import Literal

from tomak import _kernel
from tomak._steps.base import Step, code_table
from tomak._steps.cuts import Cuts
from tomak._steps.scripts import Script
from tomak._text import unicode
from tomak._text.charset import EVERYTHING, CharSet

Where = Literal["segment_start", "every_piece", "text_start"]


class Prefix(Step):
    """Puts `text` before each segment, or before the pieces that lack it: every one, or the text's first."""

    def __init__(self, text: str, where: Where) -> None:
        self.text, self.where = text, where

    def native(self) -> _kernel.Step:
        return _kernel.prefix_step(self.text, _kernel.PrefixRule[self.where.upper()])

    def cuts(self, later: Cuts) -> Cuts:
        # The kernel knows which chunk starts a segment, but not which starts a piece.
        return later & Cuts([(EVERYTHING, CharSet.of(self.text))]) if self.where == "every_piece" else later

    def keeps(self, later: Script) -> Script:
        return later  # the kernel knows which chunk goes on with a word


class Strip(Step):
    def __init__(self, left: bool, right: bool) -> None:
        self.left, self.right, self.spaces = left, right, unicode.char_set("white_space")

    def native(self) -> _kernel.Step:
        return _kernel.strip_step(code_table([(self.spaces, 1)]), self.left, self.right)

    def cuts(self, later: Cuts) -> Cuts:
        return later.mapped(lambda left: left - self.spaces, lambda right: right)

    def keeps(self, later: Script) -> Script:
        return later
