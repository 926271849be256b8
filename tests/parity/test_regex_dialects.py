"""Both regex dialects, against the libraries that define them."""

from functools import cache

import pytest
import tiktoken
import tokenizers

import tomak
from tomak import Regex, _kernel, normalizers
from tomak._text.regex import pattern as patterns

TEXTS = [
    "abc ABC aab ß ss SS ſ K k \u212a İ i ı",
    "1234567 ²½ ٣ 0xFf é e\u0301 中文 한글 ひらカナ",
    "a\nb\r\nc\n\n d\t\x0b\x85\u2028 \n",
    "'s 'S 'ſ don't _a-b$c^d[e]f{g}h\\i|j.k/+<=>~`©€ \u200d\u200c🧭👩\u200d💻\x00\x1b#&:",
]
# None of these can match nothing, which tiktoken does not survive.
IN_BOTH = r"""
    \d{1,3}+ a++ a?+b a{2}?b a{1,2}? a{ a{x} a{1}{2} ^. .$ (?m)^. (?m:.)+ (?<n>a)\k<n> \x41 \x{e9} \u00e9 \pL \p{^L}
    \P{L} (?i)ss (?i)ß (?i)[ß] (?i)\p{Lu} (?i)[\p{Lu}] (?i)[^\p{Lu}] (?i)\P{Lu} (?i)[^k] a(?i)b|c [[:alpha:]]+
    [[:^alpha:]] [[:punct:]] [[:upper:]] [[:space:]] [[:word:]] \p{Word} \p{Han} \p{Emoji} (?i:'s) (?i)k (?i)i \h+
    [a-z&&[^b]] [a-c~~b-d] [&&a] . \R \N \O \A. .\z .\Z \w+ [\w] [^\W\d] \s+ \D []a] [a-] [-a] [a[^b]] \e (a)\1
    (?<=a|bc). (?<=a+). (?!a). (?>a|ab)c (a*)+b (?#c)a (?x)a#b (?i:a)B \b. \B. \s+(?!\S) \U000000e9
    \G. \G\w|\d \d{1,3}(?=(?:\d{3})*\b) (?:\r?\n)+(?!\r?\n) (?:a|b)++ .(?=.(?!\s\S)) (\w)(?=.*\1)
"""
ONIGURUMA = r"^ $ \b x* a| (?=a) a{,2} a** \101 \0 (|a) \G \G\w|\b (?<=\G..)"
FANCY_REGEX = r"(?s). (?P<n>a) \xE9 [a-z--b] \p{IsL} \p{Script=Han}"
NO_AUTOMATON = r"(?<n>a)\k<n> (a)\1 (?<=a|bc). (?<=a+). (\w)(?=.*\1) (?<=\G..)"
INVALID = r"(?s). (?P<n>a) \xE9 ( ) [a * \p{Foo} (a)\2 (a\1)"
RARE = r"a\Kb \X \y (a)\g<1> (?~ab) (a)?(?(1)a|b) \cA \o{101} (?i)(a)\1"


@pytest.mark.parametrize("pattern", (IN_BOTH + ONIGURUMA).split())
def test_oniguruma(pattern):
    expected = list(map(tokenizers.normalizers.Replace(tokenizers.Regex(pattern), "§").normalize_str, TEXTS))
    block = normalizers.Replace(Regex(pattern), "§")
    assert list(map(block.normalize_str, TEXTS)) == expected
    assert patterns.compiled(block.pattern).is_regular == (pattern not in NO_AUTOMATON.split())
    assert _kernel.normalize([step.native() for step in block.kernel_steps()], TEXTS) == expected


@cache
def every_substring():
    """With these as tokens, tiktoken's ids show its regex's matches."""
    parts = [text[start:end].encode() for text in TEXTS for end in range(len(text) + 1) for start in range(end)]
    return {part: id for id, part in enumerate(dict.fromkeys([bytes([byte]) for byte in range(256)] + parts))}


@pytest.mark.parametrize("pattern", (IN_BOTH + FANCY_REGEX).split())
def test_fancy_regex(pattern):
    oracle = tiktoken.Encoding("probe", pat_str=pattern, mergeable_ranks=every_substring(), special_tokens={})
    compiled = patterns.compiled(Regex(pattern, syntax="fancy_regex"))
    for text in TEXTS:
        expected = [oracle.decode([id]) for id in oracle.encode_ordinary(text)]
        assert [text[start:end] for start, end in compiled.matches(text)] == expected


@pytest.mark.parametrize("pattern", [*INVALID.split(), "\\", "(" * 99 + ")" * 99])
def test_invalid_patterns_are_refused(pattern):
    with pytest.raises(tomak.errors.InvalidValueError, match="position"):
        Regex(pattern)


@pytest.mark.parametrize("pattern", RARE.split())
def test_rare_regex_features_are_refused_by_name(pattern):
    tokenizers.Regex(pattern)
    with pytest.raises(tomak.errors.InvalidValueError, match=r"not supported|cannot ignore case"):
        Regex(pattern)


def test_backtracking_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(patterns, "BACKTRACKING_SECONDS", 0.05)
    with pytest.raises(TimeoutError, match="backtracked"):
        normalizers.Replace(Regex(r"(a|aa)+\1\d"), "").normalize_str("a" * 80)
