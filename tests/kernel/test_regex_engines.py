"""The automaton, the backtracker and their safe cuts, held to the eager run and to `tokenizers`."""

import os
import random

import pytest
import tokenizers
from support.eager_run import eagerly
from support.python_calls import python_calls
from support.random_pipelines import BEHAVIORS, CL100K, DIGIT_STAGES, FROM_THE_RIGHT, LINE_BREAKS, O200K_FROM_THE_RIGHT
from support.random_regexes import random_regex, text_for_regexes

import tomak
from tomak import Regex, _kernel, _steps, models, normalizers, pre_tokenizers
from tomak._steps.backtracking import native_backtracker
from tomak._text.charset import as_codes, codes_of
from tomak._text.masks import has
from tomak._text.regex.pattern import compiled

SEEDS = range(int(os.environ.get("TOMAK_SEEDS", 100)))
PUBLISHED = [*FROM_THE_RIGHT, *O200K_FROM_THE_RIGHT, *DIGIT_STAGES, LINE_BREAKS]
RELATIVES = [
    r"\d{1,4}(?=(?:\d{4})*(?!\d))",
    r"\d{1,3}(?=(?:\d{3})*+\D|(?>\d{3})*\z)",
    r"\G\d\d",
    r"(?:\r\n|\n)++",
    r"\R+",
]
EMPTY_ROUNDS = r"(a*)*b (?:a|)+b (?:|a)+ (?:a?b?)*1 (?:a*?){2,3}b (?:\b-?|a)+1 (a|b?)+\1 (?<=a\w*)1 (?<!(?:a|b1)+)\s"


def splitting(*stages):
    """Each stage is a regex and the other arguments of Split. Every piece is one token."""
    tokenizer = tomak.Tokenizer(models.WordLevel({"?": 0}, "?"))
    splits = [pre_tokenizers.Split(Regex(source), *options) for source, *options in stages]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(splits)
    return tokenizer


def assert_same_pieces(tokenizer, texts):
    reference = tokenizers.Tokenizer.from_str(tokenizer.to_str())
    for text in texts:
        expected = reference.encode(text).offsets
        assert eagerly(tokenizer, text).offsets == expected, text
        assert tokenizer.encode(text).offsets == expected, text
        assert len(tokenizer.encode_ids([text])[0]) == len(expected), text


def assert_same_matches(source, texts):
    block, pattern = normalizers.Replace(Regex(source), "§"), compiled(Regex(source))
    reference = tokenizers.decoders.Replace(tokenizers.Regex(source), "§")
    expected = [reference.decode([text]) for text in texts]
    assert list(map(block.normalize_str, texts)) == expected, source
    assert _kernel.normalize([step.native() for step in block.kernel_steps()], texts) == expected, source
    assert _kernel.normalize([_kernel.replace_step(native_backtracker(pattern), "§")], texts) == expected, source


@pytest.mark.parametrize("seed", SEEDS)
def test_every_engine_finds_the_same_matches(seed):
    rng = random.Random(seed)
    for _ in range(3):
        assert_same_matches(random_regex(rng), [text_for_regexes(rng, length) for length in (1, 2, 3, 5, 9, 14, 24)])


@pytest.mark.parametrize("source", EMPTY_ROUNDS.split())
def test_rounds_that_may_be_empty_and_long_look_behinds(source):
    rng = random.Random(0)
    assert_same_matches(source, ["-" + text_for_regexes(rng, 12) for _ in range(50)])


@pytest.mark.parametrize("seed", SEEDS)
def test_searching_apart_finds_the_same_matches_wherever_that_is_claimed(seed):
    rng = random.Random(seed)
    source = rng.choice(PUBLISHED + RELATIVES) if seed % 4 == 0 else random_regex(rng)
    pattern = compiled(Regex(source))
    step = _steps.Split(pattern)
    for text in [text_for_regexes(rng, rng.randint(2, 12)) for _ in range(30)]:
        whole, classes = list(pattern.matches(text)), step.alphabet.classes_of(codes_of(text))
        matched = [any(start <= at < end for start, end in whole) for at in range(len(text))]
        for x, is_matched in zip(classes, matched, strict=True):
            assert not has(step.never_matched if is_matched else step.always_matched, x)
        assert matched[-1] or not has(step.matched_if_last, classes[-1])
        for cut in (at for at in range(1, len(text)) if has(step.apart[classes[at - 1]], classes[at])):
            right = [(start + cut, end + cut) for start, end in pattern.matches(text[cut:])]
            assert [*pattern.matches(text[:cut]), *right] == whole, (source, text, cut)


