"""The named character classes and the case folding of regular expressions."""

from collections import defaultdict
from functools import cache, lru_cache
from itertools import compress

from tomak._text import unicode
from tomak._text.charset import END, CharSet, as_codes, codes_of, text_of
from tomak._text.regex.tree import Node, choice, concat

ASCII = CharSet.between("\0", "\x7f")
HEX_DIGITS = CharSet.of("0123456789abcdefABCDEF")


@lru_cache(1024)
def named_class(name: str) -> CharSet | None:
    """What `\\p{name}` matches. Rare properties are not pinned, and come from the `regex` module."""
    if name.lower() == "xdigit":
        return HEX_DIGITS
    if (pinned := unicode.named_property(name)) is not None:
        return pinned
    import regex

    try:
        runs = regex.compile(rf"\p{{{name}}}+").finditer(text_of(as_codes(range(END))))
    except regex.error:
        return None
    return CharSet([flip for run in runs for flip in run.span()])


@cache
def _folding_to() -> dict[str, str]:
    """For each folded text, the characters that fold to it."""
    groups: dict[str, str] = defaultdict(str)
    for char, fold in unicode.char_map("case_folds").changes.items():
        groups[fold] += char
    return dict(groups)


def _variants(char: str) -> str:
    fold = unicode.char_map("case_folds")(char)
    return _folding_to().get(fold, "") + (fold if len(fold) == 1 else "")


def in_any_case(chars: CharSet) -> CharSet:
    folds = unicode.char_map("case_folds")
    cased = codes_of("".join(folds.changes) + "".join(_folding_to()))
    return chars | CharSet.of("".join(_variants(chr(code)) for code in compress(cased, chars.holds(cased))))


def longer_folds(chars: CharSet) -> list[Node]:
    """The texts that some of `chars` fold to, as `ß` does to `ss`."""
    folds = [fold for fold, sources in _folding_to().items() if len(fold) > 1 and sources[0] in chars]
    return [concat(*(CharSet.of(_variants(char)) for char in fold)) for fold in folds]


def literal_in_any_case(text: str, *, expand: bool) -> Node:
    """With `expand`, one character may match several, as `ß` does `ss`."""
    items: list[Node] = []
    folds = unicode.char_map("case_folds")
    if expand:
        text = "".join(map(folds, text))
    at = 0
    while at < len(text):
        size = next((size for size in (3, 2) if expand and text[at : at + size] in _folding_to()), 1)
        part = text[at : at + size]
        spelled_out = concat(*(CharSet.of(_variants(char)) for char in part))
        items.append(choice(spelled_out, CharSet.of(_folding_to()[part])) if len(part) > 1 else spelled_out)
        at += size
    return concat(*items)
