"""The options of byte-bpe, the mixing of sources, and several sizes from one count."""

import json
import random
from collections import Counter

import pytest
import tokenizers
from support.training_texts import ids, texts

import tomak
from tomak._formats.encodings import PATTERNS
from tomak._training.recipes import RECIPES
from tomak.errors import InvalidTypeError, InvalidValueError
from tomak.trainers.counting import WordCounts, count_words

pytestmark = pytest.mark.filterwarnings("ignore::tomak.trainers.TrainingWarning", "ignore:Only tomak knows")
AWKWARD = ["It's  1234567px, or 12345!!\r\n\n    if x:\n\treturn 한국어 😀 ", "", " a <s> b"]
PHRASES = ["of the", "by the way", "in order to", "it is", "we have 12345 of them", "a <s> b", "end.\nStart"]
PROSE = [" ".join(random.Random(seed).choices([*PHRASES * 9, *texts("latin", 5)], k=12)) for seed in range(60)]


def pieces(tokenizer, text):
    return [text[start:end] for _, (start, end) in tokenizer.pre_tokenizer.pre_tokenize_str(text)]


def assert_portable(tokenizer):
    samples = [*AWKWARD, *PROSE[:5]]
    assert ids(tokenizer, samples) == ids(tokenizers.Tokenizer.from_str(tokenizer.to_str()), samples)
    assert tokenizer.decode(tokenizer.encode(AWKWARD[0]).ids) == AWKWARD[0]


@pytest.mark.parametrize("pattern", ["gpt2", "llama3", "qwen", "o200k", r"\s*\S+"])
@pytest.mark.parametrize(
    ("digits", "groups"), [(1, "1 2 3 4 5 6 7"), ("3", "123 456 7"), ("3-right", "1 234 567")], ids=str
)
@pytest.mark.parametrize("superword_after", [None, 300])
def test_digits_are_grouped_with_every_pattern(pattern, digits, groups, superword_after):
    options = {"pattern": pattern, "digits": digits, "superword_after": superword_after}
    tokenizer = tomak.train_recipe("byte-bpe", PROSE[:10], 340, **options)
    assert pieces(tokenizer, "x1234567px") == ["x", *groups.split(), "px"]
    assert_portable(tokenizer)


@pytest.mark.parametrize("pattern", ["llama3", "qwen", "o200k"])
def test_a_named_pattern_is_the_published_one(pattern):
    tokenizer = tomak.train_recipe("byte-bpe", PROSE, 300, pattern=pattern)
    split, to_bytes = json.loads(tokenizer.to_str())["pre_tokenizer"]["pretokenizers"]
    assert (split["pattern"]["Regex"], to_bytes["use_regex"], tokenizer.plan.native) == (PATTERNS[pattern], False, True)


@pytest.mark.parametrize("superword_after", [None, 300])
@pytest.mark.parametrize("longest", [2, 3, 7])
def test_tokens_reach_max_token_length_and_stop_there(longest, superword_after):
    tokenizer = tomak.train_recipe("byte-bpe", PROSE, 600, max_token_length=longest, superword_after=superword_after)
    assert max(len(tokenizer.token_bytes(id)) for id in range(1, tokenizer.get_vocab_size())) == longest


def test_bos_eos_and_reserved_tokens(tmp_path):
    options = {"bos_token": "$A: go", "eos_token": "<end>", "special_tokens": ["<|reserved_special_token_1|>"]}
    trained = tomak.train_recipe("byte-bpe", PROSE, 400, reserved=2, output=tmp_path, **options)
    loaded = tomak.AutoTokenizer.from_pretrained(tmp_path)
    spares = [f"<|reserved_special_token_{number}|>" for number in (1, 0, 2)]
    assert loaded.convert_ids_to_tokens(list(range(6))) == ["$A: go", "<end>", *spares, "!"]
    assert (len(loaded), loaded.bos_token_id, loaded.eos_token_id) == (400, 0, 1)
    assert loaded("!" + spares[2], "!")["input_ids"] == [0, 5, 4, 0, 5]
    assert_portable(trained)
    assert tomak.train_recipe("byte-bpe", PROSE, 300, eos_token="<end>").encode("<end>!").ids == [0, 1]


