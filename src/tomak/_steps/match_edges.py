"""What two neighbouring characters tell about a regex's matches. The safe cuts of Split and Replace rest on this.

Searching the two sides of a cut apart finds the same matches as searching the whole text, if no match is empty and
these hold for the characters x and y beside the cut, whatever else the text has:

1. The backward pass leaves x in the state that it would if the text ended there. It is deterministic, so every
   place before the cut gets the same outcome as in the left side alone. Places after the cut do so anyway.
2. Every state that has just read x dies on y, and reports a match there just if it would at the end of the text.
   With 1, a search that begins before the cut ends as it does in the left side alone, and never beyond the cut.
   So the whole text's searches come to the cut itself.
3. A search that begins at the cut has, after y, the state that it would have at the start of a text, whether or not
   `\\G` holds. From there on it reads what it would in the right side alone. So it finds the same match or none, and
   all later searches begin at the same places, with `\\G` at the same ones.
"""

from functools import cache

from tomak._support.named_tuple import NamedTuple
from tomak._text.charset import CharSet, range_starts
from tomak._text.masks import Mask, below, covers, has, in_all, in_any, mask_of
from tomak._text.regex import tree
from tomak._text.regex.automaton import DEAD, Alphabet, Automaton
from tomak._text.regex.look_aheads import TEXT_END, LookAheads


class MatchEdges(NamedTuple):
    """Sets of classes. Of a class that is left out, nothing is promised."""

    alphabet: Alphabet
    apart: list[Mask]  # by the class before: those where searching the two sides apart finds the same matches
    always_matched: Mask
    matched_if_last: Mask  # those that are in a match when they end the text
    never_matched: Mask


def _classes_at_states(look_aheads: LookAheads) -> list[Mask]:
    """By state of the backward pass: the classes at whose characters it can be in that state."""
    possible = [0] * len(look_aheads.targets)
    for targets in look_aheads.targets:
        for x, target in enumerate(targets[:-1]):
            possible[target] |= 1 << x
    return possible


def unseen_from_the_left(look_aheads: LookAheads) -> list[Mask]:
    """By the class of x: those of y for which condition 1 holds."""
    states = list(zip(look_aheads.targets, _classes_at_states(look_aheads), strict=True))
    at_end = look_aheads.targets[TEXT_END][:-1]
    return [
        below(len(at_end)) & ~in_any(possible for targets, possible in states if targets[x] != target)
        for x, target in enumerate(at_end)
    ]


def edges_of_automaton(automaton: Automaton) -> MatchEdges:
    alphabet, targets, matches, _, look_aheads = automaton
    classes, end = range(alphabet.size), alphabet.size
    dies = [[mask_of([target == DEAD for target in row[:end]]) for row in rows] for rows in targets]
    first_rows = [row for start in automaton.first_states for row in targets[start]]
    may_be_empty = any(any(matches[start]) for start in automaton.first_states)
    always_matching = [covers(in_all(rows), below(end + 1)) for rows in matches]
    at_text_end = look_aheads.outcomes[TEXT_END]
    return MatchEdges(
        alphabet,
        apart=[0] * end if may_be_empty else _apart(automaton, dies),
        always_matched=mask_of(all(always_matching[row[x]] for row in first_rows) for x in classes),
        matched_if_last=mask_of(all(has(matches[row[x]][at_text_end[x]], end) for row in first_rows) for x in classes),
        never_matched=in_all(map(in_all, dies)),
    )


def _apart(automaton: Automaton, dies: list[list[Mask]]) -> list[Mask]:
    alphabet, targets, matches, starts, look_aheads = automaton
    rows, possible = [row for rows in targets for row in rows], _classes_at_states(look_aheads)

    @cache
    def stopping(states: frozenset[int], outcome: int, outcome_at_end: int) -> Mask:
        """Condition 2."""
        return in_all(
            dies[state][outcome] & (ends if has(matches[state][outcome_at_end], alphabet.size) else ~ends)
            for state in states
            for ends in [matches[state][outcome]]
        )

    @cache
    def starting_afresh(start: int, outcome: int, outcome_at_start: int) -> Mask:
        """Condition 3."""
        afresh = targets[starts[1][-1]][outcome_at_start]
        return mask_of([target == other for target, other in zip(targets[start][outcome], afresh, strict=True)])

    apart = unseen_from_the_left(look_aheads)
    for x in range(alphabet.size):
        after_x, at_end = frozenset([row[x] for row in rows]), look_aheads.outcomes[TEXT_END][x]
        for outcomes, classes in zip(look_aheads.outcomes, possible, strict=True):
            afresh = in_all(starting_afresh(each[x], outcomes[x], outcomes[-1]) for each in starts)
            apart[x] &= stopping(after_x, outcomes[x], at_end) & afresh | ~classes
    return apart


def edges_of_tree(root: tree.Node) -> MatchEdges:
    """For a regex with no automaton, which has two classes: the characters in none of its sets, and the rest.

    No search reads past one of the first kind, in either direction, and none can tell it from the edge of the text.
    So a cut before it is safe. So is one after it, unless `\\G` would tell the start of the right side.
    """
    nodes = list(tree.walk(root))
    read = CharSet.union({node for node in nodes if isinstance(node, CharSet)})
    alphabet, unread = Alphabet(starts := range_starts([read]), list(read.holds(starts))), mask_of([True, False])
    after_unread = unread if any(isinstance(node, tree.SearchStart) for node in nodes) else alphabet.all_classes
    apart = [0, 0] if tree.may_be_empty(root) else [after_unread, unread]
    return MatchEdges(alphabet, apart[: alphabet.size], 0, 0, unread)
