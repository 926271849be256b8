"""Our objects pass for those of transformers, and are none the worse for it."""

import abc
import copy
import json
import pickle
import subprocess
import sys

import pytest
from support.both_libraries import changeable, folder, ours, theirs

import tomak

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "안녕 🧭"}]
RESPONSE_TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {"thinking": {"open": "<think>", "close": "</think>"}, "content": {"close": "<|im_end|>"}},
}


@pytest.fixture
def transformers():
    import transformers

    assert transformers.PreTrainedTokenizerFast and transformers.PreTrainedTokenizer
    return transformers


class Letters(tomak.PreTrainedTokenizer):
    made = 0

    def __init__(self, **settings):
        super(self.__class__, self).__init__(**settings)
        self.__class__.made += 1

    def get_vocab(self):
        return {"a": 0, "b": 1}

    def _tokenize(self, text):
        return list(text)


class Rebuilt(tomak.PreTrainedTokenizerFast):
    def __reduce__(self):
        return self.__class__, (), self.__getstate__()

    def __init__(self):
        super().__init__(tokenizer_object=tomak.Tokenizer(tomak.models.WordLevel({"a": 7})))


def test_each_object_passes_for_its_own_kind_only(transformers):
    kinds = "PreTrainedTokenizerBase", "PreTrainedTokenizerFast", "PreTrainedTokenizer", "BatchEncoding"

    def passed(value):
        return [kind for kind in kinds if isinstance(value, getattr(transformers, kind))]

    assert passed(ours("bert")) == passed(ours("smollm2")) == passed(theirs("bert")) == list(kinds[:2])
    assert passed(Letters()) == [kinds[0], kinds[2]]
    assert passed(ours("bert")("Hi")) == [kinds[3]]
    assert not isinstance(theirs("bert"), tomak.PreTrainedTokenizerBase)


