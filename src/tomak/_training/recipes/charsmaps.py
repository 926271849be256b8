"""Compiles SentencePiece's normalization rules from our own Unicode tables. `_text.charsmap` reads the result."""

from collections import deque
from functools import cache
from itertools import groupby, product

import numpy as np

from tomak._text import unicode
from tomak._text.charset import CharSet
from tomak._text.normal_forms import LEAD, LEADS, SYLLABLE, TAIL, TAILS, VOWEL, VOWELS, normal_form

RULE_SETS = ("nmt_nfkc", "nmt_nfkc_cf", "nfkc", "nfkc_cf", "identity")

_BLOCK = 256  # a node's children lie in one block, at its base xor their byte
_OPEN_BLOCKS = 2  # older blocks are not searched for room: they are nearly full
_VALUE, _HAS_VALUE = 1 << 31, 1 << 8


def _nfkc(text: str) -> str:
    return normal_form(text, [(0, 0)] * len(text), compatible=True, compose=True)[0]


def _nfkc_rules() -> dict[str, str]:
    """A table cannot hold all of NFKC. This has single characters, and composed ones spelled out in full."""
    keys = [*unicode.char_map("compatible").changes, *unicode.char_map("canonical").changes.values()]
    keys += [kana + mark for kana in CharSet.between("ｦ", "ﾝ").chars() for mark in "ﾞﾟ" if len(_nfkc(kana + mark)) == 1]
    tails = ["", *map(chr, range(TAIL + 1, TAIL + TAILS))]
    jamo = product(map(chr, range(LEAD, LEAD + LEADS)), map(chr, range(VOWEL, VOWEL + VOWELS)), tails)
    hangul = {"".join(parts): chr(syllable) for syllable, parts in enumerate(jamo, SYLLABLE)}
    return hangul | {key: result for key in keys if (result := _nfkc(key)) != key}


def rules(name: str) -> dict[str, str]:
    """What to replace by what. "nmt" clears control characters and odd spaces, and "cf" lowers case."""
    found = _nfkc_rules()
    if name.startswith("nmt"):
        found |= dict.fromkeys(unicode.char_set("nmt_spaces").chars() + "\u061c", " ")
        found |= dict.fromkeys(unicode.char_set("nmt_controls").chars(), "")
        del found["\u200d"], found["～"]  # emoji need their joiner, and in Japanese ～ does not mean ~
    if name.endswith("cf"):
        lower = unicode.char_map("lowercase")
        found = {key: "".join(map(lower, result)) for key, result in (lower.changes | found).items()}
    return found


class _DoubleArray:
    def __init__(self) -> None:
        self.cells: list[int] = []
        self.free: deque[set[int]] = deque(maxlen=_OPEN_BLOCKS)
        self.bases = {0}  # no two nodes may share one, or each would take the other's children for its own
        self._grow()
        self.free[0].remove(0)
        self.cells[0] = 0

    def _grow(self) -> None:
        self.free.append(set(range(len(self.cells), len(self.cells) + _BLOCK)))
        self.cells += [_VALUE] * _BLOCK  # which no byte matches

    def place(self, labels: list[int]) -> int:
        """Take cells for the children of a node, and return its base."""
        while True:
            for free in self.free:
                for cell in sorted(free):
                    base = cell ^ labels[0]
                    if base not in self.bases and all(base ^ label in free for label in labels):
                        free.difference_update(base ^ label for label in labels)
                        self.bases.add(base)
                        return base
            self._grow()

    def insert(self, node: int, entries: list[tuple[bytes, int]], depth: int = 0) -> None:
        """`entries` are the sorted keys below `node`, each ending in NUL, with their values."""
        children = {label: list(group) for label, group in groupby(entries, lambda entry: entry[0][depth])}
        base = self.place(list(children))
        self.cells[node] |= (node ^ base) << 10 | (_HAS_VALUE if 0 in children else 0)
        for label, below in children.items():
            self.cells[base ^ label] = label or _VALUE | below[0][1]
            if label:
                self.insert(base ^ label, below, depth + 1)


@cache
def charsmap(name: str) -> bytes:
    if name == "identity":
        return b""
    replacements, starts, entries = bytearray(), dict[str, int](), []
    for key, result in sorted(rules(name).items()):
        if result not in starts:
            starts[result] = len(replacements)
            replacements += result.encode() + b"\0"
        entries.append((key.encode() + b"\0", starts[result]))
    trie = _DoubleArray()
    trie.insert(0, entries)
    cells = np.array(trie.cells, "<u4").tobytes()
    return len(cells).to_bytes(4, "little") + cells + replacements
