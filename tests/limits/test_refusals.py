"""Input past each limit of docs/limits.md is refused by name, within a cap on memory and processor time."""

import asyncio
import bz2
import gzip
import json
import lzma
import os
import sys

import pytest
from support.capped import MEGABYTE, capped

import tomak
from tomak import PreTrainedTokenizerFast, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from tomak._documents import read_documents
from tomak._text.regex import pattern

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Some limits can only be passed with gigabytes of input.
FULL = bool(os.environ.get("TOMAK_FULL_LIMITS"))
takes_gigabytes = pytest.mark.skipif(not FULL, reason="set TOMAK_FULL_LIMITS=1")


def refused(complaint):
    return pytest.raises(tomak.TomakError, match=complaint)


def letters(**blocks):
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
    for name, block in blocks.items():
        setattr(tokenizer, name, block)
    return tokenizer


def from_file_with(**parts):
    return Tokenizer.from_str(json.dumps(json.loads(letters().to_str()) | parts))


@capped()
def test_file_size(tmp_path):
    with (path := tmp_path / "tokenizer.json").open("wb") as file:
        file.truncate(2**30 + 1)  # sparse
    with refused("1 GB limit"):
        tomak.load(path)


@takes_gigabytes
@capped(megabytes=1500)
def test_a_file_that_never_ends():
    with refused("1 GB limit"):
        tomak.load("/dev/zero")


@capped()
def test_nesting():
    block = {"type": "NFC"}
    for _ in range(33):
        block = {"type": "Sequence", "normalizers": [block]}
    with refused("32 deep"):
        from_file_with(normalizer=block)
    with refused("not valid JSON"):
        Tokenizer.from_str("[" * 1_000_000)


@capped()
def test_the_largest_id():
    with refused("0 to 16,777,215"):
        from_file_with(model={"type": "WordLevel", "vocab": {"a": 4_000_000_000}, "unk_token": "a"})
    with refused("end at 16,777,215"):
        from_file_with(added_tokens=[{"id": 4_000_000_000, "content": "c"}])
    with refused("end at 2,097,150"):
        models.BPE({"a": 2_097_151}, [])


@takes_gigabytes
@capped(megabytes=3000, seconds=60)
def test_the_size_of_a_vocabulary():
    with refused("16,777,21|too large"):
        models.Unigram([("a", 0.0)] * (2**24 + 1))
    with refused("too large|1 GB"):
        models.WordLevel({f"{id}{'a' * 15 * MEGABYTE}": id for id in range(70)})
    with refused("too many merges|4,194,302"):
        Tokenizer(models.BPE({"a": 0, "aa": 1}, [("a", "a")] * 4_194_303)).encode("a")


@capped()
def test_token_length():
    with refused("16 MB"):
        models.WordLevel({"a" * (16 * MEGABYTE + 1): 0})
    with refused("32,767"):
        letters().add_tokens(["a" * 32_768])
    with refused("32,767"):
        Tokenizer(models.Unigram([("a", 0.0), ("a" * 32_768, 0.0)])).encode("a")


@capped()
def test_regex_size():
    for source, complaint in [
        ("a" * 100_001, "100,000 characters"),
        ("(" * 51 + ")" * 51, "nest"),
        ("a{100001}", "100,?000"),
    ]:
        with refused(complaint):
            Regex(source)
    with refused("1,000,000 ranges"):
        letters(pre_tokenizer=pre_tokenizers.Split(Regex("((a{1000}){1000}){1000}"), "removed")).encode("a")


@pytest.mark.parametrize("source", ["a{31}|b{30000}", *["[ab]*a[ab]{30}"] * FULL])
@capped()
def test_a_regex_too_large_for_an_automaton_is_backtracked(source):
    tokenizer = letters(pre_tokenizer=pre_tokenizers.Split(Regex(source), "removed"))
    assert tokenizer.plan.native and not pattern.compiled(Regex(source)).is_regular
    assert tokenizer.encode("a" * 31).ids == []


@capped()
def test_a_backtracking_regex():
    pattern.BACKTRACKING_SECONDS = pattern.BACKTRACKING_SECONDS if FULL else 0.05
    with refused("time limit"):
        letters(pre_tokenizer=pre_tokenizers.Split(Regex(r"(a|aa)+\1$"), "removed")).encode("a" * 100 + "b")


