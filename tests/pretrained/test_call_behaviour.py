"""What calls do beyond, or unlike, transformers."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.both_libraries import changeable, folder, ours

import tomak

EIGHT = "one two three four five six seven eight"


def test_each_thread_gets_its_own_length():
    def lengths(length):
        calls = (
            ours("bert")([EIGHT * 40, "a"], max_length=length, truncation=True, padding="max_length")
            for _ in range(150)
        )
        return {len(row) for result in calls for row in result.input_ids}

    ours("bert")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lengths, range(8, 16))) == [{length} for length in range(8, 16)]


def test_changed_settings_reach_the_next_call():
    tokenizer = changeable("bert")

    def call():
        return tokenizer(["a", "a b c"], padding=True, truncation=True)

    assert call().input_ids[0] == [101, 1037, 102, 0, 0]
    tokenizer.padding_side, tokenizer.pad_token, tokenizer.model_max_length = "left", "[MASK]", 4
    assert call().input_ids[0] == [103, 101, 1037, 102]
    tokenizer.model_input_names.remove("token_type_ids")
    assert list(call()) == ["input_ids", "attention_mask"]


def test_truncation_stops_reading_early():
    backend = tomak.Tokenizer(tomak.models.WordLevel({"a": 0}))
    backend.pre_tokenizer = tomak.pre_tokenizers.WhitespaceSplit()
    tokenizer, text = tomak.PreTrainedTokenizerFast(tokenizer_object=backend), "a " * 9999 + "unknown"
    assert tokenizer(text, max_length=3).input_ids == [0, 0, 0]
    with pytest.raises(ValueError, match="unknown token"):
        tokenizer(text, max_length=3, return_overflowing_tokens=True)


def test_a_misspelt_keyword_warns():
    with pytest.warns(UserWarning, match=r"'max_lenght'.*Did you mean 'max_length'"):
        ours("bert")("a", max_lenght=3)


def test_an_empty_batch_gives_an_empty_result():
    assert dict(ours("gpt2")([])) == {"input_ids": [], "attention_mask": []}
    assert ours("bert")([], padding=True, return_tensors="np").input_ids.shape == (0, 0)
    assert ours("bert")([], return_overflowing_tokens=True, return_offsets_mapping=True).offset_mapping == []
    assert ours("bert").batch_decode([]) == []


def test_any_sequence_is_a_batch():
    expected = ours("bert")(["a", "b c"]).input_ids
    assert ours("bert")(np.array(["a", "b c"])).input_ids == ours("bert")(iter(["a", "b c"])).input_ids == expected


@pytest.mark.parametrize(
    ("texts", "options", "complaint"),
    [
        ((), {}, "text must be"),
        ((5,), {}, "text must be"),
        ((["a", None],), {}, "None"),
        (([["a", "b", "c"]],), {}, "is_split_into_words"),
        ((["a"], ["b", "c"]), {}, "text_pair"),
        (("a\ud800",), {}, "surrogate"),
        ((EIGHT,), {"max_length": 1}, "max_length is 1"),
        ((EIGHT,), {"max_length": -3}, "max_length"),
        ((EIGHT,), {"max_length": 6, "stride": 4}, "stride"),
        ((EIGHT, "a"), {"max_length": 8, "truncation": "only_second"}, "only_second"),
        (("a",), {"padding": "longer"}, "padding must be one of"),
        (("a",), {"return_tensors": "tf"}, "return_tensors"),
    ],
)
def test_bad_calls_get_clear_errors(texts, options, complaint):
    with pytest.raises(tomak.TomakError, match=complaint) as caught:
        ours("bert")(*texts, **options)
    assert isinstance(caught.value, ValueError)


def test_padding_needs_a_token():
    with pytest.raises(ValueError, match=r"pad_token = tokenizer.eos_token"):
        ours("gpt2")(["a"], padding=True)


def test_a_text_too_long_for_the_model_is_reported_once(caplog):
    tokenizer = copy.copy(ours("bert"))
    for _ in range(2):
        tokenizer("hi " * 600)
    assert caplog.text.count("602 tokens") == 1


@pytest.mark.parametrize("name", ["bert", "roberta", "t5", "gpt2"])
def test_the_calls_that_version_5_dropped(name):
    tokenizer = ours(name)
    first, second = (tokenizer.encode(text, add_special_tokens=False) for text in (EIGHT, "a b"))
    options = {"max_length": 9, "return_token_type_ids": True, "return_special_tokens_mask": True}
    expected = tokenizer(EIGHT, "a b", **options)
    assert tokenizer.prepare_for_model(first, second, **options) == expected
    assert tokenizer.encode_plus(EIGHT, "a b", **options) == expected
    assert tokenizer.batch_encode_plus([(EIGHT, "a b")], **options).input_ids == [expected.input_ids]
    assert tokenizer.build_inputs_with_special_tokens(first) == tokenizer.encode(EIGHT)
    assert tokenizer.truncate_sequences(first, None, 3, stride=1) == (first[:-3], None, first[-4:])


def test_the_edges_can_be_set_after_loading():
    tokenizer = changeable("roberta")
    with pytest.warns(UserWarning, match="add_prefix_space=True"):
        tokenizer(["red"], is_split_into_words=True)
    tokenizer.add_prefix_space = True
    assert tokenizer.tokenize("red") == ["Ġred"]
    gpt2 = tomak.AutoTokenizer.from_pretrained(folder("gpt2"), add_bos_token=True)
    gpt2.add_eos_token = True
    assert gpt2.encode("a") == [50256, 64, 50256]


def test_a_failed_change_changes_nothing():
    tokenizer = copy.copy(ours("gpt2"))
    with pytest.raises(ValueError, match="padding_token"):
        tokenizer.add_special_tokens({"pad_token": "<p>", "padding_token": "<q>"})
    with pytest.raises(ValueError, match="no token has that id"):
        tokenizer.pad_token_id = 60000
    assert (tokenizer.pad_token, len(tokenizer)) == (None, 50257)


def test_pickles_do_not_depend_on_earlier_calls():
    tokenizer = changeable("bert")
    before = pickle.dumps(tokenizer)
    result = tokenizer([EIGHT * 99, "a"], padding=True)
    assert tokenizer.vocab["a"] == 1037
    assert pickle.dumps(tokenizer) == before
    assert pickle.loads(before)([EIGHT * 99, "a"], padding=True) == result
    assert pickle.loads(pickle.dumps(result)).word_ids(1) == result.word_ids(1)


def test_a_saved_pickle_still_loads():
    tokenizer, result = pickle.loads((Path(__file__).parent.parent / "samples/pretrained-1.pickle").read_bytes())
    assert tokenizer(["Red fox", "fox"], padding=True) == result
    assert result.tokens(1) == ["[PAD]", "[CLS]", "fox", "[SEP]"]


def test_transformers_is_not_imported():
    code = """
import sys
from tomak import AutoTokenizer
assert not {"jinja2", "huggingface_hub"} & set(sys.modules)
AutoTokenizer.from_pretrained(sys.argv[1]).apply_chat_template([{"role": "user", "content": "hi"}])
assert not {"transformers", "tokenizers", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, folder("smollm2")], check=True)


def test_codegen_cuts_a_completion_short():
    tokenizer = tomak.CodeGenTokenizerFast.from_pretrained(folder("gpt2"))
    ids = tokenizer.encode("def a(): pass\n# note\ndef b(): pass")
    assert tokenizer.decode(ids, truncate_before_pattern=["^#"]) == "def a(): pass\n"
    assert tokenizer.decode(ids, truncate_before_pattern=["^$$"]) == "def a(): pass\n# note\n"
