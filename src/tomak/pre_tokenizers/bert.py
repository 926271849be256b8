from tomak._text import unicode
from tomak._text.regex.tree import choice, one_or_more
from tomak.pre_tokenizers.splitter import SplitRule, Splitter, keeping, pattern_of


class BertPreTokenizer(Splitter, name="BertPreTokenizer"):
    """Cuts at white space, and makes each punctuation mark a piece.

    >>> BertPreTokenizer().pre_tokenize_str("Hi, fox")
    [('Hi', (0, 2)), (',', (2, 3)), ('fox', (4, 7))]
    """

    def split_rule(self) -> SplitRule:
        punctuation, spaces = unicode.char_set("punctuation"), unicode.char_set("white_space")
        return keeping(pattern_of(choice(punctuation, one_or_more(~(punctuation | spaces)))))