@capped()
def test_blocks_that_multiply_a_text():
    for tokenizer in (
        letters(normalizer=normalizers.Sequence([normalizers.Replace("a", "a" * 10)] * 12)),
        letters(normalizer=normalizers.Sequence([normalizers.Replace("a", "a" * 60_000)] * 2)),
        letters(normalizer=normalizers.Sequence([normalizers.ByteLevel()] * 40)),
    ):
        for run in (tokenizer.encode, tokenizer.normalizer.normalize_str):
            with refused("256 times its length"):
                run("aé")
    with refused("256 times its length"):
        letters(pre_tokenizer=pre_tokenizers.Sequence([pre_tokenizers.ByteLevel(use_regex=False)] * 40)).encode("é")
    for letter in ("a", Regex("a")):  # in the kernel, and in Python
        with refused("256 times its length"):
            letters(decoder=decoders.Sequence([decoders.Replace(letter, "a" * 10)] * 12)).decode([0])


@capped()
def test_a_template_that_multiplies_a_text():
    long = {"id": "x", "ids": [0] * 10_000, "tokens": ["x"] * 10_000}
    for template, complaint in [("$A " * 17, "16 times"), ("x " * 1025, "1,024 parts"), ("x " * 7, "65,536 ids")]:
        with refused(complaint):
            letters(post_processor=processors.TemplateProcessing(template, special_tokens=[long])).encode("a")


@capped()
def test_max_length_takes_no_memory():
    tokenizer = letters()
    tokenizer.enable_truncation(2**128)
    assert tokenizer.encode("ab").ids == tokenizer.encode_ids("ab", max_length=2**128).ids.tolist() == [0, 1]
    with refused("max_length must be from 0"):
        tokenizer.enable_truncation(2**128 + 1)


@capped()
def test_padding():
    tokenizer = letters()
    for option in ("length", "pad_to_multiple_of"):
        with refused("67,108,864"):
            tokenizer.enable_padding(**{option: 2**26 + 1})
    tokenizer.enable_padding(length=2**26)
    for batch in (["a"] * 65, ["a", ("a", "b")] * 33):
        with refused("4,294,967,296 tokens"):
            tokenizer.encode_batch(batch)
    pretrained = PreTrainedTokenizerFast(tokenizer_object=letters(), pad_token="b")
    with refused("4,294,967,296 tokens"):
        pretrained(["a"] * 5000 + ["a" * 1_000_000], padding=True)
    with refused("4,294,967,296 tokens"):
        pretrained.pad({"input_ids": [[0]] * 65}, padding="max_length", max_length=2**26)


@capped()
def test_overflow_windows():
    tokenizer = letters()
    for max_length, stride, texts in [(50_000, 49_999, ["a" * 100_000]), (4, 1, ["a" * 2100, "b" * 2100])]:
        tokenizer.enable_truncation(max_length, stride)
        encoding = tokenizer.encode(*texts)
        assert len(encoding) == max_length
        with refused("4,194,304 windows and 1,073,741,824 tokens"):
            encoding.overflowing  # noqa: B018


@takes_gigabytes
@capped(megabytes=8000, seconds=60)
def test_a_text_with_no_safe_cut():
    with refused("2 GB"):
        Tokenizer(models.WordLevel({"a": 0}, unk_token="a")).encode("a" * 2**31)


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress, *[lzma.compress, bz2.compress] * FULL])
@capped(megabytes=800)
def test_decompression_bombs(compress, tmp_path):
    """Each unpacks to 4 GB."""
    filler = compress(b"a" * MEGABYTE) * 4096
    for name, start in [("a.jsonl", b'{"text": "'), ("a.json", b'[{"text": "'), ("a.csv", b'text\n"')]:
        (tmp_path / name).write_bytes(compress(start) + filler)
        with refused("over the limit of (64|1) MB"):
            list(read_documents(tmp_path / name, **{} if FULL else {"max_record_mb": 1}))


@capped()
def test_a_table_row_of_endless_cells(tmp_path):
    cells = gzip.compress(b'"a\n",' * 200_000)
    (path := tmp_path / "a.csv").write_bytes(gzip.compress(b"text\n") + cells * 4096)
    with refused("line 2: a record is over the limit of 1 MB"):
        list(read_documents(path, max_record_mb=1))
    path.write_text("text\na" + "," * 300_000)
    assert list(read_documents(path)) == ["a"]


@capped()
def test_a_request_that_never_ends():
    from tomak.playground import create_app

    app, sent = create_app({"letters": letters()}), []

    async def receive():
        return {"type": "http.request", "body": b" " * MEGABYTE, "more_body": True}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/api/encode", "headers": [(b"host", b"localhost")]}
    asyncio.run(app(scope, receive, send))
    assert sent[0]["status"] == 413 and b"8 MiB" in sent[1]["body"]


@capped()
def test_a_text_to_explain():
    with refused("20,000"):
        letters().explain("a" * 20_001)
