"""Finds the word around a token, as a short text that gives the same tokens on its own."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from tomak.analysis import TokenGroup, group_tokens
from tomak.encoding import Encoding
from tomak.tokenizer import Tokenizer

_REACH = 24  # groups on each side: some texts have no spaces, and some tokenizers no words
_LONGEST = 1000  # characters: one unknown token can cover any number


def word_around(tokenizer: Tokenizer, encoding: Encoding, token: int) -> tuple[str, bool]:
    """The excerpt, and whether it reproduces the tokens that the word has in the whole text."""
    groups, word_ids = group_tokens(encoding), encoding.word_ids
    firsts = [0, *accumulate(len(group.ids) for group in groups)]
    words = {at: word_ids[firsts[at]] for at, group in enumerate(groups) if group.kind == "text"}
    if not words:
        return "", True
    clicked = bisect_right(firsts, token) - 1
    at = min(words, key=lambda at: abs(at - clicked))  # a template's token stands for the word beside it

    def stretch(joined: Callable[[int, int], bool]) -> slice:
        first = last = at
        while at - first < _REACH and first - 1 in words and joined(first - 1, first):
            first -= 1
        while last - at < _REACH and last + 1 in words and joined(last, last + 1):
            last += 1
        return slice(first, last + 1)

    same_word = stretch(lambda left, right: words[left] == words[right])
    unspaced = stretch(lambda left, right: not _space_between(groups[left], groups[right]))
    narrow, wide = sorted((same_word, unspaced), key=lambda part: part.stop - part.start)
    with_context = slice(max(wide.start - 2, 0), wide.stop + 1)
    wanted = [id for group in groups[narrow] for id in group.ids]
    texts = ["".join(group.text for group in groups[part])[:_LONGEST] for part in (narrow, wide, with_context)]
    for text in texts:
        for excerpt in (text.removeprefix(" "), text):  # the tokenizer may put the space back by itself
            ids = tokenizer.encode(excerpt, add_special_tokens=False).ids
            if any(ids[start : start + len(wanted)] == wanted for start in range(len(ids))):
                return excerpt, True
    return texts[0], False


def _space_between(left: TokenGroup, right: TokenGroup) -> bool:
    """A lone space belongs to the word after it."""
    return right.text[:1].isspace() or (left.text != " " and left.text[-1:].isspace())
