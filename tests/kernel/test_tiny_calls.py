"""The kernel answers tiny calls alone, as their Python definitions would, and hears of every change."""

import copy
import gc
import pickle
import random
import weakref

import pytest
import tokenizers
from support.published import HUB, hub_file
from support.python_calls import python_calls
from support.random_pipelines import random_text, random_tokenizer

import tomak
from tomak import AddedToken, Tokenizer, decoders, models, normalizers
from tomak.decoders import DecodeStream

TEXT = "Hello, wörld! 하늘 🧭 is  blue."
LOOKUPS = ["token_to_sequence", "token_to_chars", "token_to_word"]
LOOKUPS_IN_A_SEQUENCE = ["word_to_tokens", "word_to_chars", "char_to_token", "char_to_word"]


def in_the_kernel(call, *arguments, **options):
    for _ in ("prepare the method", "learn the keywords"):
        call(*arguments, **options)
    with python_calls() as names:
        result = call(*arguments, **options)
    assert names == []
    return result


@pytest.mark.parametrize("name", ["gpt2", "xlmr", "bert", "t5"])
def test_lookups_and_decoding(name):
    ours, theirs = tomak.load(hub_file(name)), tokenizers.Tokenizer.from_file(str(hub_file(name)))
    ids = theirs.encode(TEXT).ids
    for id in [*ids, 0, theirs.get_vocab_size() - 1]:
        token = in_the_kernel(ours.id_to_token, id)
        assert token == theirs.id_to_token(id) and in_the_kernel(ours.token_to_id, token) == id
    assert ours.id_to_token(10**7) is None and ours.token_to_id("no such token") is None
    assert in_the_kernel(ours.decode, ids) == theirs.decode(ids)
    assert in_the_kernel(ours.decode, ids, skip_special_tokens=False) == theirs.decode(ids, False)


def test_lookups_follow_every_change():
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1}))
    assert in_the_kernel(tokenizer.token_to_id, "b") == 1 and tokenizer.id_to_token(2) is None
    tokenizer.add_tokens([AddedToken("NEW")])
    assert in_the_kernel(tokenizer.id_to_token, 2) == "NEW"
    tokenizer.normalizer = normalizers.Lowercase()
    assert [tokenizer.id_to_token(2) for _ in range(2)] == ["new", "new"]
    tokenizer.model = models.WordLevel({"b": 0, "a": 1})
    assert in_the_kernel(tokenizer.token_to_id, "b") == 0 and tokenizer.id_to_token(1) == "a"


def test_a_model_of_the_users_own_answers_its_lookups():
    class Shouting(models.WordLevel):
        def id_to_token(self, id):
            return super().id_to_token(id).upper()

    tokenizer = Tokenizer(Shouting({"a": 0}))
    assert [tokenizer.id_to_token(0) for _ in range(2)] == ["A", "A"]


def test_truncated_encodings_come_from_the_kernel_with_all_their_parts():
    ours, theirs = tomak.load(hub_file("bert")), tokenizers.Tokenizer.from_file(str(hub_file("bert")))
    for length in (3, 7, 200):
        ours.enable_truncation(length), theirs.enable_truncation(length)
        for text in (TEXT, TEXT * 40):
            found, expected = in_the_kernel(ours.encode, text), theirs.encode(text)
            for name in ("ids", "offsets", "tokens", "word_ids", "special_tokens_mask"):
                assert getattr(found, name) == getattr(expected, name)
            assert [window.ids for window in found.overflowing] == [window.ids for window in expected.overflowing]


@pytest.mark.parametrize("pair", [None, "and a second one"])
def test_places_in_an_encoding(pair):
    ours, theirs = tomak.load(hub_file("bert")), tokenizers.Tokenizer.from_file(str(hub_file("bert")))
    found, expected = ours.encode(TEXT, pair), theirs.encode(TEXT, pair)
    for length in (None, 6):
        if length:
            found.truncate(length), expected.truncate(length)
        for position in set(range(40)) - {len(found)}:  # tokenizers counts one token too many
            for name in LOOKUPS:
                assert in_the_kernel(getattr(found, name), position) == getattr(expected, name)(position)
            for name in LOOKUPS_IN_A_SEQUENCE:
                for sequence in range(1 + bool(pair)):
                    assert in_the_kernel(getattr(found, name), position, sequence) == getattr(expected, name)(
                        position, sequence
                    )


