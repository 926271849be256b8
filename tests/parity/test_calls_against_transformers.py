import copy
import random

import numpy as np
import pytest
from support.both_libraries import MODELS, columns, ours, theirs, theirs_as_written

TEXTS = [
    "Hello, world! Don't stop.",
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen",
    "hi",
    "토막은 잘라 낸 조각이다 🧭 naïve café",
    "def f(x):\n    return x  + 12345",
    "[SEP] and <|endoftext|> stay",
]
WORDS = [["Anna", "lives", "in", "Reykjavík", "."], ["unbelievably", "short"]]
INPUTS = [
    ((TEXTS[1],), {}),
    ((TEXTS[0], TEXTS[1]), {}),
    (([*TEXTS, ""],), {}),
    ((TEXTS[:3], TEXTS[3:]), {}),
    (([(TEXTS[0], TEXTS[1]), (TEXTS[2], "")],), {}),
    (([TEXTS[0], (TEXTS[2], TEXTS[1])],), {}),
    ((WORDS[0],), {"is_split_into_words": True}),
    ((WORDS,), {"is_split_into_words": True}),
    ((WORDS, WORDS[::-1]), {"is_split_into_words": True}),
    ((TEXTS[:2],), {"text_target": TEXTS[2:4]}),
]
FLAGS = ["token_type_ids", "attention_mask", "overflowing_tokens", "special_tokens_mask", "offsets_mapping", "length"]
GRID = {
    "add_special_tokens": [True, False],
    "padding": [False, True, "longest", "max_length", "do_not_pad"],
    "truncation": [False, True, True, "longest_first", "only_first", "only_second", "do_not_truncate"],
    "max_length": [12, 15, 16, 24],
    "stride": [0, 2],
    "pad_to_multiple_of": [4, 8],
    "padding_side": ["left", "right"],
    "return_tensors": ["np"],
    "split_special_tokens": [True, False],
    **{f"return_{flag}": [True, False] for flag in FLAGS},
}


def outcome(tokenizer, texts, options):
    try:
        result = tokenizer(*texts, **options)
    except BaseException as error:  # transformers answers some strides with a Rust panic
        assert isinstance(error, ValueError) or type(tokenizer).__module__.startswith("transformers")
        return "refused"
    details = [(row.tokens, row.word_ids, row.sequence_ids) for row in result.encodings]
    kinds = [(str(column.dtype), column.shape) for column in result.values() if isinstance(column, np.ndarray)]
    values = [(name, [np.asarray(row).tolist() for row in column]) for name, column in result.items()]
    return values, kinds, details


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_the_grid_of_options(name):
    pair = copy.copy(ours(name)), copy.copy(theirs_as_written(name))
    pair[1]._special_tokens_map = dict(pair[1]._special_tokens_map)
    draw, answered = random.Random(name), 0
    for case in range(250):
        texts, options = INPUTS[case % len(INPUTS)]
        options = options | {key: draw.choice(values) for key, values in GRID.items() if draw.random() < 0.6}
        side = draw.choice(["left", "right"])
        for tokenizer in pair:
            tokenizer.truncation_side, tokenizer.pad_token = side, tokenizer.pad_token or tokenizer.eos_token
        got, expected = (outcome(tokenizer, texts, options) for tokenizer in pair)
        assert got == expected, (texts, options, side)
        answered += got != "refused"
    assert answered > 150


@pytest.mark.parametrize("name", MODELS)
def test_settings_and_special_tokens(name):
    names = """model_max_length model_input_names padding_side truncation_side clean_up_tokenization_spaces
        special_tokens_map all_special_tokens all_special_ids extra_special_tokens vocab_size chat_template is_fast
        pad_token_id eos_token_id mask_token_id pad_token_type_id max_len_single_sentence max_len_sentences_pair
        added_tokens_encoder"""
    for attribute in names.split():
        assert getattr(ours(name), attribute) == getattr(theirs(name), attribute), attribute
    assert len(ours(name)) == len(theirs(name))
    assert type(ours(name)).__name__ == type(theirs(name)).__name__.replace(
        "TokenizersBackend", "PreTrainedTokenizerFast"
    )


