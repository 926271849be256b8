"""Every code point through the kernel's form of each block, against `tokenizers`.

Planes 4 to 13 are unassigned, and 15 and 16 private, so the quick suite takes only their edges.
`tools/unicode_tables.py --check` measures the tables themselves.
"""

import os
import random

import pytest
import tokenizers
from support.random_pipelines import charsmap

import tomak
from tomak import Regex, _kernel, models, normalizers, pre_tokenizers
from tomak._text import unicode
from tomak._text.charset import CharSet

WHOLE = bool(os.environ.get("TOMAK_SEEDS"))
CODES = [
    code
    for code in range(0x110000)
    if not 0xD800 <= code < 0xE000
    and (WHOLE or code < 0x34000 or 0xE0000 <= code < 0xE0200 or not 2 < code % 0x10000 < 0xFFFD)
]
NORMALIZERS = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "BertNormalizer"]
SPLITTERS = [
    "Whitespace",
    "WhitespaceSplit",
    "BertPreTokenizer",
    "Punctuation",
    "Digits",
    "UnicodeScripts",
    "ByteLevel",
]


def texts(frame, codes=CODES):
    return ["".join(frame.format(chr(code)) for code in codes[at : at + 200]) for at in range(0, len(codes), 200)]


def reference_for(block, role):
    tokenizer = tomak.Tokenizer(models.WordLevel({"?": 0}, "?"))
    setattr(tokenizer, role, block)
    return tokenizer, tokenizers.Tokenizer.from_str(tokenizer.to_str())


def check_normalizer(block, given):
    theirs = reference_for(block, "normalizer")[1].normalizer
    for text, result in zip(
        given, _kernel.normalize([step.native() for step in block.kernel_steps()], given), strict=True
    ):
        assert result == theirs.normalize_str(text)


@pytest.mark.parametrize("name", NORMALIZERS)
def test_normalizers(name):
    check_normalizer(getattr(normalizers, name)(), texts("a{}"))


def test_a_charsmap():
    check_normalizer(normalizers.Precompiled(charsmap()), texts("ª{}"))


@pytest.mark.parametrize("name", ["NFC", "NFKC"])
def test_marks_reorder_and_compose(name):
    rng, tables = random.Random(0), [unicode.table(name) for name in ("combining_classes", "compositions")]
    pool = CharSet.of("".join(map(chr, tables[0][0] + tables[1][0] + tables[1][1]))).chars() + "\u1100\u1161\u11a8가"
    check_normalizer(getattr(normalizers, name)(), ["".join(rng.choices(pool, k=100)) for _ in range(500)])


@pytest.mark.parametrize(
    "pattern", [r"\p{L}", r"\p{N}", r"\d", r"\s", r"\w", r"[\w]", r"\p{M}", r"\p{Lu}", r"[\p{P}\p{S}]"]
)
def test_regex_classes(pattern):
    check_normalizer(normalizers.Replace(Regex(pattern + "+"), ""), texts("{}"))


@pytest.mark.parametrize("name", SPLITTERS)
def test_pre_tokenizers(name):
    """Code points go in order, so a class's edge is a cut. Each then stands between letters too, if it is near one."""
    ours, theirs = reference_for(getattr(pre_tokenizers, name)(), "pre_tokenizer")
    given = texts("{}") + texts("a{}", CODES if WHOLE else CODES[:0x3400])
    assert ours.plan.native
    for encoding, expected in zip(ours.encode_batch(given), theirs.encode_batch(given), strict=True):
        assert encoding.offsets == expected.offsets
