"""With no normalizer, raw and normalized added tokens may share one search. Raw ones must still go first."""

import os
import random

import pytest
import tokenizers

import tomak
from tomak import AddedToken, models, pre_tokenizers
from tomak._engine.options import EncodeOptions

SEEDS = range(int(os.environ.get("TOMAK_SEEDS", 30)))
LETTERS = "<｜>ab_ "


def with_tokens(tokens, pre_tokenizer):
    tokenizer = tomak.Tokenizer(models.BPE({letter: id for id, letter in enumerate(LETTERS + "▁")}, []))
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.add_tokens(tokens)
    return tokenizer


@pytest.mark.parametrize("seed", SEEDS)
def test_tokens_are_those_of_the_reference(seed):
    rng = random.Random(seed)
    for _ in range(10):
        contents = sorted({rng.choice("<｜") + "".join(rng.choices("<>aab_", k=rng.randrange(4))) for _ in range(3)})
        flags = {"single_word": rng.random() < 0.1, "rstrip": rng.random() < 0.1}
        tokens = [
            AddedToken(text, normalized=rng.random() < 0.6, special=rng.random() < 0.3, **flags) for text in contents
        ]
        splitter = rng.choice([None, pre_tokenizers.Whitespace(), pre_tokenizers.Metaspace(prepend_scheme="first")])
        ours = with_tokens(tokens, splitter)
        theirs = tokenizers.Tokenizer.from_str(ours.to_str())
        ours.encode_special_tokens = theirs.encode_special_tokens = rng.random() < 0.2
        for _ in range(5):
            text = "".join(rng.choices([*LETTERS, *contents, "ab" * rng.randrange(20)], k=12))
            got, expected = ours.encode(text), theirs.encode(text)
            assert (got.ids, got.word_ids) == (expected.ids, expected.word_ids), (tokens, text)


@pytest.mark.parametrize(("raw", "cut"), [("<b>", True), ("_>", False), ("<a", False)])
def test_a_token_forbids_cuts_only_if_it_could_hide_a_raw_one(raw, cut):
    tokens = [AddedToken("<a>_>", normalized=True), AddedToken(raw, normalized=False)]
    assert with_tokens(tokens, pre_tokenizers.Whitespace()).program.encoder(EncodeOptions()).cuts.allow("a", ">") == cut
