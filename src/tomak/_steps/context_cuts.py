"""Cuts in ASCII text that take three characters to be sure of, such as the one before the last space of an indent.

Without them a line's end, the next line's indent and its first word are one chunk, which seldom comes again.
They are read off one splitter's automaton, and hold where the steps before it leave those characters alone.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from tomak._steps.base import ASCII, Step
from tomak._steps.cuts import MOST_RULES, TYPICAL
from tomak._steps.match_edges import unseen_from_the_left
from tomak._steps.patterns import Split
from tomak._text.masks import EVERY, Mask, below, covers, has, in_all, mask_of, members, picked
from tomak._text.regex.automaton import DEAD

_MOST_KINDS = 15  # the kernel looks kinds up in 16 bytes, and keeps 0 for all that is not ASCII
_MOST_WORK = 1 << 23
_PLACES = 5  # two characters before the cut, and three after it

Triples = dict[tuple[int, int], Mask]  # by the classes of two neighbours: those of a third
Box = list[Mask]  # a set of classes for each of three neighbouring characters


def context_cuts(steps: Sequence[Step]) -> tuple[bytes, bytes]:
    """The kind of each ASCII character, and for each place and kind a bit for every rule that allows it there."""
    class_of, rules = _rules(steps)
    while True:
        bits = [
            tuple(mask_of([has(rule[place], number) for rule in rules]) for place in range(_PLACES))
            for number in range(max(class_of) + 1)
        ]
        if len(kinds := list(dict.fromkeys(bits))) <= _MOST_KINDS:
            rows = (bytes([0, *place]).ljust(_MOST_KINDS + 1, b"\0") for place in zip(*kinds, strict=True))
            return bytes(kinds.index(bits[number]) + 1 for number in class_of), b"".join(rows)
        rules.pop()


def _rules(steps: Sequence[Step]) -> tuple[list[int], list[list[Mask]]]:
    """A class for each ASCII character, and the best rules: for each place, the classes that they allow there."""
    no_rules: tuple[list[int], list[list[Mask]]] = [0] * len(ASCII), []
    splits = [
        step for step in steps if isinstance(step, Split) and step.behavior == "isolated" and step.pattern.is_regular
    ]
    if not splits:
        return no_rules
    split = max(splits, key=_table_size)
    passing = [below(len(ASCII))] * len(ASCII)
    for step in steps[: steps.index(split)]:
        passing = [row & other for row, other in zip(passing, step.passing_pairs(), strict=True)]
    if not any(passing):
        return no_rules

    own, rows = split.alphabet.classes_of(ASCII), set(passing)
    classes: dict[object, int] = {}
    signatures = ((own[code], passing[code], *(has(row, code) for row in rows)) for code in ASCII)
    class_of = [classes.setdefault(signature, len(classes)) for signature in signatures]
    examples = list(map(class_of.index, range(len(classes))))
    if len(classes) ** 3 * len(split.pattern.automaton.targets) > _MOST_WORK:
        return no_rules
    passing = [picked(passing[code], examples) for code in examples]
    weights = Counter(class_of[code] for code in [*TYPICAL, *examples] if code < len(ASCII))

    rules = []
    for first_place, (safe, known) in enumerate(_parted_triples(split, [own[code] for code in examples])):
        safe = {(x, y): third & passing[y] if has(passing[x], y) else 0 for (x, y), third in safe.items()}
        for worth, box in _cover(safe, known, weights):
            # Every other place takes any ASCII character, so no accent can follow the three and change the last.
            rules.append((worth, [*[EVERY] * first_place, *box, EVERY, EVERY][:_PLACES]))
    return class_of, [rule for _, rule in sorted(rules, key=lambda rule: -rule[0])[:MOST_RULES]]


def _table_size(split: Split) -> int:
    targets = split.pattern.automaton.targets
    return len(targets) * len(targets[0]) * len(targets[0][0])


def _parted_triples(split: Split, classes: list[int]) -> list[tuple[Triples, Triples]]:
    """By places in `classes`: the triples that allow a cut after the second, and those that allow one after the first.

    Each comes with the cuts that two characters already tell. Matches must be isolated, and found by an automaton.
    """
    alphabet, targets, matches, starts, look_aheads = automaton = split.pattern.automaton
    start = starts[0][0]
    # The reasoning below leaves long look-aheads out. So it is applied where the first two characters lead
    # only to states that ignore them, and where the cut changes no outcome before it.
    ignores = [
        all(row == rows[0] for row in rows) and len(set(ends)) == 1 for rows, ends in zip(targets, matches, strict=True)
    ]
    if automaton.first_states != {start} or any(matches[start]) or not ignores[start]:
        return []
    simple = [all(row[x] == rows[0][x] and ignores[row[x]] for rows in targets for row in rows) for x in classes]
    unseen, known = (
        [picked(pairs[x], classes) for x in classes] for pairs in (unseen_from_the_left(look_aheads), split.parted())
    )
    always = picked(split.always_matched, classes)
    at_edge_of_match = [seen & (EVERY if has(always, x) else always) for x, seen in enumerate(unseen)]

    # By state, and then by a place in `classes`.
    moves = [[rows[0][x] for x in classes] for rows in targets]
    dies = [mask_of([target == DEAD for target in row]) for row in moves]
    ends = [picked(rows[0], classes) for rows in matches]
    as_at_end = [own if has(rows[0], alphabet.size) else ~own for own, rows in zip(ends, matches, strict=True)]
    # The states that have just read such a character, and whether it may have been the first of their search.
    after = [{(row[x], state == start) for state, row in enumerate(moves)} for x in range(len(classes))]

    behind, ahead, known_behind, known_ahead = {}, {}, {}, {}
    for x, y in product(range(len(classes)), repeat=2):
        stops = gives_up = EVERY if simple[x] and simple[y] else 0
        for state, is_first in after[x]:
            later = moves[state][y]
            # A search that has read the first and the second stops at the third, and none starts at the second.
            stops &= dies[later] & as_at_end[later] & (ends[later] if is_first or ends[state] >> y & 1 else EVERY)
            # A search that has read the first finds no longer match than if the text ended there.
            gives_up &= dies[later] & ~ends[later] if as_at_end[state] >> y & 1 else 0
        behind[x, y], known_behind[x, y] = stops & at_edge_of_match[y] | known[y], known[y]
        ahead[x, y], known_ahead[x, y] = gives_up if has(at_edge_of_match[x], y) else 0, EVERY * has(known[x], y)
    return [(behind, known_behind), (ahead, known_ahead)]


def _cover(safe: Triples, known: Triples, weights: Counter[int]) -> Iterator[tuple[int, Box]]:
    """Boxes within `safe` with their worth, each grown around the likeliest triple that is neither known nor taken."""
    left = {pair: wanted for pair, third in safe.items() if (wanted := third & ~known[pair])}
    weights_of = cache(lambda classes: [weights[number] for number in members(classes)])
    for _ in range(MOST_RULES):
        if not left:
            return
        seed = max(left, key=lambda pair: weights[pair[0]] * weights[pair[1]] * max(weights_of(left[pair])))
        firsts = [x for x in range(len(weights)) if covers(safe[x, seed[1]], left[seed])]
        middles = [y for y in range(len(weights)) if all(covers(safe[x, y], left[seed]) for x in firsts)]
        lasts, worth = in_all(safe[pair] for pair in product(firsts, middles)), 0
        for x, y in filter(left.__contains__, product(firsts, middles)):
            worth += weights[x] * weights[y] * sum(weights_of(left[x, y] & lasts))
            left[x, y] &= ~lasts
        left = {pair: third for pair, third in left.items() if third}
        yield worth, [sum(1 << x for x in firsts), sum(1 << y for y in middles), lasts]