@pytest.mark.parametrize("pattern", ["gpt2", "o200k"])
def test_superwords_come_after_the_nth_token_and_save_tokens(pattern):
    options = {"pattern": pattern, "special_tokens": ["<s>"]}
    plain = tomak.train_recipe("byte-bpe", PROSE[10:], 480, **options)
    spanning = tomak.train_recipe("byte-bpe", iter(PROSE[10:]), 480, superword_after=400, **options)
    tokens = [spanning.token_bytes(id) for id in range(480)]
    assert 400 <= min(id for id, token in enumerate(tokens) if b" " in token.strip()) < 403
    assert not any(b"\n" in token.rstrip() for token in tokens)
    assert "<s>" not in map("".join, spanning.model.merge_pairs())
    assert sum(map(len, ids(spanning, PROSE[:10]))) < 0.85 * sum(map(len, ids(plain, PROSE[:10])))
    assert spanning.plan.native
    assert_portable(spanning)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_weight_is_like_reading_a_source_again(recipe):
    large, small = ["abab cdcd abcd", "dcba abab abab"] * 16, ["xyxy zwzw abab"] * 4
    weighted = tomak.train_recipe(recipe, {"large": iter(large), "small": iter(small)}, 270, weights={"small": 0.5})
    assert weighted.to_str() == tomak.train_recipe(recipe, large + small * 8, 270).to_str()


def test_shares_are_of_bytes_and_hold_in_both_stages():
    sources = {"latin": ["ab cd"] * 60, "greek": ["αβ γδ"] * 10}  # 300 bytes and 90
    for share, first in [(0.6, "ab"), (0.7, "αβ")]:  # at 9 parts to 5, both are read equally often
        weights = {"greek": share, "latin": 1 - share}
        tokenizer = tomak.train_recipe("byte-bpe", sources, 271, weights=weights, superword_after=257)
        assert (tokenizer.token_bytes(257) in b"ab cd") == (first == "ab")


def test_rare_words_get_their_share_on_average():
    mixed = WordCounts()
    mixed.add_repeated(WordCounts({f"word{number}": 1 for number in range(4000)}), 1.25)
    counts = Counter(count for _, count in mixed.most_common())
    assert counts.keys() == {1, 2} and 900 < counts[2] < 1100


@pytest.mark.parametrize(
    ("recipe", "options"), [("byte-bpe", {"superword_after": 280}), ("sentencepiece-bpe", {}), ("unigram", {})]
)
def test_several_sizes_are_what_each_would_be_alone(recipe, options, tmp_path):
    both = tomak.train_recipe(recipe, iter(PROSE), [350, 300], special_tokens=iter("§"), output=tmp_path, **options)
    assert list(both) == [300, 350]
    for size, tokenizer in both.items():
        assert tokenizer.to_str() == tomak.train_recipe(recipe, PROSE, size, special_tokens=["§"], **options).to_str()
        assert tomak.load(tmp_path / str(size)).get_vocab() == tokenizer.get_vocab()


def test_counts_hold_when_the_waiting_chunks_are_flushed_midway(monkeypatch):
    monkeypatch.setenv("TOMAK_NUM_THREADS", "1")
    words = [f"{number:x}" + "\0é" * (number % 7) for number in range(210_000)]
    lines = [" ".join(words[at : at + 500]) for at in range(0, len(words), 500)]
    tokenizer = tomak.Tokenizer(tomak.models.BPE())
    tokenizer.pre_tokenizer = tomak.pre_tokenizers.WhitespaceSplit()
    assert dict(count_words(tokenizer.to_pipeline(), lines * 2).most_common()) == dict.fromkeys(words, 2)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"pattern": "lama3"}, "pattern must be gpt2, llama3"),
        ({"digits": 2}, "digits must be one of 1, 3, 3-right"),
        ({"digits": 3, "split_digits": True}, "Give only digits"),
        ({"max_token_length": 1}, "max_token_length"),
        ({"reserved": 10**9}, "leaves no room"),
        ({"bos_token": ""}, "bos_token cannot be empty"),
        ({"superword_after": 30000}, "below the vocab_size"),
        ({"superword_after": 100}, "at least the 257"),
        ({"superword_after": 300, "morphemes": True}, "does not go with"),
        ({"vocab_size": []}, "at least one size"),
        ({"weights": None}, "needs weights"),
        ({"weights": {}, "texts": ["a"]}, "a dict from a source's name"),
        ({"weights": {"c": 0.5}}, "not among the inputs"),
        ({"weights": {"a": 1}}, "no share for 'b'"),
        ({"weights": {"a": 0}}, "above 0"),
        ({"weights": {"a": 1e-30}}, "over a billion times"),
        ({"weights": {"a": 0.5}, "texts": {"a": [], "b": ["b"]}}, "no text"),
    ],
)
def test_mistakes_in_modern_options_are_named(options, named):
    with pytest.raises((InvalidValueError, InvalidTypeError), match=named):
        tomak.train_recipe("byte-bpe", **{"texts": {"a": ["a"], "b": ["b"]}, "weights": {}} | options)
