"""Steps that replace characters one at a time, or nearly so."""

import json
from functools import cache, cached_property
from pathlib import Path

from tomak import _kernel
from tomak._kernel import GraphemeKind, MapAction
from tomak._steps.base import Step, code_table
from tomak._steps.cuts import Cuts, becoming, if_all_in
from tomak._steps.patterns import native_automaton
from tomak._steps.scripts import NO_SCRIPT, Script
from tomak._text import graphemes
from tomak._text.byte_alphabet import ALPHABET
from tomak._text.charset import END, NOTHING, CharMap, CharPairs, CharSet, as_codes, codes_of
from tomak._text.charsmap import LONGEST_WHOLE_GRAPHEME, Charsmap

GRAPHEME_AUTOMATON = Path(__file__).with_name("graphemes.json")  # tools/grapheme_automaton.py writes it
_NO_STRINGS = as_codes()


class Substitute(Step):
    def __init__(self, changes: CharMap) -> None:
        self.changes = changes

    def native(self) -> _kernel.Step:
        sources = self.changes.sources
        actions = dict.fromkeys([0, *(source + 1 for source in sources if source + 1 < END)], 0)
        actions.update((source, action) for action, source in enumerate(sources, MapAction.FIRST_STRING))
        starts = sorted(actions)
        table = _kernel.CodeTable(as_codes(starts), as_codes(map(actions.__getitem__, starts)))
        return _kernel.map_step(table, self.changes.lengths, self.changes.outputs)

    def cuts(self, later: Cuts) -> Cuts:
        (to_first, to_last), deleted = self.changes.edges, self.changes.deleted
        return later.mapped(
            lambda left: becoming(left, to_last, deleted), lambda right: becoming(right, to_first, deleted)
        )

    def keeps(self, later: Script) -> Script:
        return later.before(CharSet.of(self.changes.sources))


class Delete(Step):
    def __init__(self, chars: CharSet) -> None:
        self.chars = chars

    def native(self) -> _kernel.Step:
        return _kernel.map_step(code_table([(self.chars, MapAction.DELETE)]), _NO_STRINGS, _NO_STRINGS)

    def cuts(self, later: Cuts) -> Cuts:
        return later.mapped(lambda left: left - self.chars, lambda right: right - self.chars)

    def keeps(self, later: Script) -> Script:
        return later.before(self.chars)


class Surround(Step):
    """Puts a space on both sides of each of `chars`."""

    def __init__(self, chars: CharSet) -> None:
        self.chars = chars

    def native(self) -> _kernel.Step:
        return _kernel.map_step(code_table([(self.chars, MapAction.SURROUND)]), _NO_STRINGS, _NO_STRINGS)

    def cuts(self, later: Cuts) -> Cuts:
        def side(chars: CharSet) -> CharSet:
            return chars | self.chars if " " in chars else chars - self.chars

        return later.mapped(side, side)

    def keeps(self, later: Script) -> Script:
        return later.before(self.chars)


class ToBytes(Step):
    """Writes each character's UTF-8 in the byte alphabet."""

    def native(self) -> _kernel.Step:
        return _kernel.bytes_step(ALPHABET)

    def cuts(self, later: Cuts) -> Cuts:
        def side(chars: CharSet) -> CharSet:
            chars_or_not = if_all_in(chars, CharSet.of(ALPHABET[128:]), CharSet([128, END]))
            ascii_only = CharSet.of("".join(chr(byte) for byte in range(128) if ALPHABET[byte] in chars))
            return (chars_or_not - CharSet([0, 128])) | ascii_only

        return later.mapped(side, side)


@cache
def _grapheme_automaton() -> _kernel.Automaton:
    return native_automaton(json.loads(GRAPHEME_AUTOMATON.read_bytes()))


class ReplaceGraphemes(Step):
    """Applies a charsmap by the rule of `Charsmap.for_grapheme`."""

    def __init__(self, charsmap: Charsmap) -> None:
        self.charsmap = _kernel.Charsmap(charsmap.cells, charsmap.replacements)
        self.singles = CharMap(*self.charsmap.keys(LONGEST_WHOLE_GRAPHEME, of_one_character=True))

    def native(self) -> _kernel.Step:
        # Clusters of other characters are too long to be replaced whole.
        joining = graphemes.kind("continuing") | graphemes.kind("GCB=Prepend") | graphemes.CR
        kinds = code_table([(CharSet.of(self.singles.sources), GraphemeKind.CHANGING), (joining, GraphemeKind.JOINING)])
        return _kernel.grapheme_map_step(self.charsmap, _grapheme_automaton(), kinds)

    @cached_property
    def _every_key(self) -> CharMap:
        return CharMap(*self.charsmap.keys(LONGEST_WHOLE_GRAPHEME, of_one_character=False))

    def keeps(self, later: Script) -> Script:
        """Two characters of a script are too long to be replaced as one cluster; one with a mark may not be."""
        heads = CharSet.of(self._every_key.sources)
        if heads & graphemes.kind("GCB=Prepend"):
            return NO_SCRIPT
        marks = graphemes.kind("continuing") if heads & later.chars else NOTHING
        return later.before(CharSet.of(self.singles.sources), heads, marks)

    def cuts(self, later: Cuts) -> Cuts:
        prepends, continuing, every_key = graphemes.kind("GCB=Prepend"), graphemes.kind("continuing"), self._every_key
        if prepends & CharSet.of(every_key.sources):  # such a key would swallow whatever follows it
            return Cuts()
        open_ended = continuing | prepends | graphemes.LEADS | graphemes.CR | graphemes.LF
        attaching = continuing | graphemes.VOWELS | graphemes.TAILS | graphemes.FLAG_HALVES
        (_, to_last), (to_first, _) = self.singles.edges, every_key.edges
        # A character that only begins longer keys may also stay as it is.
        staying = CharSet.of(to_first.firsts) - CharSet.of(to_last.firsts)
        to_first += CharPairs.alike(codes_of(staying.chars()))
        return later.mapped(
            lambda left: becoming(left, to_last, every_key.deleted | open_ended),
            lambda right: becoming(right, to_first, every_key.deleted | attaching),
        )
