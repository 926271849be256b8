"""Cutting text into chunks, and truncating it."""

import copy
import json
import pickle
import random
from itertools import pairwise

import pytest
import regex
from support.published import hub_file, published, reference
from support.random_pipelines import random_text, random_tokenizer
from support.training_texts import texts

import tomak
from tomak._engine.encode.encoder import Encoder
from tomak._text.boundaries import grapheme_around
from tomak.cli import main
from tomak.errors import InvalidTypeError, InvalidValueError

NAMES = ["gpt2", "smollm2", "bert", "t5", "xlmr"]
FAMILY = "👨\u200d👩\u200d👧\u200d👦"


def mixed_text(rng):
    makers = [
        lambda: rng.choice(texts("latin")),
        lambda: rng.choice(texts("hangul")),
        lambda: random_text(rng),
        lambda: (
            rng.choice(["\n\n", "\r\n", " ", FAMILY, "🇰🇷🇯🇵", "<|endoftext|>", "[SEP]", "中文。"]) * rng.randint(1, 9)
        ),
    ]
    return "".join(rng.choice(makers)() for _ in range(rng.randrange(12)))


def grapheme_edges(text):
    return [0, *(found.end() for found in regex.finditer(r"\X", text))]


def assert_good_chunks(tokenizer, count, text, budget, overlap, special):
    chunks = tokenizer.chunks(text, budget, overlap, add_special_tokens=special)
    edges = grapheme_edges(text)
    for chunk in chunks:
        assert chunk.text == text[chunk.start : chunk.end] != ""
        assert chunk.count == count(chunk.text, special) <= budget
        if chunk.end not in edges:
            grapheme = next(text[start:end] for start, end in pairwise(edges) if start < chunk.end < end)
            assert count(grapheme, special) > budget
    for before, after in pairwise(chunks):
        assert before.start < after.start <= before.end < after.end
        assert after.start == before.end or count(text[after.start : before.end], False) <= overlap > 0
    assert (chunks[0].start, chunks[-1].end) == (0, len(text)) if text else chunks == []


def assert_well_truncated(tokenizer, count, text, budget, special):
    edges = grapheme_edges(text)
    for side, pieces in [("right", [text[:at] for at in edges]), ("left", [text[at:] for at in edges[::-1]])]:
        kept = tokenizer.truncate_text(text, budget, side, add_special_tokens=special)
        assert text.startswith(kept) if side == "right" else text.endswith(kept)
        assert count(kept, special) <= budget
        assert kept in pieces or len(kept) < len(pieces[1])
        assert kept == text or count(next(piece for piece in pieces if len(piece) > len(kept)), special) > budget


@pytest.mark.parametrize("name", NAMES)
def test_pieces_fit_by_the_count_of_the_reference(name):
    def count(text, special):
        return len(reference(name).encode(text, add_special_tokens=special))

    rng = random.Random(name)
    for _ in range(40):
        text, budget, special = mixed_text(rng), rng.choice([9, 12, 30, 200]), rng.random() < 0.7
        assert_good_chunks(published(name), count, text, budget, rng.choice([0, 0, 2, budget - 3]), special)
        assert_well_truncated(published(name), count, text, budget, special)


@pytest.mark.parametrize("seed", range(4))
def test_pieces_fit_with_random_pipelines(seed):
    rng, checked = random.Random(seed), 0
    for _ in range(20):
        tokenizer = random_tokenizer(rng)

        def count(text, special, tokenizer=tokenizer):
            return tokenizer.count(text, add_special_tokens=special)

        for _ in range(4):
            text, special = random_text(rng, 150), rng.random() < 0.5
            try:
                budget = max(count(char, special) for char in text + " ") + rng.randint(2, 20)
                assert_good_chunks(tokenizer, count, text, budget, rng.randrange(2), special)
                assert_well_truncated(tokenizer, count, text, budget, special)
                checked += 1
            except InvalidValueError as error:  # some random models cannot encode every text
                assert "unk" in str(error).lower()
    assert checked > 50


def test_graphemes_are_found_from_nearby_text_alone():
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices([random_text(rng, 4), FAMILY, "🇰", "\u0301", "\u200d", "क्", "\r\n", "\u1100"], k=12))
        edges = grapheme_edges(text)
        for at in range(len(text) + 1):
            nearest = max(edge for edge in edges if edge <= at), min(edge for edge in edges if edge >= at)
            assert grapheme_around(text, at, 0, len(text)) == nearest


@pytest.mark.parametrize(
    "first, rest",
    [
        ("one two three four five six seven\n\n", "eight\nnine. Ten and eleven twelve thirteen"),
        ("one two three four five six seven\r\n", "eight. Nine ten eleven twelve thirteen"),
        ('One two three four five six "seven."', " Eight nine ten eleven twelve thirteen"),
        ("One.\n\ntwo three four five six seven eight nine ten", " eleven twelve"),
        ("One two three four five six e.g. seven eight", " nine ten"),
        ("See", " pneumonoultramicroscopicsilicovolcanoconiosisxqzxqz"),
    ],
)
def test_a_chunk_ends_at_the_best_boundary_nearby(first, rest):
    assert published("gpt2").chunks(first + rest, 13 if "\n\nt" in first else 12)[0].text == first


def test_chinese_is_cut_after_sentences():
    chunks = published("xlmr").chunks("他说：「今天的天气很好。」我们去公园散步吧！" * 20, 40)
    assert {chunk.text[-1] for chunk in chunks} <= set("」！")


