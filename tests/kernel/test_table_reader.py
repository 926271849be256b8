"""Reading a file's tables in the kernel must give what the general JSON parser gives: a tokenizer or an error."""

import json
import random
import sys

import pytest

import tomak
from tomak import _kernel
from tomak._formats import tokenizer_json

TOKENS = ["a", "b", "ab", '"', "\\", '"\\', "\n/", "é", "한", "🧭", "🧭é", "", " ", "a ", "#version", "#versiona"]
MERGES = [["a", "b"], ['"', "\\"], ["🧭", "é"]]


def file(merges=MERGES, model=(), **options):
    tables = {"type": "BPE", "vocab": {token: id for id, token in enumerate(TOKENS)}, "merges": merges, **dict(model)}
    return json.dumps({"version": "1.0", "other": [{"model": '}]\\"'}, "\\", 1.5], "model": tables}, **options).encode()


def scored_file(model=(), **options):
    scores = [0.0, -1, -2.5, 1e-7, -12.345678901234567, 3e20, -0.0, 0]
    vocab = [[token, scores[id % len(scores)]] for id, token in enumerate([*TOKENS, "a"])]
    return json.dumps({"model": {"type": "Unigram", "unk_id": 0, "vocab": vocab, **dict(model)}}, **options).encode()


def outcome(data):
    try:
        return tomak.Tokenizer.from_buffer(data).to_str()
    except tomak.TomakError as error:
        return repr(error)


def assert_both_ways_agree(files, monkeypatch):
    quick = list(map(outcome, files))
    monkeypatch.setattr(_kernel, "read_tables", lambda _: None)
    for data, result in zip(files, quick, strict=True):
        assert result == outcome(data), data


ORDINARY = [file(), file(ensure_ascii=False, indent=2), file(list(map(" ".join, MERGES))), scored_file()]


def test_ordinary_files_are_read_in_the_kernel(monkeypatch):
    for data in ORDINARY[:-1] if sys.platform == "darwin" else ORDINARY:  # its C++ library may not read floats
        assert not isinstance(tokenizer_json.parse(data, "a file")["model"]["vocab"], dict | list)
    assert_both_ways_agree(ORDINARY, monkeypatch)


def test_unusual_files(monkeypatch):
    edits = [
        (b'"b": 1', b'"a": 1'), (b'"b": 1', b'"b": 0'), (b'"b": 1', b'"b": 01'), (b'"b": 1', b'"b": 1.0'),
        (b'"b": 1', b'"b": -1'), (b'"b": 1', b'"b": 99999999999'), (b'"b": 1', b'"b": 2097151'), (b'"b": 1', b'"b":'),
        (b"\\udded", b""), (b"\\ud83e", b""), (b"\\ud55c", b"\xed\xa0\x80"), (b"\\ud55c", b"\xc0\x80"),
        (b"\\ud55c", b"\xf4\x90\x80\x80"), (b"\\ud55c", b"\\u+55c"), (b"\\n", b"\n"),
        (b'"type"', b'"vocab": {}, "type"'),
        (b"]]}", b']], "\\u0076ocab": {"a": 0}}'), (b"]]}", b']]}, "model": 1'), (b'"1.0"', b'"2.0"'), (b"1.5", b"1."),
    ]  # fmt: skip
    files = [file().replace(*edit) for edit in edits]
    assert file() not in files
    files += [file([merge]) for merge in (["a", " "], "a  ", "#version a", ["#version", "a"], ["a"], ["b", "a"], 1)]
    models = [
        {"continuing_subword_prefix": "b"},
        {"type": "WordPiece"},
        {"type": "Unigram"},
        {"type": []},
        {"tomak": 1},
    ]
    assert_both_ways_agree(files + [file(model=model) for model in models] + [file(sort_keys=True)], monkeypatch)


def test_unusual_scores(monkeypatch):
    numbers = [
        "-0",
        "-0e0",
        "01",
        "-01",
        "1.",
        ".5",
        "-",
        "+1",
        "1e",
        "1e+",
        "1E+2",
        "1e999",
        "1e-999",
        "5e-324",
        "1e100",
        "NaN",
        "Infinity",
        "null",
        "true",
        "[]",
        "1,2",
        "0x1",
    ]
    numbers += ['"1"', "9" * 30, "9007199254740993", "0.1" + "3" * 400]
    files = [scored_file().replace(b"-2.5", number.encode()) for number in numbers]
    models = [{"type": "BPE"}, {"merges": []}, {"unk_id": 99}, {"vocab": []}, {"vocab": [["a" * 40_000, 0]]}]
    files += [scored_file(model) for model in models] + [scored_file().replace(b'"type": "Unigram", ', b"")]
    assert_both_ways_agree(files, monkeypatch)


@pytest.mark.parametrize("data", ORDINARY, ids=["escaped", "indented", "joined", "scored"])
def test_damaged_files(data, monkeypatch):
    rng = random.Random(0)
    files = [data[:end] for end in range(0, len(data), 3)]
    for at in rng.choices(range(len(data)), k=600):
        files.append(
            data[:at] + bytes(rng.choices(b'"\\,:{}[] 0a\x80\xe1u', k=rng.randrange(2))) + data[at + rng.randrange(2) :]
        )
    assert_both_ways_agree(files, monkeypatch)
