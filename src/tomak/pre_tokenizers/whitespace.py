from tomak._text import unicode
from tomak._text.regex.tree import choice, one_or_more
from tomak.pre_tokenizers.splitter import SplitRule, Splitter, keeping, pattern_of


class Whitespace(Splitter, name="Whitespace"):
    """Gives runs of word characters and runs of other visible characters.

    >>> [piece for piece, _ in Whitespace().pre_tokenize_str("Don't stop!?")]
    ['Don', "'", 't', 'stop', '!?']
    """

    def split_rule(self) -> SplitRule:
        word, spaces = unicode.char_set("word"), unicode.char_set("white_space")
        return keeping(pattern_of(choice(one_or_more(word), one_or_more(~(word | spaces)))))


class WhitespaceSplit(Splitter, name="WhitespaceSplit"):
    """Cuts at white space, and drops it.

    >>> WhitespaceSplit().pre_tokenize_str("Hi, fox")
    [('Hi,', (0, 3)), ('fox', (4, 7))]
    """

    def split_rule(self) -> SplitRule:
        return keeping(pattern_of(one_or_more(~unicode.char_set("white_space"))))
