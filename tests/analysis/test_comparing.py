import json
from xml.etree import ElementTree

import pytest
from support.published import hub_file

import tomak
from tomak.analysis import compare_tokenizers, measuring


def counts(tokenizer, *texts):
    return compare_tokenizers([tokenizer], texts).rows[0]


def test_figures_that_can_be_checked_by_hand(shared):
    row = counts(shared("gpt2"), "a 한", "cat")  # a, space, two for 한; cat
    assert (row.documents, row.bytes, row.characters, row.words, row.tokens) == (2, 8, 6, 3, 5)
    assert (row.bytes_per_token, row.tokens_per_word, row.split_rate) == (8 / 5, 5 / 3, 1 / 6)
    assert row.unknown_rate == row.loss_rate == row.changed_documents == 0

    row = counts(shared("bert"), "Cat 🧭", "dog")  # "cat" comes back
    assert (row.tokens, row.unknown_tokens, row.lost_characters, row.changed_documents) == (3, 1, 3, 1)


def test_a_prefix_space_splits_nothing_and_a_written_unk_is_known(shared):
    assert counts(shared("t5"), "x").split_characters == 0
    assert counts(shared("t5"), "a <unk> 한").unknown_tokens == 1


def test_limits_and_templates_play_no_part_and_stay(fresh):
    bert = fresh("bert")
    bert.enable_truncation(3)
    bert.enable_padding(length=50)
    assert counts(bert, "a b c d e").tokens == 5
    assert len(bert.encode("a b c d e")) == 50


def test_batches_do_not_change_the_counts(shared, monkeypatch):
    tokenizers = {"gpt2": shared("gpt2"), "bert": shared("bert")}
    corpora = {"ko": ["한국어 🧭", "", "글"] * 5, "none": [], "en": "One  Two"}
    whole = compare_tokenizers(tokenizers, corpora)
    monkeypatch.setattr(measuring, "_BATCH", 7)
    assert compare_tokenizers(tokenizers, corpora) == whole
    assert whole["none", "gpt2"].bytes_per_token is None
    assert "bert *" in str(whole)


@pytest.mark.parametrize(
    ("tokenizers", "texts", "message"),
    [([], "a", "empty"), ("gpt2", "a", "a list"), ([3], "a", "tokenizer"), (None, [b"a"], "a str"), (None, 3, "texts")],
)
def test_bad_arguments(shared, tokenizers, texts, message):
    with pytest.raises(tomak.TomakError, match=message):
        compare_tokenizers([shared("gpt2")] if tokenizers is None else tokenizers, texts)


@pytest.fixture
def compare(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lang=ko").mkdir()
    (tmp_path / "lang=ko" / "a.txt").write_text("한국어", encoding="utf-8")
    (tmp_path / "lang=ko" / "b.txt").write_text("글", encoding="utf-8")
    (tmp_path / "mixed.jsonl").write_text('{"text": "cat"}\n{"text": "\\ud55c"}\n{"text": "dog"}\n')
    return lambda *arguments, **options: run("compare", "-t", f"g={hub_file('gpt2')}", *arguments, **options)


@pytest.mark.parametrize(
    ("arguments", "documents"),
    [
        (["lang=ko", "mixed.jsonl"], {"lang=ko": 2, "mixed.jsonl": 3}),
        (["all=lang=ko", "all=mixed.jsonl"], {"all": 5}),
        (["lang=ko", "--by", "file"], {"lang=ko/a.txt": 1, "lang=ko/b.txt": 1}),
        (["mixed.jsonl", "lang=ko", "--by", "script"], {"Latin": 2, "Hangul": 3}),
        (["mixed.jsonl", "--limit", "2"], {"mixed.jsonl": 2}),
    ],
)
def test_the_command_groups_documents(compare, arguments, documents):
    assert {row["corpus"]: row["documents"] for row in json.loads(compare(*arguments, "--json"))["rows"]} == documents


def test_the_table(compare):
    assert [line.split() for line in compare("mixed.jsonl").splitlines()] == [
        ["tokens", "bytes/token", "tokens/word", "unknown", "split", "loss"],
        ["mixed.jsonl"],
        ["g", "4", "2.25", "1.33", "0", "14.29%", "0"],
    ]
    assert "absent.txt" in compare("absent.txt", fails=True)
    assert ".svg" in compare("mixed.jsonl", "--chart", "chart.gif", fails=True)


@pytest.mark.heavy
def test_the_chart(compare, tmp_path):
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none"}):
        compare(r"$\oops$<b>=mixed.jsonl", "--chart", "chart.svg")
    assert {r"$\oops$<b>", "2.25", "14.29%", "g"} <= set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    compare("mixed.jsonl", "--chart", "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
