"""tomak.tiktoken against tiktoken, on vocabularies that need no download."""

import copy
import importlib
import inspect
import pickle
import random
from functools import cache

import numpy as np
import pytest
import tiktoken
from support.format_samples import odd_texts, random_ranks
from support.outcomes import assert_same_outcome
from support.python_calls import python_calls

from tomak import tiktoken as ours
from tomak._formats.encodings import PATTERNS

SPECIAL = {
    "usual": {"<|endoftext|>": 400, "<|a|>": 401, "<|é|>": 410},
    "no common start": {"<s>": 400, "[SEP]": 401, "\n\n": 402},
    "also ordinary": {"a": 400, "é": 401, "<|x|>": 97},
    "none": {},
}


def build(module, special):
    ranks = random_ranks(random.Random(0))
    return module.Encoding("made up", pat_str=PATTERNS["cl100k"], mergeable_ranks=ranks, special_tokens=special)


@cache
def pair(name):
    return build(ours, SPECIAL[name]), build(tiktoken, SPECIAL[name])


each_set = pytest.mark.parametrize("name", SPECIAL)


@pytest.mark.parametrize("name", ["", ".load", ".model", ".registry"])
def test_every_function_is_there_with_its_parameters(name):
    mine, theirs = (importlib.import_module(package + name) for package in ("tomak.tiktoken", "tiktoken"))
    for called, function in inspect.getmembers(theirs, inspect.isfunction):
        if not called.startswith("_"):
            assert list(inspect.signature(getattr(mine, called)).parameters) == list(
                inspect.signature(function).parameters
            )


def test_every_attribute_is_there_or_refused():
    mine, theirs = pair("usual")
    assert {name for name in dir(mine) if name[0] != "_"} == {name for name in dir(theirs) if name[0] != "_"}
    for name in [
        "name",
        "n_vocab",
        "max_token_value",
        "eot_token",
        "special_tokens_set",
        "_pat_str",
        "_mergeable_ranks",
        "_special_tokens",
    ]:
        assert getattr(mine, name) == getattr(theirs, name)
    assert repr(mine) == repr(theirs)
    with pytest.raises(NotImplementedError, match="encode_with_unstable"):
        mine.encode_with_unstable("a")


def test_models_have_the_same_encodings():
    assert ours.list_encoding_names() == tiktoken.list_encoding_names()
    for table in ("MODEL_TO_ENCODING", "MODEL_PREFIX_TO_ENCODING"):
        assert getattr(ours.model, table) == getattr(tiktoken.model, table)
        for model in getattr(tiktoken.model, table):
            for name in (model, model + "x", model + "-2030", model[:-1]):
                assert_same_outcome((ours, tiktoken), "encoding_name_for_model", name)
    for name in ("cl100k", None):
        assert_same_outcome((ours, tiktoken), "get_encoding", name)


@each_set
def test_encoding_under_each_choice_of_special_tokens(name):
    rng, special = random.Random(1), list(SPECIAL[name])
    parts = [*odd_texts(1, 20), *special * 3, "<|", "<|b|>", "aab", "\ud83d\ude42"]
    texts = ["".join(rng.choices(parts, k=rng.randrange(4))) for _ in range(80)]
    for at, text in enumerate(texts):
        assert_same_outcome(pair(name), "encode_ordinary", text + "\udc00")
        for allowed in (set(), "all", set(special[:1]), frozenset([*special[1:], "<|b|>"])):
            for disallowed in ("all", (), None, special[-1:], {"<|b|>"}):
                options = {"allowed_special": allowed, "disallowed_special": disallowed}
                assert_same_outcome(pair(name), "encode", text, **options)
                if at % 8 == 0 and disallowed is not None:
                    assert_same_outcome(
                        pair(name), "encode_batch", texts[at : at + 3], **options, num_threads=1 + at % 16
                    )
        assert_same_outcome(pair(name), "encode", text)
        assert_same_outcome(pair(name), "encode_to_numpy", text.replace("\ud83d\ude42", ""), allowed_special="all")
    for threads in (0, 1, 8):
        assert_same_outcome(pair(name), "encode_ordinary_batch", texts, num_threads=threads)
    for method in ("encode", "encode_ordinary", "encode_batch", "encode_ordinary_batch"):
        for given in (None, 3, b"a", [3], [["a"]]):
            assert_same_outcome(pair(name), method, given)


def test_a_disallowed_token_is_named_as_tiktoken_names_it():
    messages = []
    for encoding in pair("usual"):
        with pytest.raises(ValueError, match="allowed_special") as caught:
            encoding.encode("a <|a|> <|endoftext|>")
        messages.append(str(caught.value).splitlines()[0])
    assert messages[0] == messages[1]
    with pytest.raises(TypeError, match="allowed_special"):
        pair("usual")[0].encode("a", allowed_special="<|a|>")


@each_set
def test_decoding(name):
    rng, theirs = random.Random(2), pair(name)[1]
    rows = theirs.encode_ordinary_batch(odd_texts(2, 30))
    rows += [rng.choices([*range(90, 290), *[400, 401, 410] * 9], k=rng.randrange(5)) for _ in range(60)]
    for row in [*rows, [399], [10**6], [-1], [2**32], [1.5], ["a"], None, (97, 98), np.array([97, 98])]:
        for method in ("decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
            assert_same_outcome(pair(name), method, row)
        for errors in ("strict", "ignore", "backslashreplace"):
            assert_same_outcome(pair(name), "decode", row, errors)
    for method in ("decode_batch", "decode_bytes_batch"):
        assert_same_outcome(pair(name), method, rows[:30])
        assert_same_outcome(pair(name), method, [[1], [399]])
    for id in range(420):
        assert_same_outcome(pair(name), "decode_single_token_bytes", id)
        assert_same_outcome(pair(name), "is_special_token", id)
    for token in [*theirs.token_byte_values(), *SPECIAL[name], "a", "no such token", b"\xff\xff", ""]:
        assert_same_outcome(pair(name), "encode_single_token", token)
    assert_same_outcome(pair(name), "token_byte_values")


def test_bad_tables_are_refused():
    good = {"name": "x", "pat_str": ".", "mergeable_ranks": {b"a": 0, b"b": 1}, "special_tokens": {"<e>": 2}}
    for change in [
        {"explicit_n_vocab": 4},
        {"explicit_n_vocab": 3, "special_tokens": {"<e>": 5}},
        {"mergeable_ranks": {}},
        {"mergeable_ranks": {"a": 0}},
        {"mergeable_ranks": {b"a": -1}},
        {"pat_str": "("},
    ]:
        assert_same_outcome((ours, tiktoken), "Encoding", **good | change)
    with pytest.raises(ValueError, match="a different rank"):
        ours.Encoding(**good | {"mergeable_ranks": {b"a": 0, b"b": 0}})
    assert ours.Encoding(**good | {"pat_str": "cl100k|a"}, explicit_n_vocab=3).encode("ab") == [0]


def test_pickles_and_copies():
    mine, theirs = pair("usual")
    text = "aab <|a|>é"
    for twin in (pickle.loads(pickle.dumps(mine)), copy.deepcopy(mine)):
        assert twin.encode(text, allowed_special="all") == theirs.encode(text, allowed_special="all")


def test_a_line_costs_one_python_call():
    (mine := pair("usual")[0]).encode("warm")
    with python_calls() as calls:
        mine.encode("a line of text")
        mine.encode("a line of text", allowed_special="all")
    assert calls == ["tomak.tiktoken.core.encode"] * 2