def test_transformers_may_come_later_and_changes_no_pickle():
    """The other tests here import transformers first."""
    program = f"""
import pickle, sys, tomak
tokenizer = tomak.AutoTokenizer.from_pretrained({str(folder("bert"))!r})
before = pickle.dumps(tokenizer)
assert tokenizer.__class__ is type(tokenizer) and tokenizer("Hi").input_ids
assert not {{"transformers", "tokenizers"}} & sys.modules.keys()
sys.modules["torch"] = None  # it would only take time
from transformers import PreTrainedTokenizerBase
assert isinstance(tokenizer, PreTrainedTokenizerBase)
from transformers import PreTrainedTokenizerFast
assert isinstance(tokenizer, PreTrainedTokenizerFast) and pickle.dumps(tokenizer) == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_every_public_name_of_their_classes_is_there(transformers):
    for value, kind in [
        (ours("gpt2"), transformers.PreTrainedTokenizerFast),
        (Letters(), transformers.PreTrainedTokenizer),
        (ours("gpt2")("Hi"), transformers.BatchEncoding),
    ]:
        assert [name for name in dir(kind) if name[0] != "_" and not hasattr(value, name)] == []


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_and_copies_keep_the_type(transformers, protocol):
    for value in (Letters(), Rebuilt(), Rebuilt()("a")):
        for again in (pickle.loads(pickle.dumps(value, protocol)), copy.copy(value), copy.deepcopy(value)):
            assert type(again) is type(value)
            assert again == value if isinstance(value, tomak.BatchEncoding) else again("a") == value("a")


def test_the_class_attribute_serves_as_the_class(transformers):
    made, letters = Letters.made, Letters()
    cls = letters.__class__
    assert cls is not Letters and cls == Letters and {Letters: 1}[cls]
    assert (cls.__name__, cls.__module__, repr(cls), Letters.made) == ("Letters", __name__, repr(Letters), made + 1)
    assert type(cls()) is type(cls.__new__(cls)) is pickle.loads(pickle.dumps(cls)) is Letters
    assert isinstance(letters, cls) and issubclass(cls, Letters) and issubclass(Letters, cls)
    assert type(ours("bert").__class__.from_pretrained(folder("bert"))) is type(ours("bert"))
    with pytest.raises(TypeError, match=r"use type\(obj\)"):
        object.__new__(cls)


def test_an_object_can_be_given_a_subclass_as_vllm_does(transformers):
    class Mixin:
        pass

    tokenizer = copy.copy(ours("gpt2"))

    class Cached(tokenizer.__class__, Mixin):
        def __len__(self):
            return -super().__len__() % 7

    tokenizer.__class__ = Cached
    assert (type(tokenizer), Cached.__bases__) == (Cached, (type(ours("gpt2")), Mixin))
    assert (len(tokenizer), tokenizer.encode("Hi")) == (-50257 % 7, ours("gpt2").encode("Hi"))
    assert isinstance(tokenizer, transformers.PreTrainedTokenizerFast)


def test_subclasses_with_slots_metaclasses_and_registries(transformers):
    seen = []

    class Registered(Rebuilt, abc.ABC):
        def __init_subclass__(cls, *, key):
            seen.append(key)

    class Child(Registered, key="child"):
        pass

    class Slotted(Rebuilt):
        __slots__ = ("note",)

    for cls in (Child, Slotted):
        assert isinstance(cls(), transformers.PreTrainedTokenizerFast) and cls().encode("a") == [7]
    assert (seen, Child.__subclasses__(), isinstance(Slotted(), Registered)) == (["child"], [], False)


def test_responses_are_parsed_from_text_and_from_ids():
    tokenizer, prefix, reply = changeable("smollm2"), "<|im_start|>assistant\n", "<think>Hm</think>안녕 🧭<|im_end|>"
    tokenizer.response_template = RESPONSE_TEMPLATE
    before, ids = pickle.dumps(tokenizer), tokenizer.encode(reply)
    expected = theirs("smollm2").parse_response(ids, RESPONSE_TEMPLATE, prefix=prefix)
    assert expected == {"role": "assistant", "thinking": "Hm", "content": "안녕 🧭"}
    assert tokenizer.parse_response(reply, prefix=prefix) == tokenizer.parse_response(ids, prefix=prefix) == expected
    parser = tokenizer.get_response_parser(prefix=prefix, token_ids=True)
    for id in ids:
        parser.feed([id])
    assert parser.finalize()[0] == expected
    assert pickle.dumps(tokenizer) == before


def test_the_other_rare_methods(transformers, tmp_path):
    def results(tokenizer, added_token):
        tokenizer.set_truncation_and_padding(
            transformers.utils.PaddingStrategy.LONGEST,
            transformers.tokenization_utils_base.TruncationStrategy.LONGEST_FIRST,
            *(8, 0, None, None),
        )
        _, (template,) = tokenizer.save_chat_templates(tmp_path, {}, "x", True)
        saved = tokenizer.convert_added_tokens({"a": [added_token("<a>", lstrip=True), "b"]}, save=True)
        return [
            (tokenizer.backend_tokenizer.truncation, tokenizer.backend_tokenizer.padding),
            tokenizer.encode_message_with_chat_template(CHAT[1], CHAT[:1]),
            (template, copy.deepcopy(saved), tokenizer.convert_added_tokens(saved)["a"][0].lstrip, tokenizer.backend),
        ]

    expected = results(copy.deepcopy(theirs("smollm2")), transformers.AddedToken)
    assert results(changeable("smollm2"), tomak.AddedToken) == expected


def test_update_post_processor_takes_the_new_tokens():
    tokenizer = changeable("gpt2")
    tokenizer.add_bos_token = tokenizer.add_eos_token = True
    tokenizer.add_special_tokens({"bos_token": "<go>", "eos_token": "<end>"})
    tokenizer.update_post_processor()
    assert tokenizer.tokenize("Hi", add_special_tokens=True) == ["<go>", "Hi", "<end>"]


def test_a_registered_class_is_saved_with_its_source(tmp_path, monkeypatch):
    (tmp_path / "my_words.py").write_text("import tomak\nclass MyTokenizer(tomak.PreTrainedTokenizerFast): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    from my_words import MyTokenizer

    MyTokenizer.register_for_auto_class()
    MyTokenizer(tokenizer_object=Rebuilt().backend_tokenizer).save_pretrained(tmp_path / "out")
    assert (tmp_path / "out/my_words.py").read_text() == (tmp_path / "my_words.py").read_text()
    config = json.loads((tmp_path / "out/tokenizer_config.json").read_text())
    assert config["auto_map"] == {"AutoTokenizer": ["my_words.MyTokenizer", None]}


def test_without_transformers_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    for call in (lambda: Rebuilt().parse_response("Hi", prefix=""), tomak.patch_transformers):
        with pytest.raises(tomak.errors.MissingExtraError, match="pip install transformers"):
            call()
