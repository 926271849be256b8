"""Old shapes of tokenizer.json load as in `tokenizers`; broken ones give a TomakError."""

import copy
import json
import os
import random

import pytest
import tokenizers
from support.random_pipelines import random_text, random_tokenizer

import tomak
from tomak import Tokenizer

VOCAB = {token: id for id, token in enumerate(["[UNK]", "a", "b", "ab", "##b", "▁", "▁a", "Ġ"])}
BPE = {"vocab": VOCAB, "merges": ["#version: 0.2", "a b", "▁ a"], "unk_token": "[UNK]"}
SEP_AND_CLS = {"sep": ["b", 2], "cls": ["a", 1]}
OLD_SHAPES = [
    {"model": BPE},
    {
        "model": BPE
        | {"merges": [["a", "b"]], "dropout": None, "continuing_subword_prefix": "", "end_of_word_suffix": ""}
    },
    {"model": {"vocab": VOCAB, "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9}},
    {"model": {"vocab": VOCAB, "unk_token": "[UNK]"}},
    {"model": {"vocab": [[token, -1.5] for token in VOCAB], "unk_id": 0}},
    {"normalizer": {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}},
    {"normalizer": {"clean_text": True, "handle_chinese_chars": True, "lowercase": True}},
    {"normalizer": {"strip_left": True, "strip_right": False}},
    {"normalizer": {"normalizers": [{"prepend": "▁"}, {"pattern": {"String": " "}, "content": "▁"}]}},
    {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}},
    {"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True, "str_rep": "▁"}},
    {"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": False, "prepend_scheme": "never"}},
    {"pre_tokenizer": {"type": "Punctuation"}},
    {"post_processor": SEP_AND_CLS},
    {"post_processor": SEP_AND_CLS | {"type": "RobertaProcessing"}},
    {"post_processor": SEP_AND_CLS | {"type": "BertProcessing", "trim_offsets": True, "add_prefix_space": False}},
    {"decoder": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True}},
    {"decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True}},
    {"truncation": {"max_length": 4, "strategy": "LongestFirst", "stride": 0}},
    {"padding": {"strategy": {"Fixed": 20}, "direction": "Left", "pad_id": 1, "pad_type_id": 0, "pad_token": "a"}},
]
STRANGE_VALUES = [
    None, True, -1, 0, 1.5, 2**31, 2**40, 2**64 - 1, 1e300, "", "a", "ab", "Sequence", [], [[]], [None],
    ["a", "b", "c"], [["a", "b"]], [1, 2], {}, {"type": None}, {"type": []}, {"a": {}}, {"Regex": "("}, {"Regex": 1},
    {"String": 1}, {"Fixed": -1},
]  # fmt: skip


@pytest.mark.parametrize("parts", OLD_SHAPES, ids=lambda parts: next(iter(parts)))
def test_old_shapes_load_and_save(parts):
    text = json.dumps({"model": BPE} | parts)
    ours, theirs = Tokenizer.from_str(text), tokenizers.Tokenizer.from_str(text)
    assert json.loads(ours.to_str()) == json.loads(theirs.to_str())
    encoding, expected = (each.encode(" A ab, b ", "a b") for each in (ours, theirs))
    assert (encoding.ids, encoding.type_ids) == (expected.ids, expected.type_ids)
    assert ours.decode(expected.ids) == theirs.decode(expected.ids)


def test_a_model_without_a_type_is_not_taken_for_another():
    text = json.dumps({"model": BPE | {"merges": ["a z"]}})
    assert isinstance(tokenizers.Tokenizer.from_str(text).model, tokenizers.models.WordLevel)
    with pytest.raises(tomak.errors.FormatError, match="merge"):
        Tokenizer.from_str(text)


def test_files_may_leave_out_defaults_and_have_unknown_keys():
    tokenizer = Tokenizer.from_str(json.dumps({"model": BPE, "added_tokens": [{"id": 8, "content": "x"}], "note": 1}))
    assert tokenizer.encode("abx").ids == [3, 8]


def places(node, path=()):
    """The path of every value, but of only the first two entries in a large table."""
    keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []
    for key in keys[: 2 if len(keys) > 12 else None]:
        yield (*path, key)
        yield from places(node[key], (*path, key))


@pytest.mark.parametrize("seed", range(int(os.environ.get("TOMAK_SEEDS", 10))))
def test_a_mutated_file_works_or_gives_our_error(seed):
    rng = random.Random(seed)
    original = random_tokenizer(rng)
    original.enable_truncation(20, 1)
    original.enable_padding(pad_to_multiple_of=4)
    original.surrogates = "replace"
    document = json.loads(original.to_str())
    paths, refused = list(places(document)), 0
    for _ in range(50):
        *parents, key = path = rng.choice(paths)
        node = mutant = copy.deepcopy(document)
        for parent in parents:
            node = node[parent]
        node[key] = value = rng.choice(STRANGE_VALUES)
        if rng.random() < 0.1:
            del node[key]
        try:
            tokenizer = Tokenizer.from_str(json.dumps(mutant))
            encoding = tokenizer.encode(random_text(rng), "a b")
            assert len(encoding.offsets) == len(encoding.tokens) == len(encoding.type_ids)
            tokenizer.decode(encoding.ids)
            tokenizer.to_str()
        except tomak.TomakError:
            refused += 1
        except Exception as error:
            raise AssertionError(f"{path} = {value!r}") from error
    assert refused > 15
