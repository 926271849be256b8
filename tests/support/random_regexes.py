"""Seeded random regexes with every construct that the parser knows, in a form that Oniguruma accepts too."""

SETS = ["a", "a", "b", "1", " ", "[ab]", r"\d", r"\s", r"\S", r"\w", r"\n", ".", "é"]
ANCHORS = [r"\b", r"\B", r"\A", r"\z", r"\Z", r"\G", r"\G", "^", "$"]
COUNTS = ["?", "*", "+", "{2}", "{1,3}", "{2,}", "??", "*?", "+?", "{1,2}?", "?+", "*+", "++"]


def random_regex(rng, depth=2):
    options = [_sequence(rng, depth) for _ in range(rng.choice([1, 1, 2, 3]))]
    if rng.random() < 0.1:
        options.insert(0, f"({_sequence(rng, 1)}){_sequence(rng, 0) * rng.randrange(2)}\\1{rng.choice(['', '', '+'])}")
    return "|".join(options)


def _choice(rng, depth):
    return "|".join(_sequence(rng, depth) for _ in range(rng.choice([1, 1, 2])))


def _sequence(rng, depth):
    """It reads at least one character, so it can be repeated."""
    parts = [_part(rng, depth) for _ in range(rng.randrange(3))]
    parts.insert(rng.randint(0, len(parts)), rng.choice(SETS) + rng.choice(["", "", "+", "{1,2}"]))
    return "".join(parts)


def _part(rng, depth):
    match rng.randrange(11 if depth else 4):
        case 0:
            return rng.choice(ANCHORS)
        case 1 | 2 | 3:
            return rng.choice(SETS) + rng.choice(["", *COUNTS])
        case 4 | 5 | 6:
            return f"(?{rng.choice('=!')}{_choice(rng, depth - 1)}{rng.choice(['', '', *ANCHORS[:4]])})"
        case 8:  # its rounds may be empty
            rounds = [rng.choice(SETS) + rng.choice(["?", "?", "*", "??"]) for _ in range(rng.randint(1, 2))]
            return f"(?:{rng.choice(['', '', '|']).join(rounds)}){rng.choice(COUNTS)}"
        case 7:
            return f"(?<{rng.choice('=!')}{''.join(rng.choices(SETS, k=rng.choice([1, 1, 2])))})"
    return f"(?{rng.choice(':>')}{_choice(rng, depth - 1)}){rng.choice(['', *COUNTS])}"


def text_for_regexes(rng, length):
    return "".join(rng.choices([*"aab11  \n", *rng.sample("c-é٣\r中", 2)], k=length))
