import copy
import pickle

import pytest
import tokenizers
from support.both_libraries import columns, folder, ours, theirs
from support.published import reference

import tomak
from tomak.pretrained import _bridge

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


def loads_on_our_engine():
    import transformers

    return isinstance(transformers.AutoTokenizer.from_pretrained(folder("bert")).backend_tokenizer, tomak.Tokenizer)


def test_the_patch_lasts_until_the_last_undo():
    import transformers
    from transformers.utils.chat_parsing import token_ids

    def patched_things():
        loader = vars(transformers.PreTrainedTokenizerBase)["from_pretrained"]
        return [loader, tokenizers.decoders.DecodeStream, token_ids.DecodeStream]

    before = patched_things()
    with tomak.patch_transformers():
        inner = tomak.patch_transformers()
        inner.undo()
        inner.undo()
        assert loads_on_our_engine()
        assert not set(patched_things()) & set(before)
    assert patched_things() == before
    assert not loads_on_our_engine()


def test_a_tokenizer_that_cannot_be_accelerated_still_loads(caplog):
    import transformers

    class Splitter:
        def pre_tokenize(self, text):
            pass

    class Custom(transformers.BertTokenizer):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self._tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(Splitter())

    with tomak.patch_transformers():
        assert isinstance(Custom.from_pretrained(folder("bert")).backend_tokenizer, tokenizers.Tokenizer)
    assert "keeps its own engine" in caplog.text


@pytest.mark.parametrize("name", ["smollm2", "t5", "bert"])
def test_the_patched_stream_takes_both_kinds(name):
    """With the calls of vLLM's detokenizer."""
    original = theirs(name).backend_tokenizer
    ids = original.encode(TEXTS[1]).ids

    def chunks(backend, skip, cut):
        stream = tokenizers.decoders.DecodeStream(ids=ids[:cut], skip_special_tokens=skip)
        with pytest.raises((OverflowError, TypeError)):
            stream.step(backend, -1)
        first = stream.step(backend, ids[cut])
        twin = copy.copy(stream)
        return [first] + [(stream.step(backend, id), twin.step(backend, id)) for id in ids[cut + 1 :]]

    cases = [(skip, cut) for skip in (False, True) for cut in (0, 2)]
    expected = [chunks(original, *case) for case in cases]
    with tomak.patch_transformers():
        for backend in (original, tomak.accelerate(copy.copy(theirs(name)))._tokenizer):
            assert [chunks(backend, *case) for case in cases] == expected


def test_a_prompt_that_ends_inside_a_character_is_not_repeated():
    def streamed(backend):
        first, *rest = backend.encode("🧭").ids
        stream = tokenizers.decoders.DecodeStream(ids=[*backend.encode("Prompt").ids, first])
        return "".join(stream.step(backend, id) or "" for id in rest)

    with tomak.patch_transformers():
        assert (streamed(reference("gpt2")), streamed(ours("gpt2").backend_tokenizer)) == ("Prompt🧭", "🧭")


def test_what_servers_do_to_the_backend():
    """vLLM keeps a table on it, and SGLang puts back the blocks that transformers rebuilt."""
    tokenizer, written = tomak.accelerate(copy.copy(theirs("smollm2"))), reference("smollm2")
    backend = tokenizer._tokenizer
    backend.added_token_ids = {id: token.content for id, token in backend.get_added_tokens_decoder().items()}
    assert type(backend.pre_tokenizer).__name__ == type(theirs("smollm2")._tokenizer.pre_tokenizer).__name__
    for block in ("pre_tokenizer", "decoder", "normalizer"):
        setattr(backend, block, getattr(written, block))
    assert copy.deepcopy(tokenizer).encode("a  1") == written.encode("a  1").ids != theirs("smollm2").encode("a  1")


@pytest.mark.parametrize("value", [None, "0", "1"])
def test_the_vllm_plugin_waits_to_be_asked(value, monkeypatch):
    monkeypatch.setenv("TOMAK_VLLM", value or "")
    if value is None:
        monkeypatch.delenv("TOMAK_VLLM")
    try:
        _bridge.patch_for_vllm()
        assert loads_on_our_engine() == (value == "1")
    finally:
        for patch in list(_bridge._patches):
            patch.undo()