@pytest.mark.parametrize("name", MODELS)
def test_the_smaller_calls(name):
    ids = ours(name)([*TEXTS, "a . b , isn ' t it ?"]).input_ids
    calls = [
        lambda t: [t.tokenize(text) for text in TEXTS],
        lambda t: t.tokenize("a", "b", add_special_tokens=True),
        lambda t: [t.encode(TEXTS[0]), t.encode(TEXTS[0], TEXTS[2]), t.encode(TEXTS[:2]), t.encode("a", "")],
        lambda t: [t.decode(ids[0]), t.decode(ids), t.decode(np.array(ids[3])), t.decode(ids[0][1]), t.decode([])],
        lambda t: [t.batch_decode(ids, skip_special_tokens=True), t.batch_decode(ids[0])],
        lambda t: [t.batch_decode(ids, clean_up_tokenization_spaces=flag) for flag in (True, False)],
        lambda t: [t.convert_ids_to_tokens(ids[5], skip_special_tokens=flag) for flag in (True, False)],
        lambda t: [t.convert_tokens_to_ids("no-such-token"), t.convert_tokens_to_ids(["a", "b"])],
        lambda t: t.convert_tokens_to_string(t.tokenize(TEXTS[3])),
        lambda t: t.get_special_tokens_mask(ids[5], already_has_special_tokens=True),
    ]
    for number, call in enumerate(calls):
        assert call(ours(name)) == call(theirs_as_written(name)), number


@pytest.mark.parametrize("name", ["bert", "roberta"])
def test_lookups_between_tokens_words_and_characters(name):
    got, expected = (tokenizer(TEXTS[:2], TEXTS[2:4]) for tokenizer in (ours(name), theirs(name)))
    for lookup in ("token_to_word", "token_to_chars", "token_to_sequence", "char_to_token", "char_to_word"):
        for place in [(at,) for at in range(12)] + [(1, at) for at in range(22)]:
            assert getattr(got, lookup)(*place) == getattr(expected, lookup)(*place), (lookup, place)
    for lookup in ("word_to_tokens", "word_to_chars"):
        assert getattr(got, lookup)(1, 2, sequence_index=1) == getattr(expected, lookup)(1, 2, sequence_index=1)
    assert (got.n_sequences, got[1].ids) == (expected.n_sequences, expected[1].ids)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"padding": "max_length", "max_length": 30, "padding_side": "left"},
        {"pad_to_multiple_of": 8, "return_tensors": "np"},
        {"padding": False},
    ],
)
def test_pad(options):
    batch = dict(ours("bert")(TEXTS[:3], return_special_tokens_mask=True, return_attention_mask=False))
    examples = [{name: column[row] for name, column in batch.items()} | {"label": row / 2} for row in range(3)]
    arrays = [{"input_ids": np.array(example["input_ids"])} for example in examples]
    single = {"input_ids": [5, 6, 7]}
    for given in (batch, examples, single, arrays)[: 4 if options.get("padding", True) else 3]:
        got, expected = (t.pad(copy.deepcopy(given), **options) for t in (ours("bert"), theirs("bert")))
        assert columns(got) == columns(expected)
        assert type(got.input_ids) is type(expected.input_ids)


def test_adding_tokens():
    def story(tokenizer):
        counts = [
            tokenizer.add_tokens(["zorp", "blick"]),
            tokenizer.add_tokens("<x>", special_tokens=True),
            tokenizer.add_special_tokens({"pad_token": "[PAD]", "additional_special_tokens": ["<a>", "<b>"]}),
            tokenizer.add_special_tokens({"extra_special_tokens": ["<c>"]}, replace_extra_special_tokens=False),
        ]
        tokenizer.sep_token_id = 13
        ids = tokenizer(["a zorp<x><a>", "b"], padding=True).input_ids
        texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
        return counts, ids, texts, len(tokenizer), tokenizer.all_special_tokens, tokenizer.get_added_vocab()

    assert story(copy.deepcopy(ours("gpt2"))) == story(copy.deepcopy(theirs("gpt2")))


def test_the_file_runs_as_written_where_transformers_rebuilds_it():
    assert ours("smollm2").encode("x  7") == [104, 256, 39]
    assert theirs("smollm2").encode("x  7") == [104, 216, 216, 39]
    assert ours("t5").encode("Hello world ") == theirs_as_written("t5").encode("Hello world ")