@pytest.mark.parametrize("name", ["gpt2", "xlmr", "t5"])
def test_steps_of_a_stream(name):
    tokenizer = tomak.load(hub_file(name))
    ids = tokenizer.encode(TEXT, add_special_tokens=False).ids
    stream = DecodeStream()
    chunks = [stream.step(tokenizer, id) for id in ids[:2]]
    with python_calls() as names:
        chunks += [stream.step(tokenizer, id) for id in ids[2:]]
    assert names == [] and "".join(filter(None, chunks)) == tokenizer.decode(ids, False)


def test_a_stream_forks_and_pickles_within_a_character():
    tokenizer = tomak.load(hub_file("gpt2"))
    *ids, last = tokenizer.encode("a b🧭").ids
    stream = DecodeStream()
    assert "".join(stream.step(tokenizer, id) or "" for id in ids) == "a b"
    twins = [copy.copy(stream), copy.deepcopy(stream), pickle.loads(pickle.dumps(stream))]
    assert [each.step(tokenizer, last) for each in (stream, *twins)] == ["🧭"] * 4


def test_a_stream_hears_of_changes_and_dies_alone():
    tokenizer, stream = Tokenizer(models.WordLevel({"a": 0})), DecodeStream()
    tokenizer.decoder = decoders.Replace("a", "b")
    assert [stream.step(tokenizer, 0) for _ in range(3)] == ["b"] * 3
    tokenizer.decoder.content = "c"
    assert stream.step(tokenizer, 0) == "c"
    tokenizer.add_tokens(["new"])
    assert stream.step(tokenizer, 1) == "new"
    gone = weakref.ref(stream)
    del stream
    gc.collect()
    assert gone() is None and not tokenizer._watches


@pytest.mark.parametrize("seed", range(100))
def test_a_long_prompt_primes_a_stream_as_its_steps_would(seed):
    rng = random.Random(seed)
    tokenizer, skip = random_tokenizer(rng), rng.random() < 0.5
    prompt, new = (tokenizer.encode("".join(random_text(rng) for _ in range(size))).ids for size in (25, 2))
    primed, stepped = DecodeStream(prompt, skip), DecodeStream(None, skip)
    stepped.step(tokenizer, prompt)
    texts = [
        "".join([*(each.step(tokenizer, id) or "" for id in new), each.flush() or ""]) for each in (primed, stepped)
    ]
    assert texts[0] == texts[1] or not new


def test_priming_reads_only_the_end_of_a_prompt():
    tokenizer = tomak.load(hub_file("gpt2"))
    stream = DecodeStream([None, *[15496] * 200_000])
    assert stream.step(tokenizer, 11) == ","


KEYWORDS = [
    {},
    {"truncation": True, "max_length": 6},
    {"add_special_tokens": False, "return_token_type_ids": True, "return_special_tokens_mask": True},
    {"split_special_tokens": True, "return_attention_mask": False},
]


@pytest.mark.parametrize("name", ["gpt2", "bert", "xlmr"])
def test_the_calls_of_a_tokenizer_class(name):
    tokenizer, text = (
        tomak.AutoTokenizer.from_pretrained(HUB[name], clean_up_tokenization_spaces=False),
        TEXT + "</s>[SEP]",
    )
    for keywords in KEYWORDS:
        found, expected = in_the_kernel(tokenizer, text, **keywords), tokenizer([text], **keywords)
        assert type(found) is type(expected) and list(found.items()) == [
            (key, rows[0]) for key, rows in expected.items()
        ]
        assert (found.tokens(), found.word_ids()) == (expected.tokens(), expected.word_ids())
        assert in_the_kernel(tokenizer.encode, text, **keywords) == found["input_ids"]
        assert pickle.loads(pickle.dumps(found)) == found
    ids = tokenizer.encode(TEXT[:14], add_special_tokens=False)
    tokens = in_the_kernel(tokenizer.convert_ids_to_tokens, ids)
    assert tokens == tokenizer.convert_ids_to_tokens(tuple(ids))
    assert in_the_kernel(tokenizer.convert_tokens_to_ids, tokens) == ids
    assert in_the_kernel(tokenizer.convert_tokens_to_string, tokens) == tokenizer.convert_tokens_to_string(iter(tokens))
    assert in_the_kernel(tokenizer.decode, ids[0]) == tokenizer.decode(tuple(ids[:1]))


