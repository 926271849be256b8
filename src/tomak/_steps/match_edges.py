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

from typing import NamedTuple

import numpy as np

from tomak._text.charset import CharSet, Codes, Flags, distinct, range_starts
from tomak._text.regex import tree
from tomak._text.regex.automaton import DEAD, Alphabet, Automaton
from tomak._text.regex.look_aheads import TEXT_END, LookAheads


class MatchEdges(NamedTuple):
    """All but `alphabet` are by class. A false value promises nothing."""

    alphabet: Alphabet
    apart: Flags  # by two classes: whether searching the two sides apart finds the same matches
    always_matched: Flags
    matched_if_last: Flags  # whether it is in a match when it ends the text
    never_matched: Flags


def _states_after(look_aheads: LookAheads) -> Flags:
    """By state of the backward pass, and class: whether it can be in that state at such a character."""
    targets = look_aheads.targets[:, :-1]
    possible = np.zeros(targets.shape, bool)
    possible[targets, np.arange(targets.shape[1])] = True
    return possible


def unseen_from_the_left(look_aheads: LookAheads) -> Flags:
    """By two classes: whether condition 1 holds."""
    targets = look_aheads.targets[:, :-1]
    return np.asarray(~((targets != targets[TEXT_END]).T @ _states_after(look_aheads)))


def edges_of_automaton(automaton: Automaton) -> MatchEdges:
    alphabet, targets, matches, starts, look_aheads = automaton
    outcomes, impossible = look_aheads.outcomes, ~_states_after(look_aheads)
    apart = unseen_from_the_left(look_aheads) & ~matches[starts].any()
    as_at_start, dies = targets[starts[1, -1], outcomes[:, -1], :-1], targets == DEAD
    one_start = len(outcomes) == 1 and (starts == starts[0, 0]).all()
    like_end = {each: dies & (matches == matches[:, each, None, -1:]) for each in set(outcomes[TEXT_END].tolist())}
    for x in range(len(apart)):
        stops = like_end[outcomes[TEXT_END, x]][list(set(targets[:, :, x].ravel().tolist()))].all(axis=0)
        safe = stops[outcomes[:, x], :-1]
        if not one_start:
            safe &= (targets[starts[:, x, None], outcomes[:, x], :-1] == as_at_start).all(axis=0)
        apart[x] &= (safe | impossible).all(axis=0)

    after_one: Codes = targets[distinct(starts.ravel()), :, :-1]
    always_matched = np.asarray(matches.all(axis=(1, 2)))[after_one].all(axis=(0, 1))
    matched_if_last = matches[after_one, outcomes[TEXT_END, :-1], -1].all(axis=(0, 1))
    never_matched = dies[:, :, :-1].all(axis=(0, 1))
    return MatchEdges(
        alphabet, apart, np.asarray(always_matched), np.asarray(matched_if_last), np.asarray(never_matched)
    )


def edges_of_tree(root: tree.Node) -> MatchEdges:
    """For a regex with no automaton, which has two classes: the characters in none of its sets, and the rest.

    No search reads past one of the first kind, in either direction, and none can tell it from the edge of the text.
    So a cut before it is safe. So is one after it, unless `\\G` would tell the start of the right side.
    """
    nodes = list(tree.walk(root))
    sets = list({node for node in nodes if isinstance(node, CharSet)})
    starts = range_starts(sets)
    flips = np.concatenate([starts[:0], *(chars.flips for chars in sets)])
    is_read = np.sort(flips[::2]).searchsorted(starts, "right") > np.sort(flips[1::2]).searchsorted(starts, "right")
    after_unread = not any(isinstance(node, tree.SearchStart) for node in nodes)
    apart = np.array([[True, after_unread], [True, False]]) & (not tree.may_be_empty(root))
    unknown = np.zeros(2, bool)
    return MatchEdges(Alphabet(starts, is_read.astype(np.uint32)), apart, unknown, unknown, np.array([True, False]))
