"""Saving, pickling and copying keep every setting. The files in tests/samples/ must stay readable."""

import copy
import pickle
import random
from pathlib import Path

import pytest
import tokenizers
from support.random_pipelines import random_text, random_tokenizer

import tomak
from tomak import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

SAMPLES = Path(__file__).parent.parent / "samples"
DUPLICATES = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda original: pickle.loads(pickle.dumps(original)),
    "json": lambda original: Tokenizer.from_buffer(original.to_str(pretty=True).encode()),
}


def sample_tokenizer():
    vocab = {token: id for id, token in enumerate(["?", "<s>", "a", "b", "ab", "▁", "\ufffd"])}
    tokenizer = Tokenizer(models.BPE(vocab, [("a", "b")], unk_token="?"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), normalizers.Replace(Regex(" +"), " ")])
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.add_tokens([AddedToken("<s>", special=True), AddedToken("Z", lstrip=True)])
    tokenizer.enable_truncation(9, stride=1)
    tokenizer.enable_padding("left", pad_token="?", length=10)
    tokenizer.encode_special_tokens, tokenizer.surrogates = True, "replace"
    return tokenizer


def everything(encoding):
    names = [
        "ids",
        "tokens",
        "offsets",
        "word_ids",
        "type_ids",
        "sequence_ids",
        "attention_mask",
        "special_tokens_mask",
    ]
    return [[getattr(window, name) for name in names] for window in (encoding, *encoding.overflowing)]


def check_is_the_sample(tokenizer):
    encoding = tokenizer.encode("AB  z<s>\ud83d a")
    assert (encoding.ids, len(encoding.overflowing)) == ([0, 1, 5, 4, 7, 5, 0, 0, 0, 6], 1)
    assert tokenizer.to_str() == sample_tokenizer().to_str()


@pytest.mark.parametrize("how", DUPLICATES)
def test_a_duplicate_has_every_setting_and_is_independent(how):
    original = sample_tokenizer()
    check_is_the_sample(twin := DUPLICATES[how](original))
    twin.normalizer[1].content, twin.model.unk_token, twin.pre_tokenizer.split = "", "a", False
    twin.add_tokens(["b"])
    twin.no_padding()
    check_is_the_sample(original)


@pytest.mark.parametrize("seed", range(20))
def test_duplicates_of_random_pipelines(seed):
    rng = random.Random(seed)
    original, texts = random_tokenizer(rng), [random_text(rng), random_text(rng)]
    encoding = original.encode(*texts)
    assert everything(DUPLICATES["pickle"](encoding)) == everything(encoding)
    for duplicate in DUPLICATES.values():
        assert duplicate(original).to_str() == original.to_str()
    assert everything(DUPLICATES["pickle"](original).encode(*texts)) == everything(encoding)


@pytest.mark.parametrize("how", DUPLICATES)
def test_a_duplicate_keeps_the_seed_of_dropout(how):
    original = Tokenizer(models.BPE({"a": 0, "aa": 1}, [("a", "a")], dropout=0.5, seed=3))
    assert DUPLICATES[how](original).encode("a" * 200).ids == original.encode("a" * 200).ids


@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_a_pickle_does_not_depend_on_earlier_calls(fresh, name):
    tokenizer = fresh(name)
    before = pickle.dumps(tokenizer)
    tokenizer.decode(tokenizer.encode_batch(["some text"])[0].ids)
    tokenizer.model.tokenize("text")
    tokenizer.enable_truncation(5)
    tokenizer.no_truncation()
    assert pickle.dumps(tokenizer) == before


def test_attributes_that_users_set_are_kept():
    original = sample_tokenizer()
    original.note = "mine"
    assert [DUPLICATES[how](original).note for how in ("copy", "deepcopy", "pickle")] == ["mine"] * 3


def test_the_saved_pickles_load():
    tokenizer, encoding, token, regex, rows = pickle.loads((SAMPLES / "objects-v1.pickle").read_bytes())
    check_is_the_sample(tokenizer)
    assert everything(encoding) == everything(tokenizer.encode("ab a b a b a", "b"))
    assert (token, regex) == (AddedToken("Z", lstrip=True), Regex("a+", syntax="fancy_regex"))
    assert rows.tolist() == [[1, 5, 4], [1]]


def test_the_saved_extras_load_here_and_in_the_reference():
    check_is_the_sample(Tokenizer.from_file(SAMPLES / "extras-v1.json"))
    assert tokenizers.Tokenizer.from_file(str(SAMPLES / "extras-v1.json")).encode("ab").ids[-3:] == [1, 5, 4]


def test_later_formats_are_refused(monkeypatch):
    with pytest.raises(tomak.errors.FormatError, match="newer tomak"):
        Tokenizer.from_str(sample_tokenizer().to_str().replace('"version":1', '"version":3'))
    with monkeypatch.context() as patch:
        patch.setattr("tomak._engine.pipeline.PICKLE_VERSION", 2)
        later = pickle.dumps(sample_tokenizer())
    with pytest.raises(tomak.errors.FormatError, match="newer tomak"):
        pickle.loads(later)


def test_a_failed_save_leaves_nothing_behind(tmp_path):
    (tmp_path / "merges.txt").mkdir()
    with pytest.raises(OSError, match=r"merges\.txt"):
        sample_tokenizer().model.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["merges.txt"]
