import json
import pickle
import random

import pytest
from support.published import HUB, hub_file
from support.random_pipelines import random_text, random_tokenizer

import tomak
from tomak import models, normalizers, pre_tokenizers

TEXT = "Héllò  unbelievably 한국어 🧭\n\tif (a<b) </s> [MASK]"


def assert_ends_in_the_encoding(tokenizer, text, special=True):
    explanation = tokenizer.explain(text, add_special_tokens=special)
    expected = tokenizer.encode(text, add_special_tokens=special)
    assert (explanation.finish[-1].ids, explanation.finish[-1].tokens) == (expected.ids, expected.tokens), text
    assert explanation.encoding.offsets == expected.offsets
    assert [id for word in explanation.words for id in word.ids] == explanation.finish[0].ids
    for word in explanation.words:
        if type(tokenizer.model) is models.BPE:  # the merges themselves must get there
            assert all(step.kind != "result" for step in word.steps)
        if steps := [step for step in word.steps if step.kind != "runner_up"]:
            before, after = steps[-1].omitted
            named = [tokenizer.model.id_to_token(id) for id in word.ids]
            assert steps[-1].tokens == named[before : len(named) - after], word


@pytest.mark.parametrize("seed", range(60))
def test_the_last_step_equals_encode(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    tokenizer.encode_special_tokens = rng.random() < 0.2
    if rng.random() < 0.3:
        tokenizer.enable_truncation(rng.randint(4, 9), direction=rng.choice(["left", "right"]))
    if rng.random() < 0.3:
        tokenizer.enable_padding(length=8, direction=rng.choice(["left", "right"]))
    for _ in range(20):
        assert_ends_in_the_encoding(tokenizer, random_text(rng), rng.random() < 0.7)


@pytest.mark.parametrize("name", sorted(HUB.keys() - {"xlmr", "flan-t5", "bert-cased"}))
def test_published_tokenizers(shared, name):
    for text in (TEXT, "", "ab" * 200):
        assert_ends_in_the_encoding(shared(name), text)


def test_sentencepiece_unigram():
    tokenizer = tomak.Tokenizer.from_sentencepiece(hub_file("t5", "spiece.model"))
    assert_ends_in_the_encoding(tokenizer, TEXT)
    assert [step.kind for step in tokenizer.explain("a cat").words[0].steps] == ["best", *["runner_up"] * 3]


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_sentencepiece_bpe(tmp_path, byte_fallback):
    import sentencepiece

    rng = random.Random(0)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([random_text(rng).replace("\0", "") for _ in range(300)]),
        model_prefix=tmp_path / "bpe",
        model_type="bpe",
        vocab_size=420,
        character_coverage=0.98,
        byte_fallback=byte_fallback,
        user_defined_symbols=["<m>"],
        minloglevel=2,
    )
    tokenizer = tomak.Tokenizer.from_sentencepiece(tmp_path / "bpe.model")
    for _ in range(100):
        assert_ends_in_the_encoding(tokenizer, random_text(rng))


def test_a_sampled_path_follows_the_best():
    vocab = [("<unk>", 0.0), ("a", -1.0), ("aa", -1.9)]
    tokenizer = tomak.Tokenizer(models.Unigram(vocab, unk_id=0, alpha=1.0, seed=1))
    endings = {(each.words[0].steps[-1].note, *each.tokens) for each in map(tokenizer.explain, ["aa"] * 30)}
    assert endings == {("drawn", "a", "a"), ("runner-up -2.00", "aa")}


def steps(model, word):
    return tomak.Tokenizer(model).explain(word).words[0].steps


def test_merges_come_in_order_with_their_ranks():
    model = models.BPE({"a": 0, "b": 1, "ab": 2, "aba": 3}, [("ab", "a"), ("a", "b")])
    assert [(step.rank, step.tokens, step.focus) for step in steps(model, "babab")] == [
        (None, ["b", "a", "b", "a", "b"], None),
        (1, ["b", "ab", "a", "b"], 1),
        (0, ["b", "aba", "b"], 1),
    ]


def test_steps_of_a_long_word_list_only_their_surroundings():
    merges = steps(models.BPE({"a": 0, "aa": 1}, [("a", "a")]), "a" * 2000)[1:]
    for done, step in enumerate(merges, 1):
        assert len(step.tokens) <= 33
        assert step.omitted[0] + step.focus == done - 1
        assert sum(step.omitted) + len(step.tokens) == 2000 - done
    assert len(merges) == 1000


def test_dropout_explains_the_tokens_that_it_gives():
    tokenizer = tomak.Tokenizer(models.BPE({"a": 0, "aa": 1}, [("a", "a")], dropout=0.5, seed=1))
    explanations = [tokenizer.explain("a" * 8) for _ in range(20)]
    assert all(each.words[0].steps[-1].tokens == each.tokens for each in explanations)
    assert all(each.words[0].steps[-1].kind != "result" for each in explanations)
    assert len({tuple(each.ids) for each in explanations}) > 1


def test_wordpiece_shows_its_matches_up_to_a_dead_end():
    model = models.WordPiece({"[UNK]": 0, "u": 1, "un": 2, "##a": 3, "##nab": 4})
    assert [(step.kind, step.tokens) for step in steps(model, "unab")] == [
        ("match", ["un", "ab"]),
        ("match", ["un", "##a", "b"]),
        ("dead_end", ["un", "##a", "b"]),
        ("result", ["[UNK]"]),
    ]


def test_unigram_shows_the_runners_up():
    model = models.Unigram([("<unk>", 0.0), ("a", -2.0), ("b", -2.5), ("ab", -3.0), ("bb", -4.0)], unk_id=0)
    assert [(step.kind, step.tokens, step.score) for step in steps(model, "abb")] == [
        ("best", ["ab", "b"], -5.5),
        ("runner_up", ["a", "bb"], -6.0),
        ("runner_up", ["a", "b", "b"], -7.0),
    ]


def test_each_block_is_a_stage_and_python_blocks_run():
    class Shouting(models.WordLevel):
        def tokenize(self, sequence):
            return super().tokenize(sequence.upper())

    tokenizer = tomak.Tokenizer(Shouting({"<unk>": 0, "FI": 1}))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["<S>"])
    explanation = tokenizer.explain("ﬁ X<S>")
    assert [[piece.text for piece in stage.pieces] for stage in explanation.stages] == [
        ["ﬁ X", "<S>"],
        ["fi X", "<S>"],
        ["fi x", "<S>"],
        ["fi", "x", "<S>"],
    ]
    assert explanation.ids == [1, 0, 2]
    assert [word.offsets for word in explanation.words] == [(0, 1), (2, 3), (3, 6)]


def test_an_explanation_survives_json_and_pickle(shared):
    explanation = shared("gpt2").explain(" 한")
    data = explanation.to_dict()
    assert json.loads(json.dumps(data)) == data == pickle.loads(pickle.dumps(explanation)).to_dict()
    assert data["words"][0]["readable"] == " 한"
    assert data["words"][0]["steps"][-1]["readable"] == [" ", r"\xed\x95", r"\x9c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "a str"), ("\ud800", "surrogate"), ("a" * 20_001, "20,000")],
    ids=["none", "surrogate", "long"],
)
def test_bad_texts(shared, text, message):
    with pytest.raises(tomak.TomakError, match=message):
        shared("gpt2").explain(text)
