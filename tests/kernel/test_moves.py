"""Offsets and words are cached as small moves. Those that do not fit must come out right as well."""

import pytest
from support.eager_run import columns, eagerly

import tomak
from tomak import AddedToken, models, normalizers, pre_tokenizers

SIZES = [1, 15, 16, 17, 127, 128, 250, 65_536]


def assert_as_eager(tokenizer, text):
    expected = columns(eagerly(tokenizer, text))
    for _ in ("cold", "from the cache"):
        assert list(map(columns, tokenizer.encode_batch([text, "", text])))[::2] == [expected] * 2


@pytest.mark.parametrize("size", SIZES)
def test_long_tokens_and_long_gaps(size):
    tokenizer = tomak.Tokenizer(models.WordLevel({"?": 0, "a": 1}, unk_token="?"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Replace("-", ""), pre_tokenizers.Whitespace()
    assert_as_eager(tokenizer, f"a {'x' * size} a {'-' * size}a{'-' * size} a")


@pytest.mark.parametrize("size", SIZES[:-1])
def test_an_added_token_that_begins_within_the_spaces_that_another_took(size):
    tokenizer = tomak.Tokenizer(models.WordLevel({"?": 0, "a": 1}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens([AddedToken("<s>", rstrip=True), " " * size + "!"])
    text = f"a<s>{' ' * size}!a"
    assert tokenizer.encode(text).offsets[1:3] == [(1, 4 + size), (4, 5 + size)]
    assert_as_eager(tokenizer, text)


def test_a_word_with_no_tokens_has_a_number():
    tokenizer = tomak.Tokenizer(models.BPE({"a": 0}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    assert tokenizer.encode("x a xx x a").word_ids == [1, 4]
