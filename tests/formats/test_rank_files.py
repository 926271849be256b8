import codecs
import random

import pytest
import tiktoken
import tokenizers
from support.format_samples import (
    assert_kernel_follows_definition,
    ids_of,
    odd_texts,
    random_ranks,
    reloaded,
    write_ranks,
)
from tiktoken_ext import openai_public

import tomak
from tomak._formats.encodings import _PUBLISHED, PATTERNS
from tomak._text.byte_alphabet import from_alphabet
from tomak.errors import FormatError, InvalidValueError


@pytest.fixture(scope="module")
def gpt2_ranks(shared, tmp_path_factory):
    shared("gpt2").save_tiktoken(path := tmp_path_factory.mktemp("ranks") / "gpt2.tiktoken")
    return path


@pytest.fixture
def small(tmp_path):
    return write_ranks(random_ranks(random.Random(0)), tmp_path / "small.tiktoken")


@pytest.mark.parametrize("seed", range(30))
def test_rank_rule(seed, tmp_path):
    rng = random.Random(seed)
    ranks, pattern = random_ranks(rng), rng.choice([r"[\s\S]+", r" ?\w+", PATTERNS["cl100k"]])
    ours = tomak.Tokenizer.from_tiktoken(write_ranks(ranks, tmp_path / "x"), pattern, {"<|end|>": 999})
    theirs = tiktoken.Encoding("x", pat_str=pattern, mergeable_ranks=ranks, special_tokens={"<|end|>": 999})
    texts = ["".join(rng.choices([*"aaab é" * 3, "<|end|>"], k=rng.choice([3, 9, 150]))) for _ in range(30)]
    for tokenizer in (ours, *reloaded(ours)):
        assert ids_of(tokenizer, texts) == [theirs.encode(text, allowed_special="all") for text in texts]
    assert_kernel_follows_definition(ours, texts[:10])
    ours.encode_special_tokens = True
    assert ids_of(ours, texts) == list(map(theirs.encode_ordinary, texts))


@pytest.mark.parametrize("name", ["r50k", "cl100k", "o200k", "llama3", "qwen"])
def test_named_patterns(name, gpt2_ranks, shared):
    ranks = {from_alphabet(token): id for token, id in shared("gpt2").get_vocab().items() if id < 50256}
    ours = tomak.Tokenizer.from_tiktoken(gpt2_ranks, name, {"<|end|>": 50300})
    theirs = tiktoken.Encoding(name, pat_str=PATTERNS[name], mergeable_ranks=ranks, special_tokens={"<|end|>": 50300})
    texts = [*odd_texts(4, 500), "a  \n  \nb  ", "x<|end|>"]
    expected = [theirs.encode(text, allowed_special="all") for text in texts]
    assert ours.plan.native and ours.plan.cached
    assert ids_of(ours, texts) == expected
    assert ours.decode_batch(expected, skip_special_tokens=False) == texts
    assert ours.encode("a\ud83db").ids == theirs.encode("a\ud83db")
    assert [each.ids for each in tokenizers.Tokenizer.from_str(ours.to_str()).encode_batch(texts)] == expected


@pytest.mark.parametrize("pattern", [r"(?s)a.|\pL{2}+|^.$", r"(ab){1,2}+|\xE9|[[:alpha:]]+", r"(a)\1|b"])
def test_saved_patterns_mean_the_same_to_tokenizers(pattern, small):
    ours, texts = tomak.Tokenizer.from_tiktoken(small, pattern), ["a\nbab é", "ababab", "aab\n", "é", "b\n1"]
    assert [each.ids for each in tokenizers.Tokenizer.from_str(ours.to_str()).encode_batch(texts)] == ids_of(
        ours, texts
    )


def test_written_gpt2_is_the_published_r50k_file(gpt2_ranks):
    """`load` knows a rank file only by the checksum that tiktoken publishes."""
    assert tomak.load(gpt2_ranks).encode("Hello world<|endoftext|>").ids == [15496, 995, 50256]


def test_a_published_file_is_known_after_an_editor(gpt2_ranks, tmp_path):
    (path := tmp_path / "x").write_bytes(codecs.BOM_UTF8 + gpt2_ranks.read_bytes().replace(b"\n", b" \r") + b"\r")
    assert tomak.load(path).encode("Hello<|endoftext|>").ids == [15496, 50256]


def test_a_published_file_under_its_name_has_its_special_tokens(gpt2_ranks):
    def ids(*arguments):
        return tomak.Tokenizer.from_tiktoken(gpt2_ranks, *arguments).encode("<|endoftext|>").ids

    assert ids("r50k_base") == [50256]
    assert ids("r50k", {}) == ids(PATTERNS["r50k"]) == [27, 91, 437, 1659, 5239, 91, 29]


@pytest.mark.parametrize("name", ["r50k_base", "p50k_base", "p50k_edit", "cl100k_base", "o200k_base", "o200k_harmony"])
def test_special_tokens_are_tiktokens_own(name, monkeypatch):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda _, expected_hash: expected_hash)
    theirs = getattr(openai_public, name)()
    theirs["special_tokens"].pop("<|reserved_200018|>", None)  # a second name for <|endofprompt|>
    assert _PUBLISHED[theirs["mergeable_ranks"]][name.removesuffix("_base")] == theirs["special_tokens"]
    assert PATTERNS[name.removesuffix("_base")] == theirs["pat_str"]


def test_unknown_file_needs_a_pattern(small):
    with pytest.raises(InvalidValueError, match="from_tiktoken"):
        tomak.load(small)


def test_missing_byte_is_an_error_once_needed(tmp_path):
    tokenizer = tomak.Tokenizer.from_tiktoken(write_ranks({b"a": 0, b"b": 1, b"ab": 2}, tmp_path / "x"), "gpt2")
    assert tokenizer.encode("aba").ids == [2, 0]
    with pytest.raises(InvalidValueError, match="rank file lacks"):
        tokenizer.encode("abc")


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"YQ== 0\nYg=", "line 2.*cut short"),
        (b"YQ== 0\nYg 1", "line 2"),
        (b"YQ== 1\nYg== 1", "repeats the rank 1"),
        (b"YQ== 0\nYQ== 1", "repeats the token"),
        (b"YQ== 99999999", "ranks end at"),
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_damaged_files(data, problem, tmp_path):
    (path := tmp_path / "bad.tiktoken").write_bytes(data)
    with pytest.raises(FormatError, match=f"bad.tiktoken.*{problem}"):
        tomak.Tokenizer.from_tiktoken(path, "gpt2")


@pytest.mark.parametrize(
    ("pattern", "special", "problem"),
    [("cl100", None, "one of gpt2"), ("gpt2", {"<x>": 5}, "another token has"), ("gpt2", ["<x>"], "a dict")],
)
def test_bad_arguments(pattern, special, problem, small):
    with pytest.raises(tomak.TomakError, match=problem):
        tomak.Tokenizer.from_tiktoken(small, pattern, special)


@pytest.mark.parametrize(("name", "reason"), [("t5", "not byte-level"), ("roberta", "a rank is an id")])
def test_what_a_rank_file_cannot_hold(name, reason, shared, tmp_path):
    with pytest.raises(InvalidValueError, match=reason):
        shared(name).save_tiktoken(tmp_path / "x")
