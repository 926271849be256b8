"""Both regex dialects, against the libraries that define them."""

from functools import cache

import pytest
import tiktoken
import tokenizers

import tomak
from tomak import Regex, _kernel, normalizers
from tomak._text import pattern as patterns
from tomak._text.automaton import NotRegularError

TEXTS = [
    "abc ABC aab ß ss SS ſ K k \u212a İ i ı",
    "1234567 ²½ ٣ 0xFf é e\u0301 中文 한글 ひらカナ",
    "a\nb\r\nc\n\n d\t\x0b\x85\u2028 \n",
    "'s 'S 'ſ don't _a-b$c^d[e]f{g}h\\i|j.k/+<=>~`©€ \u200d\u200c🧭👩\u200d💻\x00\x1b#&:",
]
# None of these can match nothing, which tiktoken does not survive.
IN_BOTH = [r"\d{1,3}+", r"a++", r"a?+b", r"a{2}?b", r"a{1,2}?", r"a{", r"a{x}", r"a{1}{2}", r"^.", r".$", r"(?m)^.", r"(?m:.)+", r"(?<n>a)\k<n>", r"\x41", r"\x{e9}", r"\u00e9", r"\pL", r"\p{^L}", r"\P{L}", r"(?i)ss", r"(?i)ß", r"(?i)[ß]", r"(?i)\p{Lu}", r"(?i)[\p{Lu}]", r"(?i)[^\p{Lu}]", r"(?i)\P{Lu}", r"(?i)[^k]", r"a(?i)b|c", r"[[:alpha:]]+", r"[[:^alpha:]]", r"[[:punct:]]", r"[[:upper:]]", r"[[:space:]]", r"[[:word:]]", r"\p{Word}", r"\p{Han}", r"\p{Emoji}", r"(?i:'s)", r"(?i)k", r"(?i)i", r"\h+", r"[a-z&&[^b]]", r"[a-c~~b-d]", r"[&&a]", r".", r"\R", r"\N", r"\O", r"\A.", r".\z", r".\Z", r"\w+", r"[\w]", r"[^\W\d]", r"\s+", r"\D", r"[]a]", r"[a-]", r"[-a]", r"[a[^b]]", r"\e", r"(a)\1", r"(?<=a|bc).", r"(?<=a+).", r"(?!a).", r"(?>a|ab)c", r"(a*)+b", r"(?#c)a", r"(?x)a#b", r"(?i:a)B", r"\b.", r"\B.", r"\s+(?!\S)", r"\U000000e9"]
ONIGURUMA = [r"^", r"$", r"\b", r"x*", r"a|", r"(?=a)", r"a{,2}", r"a**", r"\101", r"\0", r"(|a)"]
FANCY_REGEX = [r"(?s).", r"(?P<n>a)", r"\xE9", r"[a-z--b]", r"\p{IsL}", r"\p{Script=Han}"]


@pytest.mark.parametrize("pattern", IN_BOTH + ONIGURUMA)
def test_oniguruma(pattern):
    expected = list(map(tokenizers.normalizers.Replace(tokenizers.Regex(pattern), "§").normalize_str, TEXTS))
    block = normalizers.Replace(Regex(pattern), "§")
    assert list(map(block.normalize_str, TEXTS)) == expected
    try:
        steps = [step.native() for step in block._steps()]
    except NotRegularError:
        return
    assert _kernel.normalize(steps, TEXTS) == expected


@cache
def every_substring():
    """With these as tokens, tiktoken's ids show its regex's matches."""
    parts = [text[start:end].encode() for text in TEXTS for end in range(len(text) + 1) for start in range(end)]
    return {part: id for id, part in enumerate(dict.fromkeys([bytes([byte]) for byte in range(256)] + parts))}


@pytest.mark.parametrize("pattern", IN_BOTH + FANCY_REGEX)
def test_fancy_regex(pattern):
    oracle = tiktoken.Encoding("probe", pat_str=pattern, mergeable_ranks=every_substring(), special_tokens={})
    compiled = patterns.compiled(Regex(pattern, syntax="fancy_regex"))
    for text in TEXTS:
        expected = [oracle.decode([id]) for id in oracle.encode_ordinary(text)]
        assert [text[start:end] for start, end in compiled.matches(text)] == expected


@pytest.mark.parametrize("pattern", [*[r"(?s).", r"(?P<n>a)", r"\xE9", r"(", r")", r"[a", r"*", r"\p{Foo}", r"(a)\2"], "\\", "(" * 99 + ")" * 99])
def test_invalid_patterns_are_refused(pattern):
    with pytest.raises(tomak.errors.InvalidValueError, match="position"):
        Regex(pattern)


@pytest.mark.parametrize("pattern", [r"a\Kb", r"\Ga", r"\X", r"\y", r"(a)\g<1>", r"(?~ab)", r"(a)?(?(1)a|b)", r"\cA", r"\o{101}", r"(?i)(a)\1"])
def test_rare_regex_features_are_refused_by_name(pattern):
    tokenizers.Regex(pattern)
    with pytest.raises(tomak.errors.InvalidValueError, match="not supported|cannot ignore case"):
        Regex(pattern)


def test_backtracking_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(patterns, "BACKTRACKING_SECONDS", 0.05)
    with pytest.raises(TimeoutError, match="backtracked"):
        normalizers.Replace(Regex(r"(a|aa)+\1\d"), "").normalize_str("a" * 80)
