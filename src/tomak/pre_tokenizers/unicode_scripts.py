from functools import cache

from tomak._text import unicode
from tomak._text.charset import CharSet
from tomak._text.regex.pattern import Pattern
from tomak._text.regex.tree import any_number, choice, concat
from tomak.pre_tokenizers.splitter import SplitRule, Splitter, keeping


class UnicodeScripts(Splitter, name="UnicodeScripts"):
    """Cuts where the script changes. Kana count as Han. Spaces join the run before them, or are dropped.

    >>> UnicodeScripts().pre_tokenize_str("fox여우")
    [('fox', (0, 3)), ('여우', (3, 5))]
    """

    def split_rule(self) -> SplitRule:
        return keeping(_script_runs())


@cache
def _script_runs() -> Pattern:
    scripts = [CharSet(flips) for flips in unicode.table("script_runs")]
    neutral = ~CharSet.union(scripts)
    return Pattern(choice(*(concat(script, any_number(script | neutral)) for script in scripts)))
