"""The kernel's own machinery: the shared cache, threads, breaks in huge texts, and its checks on tables."""

import copy
import gc
import random
import string
import weakref

import numpy as np
import pytest
from support.eager_run import eagerly
from support.published import reference
from support.random_pipelines import random_text, random_tokenizer

import tomak
from tomak import _kernel
from tomak._engine.options import EncodeOptions
from tomak.encoding.template import Template

FAMILIES = ["gpt2", "roberta", "smollm2", "modernbert", "bert", "t5", "xlmr"]


def new_words(rng, count):
    letters = [string.ascii_lowercase, "가나다라마바사한국어", "天地玄黃宇宙洪荒"]
    return " ".join("".join(rng.choices(rng.choice(letters), k=rng.randint(1, 24))) for _ in range(count))


@pytest.mark.parametrize("name", FAMILIES)
def test_published_tokenizers_are_native_and_exact(name, shared, instruction_set):
    rng = random.Random(name)
    texts = [random_text(rng, 60) for _ in range(300)] + [new_words(rng, 400)]
    assert shared(name).plan.native and shared(name).plan.cached
    assert shared(name).encode_ids(texts).tolist() == [encoding.ids for encoding in reference(name).encode_batch(texts)]


@pytest.mark.parametrize("megabytes", ["0", "1", "64"])
def test_threads_agree_while_the_cache_grows_and_starts_afresh(megabytes, shared, monkeypatch):
    rng = random.Random(1)
    texts = [new_words(rng, 200) for _ in range(150)] * 2
    expected = reference("gpt2").encode_batch(texts)
    monkeypatch.setenv("TOMAK_CACHE_MB", megabytes)
    monkeypatch.setenv("TOMAK_NUM_THREADS", "4")
    encodings = copy.copy(shared("gpt2")).encode_batch(texts)
    assert [(e.ids, e.offsets) for e in encodings] == [(e.ids, e.offsets) for e in expected]


def test_long_chunks_with_the_same_ends_are_told_apart(shared):
    words = ["a" * at + "b" + "a" * (99 - at) for at in range(100)] * 2
    assert shared("gpt2").encode_ids(words).tolist() == [reference("gpt2").encode(word).ids for word in words]


@pytest.mark.parametrize("letter", ["a", "한"])
def test_the_cache_keeps_ids_on_both_sides_of_16_bits(letter):
    ids = {letter: 65_535, "b": 65_536, "c": 0}
    tokenizer = tomak.Tokenizer(tomak.models.BPE(ids, []))
    tokenizer.pre_tokenizer = tomak.pre_tokenizers.WhitespaceSplit()
    words = [letter * length + last for length in range(40) for last in ids]
    for _ in range(2):
        assert tokenizer.encode_ids(words).tolist() == [[ids[char] for char in word] for word in words]
        assert tokenizer.encode(" ".join(words)).ids == [ids[char] for char in "".join(words)]