@pytest.mark.parametrize("seed", SEEDS)
def test_cuts_leave_the_pieces_of_random_splitters_alone(seed):
    rng = random.Random(seed)
    sources = [rng.choice([*PUBLISHED, *RELATIVES]) if rng.random() < 0.4 else random_regex(rng) for _ in range(2)]
    stages = [(source, rng.choice(["isolated", *BEHAVIORS]), rng.random() < 0.2) for source in sources]
    stages = stages[: rng.randint(1, 2)] + [(CL100K, "isolated")] * rng.randrange(2)
    assert_same_pieces(splitting(*stages), [text_for_regexes(rng, length) for length in (2, 4, 8, 30, 300)])


PIPELINES = [
    *([(source, "isolated")] for source in [*FROM_THE_RIGHT, *O200K_FROM_THE_RIGHT, LINE_BREAKS]),
    *([(source, "isolated"), (CL100K, "isolated")] for source in PUBLISHED + RELATIVES),
    [(source, "isolated") for source in [*DIGIT_STAGES, CL100K]],
    [(LINE_BREAKS, "merged_with_next"), (CL100K, "isolated")],
]


@pytest.mark.parametrize("stages", PIPELINES, ids=range(len(PIPELINES)))
def test_published_regexes_are_native_and_cached(stages):
    tokenizer = splitting(*stages)
    assert tokenizer.plan.native and tokenizer.plan.cached
    assert all(compiled(Regex(source)).is_regular for source, _ in stages)
    numbers = ["1234567"[:size] + end for size in range(8) for end in ("", " ", "a", "²", "٣", "_", ".5", "\r\n\r")]
    assert_same_pieces(tokenizer, [*numbers, " x".join(numbers), "\n".join(numbers), "7" * 1100])


@pytest.mark.parametrize(
    "sources", [*([source] for source in FROM_THE_RIGHT + O200K_FROM_THE_RIGHT), DIGIT_STAGES], ids=range(5)
)
def test_a_million_digits_are_grouped_from_the_right(sources):
    """Looking ahead afresh from each group would take 10^11 steps."""
    tokenizer = splitting(*((source, "isolated") for source in sources))
    assert tokenizer.encode("7" * 1_000_000).offsets == [(0, 1), *((at, at + 3) for at in range(1, 1_000_000, 3))]


def test_a_million_digits_that_never_reach_a_boundary():
    assert splitting((FROM_THE_RIGHT[0], "isolated")).encode("7" * 1_000_000 + "a").offsets == [(0, 1_000_001)]


@pytest.mark.parametrize("source", [r"(\w)\1", r"(?<=ab)c", r"(|a)+b"])
def test_a_regex_with_no_automaton_runs_no_python(source):
    tokenizer = splitting((source, "isolated"), (CL100K, "isolated"))
    assert tokenizer.plan.native and tokenizer.plan.cached
    with python_calls() as calls:
        tokenizer.encode_ids(["abc aab 11"])
    assert not [name for name in calls if "regex" in name and not name.endswith("check_time")]


@pytest.mark.parametrize(
    "code",
    [
        [],
        [_kernel.RegexOp.MATCH, 0, 0],
        [_kernel.RegexOp.JUMP, 0, 0, 0, 0, 0],
        [_kernel.RegexOp.JUMP, 0, 0, 2, 0, 0, _kernel.RegexOp.MATCH, 0, 0, 0, 0, 0],
        [_kernel.RegexOp.READ, 0, 0, 0, 0, 0, _kernel.RegexOp.MATCH, 0, 0, 0, 0, 0],
    ],
)
def test_the_kernel_refuses_malformed_instructions(code):
    nothing = as_codes()
    with pytest.raises(tomak.TomakError):
        _kernel.Backtracker(as_codes(code), nothing, nothing, print)
