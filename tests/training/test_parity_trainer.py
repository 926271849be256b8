"""ParityBpeTrainer learns what the one in `tokenizers` learns."""

import json
import pickle
import random

import pytest
import tokenizers
from support.training_texts import texts

import tomak
from tomak.errors import InvalidTypeError, InvalidValueError
from tomak.trainers import ParityBpeTrainer, TrainingWarning

pytestmark = pytest.mark.filterwarnings("ignore::tomak.trainers.TrainingWarning")
LANGUAGES = [texts("latin", 150), texts("hangul", 40), [text.upper() for text in texts("latin", 15)]]
DEV = [texts("latin", 20, 1), [*texts("hangul", 20, 1), "Ωmega"], [text.upper() for text in texts("latin", 20, 2)]]


def learned(library, splitter, languages, call, **options):
    tokenizer = library.Tokenizer(library.models.BPE())
    tokenizer.add_tokens(["ba"])
    if splitter:
        tokenizer.pre_tokenizer = getattr(library.pre_tokenizers, splitter)()
    trainer = library.trainers.ParityBpeTrainer(**{"num_merges": 300, "show_progress": False} | options)
    trainer.train_from_iterator(tokenizer, [iter(each) for each in languages], **call)
    return json.loads(tokenizer.to_str())["model"]


@pytest.mark.parametrize("call", [{}, {"dev_iterators": DEV}, {"ratio": [1, 2.5, 0.9]}], ids=["plain", "dev", "ratio"])
@pytest.mark.parametrize(
    ("splitter", "options"),
    [
        ("ByteLevel", {}),
        (None, {"special_tokens": ["<s>", "k"], "initial_alphabet": ["ß"], "total_symbols": True}),
        ("Whitespace", {"global_merges": 70, "max_token_length": 4, "ratio": [2, 1, 1]}),
        ("Metaspace", {"variant": "window", "window_size": 10, "alpha": 1.2}),
        ("ByteLevel", {"variant": "window", "window_size": 7, "alpha": 0.5, "global_merges": 5}),
        ("Whitespace", {"num_merges": 9000, "min_frequency": 3}),
        ("Whitespace", {"num_merges": 9000, "global_merges": 8000, "max_token_length": 1}),
    ],
)
def test_parity_equals_the_reference(splitter, options, call):
    ours, theirs = (learned(library, splitter, LANGUAGES, call, **options) for library in (tomak, tokenizers))
    assert ours == theirs


@pytest.mark.parametrize("seed", range(12))
def test_parity_equals_the_reference_on_runs_ties_and_affixes(seed):
    dice = random.Random(seed)
    sets = [["".join(dice.choices(letters, k=200))] for letters in ("aaab ", "abbc ", "aab ", "abcd ")]
    options = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"} if seed % 2 else {}
    call = {"dev_iterators": sets[2:]} if seed % 3 else {}
    ours, theirs = (learned(each, "Whitespace", sets[:2], call, **options) for each in (tomak, tokenizers))
    assert ours["merges"] == theirs["merges"]
    assert ours["vocab"].keys() == theirs["vocab"].keys()  # there, the ids of characters with affixes are random


def test_parity_ends_where_the_reference_loops_forever():
    options = {"variant": "window", "alpha": 0.5, "window_size": 4}
    for languages, call in [([["ab"], ["klmnopqrs"]], {}), ([[], ["ab klmnopqrs"]], {"ratio": [1, 1]})]:
        assert "klmnopqrs" in learned(tomak, "Whitespace", languages, call, **options)["vocab"]


def test_parity_keeps_the_models_unknown_token():
    tokenizer = tomak.Tokenizer(tomak.models.BPE(unk_token="<unk>"))
    trainer = pickle.loads(pickle.dumps(ParityBpeTrainer(5, special_tokens=["<unk>"])))
    with pytest.warns(TrainingWarning, match="offers 2 merges, not 5"):
        trainer.train_from_iterator(tokenizer, [["ab"], [["cd"]]])
    assert tokenizer.encode("abzcd").tokens == ["ab", "<unk>", "cd"]


@pytest.mark.parametrize(
    ("options", "call", "named"),
    [
        ({}, {"train_iterators": []}, "must not be empty"),
        ({}, {"dev_iterators": [["a"]]}, "dev_iterators has length 1"),
        ({"ratio": [1]}, {}, "ratio has length 1"),
        ({}, {"ratio": [1, float("nan")]}, "each ratio must be a finite number"),
        ({"variant": "window", "window_size": 0}, {}, "window_size"),
        ({}, {"train_iterators": [["a"], [3]]}, "Item 0"),
    ],
)
def test_mistakes_with_parity_are_named_and_change_nothing(options, call, named):
    tokenizer = tomak.Tokenizer(tomak.models.WordLevel({"a": 0}))
    before = tokenizer.to_str()
    with pytest.raises((InvalidValueError, InvalidTypeError), match=named):
        ParityBpeTrainer(**options).train_from_iterator(tokenizer, **{"train_iterators": [["a"], ["b"]]} | call)
    with pytest.raises(InvalidTypeError, match="its own train_from_iterator"):
        tokenizer.train_from_iterator(["a"], ParityBpeTrainer())
    assert tokenizer.to_str() == before
