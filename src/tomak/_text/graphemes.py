"""Extended grapheme clusters (Unicode Standard Annex 29), as a pattern."""

from functools import cache

from tomak._text import unicode
from tomak._text.charset import CharSet
from tomak._text.regex.pattern import Pattern
from tomak._text.regex.tree import Repeat, any_number, choice, concat, literal, one_or_more

CR, LF, JOINER = CharSet([0x0D, 0x0E]), CharSet([0x0A, 0x0B]), CharSet([0x200D, 0x200E])
FLAG_HALVES = CharSet([0x1F1E6, 0x1F200])
LEADS = CharSet([0x1100, 0x1160, 0xA960, 0xA97D])
VOWELS = CharSet([0x1160, 0x11A8, 0xD7B0, 0xD7C7, 0x16D63, 0x16D64, 0x16D67, 0x16D6B])
TAILS = CharSet([0x11A8, 0x1200, 0xD7CB, 0xD7FC])


def kind(name: str) -> CharSet:
    return unicode.char_set(f"grapheme:{name}")


@cache
def graphemes() -> Pattern:
    """
    >>> list(graphemes().matches("e\\u0301\\r\\n🇰🇷"))
    [(0, 2), (2, 4), (4, 6)]
    """
    open_syllables = CharSet([flip for code in range(0xAC00, 0xD7A4, 28) for flip in (code, code + 1)])
    closed_syllables = CharSet.between("가", "힣") - open_syllables
    middle = choice(concat(VOWELS | open_syllables, any_number(VOWELS)), closed_syllables)
    hangul = choice(concat(any_number(LEADS), middle, any_number(TAILS)), one_or_more(LEADS), one_or_more(TAILS))
    extending = kind("GCB=Extend") & kind("continuing")
    emoji = concat(kind("ExtPict"), any_number(concat(any_number(extending), JOINER, kind("ExtPict"))))
    linker, consonant = kind("InCB=Linker"), kind("InCB=Consonant")
    filler = any_number((kind("InCB=Extend") | linker) & kind("continuing"))
    conjunct = concat(consonant, one_or_more(concat(filler, linker, filler, consonant)))
    control = kind("GCB=Control") | CR | LF
    core = choice(hangul, Repeat(FLAG_HALVES, 2, 2), emoji, conjunct, ~control)
    cluster = concat(any_number(kind("GCB=Prepend")), core, any_number(kind("continuing")))
    return Pattern(choice(literal("\r\n"), control, cluster))
