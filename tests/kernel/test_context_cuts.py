"""Cuts that depend on three characters must leave every piece as it was."""

import os
import random

import pytest
from support.eager_run import eagerly
from support.random_pipelines import CL100K, O200K, O200K_FROM_THE_RIGHT

import tomak
from tomak import AddedToken, Regex, models, normalizers, pre_tokenizers
from tomak._steps.context_cuts import context_cuts

SEEDS = range(int(os.environ.get("TOMAK_SEEDS", 100)))
CLASSES = ["a", "b", "[ab]", " ", r"\s", r"\S", r"\n", r"\d", r"[^\sa]", "=", "é", r"\p{L}"]


def random_regex(rng):
    def option():
        parts = [
            rng.choice(CLASSES) + rng.choice(["", "", "?", "*", "+", "{1,2}", "+?"]) for _ in range(rng.randrange(3))
        ]
        parts.insert(rng.randint(0, len(parts)), rng.choice(CLASSES) + rng.choice(["", "+"]))
        ahead = rng.choice(CLASSES) + rng.choice(["", "", "", rng.choice(CLASSES), "*" + rng.choice(CLASSES)])
        return "".join(parts) + rng.choice(["", "", "", f"(?!{ahead})", f"(?={ahead})"])

    return "|".join(
        [option() for _ in range(rng.randint(1, 4))] + rng.sample([r"\s+", r"\w+", r"[^\s\w]"], rng.randrange(4))
    )


def one_token_a_piece(*splitters):
    tokenizer = tomak.Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(splitters)
    return tokenizer


@pytest.mark.parametrize("seed", SEEDS)
def test_pieces_are_those_of_the_eager_run(seed, instruction_set):
    rng = random.Random(seed)
    main = pre_tokenizers.Split(
        Regex(rng.choice([CL100K, O200K, *O200K_FROM_THE_RIGHT, *(random_regex(rng) for _ in range(6))])), "isolated"
    )
    other = pre_tokenizers.Split(Regex(rng.choice(CLASSES)), rng.choice(["isolated", "removed", "merged_with_next"]))
    byte_level = pre_tokenizers.ByteLevel(rng.random() < 0.2)
    tokenizer = one_token_a_piece(*rng.choice([[main], [main], [other, main], [main, other], [byte_level]]))
    tokenizer.normalizer = rng.choice([None, normalizers.NFC(), normalizers.NFKD()])
    for content in rng.sample(["ab", " a", "  ", "1", "(=", "bé"], rng.choice([0, 0, 1, 2])):
        tokenizer.add_tokens([AddedToken(content, *(rng.random() < 0.2 for _ in range(3)), normalized=True)])
    alphabet = [*"ab \n=1" * 2, *rng.sample([*"A1('s/\t\r", "é", "\u0301", "\u0338", "\u3000"], 5)]
    for length in (3, 5, 8, 400):
        text = "".join(rng.choices(alphabet, k=length))
        expected, encoding = eagerly(tokenizer, text), tokenizer.encode(text)
        assert (encoding.ids, encoding.offsets, encoding.word_ids) == (
            expected.ids,
            expected.offsets,
            expected.word_ids,
        )


@pytest.mark.parametrize("regex", [CL100K, O200K, *O200K_FROM_THE_RIGHT])
@pytest.mark.parametrize(
    ("window", "cut"), [("\n\t\tif", True), ('("abc', True), ("\n\t\t\t\t", False), ("a(abc", False)]
)
def test_the_usual_regexes_part_an_indent_and_a_quote_from_their_word(regex, window, cut):
    kinds, context = context_cuts(pre_tokenizers.Split(Regex(regex), "isolated").kernel_steps())
    rules = 0xFF
    for place, char in enumerate(window):
        rules &= context[16 * place + kinds[ord(char)]]
    assert bool(rules) == cut