@pytest.mark.parametrize("seed", range(60))
def test_a_text_may_be_parted_at_any_break(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    program, text, options = tokenizer.program, random_text(rng, 80), EncodeOptions(template=Template.of_text(0))
    expected = eagerly(tokenizer, text).ids
    for at in {program.encoder(options).next_break(text, start) for start in range(len(text))}:
        (start,) = program.encode([text[:at]], None, options).lists("ids")
        (rest,) = program.encode([text[at:]], None, options._replace(continued=True)).lists("ids")
        assert start + rest == expected, at


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5"])
def test_one_huge_text_gives_the_same_ids_on_many_threads(name, shared, monkeypatch):
    rng = random.Random(2)
    text = "".join(random_text(rng) + rng.choice(["", " ", "<|endoftext|>", "[SEP]", "</s>"]) for _ in range(15_000))
    monkeypatch.setenv("TOMAK_NUM_THREADS", "5")
    assert shared(name).encode(text).ids == reference(name).encode(text).ids


@pytest.mark.parametrize("name", ["TOMAK_NUM_THREADS", "TOMAK_CACHE_MB"])
def test_a_bad_setting_in_the_environment_is_named(name, fresh, monkeypatch):
    monkeypatch.setenv(name, "many")
    with pytest.raises(ValueError, match=f"{name} is 'many'"):
        fresh("gpt2").encode_ids(["word " * 50_000])


def numbers(*values):
    return np.array(values, np.uint32)


def one_row():
    encoder = tomak.Tokenizer(tomak.models.WordLevel({"a": 0})).program.encoder(EncodeOptions())
    return encoder.run(("a",), _kernel.Detail.IDS)


def table(value):
    return _kernel.CodeTable(numbers(0), numbers(value))


@pytest.mark.parametrize(
    "build",
    [
        lambda: _kernel.CodeTable(numbers(0, 9, 5), numbers(0, 0, 0)),
        lambda: _kernel.CodeTable(numbers(0, 0x110000), numbers(0, 0)),
        lambda: _kernel.Automaton(table(1), numbers(0, 0), numbers(0, 0), numbers(0, 0), numbers(), numbers()),
        lambda: _kernel.Automaton(table(0), numbers(0, 2), numbers(0, 0), numbers(0, 0), numbers(), numbers()),
        lambda: _kernel.map_step(table(3), numbers(), numbers()),
        lambda: _kernel.map_step(table(3), numbers(2), numbers(97)),
        lambda: _kernel.map_step(table(3), numbers(1), numbers(0x110000)),
        lambda: _kernel.bytes_step("abc"),
        lambda: _kernel.Cutter(table(0), bytes([16] * 128), bytes(80)),
        lambda: _kernel.AddedTokens(_kernel.Vocabulary(["a"]), [], [], table(0)),
        lambda: _kernel.Vocabulary(["a"], [1 << 24]),
        lambda: _kernel.Vocabulary(["a"]).junctions(numbers(0, 0, 1)),
        lambda: _kernel.Framed(_kernel.Frame([(1, 0, 0)]), one_row(), None),
        lambda: one_row().offsets(0),
        lambda: one_row().ids(1),
    ],
)
def test_the_kernel_refuses_a_malformed_table(build):
    with pytest.raises(tomak.TomakError):
        build()


@pytest.mark.parametrize("name", ["gpt2", "roberta", "bert", "t5"])
@pytest.mark.parametrize("add_special_tokens", [False, True])
def test_offsets_are_the_same_on_every_read(name, add_special_tokens, shared):
    texts = ["A red  fox, 한국어!", ""]
    expected = reference(name).encode_batch(texts, add_special_tokens=add_special_tokens)
    for encoding, wanted in zip(shared(name).encode_batch(texts, False, add_special_tokens), expected, strict=True):
        assert [encoding.offsets, encoding.offsets] == [wanted.offsets] * 2


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5"])
def test_short_and_long_rows_are_truncated_in_one_batch(name, shared):
    rng = random.Random(3)
    texts = [new_words(rng, rng.choice([0, 1, 3, 40])) for _ in range(1500)]
    limited = copy.copy(reference(name))
    limited.enable_truncation(9)
    assert shared(name).encode_ids(texts, max_length=9).tolist() == [row.ids for row in limited.encode_batch(texts)]


def test_a_tokenizer_in_a_cycle_with_its_model_is_collected():
    tokenizer = tomak.Tokenizer(tomak.models.WordLevel({"a": 0}, "a"))
    tokenizer.model.owner = tokenizer
    assert tokenizer.encode("a", add_special_tokens=None).ids == [0]
    gone = weakref.ref(tokenizer)
    del tokenizer
    gc.collect()
    assert gone() is None


def test_nbest_replaces_surrogates_as_encode_does(fresh):
    tokenizer = fresh("t5")
    tokenizer.surrogates = "replace"
    assert tokenizer.encode_nbest("a\ud800", 2)[0][0].ids == tokenizer.encode("a\ud800").ids


@pytest.mark.parametrize("seed", range(10))
def test_many_new_words_of_every_length_are_merged_as_one_alone_is(seed, instruction_set):
    """Eight or more at once take the lanes of a vector if they have up to 32 symbols, and lockstep up to 64."""
    rng, tokens, merges = random.Random(seed), list("abc"), []
    while len(merges) < 150:
        left, right = rng.choices(tokens[: rng.choice([9, None])], k=2)
        if len(left + right) < 9 and (left, right) not in merges:
            merges.append((left, right))
            tokens += {left + right} - set(tokens)
    if seed % 2:
        rng.shuffle(merges)
    model = tomak.models.BPE({token: id for id, token in enumerate(tokens)}, merges)
    tokenizer = tomak.Tokenizer(model)
    tokenizer.pre_tokenizer = tomak.pre_tokenizers.WhitespaceSplit()
    words = ["".join(rng.choices("abc", k=rng.randint(1, 70))) for _ in range(300)]
    expected = [token.id for word in words for token in model.tokenize(word)]
    assert tokenizer.encode(" ".join(words)).ids == expected
