import copy
import pickle

import pytest
from support.both_libraries import columns, ours, theirs

import tomak

TEXTS = ["Hello  world 123 ", "a ------- b ---------- 한국어 🧭", "one two three four five six seven eight nine"]
OPTIONS = {"truncation": True, "max_length": 8, "return_overflowing_tokens": True, "return_offsets_mapping": True}


@pytest.mark.parametrize("name", ["bert", "t5", "smollm2"])
def test_accelerate_keeps_the_object_and_its_results(name):
    original = theirs(name)
    tokenizer = copy.copy(original)
    assert tomak.accelerate(tokenizer) is tokenizer is tomak.accelerate(tokenizer)
    assert isinstance(tokenizer.backend_tokenizer, tomak.Tokenizer)
    assert not isinstance(original.backend_tokenizer, tomak.Tokenizer)
    got, expected = (each(TEXTS, padding=True, **OPTIONS) for each in (tokenizer, original))
    assert (columns(got), got.word_ids(1)) == (columns(expected), expected.word_ids(1))
    assert tokenizer.batch_decode(got.input_ids) == original.batch_decode(got.input_ids)


@pytest.mark.parametrize("name", ["bert", "smollm2"])
def test_to_transformers(name, tmp_path):
    import transformers

    tokenizer = ours(name).to_transformers()
    assert isinstance(tokenizer, transformers.PreTrainedTokenizerFast)
    assert isinstance(tokenizer.backend_tokenizer, tomak.Tokenizer)
    assert columns(tokenizer(TEXTS, padding=True, **OPTIONS)) == columns(ours(name)(TEXTS, padding=True, **OPTIONS))
    assert (tokenizer.all_special_ids, tokenizer.chat_template) == (
        ours(name).all_special_ids,
        ours(name).chat_template,
    )
    tokenizer.add_special_tokens({"bos_token": transformers.AddedToken("<go>")})
    assert len(tokenizer) == len(ours(name)) + 1
    tokenizer.save_pretrained(tmp_path)
    for again in (transformers.AutoTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        assert again.encode("<go>a  1") == tokenizer.encode("<go>a  1")


def test_to_transformers_looks_nothing_up(monkeypatch):
    """transformers looks for the config.json of any tokenizer with over 100,000 tokens."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    large = tomak.Tokenizer(tomak.models.WordLevel({str(id): id for id in range(100_001)}))
    large.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    for name in ("", "not a name"):
        tokenizer = tomak.PreTrainedTokenizerFast(tokenizer_object=large, name_or_path=name).to_transformers()
        assert (tokenizer.encode("7 100000"), tokenizer.name_or_path) == ([7, 100_000], name)


def test_a_tokenizer_of_the_other_library_can_be_wrapped():
    wrapped = tomak.PreTrainedTokenizerFast(tokenizer_object=theirs("bert").backend_tokenizer)
    assert wrapped.encode(TEXTS[0]) == ours("bert").encode(TEXTS[0])


def test_accelerate_refuses_other_things():
    with pytest.raises(TypeError, match="fast tokenizer"):
        tomak.accelerate("gpt2")
