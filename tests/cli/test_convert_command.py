import random

import pytest
import sentencepiece
from support.format_samples import ids_of, odd_texts, random_ranks, trained, write_ranks
from support.published import hub_file

import tomak
from tomak.cli import main


@pytest.fixture
def convert(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            main(["convert", *map(str, arguments)])
        output = "".join(capsys.readouterr())
        assert exit.value.code == status, output
        return output

    return run


@pytest.mark.parametrize(("name", "target"), [("gpt2", "x.tiktoken"), ("gpt2", "vocab.json"), ("bert", "vocab.txt")])
def test_exact_conversions(name, target, convert, shared):
    assert "The ids agree on all 14 sample texts" in convert(hub_file(name), "-o", target, "--strict")
    assert ids_of(tomak.load(target), odd_texts(6)) == ids_of(shared(name), odd_texts(6))


def test_a_model_survives_the_trip_through_json(convert, tmp_path):
    (tmp_path / "a.model").write_bytes(data := trained(model_type="unigram", byte_fallback=True))
    report = convert("a.model", "-o", "b.json")
    assert "NOT exact" in report and "tomak reads this file with the same ids" in report
    assert "The ids agree" in convert("b.json", "-o", "c", "--to", "sentencepiece")
    first, last = (
        sentencepiece.SentencePieceProcessor(model_proto=each) for each in (data, (tmp_path / "c").read_bytes())
    )
    assert first.encode(odd_texts(7)) == last.encode(odd_texts(7))


def test_the_users_text_is_checked(convert, tmp_path):
    (tmp_path / "mine.txt").write_text("plain words\nend </s> here\x1b\n")
    options = ["-o", "t5.model", "--check", "mine.txt", "--per", "line"]
    report = convert(hub_file("t5"), *options, "--strict", status=1)
    assert "differ on 1 of 2 texts" in report and "text 2, token" in report and "post-processor" in report
    assert not (tmp_path / "t5.model").exists()
    assert "Wrote t5.model" in convert(hub_file("t5"), *options)


def test_a_rank_file_as_source(convert, tmp_path):
    write_ranks(random_ranks(random.Random(0)), tmp_path / "x.tiktoken")
    assert "--pattern" in convert("x.tiktoken", "-o", "x.json", status=1)
    convert("x.tiktoken", "-o", "x.json", "--pattern", "qwen", "--special", "<a=b>=900")
    assert tomak.load("x.json").encode("<a=b>").ids == [900]
    assert "<a=b>=900" in convert("x.json", "-o", "y.tiktoken")
    assert (tmp_path / "y.tiktoken").read_bytes() == (tmp_path / "x.tiktoken").read_bytes()


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["-o", "x.tiktoken"], "not byte-level"),
        (["-o", "vocab.json"], "hold a BPE model"),
        (["-o", "x.bin"], "does not tell a format"),
        (["-o", "x", "--to", "onnx"], "--to must be one of"),
        (["-o", "."], "is a folder"),
        (["-o", "/dev/null/x.json"], "/dev/null is a file"),
        (["-o", "x.json", "--pattern", "gpt2", "--special", "x"], "TOKEN=ID"),
    ],
)
def test_refusals_write_nothing(options, problem, convert, tmp_path):
    assert problem in convert(hub_file("bert"), *options, status=1)
    assert not list(tmp_path.iterdir())
