"""Write src/tomak/_text/unicode.json: `python tools/unicode_tables.py [--check]`.

The blocks of `tokenizers` 0.23.3 follow four different Unicode versions, and models were trained on
those differences. So each table is measured by passing every code point through the block itself.

A set is stored as the code points where membership flips. A map is stored as its sources, the
length of each replacement, and the replacements end to end.
"""

import json
import struct
import sys
import unicodedata
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

import regex
import tokenizers
from regex._regex import get_properties
from tokenizers import NormalizedString, Regex, normalizers, pre_tokenizers

TARGET = Path(__file__).parent.parent / "src/tomak/_text/unicode.json"
CHARS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
EVERYTHING = "".join(CHARS)
CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co Cn"
PROPERTIES = (
    "Alphabetic Uppercase Lowercase White_Space Ideographic Emoji Emoji_Presentation Emoji_Modifier "
    "Emoji_Modifier_Base Emoji_Component Extended_Pictographic Graph Print Blank"
)

Table = list[int] | list[list[int]]


def as_set(chars: Iterable[str]) -> list[int]:
    flips: list[int] = []
    for code in sorted(set(map(ord, chars))):
        if flips and flips[-1] == code:
            flips[-1] += 1
        else:
            flips += [code, code + 1]
    return flips


def as_map(changes: dict[str, str]) -> list[list[int]]:
    outputs = changes.values()
    return [list(map(ord, changes)), list(map(len, outputs)), list(map(ord, "".join(outputs)))]


def changed_by(change: Callable[[str], str]) -> dict[str, str]:
    return {char: output for char in CHARS if (output := change(char)) != char}


def deleted_by(block: normalizers.Normalizer) -> list[int]:
    return as_set(char for char, output in changed_by(block.normalize_str).items() if not output)


def cut_by(block: pre_tokenizers.PreTokenizer) -> list[int]:
    return as_set(char for char in CHARS if len(block.pre_tokenize_str(f"a{char}a")) > 1)


def matched_by(pattern: str) -> list[int]:
    return as_set(normalizers.Replace(Regex(f"[^{pattern}]+"), "").normalize_str(EVERYTHING))


def bert(option: str) -> normalizers.Normalizer:
    options = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    return normalizers.BertNormalizer(**options | {option: True})


def uppercase(char: str) -> str:
    text = NormalizedString(char)
    text.uppercase()
    return str(text.normalized)


def normal_forms() -> dict[str, Table]:
    nfd, nfc = normalizers.NFD().normalize_str, normalizers.NFC().normalize_str
    canonical, compatible = (
        {char: parts for char, parts in changed_by(form).items() if not "가" <= char <= "힣"}
        for form in (nfd, normalizers.NFKD().normalize_str)
    )
    # A character's class and decomposition never change, so Python's tables give the values and
    # the reference says which characters it knows.
    probes = {char: f"\u0345{char}\u0334" for char in CHARS if unicodedata.combining(char) and char not in canonical}
    marks = [char for char, probe in probes.items() if nfd(probe) != probe]
    composed = [char for char in canonical if nfc(char) == char]
    pairs = [[int(code, 16) for code in unicodedata.decomposition(char).split()] for char in composed]
    return {
        "canonical": as_map(canonical),
        "compatible": as_map(compatible),
        "combining_classes": [list(map(ord, marks)), list(map(unicodedata.combining, marks))],
        "compositions": [[pair[0] for pair in pairs], [pair[1] for pair in pairs], list(map(ord, composed))],
    }


