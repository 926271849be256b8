import json
import random

import pytest
from support.published import hub_file
from support.random_pipelines import random_tokenizer

import tomak
from tomak import models, processors
from tomak.analysis import inspect_tokenizer, search_vocabulary


def warnings(tokenizer):
    return {finding.code: finding.examples for finding in inspect_tokenizer(tokenizer).warnings}


def test_published_tokenizers(shared):
    assert warnings(shared("gpt2")) == {}
    assert "50261 'madeupword0000'" in warnings(shared("roberta"))["unreachable_tokens"]
    assert "0x04" in warnings(shared("smollm2"))["missing_bytes"]
    assert shared("smollm2").encode("\x04").ids == []
    assert "newlines: 'a\\nb\\r\\n' comes back as 'a b'" in warnings(shared("bert"))["round_trip"]


def test_a_token_whose_merge_is_always_forestalled_is_unreachable():
    vocab = {"a": 0, "b": 1, "c": 2, "ab": 3, "bc": 4, "abc": 5, "cc": 6}
    tokenizer = tomak.Tokenizer(models.BPE(vocab, [("a", "b"), ("b", "c"), ("a", "bc")]))
    assert warnings(tokenizer)["unreachable_tokens"] == ["5 'abc'", "6 'cc'"]
    tokenizer.add_tokens(["cc"])
    assert warnings(tokenizer)["unreachable_tokens"] == ["5 'abc'"]


def test_a_tokenizer_with_many_faults():
    tokenizer = tomak.Tokenizer(models.WordPiece({"a": 0, "b": 0, "[CLS]": 5}))
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=[("[CLS]", 0)])
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=8)
    assert list(warnings(tokenizer)) == [
        "no_unknown_token", "shared_ids", "id_gaps", "template_ids", "truncation", "padding", "round_trip"
    ]  # fmt: skip


def test_missing_fallback_bytes():
    vocab = {f"<0x{byte:02X}>": byte for byte in range(256) if byte not in (0x41, 0xC0, 0xED)} | {"A": 0x41}
    assert warnings(tomak.Tokenizer(models.BPE(vocab, [], byte_fallback=True)))["missing_bytes"] == ["0xED"]


@pytest.mark.parametrize("seed", range(25))
def test_any_tokenizer_gives_a_report_fit_for_a_terminal(seed):
    inspection = inspect_tokenizer(random_tokenizer(random.Random(seed)))
    assert str(inspection).replace("\n", "").isprintable()
    assert json.loads(json.dumps(inspection.to_dict()))["vocab_size"] == inspection.vocab_size


def test_sentencepiece_lists_its_control_pieces():
    inspection = inspect_tokenizer(tomak.Tokenizer.from_sentencepiece(hub_file("t5", "spiece.model")))
    assert inspection.control_pieces == {0: "<pad>", 1: "</s>", 2: "<unk>"}
    assert "1  '</s>'" in str(inspection)


def test_search(fresh):
    gpt2 = fresh("gpt2")
    assert [each.token for each in search_vocabulary(gpt2, "cat", limit=3)] == ["cat", "Ġcat", "ĠCat"]
    assert search_vocabulary(gpt2, "Ġcat")[0] == search_vocabulary(gpt2, "3797")[0] == (3797, "Ġcat", " cat")
    assert search_vocabulary(gpt2, "é")[0].token in ("é", "Ã©")
    assert search_vocabulary(gpt2, "토막") == []
    gpt2.add_tokens(["토막"])
    assert search_vocabulary(gpt2, "토막") == [(50257, "토막", "토막")]


def test_the_command(run):
    report = run("inspect", "-t", hub_file("bert"))
    for part in ("30,522 tokens", "single='[CLS] $A [SEP]'", "native", "103  '[MASK]'", "do not decode back"):
        assert part in report
    assert json.loads(run("inspect", "-t", hub_file("gpt2"), "--json"))["merges"] == 50_000
    assert run("inspect", "-t", hub_file("gpt2"), "--search", " cat", "--limit", 1).split()[3:] == [
        "3797",
        "Ġcat",
        "·cat",
    ]
