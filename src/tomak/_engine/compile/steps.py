"""The steps that come from no built-in block: a user's Python, and the search for added tokens."""

from collections.abc import Callable

from tomak import _kernel
from tomak._engine.added_tokens import Entry
from tomak._steps.base import ASCII, Step, code_table
from tomak._steps.cuts import Cuts, inner_pairs
from tomak._steps.scripts import Script
from tomak._text import unicode
from tomak._text.charset import NOTHING, CharSet
from tomak._text.masks import Mask, mask_of
from tomak._text.normalized import NormalizedString
from tomak._text.token import CharToken
from tomak.encoding.pretokenized import Piece, PreTokenizedString
from tomak.errors import InvalidValueError

_NativePiece = tuple[str, list[tuple[int, int]], int]


class InPython(Step):
    """Calls a block from between the native steps. It has no safe cuts, so it sees whole segments."""

    def __init__(self, run: Callable[[PreTokenizedString], None]) -> None:
        self.run = run

    def native(self) -> _kernel.Step:
        return _kernel.python_step(self._call)

    def _call(self, segment: str, given: list[_NativePiece], begins_text: bool) -> list[_NativePiece]:
        shift = int(not begins_text)  # so that only the text's own start has offset 0
        pieces = PreTokenizedString("")
        pieces.source = source = " " * shift + segment
        pieces.pieces = [
            Piece(
                NormalizedString.within(source, text, [(start + shift, end + shift) for start, end in spans]),
                None if added == _kernel.NO_ID else [CharToken(added, text, 0, len(text))],
            )
            for text, spans, added in given
        ]
        added_pieces = {id(piece.text) for piece in pieces.pieces if piece.tokens}
        self.run(pieces)
        if any(tokens is not None and id(text) not in added_pieces for text, tokens in pieces.pieces):
            raise InvalidValueError("A pre-tokenizer must leave tokenizing to the model. Subclass Model for that.")
        return [
            (
                text.normalized,
                [(a - shift, b - shift) for a, b in text.spans],
                tokens[0].id if tokens else _kernel.NO_ID,
            )
            for text, tokens in pieces.pieces
        ]


class FindTokens(Step):
    def __init__(self, tokens: list[tuple[str, Entry]], banned: frozenset[int], guarded: frozenset[int]) -> None:
        self.tokens, self.banned, self.guarded = tokens, banned, guarded
        self.guards_any = any(entry.id in guarded for _, entry in tokens)
        self.word, self.spaces = unicode.char_set("word"), unicode.char_set("white_space")

    def native(self) -> _kernel.AddedTokens:
        tokens = self.tokens[::-1]  # of two that are spelled alike, the kernel keeps the later
        flag = _kernel.TokenFlag
        flags = [
            flag.SINGLE_WORD * entry.single_word
            | flag.LSTRIP * entry.lstrip
            | flag.RSTRIP * entry.rstrip
            | flag.BANNED * (entry.id in self.banned)
            | flag.GUARDED * (entry.id in self.guarded)
            for _, entry in tokens
        ]
        spellings = _kernel.Vocabulary([spelling for spelling, _ in tokens])
        kinds = code_table([(self.spaces, _kernel.NeighbourKind.SPACE), (self.word, _kernel.NeighbourKind.WORD)])
        return _kernel.AddedTokens(spellings, [entry.id for _, entry in tokens], flags, kinds)

    def cuts(self, later: Cuts) -> Cuts:
        later = later.without_pairs(inner_pairs([spelling for spelling, _ in self.tokens]))
        fussy = [(spelling, entry) for spelling, entry in self.tokens if entry.minds_neighbours]

        def edges(flag: str, end: int) -> CharSet:
            return CharSet.of("".join(spelling[end] for spelling, entry in fussy if getattr(entry, flag)))

        if firsts := edges("single_word", 0):
            later = later.without(self.word, firsts).without(edges("single_word", -1), self.word)
        if firsts := edges("lstrip", 0):
            later = later.without(self.spaces, firsts | self.spaces)
        if lasts := edges("rstrip", -1):
            later = later.without(lasts | self.spaces, self.spaces)
        return later

    def keeps(self, later: Script) -> Script:
        # A token that ends a run ends its piece too, which is no worse than the end of the text.
        return later.before(CharSet.of("".join(spelling for spelling, _ in self.tokens)) & later.chars)

    @property
    def refusals(self) -> tuple[frozenset[int], ...]:
        """Those of its own tokens that are banned, and that are guarded."""
        ids = {entry.id for _, entry in self.tokens}
        return self.banned & ids, self.guarded & ids

    def passing_pairs(self) -> list[Mask]:
        """Those that no token holds, begins or ends in."""
        spellings = [spelling for spelling, _ in self.tokens]
        spaces = self.spaces if any(entry.lstrip or entry.rstrip for _, entry in self.tokens) else NOTHING
        firsts, lasts = (spaces | CharSet.of("".join([spelling[end] for spelling in spellings])) for end in (0, -1))
        anywhere, inner = ~mask_of(firsts.holds(ASCII)), inner_pairs(spellings)
        passing = [0 if is_last else anywhere for is_last in lasts.holds(ASCII)]
        for before, after in set(zip(inner.firsts, inner.seconds, strict=True)):
            if max(before, after) < len(ASCII):
                passing[before] &= ~(1 << after)
        return passing


def one_search_serves(
    raw: list[tuple[str, Entry]], normalized: list[tuple[str, Entry]], refusable: frozenset[int]
) -> bool:
    """Whether, in text that nothing normalizes, one search for both groups is right and worth while.

    It spares the cuts that normalized tokens forbid, and is right if none can hide a raw token, which goes first,
    and none can begin within a raw token that may be refused.
    """
    if any(entry.minds_neighbours for _, entry in raw + normalized):
        return False
    others = {spelling for spelling, _ in normalized}
    starts, sizes = {spelling[0] for spelling in others}, set(map(len, others))
    for spelling in (spelling for spelling, entry in raw if entry.id in refusable):
        if not starts.isdisjoint(spelling[1:]) or any(spelling[:size] in others for size in sizes):
            return False
    raw_spellings = {spelling for spelling, _ in raw}
    firsts, lengths = {spelling[0] for spelling in raw_spellings}, set(map(len, raw_spellings))
    return not any(
        spelling[0].isalnum()  # the raw search has no cache, so it must seldom stop
        or spelling[0].isspace()
        or not firsts.isdisjoint(spelling[1:])
        or any(spelling[:length] in raw_spellings for length in lengths)
        for spelling, _ in normalized
    )