def test_chunks_are_well_filled_and_overlap_by_whole_words():
    text = " ".join(text.strip() for text in texts("latin", 60))
    chunks = published("gpt2").chunks(text, 100, 20)
    assert min(chunk.count for chunk in chunks[:-1]) >= 50
    for before, after in pairwise(chunks):
        assert after.text[0] == " " and published("gpt2").count(text[after.start : before.end]) >= 6


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_truncation_finds_the_longest_piece_of_prose(name):
    tokenizer, text = published(name), "Its wonderfulness, unbelievably, outshone the counterrevolutionaries' lanterns."
    for budget in range(2, 25):
        for side, pieces in [("right", [text[:n] for n in range(99)]), ("left", [text[n:] for n in range(99)])]:
            longest = max((piece for piece in pieces if tokenizer.count(piece) <= budget), key=len)
            assert tokenizer.truncate_text(text, budget, side) == longest


@pytest.fixture
def read(monkeypatch):
    """The length of every text that reaches the kernel."""
    lengths, run = [], Encoder.run

    def counting(self, texts, *arguments, **keywords):
        lengths.extend(map(len, texts))
        return run(self, texts, *arguments, **keywords)

    monkeypatch.setattr(Encoder, "run", counting)
    return lengths


@pytest.mark.parametrize("name", ["gpt2", "bert"])
@pytest.mark.parametrize("unit", ["Some words. ", "a", " ", "\n", "\u0301", "🇰", "한", "a" * 99 + " " * 999])
def test_chunking_reads_a_text_only_a_few_times(name, unit, read):
    text = unit * (30_000 // len(unit))
    published(name).chunks(text, 400, 40)
    assert len(text) <= sum(read) < 25 * len(text)


@pytest.mark.parametrize("side", ["right", "left"])
def test_truncation_reads_only_what_it_keeps(side, read):
    assert len(published("gpt2").truncate_text("word " * 1_000_000, 100, side)) in range(490, 510)
    assert 0 < sum(read) < 15_000


def test_a_long_run_of_flags_is_cut_between_flags():
    text, gpt2 = "🇰🇷" * 50_000, published("gpt2")
    for side in ("right", "left"):
        assert gpt2.truncate_text(text, 23, side) == "🇰🇷" * (23 // gpt2.count("🇰🇷"))


def test_the_tokenizers_own_settings():
    tokenizer, text = copy.copy(published("gpt2")), "a<|endoftext|> " * 20
    plain = tokenizer.chunks(text, 16)
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=50)
    assert tokenizer.chunks(text, 16) == plain == pickle.loads(pickle.dumps(plain))
    tokenizer.encode_special_tokens = True
    assert len(tokenizer.chunks(text, 16)) > len(plain)
    assert tokenizer.truncate_text(text, int(1e30)) == tokenizer.chunks(text, int(1e30))[0].text == text
    tokenizer.surrogates = "replace"
    assert "".join(chunk.text for chunk in tokenizer.chunks("a\ud800 b" * 9, 4)) == "a\ud800 b" * 9
    tokenizer.model.dropout = 0.1
    with pytest.raises(InvalidValueError, match="dropout"):
        tokenizer.chunks(text, 16)


def test_impossible_budgets_are_named():
    gpt2, bert = published("gpt2"), published("bert")
    for call, error, message in [
        (lambda: gpt2.chunks("ab 국", 2), InvalidValueError, "'국' at position 3 alone needs 3"),
        (lambda: gpt2.chunks("a", 0), InvalidValueError, "at least 1"),
        (lambda: bert.chunks("a", 2), InvalidValueError, "at least 3.*add_special_tokens=False"),
        (lambda: bert.chunks("a", 10, 8), InvalidValueError, "overlap is 8"),
        (lambda: bert.chunks("a", 10, 0.1), InvalidTypeError, "overlap must be an int"),
        (lambda: bert.chunks(["a"], 10), InvalidTypeError, "text must be a str"),
        (lambda: bert.chunks("a " * 999 + "\ud800", 10), InvalidTypeError, "position 1998"),
        (lambda: bert.truncate_text("a", 1), InvalidValueError, "at least 2"),
        (lambda: bert.truncate_text("a", 5, "end"), InvalidValueError, "side must be"),
        (lambda: bert.truncate_text(b"a", 5), InvalidTypeError, "text must be a str"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert gpt2.truncate_text("국", 2) == gpt2.truncate_text("a", 0) == ""


def test_the_command_writes_json_lines(tmp_path, capsys):
    def chunk(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(["chunk", "-t", hub_file("bert"), *map(str, arguments)])
        return capsys.readouterr()[bool(exit.value.code)]

    documents, corpus, out = ["One. " * 20, "", "한국어\x1b " * 9], tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    corpus.write_text("".join(json.dumps({"body": text}) + "\n" for text in documents))
    arguments = [corpus, "--field", "body", "--max-tokens", 20, "--overlap", 4]
    printed = chunk(*arguments)
    assert list(map(json.loads, printed.splitlines())) == [
        {"source": str(corpus), "document": document, "chunk": number, **vars(piece)}
        for document, text in enumerate(documents)
        for number, piece in enumerate(tomak.load(hub_file("bert")).chunks(text, 20, 4))
    ]
    assert "Wrote" in chunk(*arguments, "-o", out) and out.read_text() == printed
    assert "--overwrite" in chunk(*arguments, "-o", out)
    assert "is an input" in chunk(*arguments, "-o", corpus, "--overwrite")
    assert "document 2: max_tokens is 3" in chunk(*arguments[:3], "--max-tokens", 3, "-o", out, "--overwrite")
    assert out.read_text() == printed and len(list(tmp_path.iterdir())) == 2