def graphemes() -> dict[str, Table]:
    # A charsmap with the one key "a" swallows exactly the characters that continue a grapheme.
    cells = [0] * 1024
    cells[0] = 256 << 10
    cells[256 ^ ord("a")] = ord("a") | 1 << 8 | 512 << 10
    cells[256 ^ ord("a") ^ 512] = 1 << 31
    probe = normalizers.Precompiled(struct.pack("<1025I", 4096, *cells) + b"b\0")
    continuing = {char for char in CHARS if char != "\0" and probe.normalize_str("a" + char) == "b"}
    tables: dict[str, Table] = {"grapheme:continuing": as_set(continuing)}
    for name in ("GCB=Control", "GCB=Prepend", "GCB=Extend", "InCB=Consonant", "InCB=Linker", "InCB=Extend", "ExtPict"):
        tables[f"grapheme:{name}"] = as_set(regex.findall(rf"\p{{{name}}}", EVERYTHING))
    return tables


def script_runs() -> list[list[int]]:
    """The groups of characters that UnicodeScripts keeps together."""
    split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    known = [char for char in CHARS if split(char)]
    groups = [[known[0]]]
    group = groups[0]
    for before, char in pairwise(known):
        if len(split(before + char)) > 1:
            group = next((group for group in groups if len(split(group[0] + char)) == 1), [])
            groups += [] if group else [group]
        group.append(char)
    return [as_set(group) for group in groups]


def regex_properties() -> dict[str, Table]:
    tables: dict[str, Table] = {}
    for name in (CATEGORIES + " " + PROPERTIES).split():
        tables["p:" + name.lower().replace("_", "")] = matched_by(rf"\p{{{name}}}")
    longest_names = {}
    for name, script in sorted(get_properties()["SCRIPT"][1].items(), key=lambda item: len(item[0])):
        longest_names[script] = "HAN" if name == "HANI" else name
    for name in sorted(longest_names.values()):
        try:
            tables["p:" + name.lower()] = matched_by(rf"\p{{{name}}}")
        except Exception:  # a script newer than the reference
            continue
    return tables


def case_folds() -> list[list[int]]:
    """Each character that folds, with what it folds to."""
    cased = [char for char in CHARS if regex.match(r"\p{Changes_When_Casemapped}|\p{Changes_When_Casefolded}", char)]
    lower = normalizers.Lowercase().normalize_str
    folds = {char: lower(uppercase(lower(char))) for char in cased}

    def matches(char: str, fold: str) -> bool:
        return not normalizers.Replace(Regex(f"(?i){char}"), "").normalize_str(fold)

    return as_map({char: fold for char, fold in folds.items() if fold != char and matches(char, fold)})


def render() -> str:
    nmt = changed_by(normalizers.Nmt().normalize_str)
    word_probe = pre_tokenizers.Whitespace().pre_tokenize_str
    tables: dict[str, Table] = {
        **normal_forms(),
        "lowercase": as_map(changed_by(normalizers.Lowercase().normalize_str)),
        "uppercase": as_map(changed_by(uppercase)),
        "case_folds": case_folds(),
        "accents": deleted_by(normalizers.StripAccents()),
        "bert_accents": deleted_by(bert("strip_accents")),
        "bert_controls": deleted_by(bert("clean_text")),
        "bert_chinese": as_set(changed_by(bert("handle_chinese_chars").normalize_str)),
        "nmt_controls": as_set(char for char, output in nmt.items() if not output),
        "nmt_spaces": as_set(char for char, output in nmt.items() if output),
        "white_space": cut_by(pre_tokenizers.WhitespaceSplit()),
        "punctuation": cut_by(pre_tokenizers.Punctuation()),
        "digits": cut_by(pre_tokenizers.Digits()),
        "word": as_set(char for char in CHARS if len(word_probe(f"a{char}a")) == 1),
        "script_runs": script_runs(),
        **graphemes(),
        **regex_properties(),
    }
    lines = [f"{json.dumps(name)}:{json.dumps(table, separators=(',', ':'))}" for name, table in tables.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    if tokenizers.__version__ != "0.23.3":
        sys.exit(f"The tables follow tokenizers 0.23.3, but {tokenizers.__version__} is installed.")
    if "--check" not in sys.argv:
        TARGET.write_text(render())
    elif TARGET.read_text() != render():
        sys.exit(f"{TARGET} is out of date: run tools/unicode_tables.py.")