def test_a_tokenizer_class_hears_of_every_change(caplog):
    backend = Tokenizer(models.WordLevel({"?": 0, "a": 1}, "?"))
    backend.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    tokenizer = tomak.PreTrainedTokenizerFast(tokenizer_object=backend)
    assert in_the_kernel(tokenizer, "A b a", truncation=True) == {"input_ids": [0, 0, 1], "attention_mask": [1] * 3}
    tokenizer.add_tokens("b")
    assert in_the_kernel(tokenizer.encode, "A b a") == [0, 2, 1]
    tokenizer.backend_tokenizer.normalizer = normalizers.Lowercase()
    assert in_the_kernel(tokenizer.encode, "A b a") == [1, 2, 1]
    tokenizer.model_max_length = 2
    assert in_the_kernel(tokenizer, "A b a", truncation=True)["input_ids"] == [1, 2]
    tokenizer.model_input_names.remove("attention_mask")
    assert tokenizer("A b a", truncation=True) == {"input_ids": [1, 2]}
    tokenizer.encode("a"), tokenizer.encode("a a a")
    assert "3 tokens" in caplog.text
    twin = copy.deepcopy(tokenizer)
    twin.add_tokens("c")
    assert (in_the_kernel(twin.encode, "c"), in_the_kernel(tokenizer.encode, "c")) == ([3], [0])


def test_a_subclass_keeps_its_say():
    class Doubling(tomak.PreTrainedTokenizerFast):
        def __call__(self, text, *arguments, **options):
            return super().__call__(text * 2, *arguments, **options)

    tokenizer = Doubling(tokenizer_file=hub_file("gpt2"))
    assert [tokenizer.encode(" a") for _ in range(3)] == [[257, 257]] * 3


@pytest.mark.parametrize("name", ["bert", "t5", "smollm2"])
@pytest.mark.parametrize("keywords", KEYWORDS)
@pytest.mark.parametrize(
    "padding",
    [
        {},
        {"padding": True, "padding_side": "left"},
        {"padding": "longest", "pad_to_multiple_of": 3, "return_tensors": "np"},
    ],
)
def test_a_small_batch_is_what_the_python_method_gives(name, keywords, padding):
    tokenizer, options = tomak.AutoTokenizer.from_pretrained(HUB[name]), keywords | padding
    for texts in ([TEXT, "", "a </s> [SEP] <|im_end|>"], *([TEXT] if "return_tensors" in options else [])):
        found = in_the_kernel(tokenizer, texts, **options)
        expected = type(tokenizer).__call__(tokenizer, texts, **options)
        assert repr(found.data) == repr(expected.data)
        for column in ("ids", "offsets", "word_ids"):
            rows = [
                [getattr(row, column) for row in each.encodings] for each in (found, pickle.loads(pickle.dumps(found)))
            ]
            assert rows == [[getattr(row, column) for row in expected.encodings]] * 2


def test_a_small_batch_keeps_its_texts_and_leaves_errors_to_python():
    tokenizer, texts = tomak.AutoTokenizer.from_pretrained(HUB["bert"]), ["red fox", "a"]
    found = in_the_kernel(tokenizer, texts, padding=True)
    texts[0], tokenizer.pad_token = "changed", "[MASK]"
    assert found.tokens(0)[1] == "red" and found.tokens(1)[-1] == "[PAD]"
    assert in_the_kernel(tokenizer, ["red fox", "a"], padding=True)["input_ids"][1][-1] == tokenizer.mask_token_id
    assert tokenizer([["a", "b"]], padding=True)["token_type_ids"] == [[0, 0, 0, 1, 1]]
    for _ in range(2):
        with pytest.raises(tomak.errors.InvalidTypeError, match="surrogate"):
            tokenizer(["a", "\ud800"], padding=True)
        with pytest.raises(tomak.errors.InvalidValueError, match="over the limit"):
            tokenizer(["a"] * 1000, padding="max_length", max_length=2**24)


@pytest.mark.parametrize("seed", range(20))
def test_the_first_token_at_a_character_is_found_among_offsets_in_any_order(seed):
    rng = random.Random(seed)
    offsets = []
    for _ in range(3):
        offsets += sorted((start := rng.randrange(12), start + rng.randrange(4)) for _ in range(rng.randrange(8)))
    first, last = sorted(rng.randint(0, len(offsets)) for _ in range(2))
    places = tomak._kernel.Places(offsets, [None] * len(offsets), [(1, (first, last))])
    for sequence, tokens in enumerate([range(len(offsets)), range(first, last)]):
        for position in range(16):
            covering = (token for token in tokens if position in range(*offsets[token]))
            assert places.char_to_token(position, sequence) == next(covering, None)
