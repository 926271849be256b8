import json
import pickle
import random
from html.parser import HTMLParser

import pytest
from support.published import hub_file
from support.random_pipelines import random_text, random_tokenizer

from tomak.analysis import compare_tokenizers, group_tokens

HOSTILE = '<script>alert("x")</script><img src=x> \x1b[2J\x9b\u202e [red]'


def faces(encoding):
    return [(group.kind, group.text, len(group.ids)) for group in group_tokens(encoding)]


@pytest.mark.parametrize("seed", range(40))
def test_groups_add_up_to_the_text_and_the_ids(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    for text in (random_text(rng) for _ in range(20)):
        encoding = tokenizer.encode(text)
        groups = group_tokens(encoding)
        assert "".join(group.text for group in groups) == text
        assert [id for group in groups for id in group.ids] == encoding.ids
        assert all(text[slice(*group.offsets)] == group.text for group in groups)


def test_a_split_character_is_one_group_and_keeps_its_space(shared):
    assert faces(shared("roberta").encode("한 cat🧭")) == [
        ("special", "", 1),
        ("text", "한", 2),
        ("text", " cat", 1),
        ("text", "🧭", 3),
        ("special", "", 1),
    ]


def test_a_prefix_space_is_no_part_of_the_first_character(shared):
    assert faces(shared("t5").encode("x", add_special_tokens=False)) == [("text", "", 1), ("text", "x", 1)]


def test_pairs_words_windows_and_pickles(fresh):
    bert = fresh("bert")

    def texts(encoding):
        return [group.text for group in group_tokens(encoding) if group.kind == "text"]

    assert texts(bert.encode("A b", "C")) == ["A", "b", "C"]
    assert texts(bert.encode(["A b", "C"], is_pretokenized=True)) == ["A", "b", "C"]
    assert texts(pickle.loads(pickle.dumps(bert.encode("A b")))) == ["a", "b"]
    bert.enable_truncation(4)
    cut = bert.encode("A b C d")
    assert ["".join(group.text for group in group_tokens(each)) for each in (cut, *cut.overflowing)] == ["A b", "C d"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_text_stays_text_in_a_notebook(fresh):
    gpt2 = fresh("gpt2")
    gpt2.add_tokens(['<script>alert("x")</script>'])
    for shown in (gpt2.encode(HOSTILE), gpt2.explain(HOSTILE), compare_tokenizers({HOSTILE: gpt2}, {HOSTILE: "a"})):
        page = Page(shown._repr_html_())
        assert not page.tags & {"script", "img"}
        assert page.attributes <= {"style", "title", "open"}
        assert '<script>alert("x")</script>' in page.text


def test_a_notebook_gets_only_the_start_of_a_long_encoding(shared):
    assert "6,000 tokens; the first 5,000 are shown" in shared("gpt2").encode(" a" * 6000)._repr_html_()


def test_show_in_a_pipe(run):
    assert run("show", "-t", hub_file("gpt2"), "a 한\n\tb").splitlines()[1:] == [
        "a  ·   한        ↵",
        "64 220 47991+250 198",
        "→   b",
        "197 65",
    ]
    assert "100:unknown" in run("show", "-t", hub_file("bert"), "🧭")


@pytest.mark.parametrize("command", ["show", "explain"])
def test_colour_and_control_characters(run, monkeypatch, command):
    plain = run(command, "-t", hub_file("gpt2"), HOSTILE)
    assert plain.replace("\n", "").isprintable()
    monkeypatch.setenv("FORCE_COLOR", "1")
    colored = run(command, "-t", hub_file("gpt2"), HOSTILE)
    assert "\x1b[" in colored
    assert "\x1b[2J" not in colored
    monkeypatch.setenv("NO_COLOR", "1")
    assert run(command, "-t", hub_file("gpt2"), HOSTILE) == plain


def test_explain_from_a_file(run, tmp_path, shared):
    (file := tmp_path / "a.txt").write_text("un\x9b", encoding="utf-16")
    arguments = ("explain", "-t", hub_file("gpt2"), "--file", file, "--encoding", "utf-16")
    assert "rank 147  [un]" in run(*arguments)
    assert json.loads(printed := run(*arguments, "--json")) == shared("gpt2").explain("un\x9b").to_dict()
    assert "\x9b" not in printed
    assert "not both" in run(*arguments, "text", fails=True)
    assert "not valid UTF-8" in run("explain", "-t", hub_file("gpt2"), "\udcff", fails=True)
