"""NFC, NFD, NFKC and NFKD on the pinned tables, with each character's place in the original."""

from functools import cache
from itertools import groupby

from tomak._support.named_tuple import NamedTuple
from tomak._text import unicode

Span = tuple[int, int]
SYLLABLE, LEAD, VOWEL, TAIL = 0xAC00, 0x1100, 0x1161, 0x11A7
LEADS, VOWELS, TAILS = 19, 21, 28


class _Unit(NamedTuple):
    char: str
    rank: int  # the combining class
    weight: int  # how many input characters it stands for


@cache
def _ranks() -> dict[int, int]:
    return dict(zip(*unicode.table("combining_classes"), strict=True))


@cache
def _compositions() -> dict[str, str]:
    triples = zip(*unicode.table("compositions"), strict=True)
    return {chr(first) + chr(second): chr(result) for first, second, result in triples}


def _decomposed(char: str, compatible: bool) -> str:
    if not "가" <= char <= "힣":
        return unicode.char_map("compatible" if compatible else "canonical")(char)
    syllable, tail = divmod(ord(char) - SYLLABLE, TAILS)
    return chr(LEAD + syllable // VOWELS) + chr(VOWEL + syllable % VOWELS) + (chr(TAIL + tail) if tail else "")


def _composed(first: str, second: str) -> str | None:
    lead, vowel, tail = ord(first) - LEAD, ord(second) - VOWEL, ord(second) - TAIL
    if 0 <= lead < LEADS and 0 <= vowel < VOWELS:
        return chr(SYLLABLE + (lead * VOWELS + vowel) * TAILS)
    if "가" <= first <= "힣" and (ord(first) - SYLLABLE) % TAILS == 0 and 0 < tail < TAILS:
        return chr(ord(first) + tail)
    return _compositions().get(first + second)


def _compose(units: list[_Unit]) -> list[_Unit]:
    result: list[_Unit] = []
    starter = -1
    for unit in units:
        in_reach = starter >= 0 and (starter == len(result) - 1 or result[-1].rank < unit.rank)
        if in_reach and (char := _composed(result[starter].char, unit.char)):
            result[starter] = _Unit(char, 0, result[starter].weight + unit.weight)
            continue
        if unit.rank == 0:
            starter = len(result)
        result.append(unit)
    return result


def normal_form(text: str, spans: list[Span], *, compatible: bool, compose: bool) -> tuple[str, list[Span]]:
    """Spans stay in their order while marks move through them; a composed character covers all its parts."""
    if text.isascii():
        return text, spans
    ranks = _ranks()
    units = [
        _Unit(part, ranks.get(ord(part), 0), int(index == 0))
        for char in text
        for index, part in enumerate(_decomposed(char, compatible))
    ]
    runs = groupby(units, lambda unit: unit.rank > 0)
    units = [unit for _, run in runs for unit in sorted(run, key=lambda unit: unit.rank)]
    if compose:
        units = _compose(units)
    new_spans, cursor = [], 0
    for unit in units:
        first = cursor if unit.weight else max(cursor - 1, 0)
        cursor += unit.weight
        new_spans.append((spans[first][0], spans[max(cursor - 1, first)][1]))
    return "".join(unit.char for unit in units), new_spans
