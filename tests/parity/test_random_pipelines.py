"""The kernel, the eager run and `tokenizers` 0.23.3 must agree. Set TOMAK_SEEDS for a longer run."""

import os
import random
import re
from collections import Counter
from copy import copy
from functools import cache
from itertools import product

import pytest
import tokenizers
from support.eager_run import columns, eagerly
from support.python_calls import python_calls
from support.random_pipelines import EMPTY_MATCHES, FRAGMENTS, random_processor, random_text, random_tokenizer

import tomak

SEEDS = range(int(os.environ.get("TOMAK_SEEDS", 200)))
DEFINITIONS = ("tomak.normalizers", "tomak.pre_tokenizers", "tomak.models", "tomak._text", "tomak._engine.eager")


def layout(encoding):
    return encoding.ids, encoding.type_ids, encoding.attention_mask, encoding.special_tokens_mask, encoding.sequence_ids


def unless_it_panics(call, *arguments):
    try:
        return call(*arguments)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_kernel_equals_eager_run(seed, instruction_set):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    tokenizer.post_processor = None
    tokenizer.encode_special_tokens = rng.random() < 0.2
    texts = [random_text(rng) for _ in range(12)]
    texts += ["x" * rng.choice([rng.randrange(70), rng.randrange(1000, 1030)]) + text for text in texts[:2]]
    in_python = [stage for stage in tokenizer.plan.stages if not stage.native and stage.role != "decoder"]
    assert all("look-around" in stage.reason for stage in in_python)  # a few seeds try such a step among native ones
    with python_calls() as names:
        encodings = tokenizer.encode_batch(texts)
    assert in_python or not [name for name in names if name.startswith(DEFINITIONS)]
    for text, encoding in zip(texts, encodings, strict=True):
        expected = eagerly(tokenizer, text)
        assert tokenizer.encode(text).ids == encoding.ids == expected.ids, text
        assert columns(encoding) == columns(copy(encoding)) == columns(expected), text
        for skip in (False, True):
            assert tokenizer.decode(expected.ids, skip) == tokenizer.program.decoding.eagerly(expected.ids, skip)
        limit = rng.randrange(12)
        assert tokenizer.encode_ids(text, max_length=limit).ids.tolist() == expected.ids[:limit]


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_every_short_string_survives_the_cuts(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    tokenizer.post_processor = None
    texts = list(map("".join, product([" ", "a", *rng.sample(FRAGMENTS, 3)], repeat=4)))
    assert tokenizer.encode_ids(texts).tolist() == [eagerly(tokenizer, text).ids for text in texts]


def known_differences(tokenizer):
    """Which of docs/differences.md this pipeline may run into."""
    spec = tokenizer.to_str()
    added = list(tokenizer.get_added_tokens_decoder().values())
    spellings = [tokenizer.id_to_token(id) for id in tokenizer.get_added_tokens_decoder()]
    bpe = tokenizer.model if isinstance(tokenizer.model, tomak.models.BPE) else None
    replacements = [block for block in tokenizer.normalizer if isinstance(block, tomak.normalizers.Replace)]
    composes = bool(re.search('"NFK?C"|Precompiled', spec))
    return {
        "ids": "" in spellings or len(set(spellings)) < len(added) or ("Precompiled" in spec and '"first"' in spec),
        "offsets": composes
        or bool(bpe and (bpe.unk_token is None or bpe.byte_fallback))
        or any(getattr(block.pattern, "pattern", None) in EMPTY_MATCHES for block in replacements),
        "decoding": "ByteFallback" in spec or (bool(added) and "ByteLevel" in repr(tokenizer.decoder)),
    }


@cache
def compare_with_the_reference(seed):
    """Returns how many results of each kind were compared, or None if the pipeline allows no comparison."""
    compared = Counter()
    rng = random.Random(seed)
    saved = random_tokenizer(rng).to_str()
    ours, theirs = tomak.Tokenizer.from_str(saved), tokenizers.Tokenizer.from_str(saved)
    if (differs := known_differences(ours))["ids"]:
        return None
    for _ in range(16):
        pair = random_text(rng) if rng.random() < 0.3 else None
        arguments = (random_text(rng), pair, False, rng.random() < 0.7)
        if rng.random() < 0.2:
            arguments = (arguments[0].split("a"), (pair and pair.split(" ")) or None, True, arguments[3])
        if (expected := unless_it_panics(theirs.encode, *arguments)) is None:
            continue
        encoding = ours.encode(*arguments)
        assert encoding.ids == expected.ids, arguments
        assert layout(encoding) == layout(expected), arguments
        assert (encoding.tokens, encoding.word_ids) == (expected.tokens, expected.word_ids), arguments
        compared["ids"] += 1
        if not differs["offsets"]:
            assert encoding.offsets == expected.offsets, arguments
            compared["offsets"] += 1
        if not differs["decoding"]:
            assert unless_it_panics(theirs.decode, expected.ids) in (None, ours.decode(expected.ids)), arguments
            compared["decoding"] += 1
    return compared


@pytest.mark.parametrize("seed", SEEDS)
def test_tomak_equals_the_reference(seed):
    if compare_with_the_reference(seed) is None:
        pytest.skip("the reference is random or wrong on this pipeline")


def test_the_known_differences_leave_enough_to_compare():
    compared = sum(filter(None, map(compare_with_the_reference, range(100))), Counter())
    assert compared["ids"] > 1200 and compared["offsets"] > 600 and compared["decoding"] > 800, compared


@pytest.mark.parametrize("seed", SEEDS)
def test_truncation_and_padding_equal_the_reference(seed):
    rng = random.Random(seed)
    ours = tomak.Tokenizer(tomak.models.WordLevel({char: id for id, char in enumerate("abcdefghij", 5)}, "a"))
    ours.pre_tokenizer, ours.post_processor = tomak.pre_tokenizers.Whitespace(), random_processor(rng)
    side = ["left", "right"]
    ours.enable_truncation(
        rng.randint(6, 14),
        rng.randrange(3),
        rng.choice(["longest_first", "only_first", "only_second"]),
        rng.choice(side),
    )
    if rng.random() < 0.6:
        ours.enable_padding(rng.choice(side), 4, rng.randrange(2), "-", rng.choice([None, 9]), rng.choice([None, 4]))
    theirs = tokenizers.Tokenizer.from_str(ours.to_str())

    def text():
        return " ".join(rng.choices("abcdefghij", k=rng.randrange(13)))

    for _ in range(6):
        batch = [(text(), text()) if rng.random() < 0.6 else text() for _ in range(rng.randint(1, 3))]
        special = rng.random() < 0.7
        try:
            expected = unless_it_panics(theirs.encode_batch, batch, False, special)
        except Exception:
            expected = None
        if expected is None:
            with pytest.raises(ValueError, match="max_length"):
                ours.encode_batch(batch, False, special)
            continue
        for got, wanted in zip(ours.encode_batch(batch, False, special), expected, strict=True):
            assert got.ids == wanted.ids
            for a, b in zip([got, *got.overflowing], [wanted, *wanted.overflowing], strict=True):
                assert (layout(a)[:4], columns(a)) == (layout(b)[:4], columns(b))
                if a is got or ours.post_processor is not None:  # else the reference loses the sequence ids
                    assert (a.sequence_ids, a.n_sequences) == (b.sequence_ids, b.n_sequences)
            for lookup, at, sequence in product(
                ["char_to_token", "char_to_word", "word_to_tokens", "word_to_chars"], range(5), (0, 1)
            ):
                assert getattr(got, lookup)(at, sequence) == getattr(wanted, lookup)(at, sequence)
            for lookup, at in product(["token_to_chars", "token_to_word", "token_to_sequence"], range(len(got))):
                assert getattr(got, lookup)(at) == getattr(wanted, lookup)(at)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_kernel_trims_offsets_as_python_does(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    tokenizer.post_processor = tomak.processors.ByteLevel(rng.random() < 0.5, trim_offsets=True)
    tokenizer.enable_truncation(7, direction=rng.choice(["left", "right"]))
    for text in (random_text(rng) for _ in range(12)):
        expected = tokenizer.post_process(eagerly(tokenizer, text))
        assert tokenizer.encode(text).offsets == expected.offsets, text


@pytest.mark.parametrize("seed", SEEDS)
def test_columns_read_straight_from_a_call_equal_those_of_the_built_encoding(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    tokenizer.post_processor = random_processor(rng)
    if rng.random() < 0.5:
        tokenizer.enable_truncation(rng.randint(9, 14), direction=rng.choice(["left", "right"]))
    if rng.random() < 0.5:
        tokenizer.enable_padding(rng.choice(["left", "right"]), 4, rng.randrange(2), "-", rng.choice([None, 9]))
    for _ in range(4):
        texts, special = [random_text(rng) for _ in range(3)], rng.random() < 0.7
        encodings = [tokenizer.encode(texts[0], add_special_tokens=special)]
        for batch in (texts, list(zip(texts, texts[::-1], strict=True))):
            encodings += tokenizer.encode_batch(batch, add_special_tokens=special)
        for encoding in encodings:
            straight = columns(encoding), layout(encoding), encoding._sequences
            built = copy(encoding)
            assert straight == (columns(built), layout(built), built._sequences), texts
