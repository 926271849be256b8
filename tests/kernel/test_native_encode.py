"""`Tokenizer.encode` and `Encoding.ids` are native, and must pass for the Python method and property."""

import gc
import inspect
import pickle
import sys
import weakref
from unittest import mock

import cloudpickle
import pytest
from support.python_calls import python_calls

from tomak import Tokenizer, models, normalizers, pre_tokenizers, processors


def used_once(kind=Tokenizer):
    """The first call is always answered in Python."""
    tokenizer = kind(models.WordLevel({"?": 0, "<s>": 1, "fog": 2, "sea": 3}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A $B", [("<s>", 1)])
    tokenizer.encode("fog")
    return tokenizer


def test_the_usual_calls_run_no_python():
    tokenizer = used_once()
    with python_calls() as names:
        assert tokenizer.encode("fog sea").ids == [1, 2, 3]
        assert tokenizer.encode("fog", add_special_tokens=False).ids == [2]
    assert names == []
    with python_calls() as names:
        tokenizer.encode("fog", "sea")
    assert "tomak.tokenizer.tokenizer.encode" in names


def test_every_way_to_write_the_call():
    tokenizer = used_once()
    assert tokenizer.encode("fog sea").ids == tokenizer.encode(sequence="fog sea").ids == [1, 2, 3]
    assert Tokenizer.encode(tokenizer, "fog sea").ids == tokenizer.encode("fog", pair="sea").ids == [1, 2, 3]
    assert [encoding.ids for encoding in map(tokenizer.encode, ["fog", "sea"])] == [[1, 2], [1, 3]]
    for flag in (False, 0, None):
        assert tokenizer.encode("fog", add_special_tokens=flag).ids == [2]
    for arguments, keywords in (((), {}), ((7,), {}), (("fog",), {"special": False})):
        with pytest.raises(TypeError):
            tokenizer.encode(*arguments, **keywords)


def test_a_change_is_seen_by_a_method_that_was_bound_before():
    tokenizer = used_once()
    encode = tokenizer.encode
    before = encode("FOG sea")
    tokenizer.normalizer = normalizers.Lowercase()
    assert encode("FOG sea").ids == [1, 2, 3]
    tokenizer.enable_truncation(2)
    assert encode("FOG sea").ids == [1, 2]
    assert (before.ids, before.tokens) == ([1, 0, 3], ["<s>", "?", "sea"])


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_the_bound_method_goes_to_other_processes(pickler):
    assert pickle.loads(pickler.dumps(used_once().encode))("sea").ids == [1, 3]


def test_help_weak_references_mocks_and_subclasses():
    tokenizer = used_once()
    assert list(inspect.signature(tokenizer.encode).parameters)[:2] == ["sequence", "pair"]
    assert inspect.getdoc(tokenizer.encode).startswith("Encode a text")
    assert weakref.WeakMethod(tokenizer.encode)()("sea").ids == [1, 3]
    with mock.patch.object(Tokenizer, "encode", autospec=True, return_value="mocked"):
        assert tokenizer.encode("sea") == "mocked"

    class Lowering(Tokenizer):
        def encode(self, text):
            return super().encode(text.lower())

    assert used_once(Lowering).encode("SEA").ids == tokenizer.encode("sea").ids == [1, 3]


def test_ids_follow_a_change_to_the_encoding():
    encoding = used_once().encode("fog sea")
    encoding.ids.clear()
    assert encoding.token_to_chars(2) == (4, 7)
    encoding.pad(4, direction="left")
    assert (encoding.ids, encoding.token_to_chars(2)) == ([0, 1, 2, 3], (0, 3))


def test_calls_leave_nothing_behind():
    tokenizer, text = used_once(), " ".join(["fog", "sea"])
    references = sys.getrefcount(text), sys.getrefcount(tokenizer)
    for _ in range(100):
        assert tokenizer.encode(text).ids == [1, 2, 3]
    assert (sys.getrefcount(text), sys.getrefcount(tokenizer)) == references
    alive = weakref.ref(tokenizer)
    del tokenizer
    gc.collect()
    assert alive() is None
