import os
import subprocess
import sys
import types
from pathlib import Path

import pytest
from support.format_samples import trained

import tomak
from tomak import _formats
from tomak._engine.pipeline import Pipeline
from tomak._formats import File, Format, format_of, format_to_write
from tomak._formats.hub import Repository
from tomak.errors import FormatError, InvalidValueError

SAMPLE = Path(__file__).parents[1] / "samples" / "extras-v1.json"


def file_with(data, path):
    path.write_bytes(data)
    return File(path, Repository(path.parent))


@pytest.mark.parametrize(
    ("data", "name", "expected"),
    [
        (b"IQ== 0\nIg== 1\n", "tokenizer.model", "tiktoken"),
        (trained(model_type="bpe"), "download", "sentencepiece"),
        (SAMPLE.read_bytes(), "vocab.json", "tokenizer.json"),
        (b'\n{\n"model": {}}', "tokenizer.model", "tokenizer.json"),
        (b'\xef\xbb\xbf{"model": 0, "version": 1}', "encoder.json", "vocab.json"),
        (b'{"\\"": 0}', "tokenizer.json", "vocab.json"),
        (b"#version: 0.2\n", "vocab.bpe", "vocab.json"),
        (b'{"a": "0"}', "my-vocab.json", "vocab.json"),
        (b"a 1\n", "merges.txt", "vocab.json"),
        (b"\na\nb\n", "VOCAB.TXT", "vocab.txt"),
        (b'{\n"\n', "vocab.txt", "vocab.txt"),
        (b"GGUF\3\0\0\0", "sha256-0123", "gguf"),
        (b"GGUF 0\n", "ranks", "tiktoken"),
        (b'{"config": {"default_vocab_size": 9}}', "tokenizer.json", "tekken"),
    ],
    ids=range(14),
)
def test_contents_count_before_names(data, name, expected, tmp_path):
    assert format_of(file_with(data, tmp_path / name)).name == expected


def test_a_bad_id_is_a_fault_of_the_vocab_json(tmp_path):
    (tmp_path / "vocab.json").write_text('{"a": "0"}')
    with pytest.raises(FormatError, match=r"not a vocab\.json, which maps each token to an id"):
        tomak.load(tmp_path)


def test_a_format_that_reads_only_a_head_and_cannot_be_written(monkeypatch, tmp_path):
    module = types.SimpleNamespace(recognizes=lambda head: head.startswith(b"HUGE"))
    module.load = lambda file: Pipeline(tomak.models.WordLevel({file.head()[:4].decode(): 7}))
    monkeypatch.setitem(sys.modules, "tomak._formats._huge", module)
    monkeypatch.setattr(_formats, "FORMATS", (*_formats.FORMATS, huge := Format("huge", "_huge", (".huge",), ())))
    monkeypatch.setattr("tomak._support.files.LARGEST_FILE", 10_000)
    assert format_of(file_with(b"HUGE" * 10_000, tmp_path / "weights")) == huge
    assert tomak.load(tmp_path / "weights").get_vocab() == {"HUGE": 7}
    for name, problem in ((None, "does not tell a format that tomak writes"), ("huge", "--to must be one of")):
        with pytest.raises(InvalidValueError, match=problem):
            format_to_write(Path("x.huge"), name)


@pytest.mark.parametrize("name", ["vocab.json", "x.tiktoken"])
def test_what_a_format_cannot_hold_is_named(name, fresh):
    (tokenizer := fresh("gpt2")).enable_truncation(8)
    first, *_ = format_to_write(Path(name), None).convert(tokenizer.to_pipeline(), Path(name)).notes
    assert first.startswith("The format has no place") and "truncation" in first and "padding" not in first


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs a path for a pipe")
def test_a_pipe_is_read_once():
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as pipe:
            pipe.write(SAMPLE.read_bytes())
        assert tomak.load(f"/dev/fd/{reader}").to_str() == tomak.load(SAMPLE).to_str()


def test_a_tokenizer_json_needs_no_other_format():
    code = "import sys, tomak; tomak.load(sys.argv[1]); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code, SAMPLE], check=True, capture_output=True, text=True).stdout
    found = [each.name for each in _formats.FORMATS if f"tomak._formats.{each.module_name}" in imported.split()]
    assert found == ["tokenizer.json"]
