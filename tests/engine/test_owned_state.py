"""A change to a block drops the programs of the tokenizers that hold it, and no others."""

import copy
import gc
import pickle

from tomak import Tokenizer, models, normalizers, pre_tokenizers
from tomak._engine.options import EncodeOptions


def holding(normalizer):
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "a": 1, "b": 2}, "?"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizers.Whitespace()
    tokenizer.encode("a")
    return tokenizer


def test_a_change_reaches_every_holder_and_nobody_else():
    shared = normalizers.Replace("x", "a")
    first, nested, other = holding(shared), holding(normalizers.Sequence([shared])), holding(normalizers.NFC())
    bystanders = [other, copy.copy(first), pickle.loads(pickle.dumps(first))]
    programs = [each.program for each in bystanders]
    shared.content = "b"
    assert first.encode("x").ids == nested.encode("x").ids == [2]
    assert all(each.program is program for each, program in zip(bystanders, programs, strict=True))
    assert bystanders[1].encode("x").ids == [1]


def test_a_block_that_was_replaced_is_not_heard_any_more():
    old, inner = normalizers.Replace("x", "a"), normalizers.Replace("y", "a")
    tokenizer = holding(old)
    tokenizer.normalizer = normalizers.Sequence([inner])
    assert tokenizer.encode("y").ids == [1]
    tokenizer.normalizer[0] = normalizers.Replace("y", "b")
    program = tokenizer.program
    old.content = inner.content = "?"
    assert tokenizer.program is program and tokenizer.encode("y").ids == [2]


def test_what_belongs_to_a_call_keeps_the_program():
    tokenizer = holding(None)
    program = tokenizer.program
    tokenizer.enable_truncation(1)
    tokenizer.enable_padding(length=2)
    tokenizer.encode_special_tokens = True
    assert tokenizer.encode("b a").ids == [2, 0] and tokenizer.program is program


def test_a_program_is_not_reached_by_later_changes():
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "a": 1, "b": 2}, "?"))
    tokenizer.normalizer = normalizers.Replace("x", "a")
    program = tokenizer.program  # none of its tables is built yet
    tokenizer.normalizer.content, tokenizer.model.unk_token = "b", "b"
    assert program.encode(["x", "z"], None, EncodeOptions()).lists("ids") == [[1], [0]]


def test_a_block_forgets_the_tokenizers_that_are_gone():
    shared = normalizers.NFC()
    kept = holding(shared)
    for _ in range(20):
        holding(shared)
    gc.collect()
    assert len(shared._watches) == 1 and kept.normalizer is shared
