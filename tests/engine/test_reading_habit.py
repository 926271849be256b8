"""A loop that reads offsets from its batches gets them in one pass."""

import pytest
from support.eager_run import columns
from support.python_calls import python_calls

import tomak


@pytest.fixture
def tokenizer():
    tokenizer = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    return tokenizer


def passes(tokenizer, inputs, column):
    """Those over the texts, for a batch and for reading one of its columns: all, and those that find offsets."""
    with python_calls() as names:
        getattr(tokenizer.encode_batch(inputs)[0], column)
    return sum(name.endswith("run") for name in names), any(name.endswith("alignment") for name in names)


@pytest.mark.parametrize("column", ["offsets", "word_ids", "tokens"])
def test_the_second_batch_takes_one_pass(tokenizer, column):
    assert [passes(tokenizer, ["red fox"], column) for _ in range(3)] == [(2, True), (1, True), (1, True)]


def test_ids_alone_never_pay_for_offsets(tokenizer):
    assert [passes(tokenizer, ["red fox"], column) for column in ("ids", "attention_mask", "ids")] == [(1, False)] * 3


def test_one_wrong_guess_is_the_last(tokenizer):
    read = ["offsets", "ids", "ids", "offsets", "ids"]
    assert [passes(tokenizer, ["red"], column)[1] for column in read] == [True, True, False, True, False]


@pytest.mark.parametrize("inputs", [["fox " * 3_000_000], [("red", "fox " * 3_000_000)]], ids=["text", "pair"])
def test_a_large_batch_is_never_guessed_at(tokenizer, inputs):
    passes(tokenizer, ["red"], "offsets")
    assert not passes(tokenizer, inputs, "ids")[1]


def test_the_results_are_the_same(tokenizer):
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding()
    inputs = ["red fox cub red fox", "", ("fox", "red red red"), "fox"]
    for batch in (inputs, inputs[:2]):
        first, second = (list(map(columns, tokenizer.encode_batch(batch))) for _ in range(2))
        assert first == second
