"""Model files, corpora, stop strings and chunks at their worst: each is refused by name, or done within the caps."""

import base64
import gzip
import json
import struct
import warnings

import pytest
from support.capped import MEGABYTE, capped
from support.gguf_files import gguf_bytes, scored, tekken_bytes

import tomak
from tomak import Tokenizer, decoders, models, pre_tokenizers
from tomak._documents import read_documents
from tomak._text.printed_ids import open_brackets, read_ids

STRING, ARRAY = 8, 9


def refused(complaint):
    return pytest.raises(tomak.TomakError, match=complaint)


def letters():
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1, "\u0301": 2}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.WhitespaceSplit(), decoders.Fuse()
    return tokenizer


def sparse_file(path, start):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(1 << 36)
    return path


@capped(megabytes=200)
def test_a_gguf_header_that_claims_too_much(tmp_path):
    one_key = struct.pack("<QQ", 1, 1) + b"a"
    for claim, complaint in [
        (struct.pack("<Q", 2**16 + 1), "65,536"),
        (struct.pack("<QQ", 1, 2**35), "128 MB"),
        (one_key + struct.pack("<IQ", STRING, 2**64 - 1), "end of the file"),
        (one_key + struct.pack("<IIQ", ARRAY, STRING, 2**22 + 1), "4,194,304 strings"),
        (one_key + struct.pack("<IIQ", ARRAY, 6, 2**25), "128 MB"),
        (one_key + struct.pack("<IIQ", ARRAY, ARRAY, 1), "unknown type"),
    ]:
        with refused(complaint):
            tomak.load(sparse_file(tmp_path / "a.gguf", b"GGUF" + struct.pack("<IQ", 3, 0) + claim))


@capped(megabytes=200)
def test_the_tensors_of_a_gguf_file_cost_nothing(tmp_path):
    assert tomak.load(sparse_file(tmp_path / "a.gguf", gguf_bytes(scored()))).token_to_id("ab") == 6


@capped()
def test_a_tekken_file_that_claims_too_much(tmp_path):
    for config, complaint in [
        ({"default_vocab_size": 10**12}, "2,097,151"),
        ({"default_vocab_size": 2_000_000}, "the config needs"),
        ({"default_vocab_size": 70_000, "default_num_special_tokens": 2**16 + 1}, "65,536"),
        ({"pattern": "a" * 100_001}, "100,000 characters"),
    ]:
        (path := tmp_path / "tekken.json").write_bytes(tekken_bytes(**config))
        with refused(complaint):
            tomak.load(path)


@capped()
def test_the_most_special_tokens_of_a_tekken_file(tmp_path):
    config = {"default_vocab_size": 2**16 + 258, "default_num_special_tokens": 2**16}
    (path := tmp_path / "tekken.json").write_bytes(tekken_bytes(**config))
    assert tomak.load(path).encode("ab").ids == [1, 2**16 + 256]


def from_rank_file(path, ranks):
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items()))
    return Tokenizer.from_tiktoken(path, pattern="gpt2")


@capped()
def test_a_rank_file_past_its_limits(tmp_path):
    with refused("ranks end at 2,097,150"):
        from_rank_file(tmp_path / "a", {b"a": 999_999_999})
    with refused("32,767"):
        from_rank_file(tmp_path / "a", {b"a" * MEGABYTE: 0})


@capped(megabytes=200)
def test_a_rank_file_of_long_tokens(tmp_path):
    """Looking up both halves at every place in each token would read 10^11 bytes."""
    ranks = {b"a": 0} | {b"%03d" % rank + b"a" * 32_000: rank for rank in range(1, 200)}
    assert from_rank_file(tmp_path / "a", ranks).encode("a").ids == [0]


@capped()
def test_a_rank_file_with_too_many_merges(tmp_path):
    """All short strings of two digits: wherever one is parted, both parts are tokens."""
    with refused("4,194,302"):
        from_rank_file(tmp_path / "a", {f"{rank + 2:b}"[1:].encode(): rank for rank in range(280_000)})


@pytest.mark.parametrize("options", [{}, {"chat": True}, {"chat": True, "on_error": "replace"}], ids=str)
@capped()
def test_records_that_nest_deeply(options, tmp_path):
    """Parsers give up at about a thousand levels, each at its own."""
    for depth in [*range(950, 1000), 1030, 1_000_000]:
        for nest in ("[" * depth + "]" * depth, '{"a":' * depth + "1" + "}" * depth):
            record = '{"text": "a", "b": NaN, "messages": [{"role": "user", "content": "a", "c": %s}]}' % nest  # noqa: UP031
            for name, content in (("a.jsonl", record), ("a.json", f"[{record}]")):
                (tmp_path / name).write_text(content)
                try:
                    assert list(read_documents(tmp_path / name, **options)) == ["a"]
                except tomak.TomakError as error:
                    assert f"{name}, line 1" in str(error)


@capped()
def test_json_lines_with_many_keys_or_blank_lines(tmp_path):
    wide = json.dumps({"body": "a"} | dict.fromkeys(range(100_000), 0))
    (path := tmp_path / "a.jsonl").write_text("\n".join([wide, "\n" * 50_000, wide, wide]))
    assert len(tomak.corpus.write(letters(), path, tmp_path / "out", eos=False)) == 3


@capped(megabytes=200)
def test_a_record_that_is_skipped_for_its_size_is_not_kept(tmp_path):
    filler = gzip.compress(b"a" * MEGABYTE) * 250
    (path := tmp_path / "a.jsonl").write_bytes(
        gzip.compress(b'{"text":"') + filler + gzip.compress(b'"}\n{"text":"b"}')
    )
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        assert list(read_documents(path, max_record_mb=1, on_error="skip")) == ["b"]
    assert "over the limit of 1 MB" in str(seen[0].message)


@capped()
def test_a_chat_of_many_messages(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps({"conversations": [{"from": "gpt", "value": "a"}] * 50_000}))
    assert list(read_documents(path, chat=True)) == ["\n\n".join("a" * 50_000)]
    with refused("over the limit of 1 MB"):
        list(read_documents(path, chat=True, max_record_mb=1))


@capped()
def test_long_stop_strings_that_hold_text_back():
    """The first keeps all the text waiting, and each of its letters could begin the second."""
    tokenizer, stream = letters(), decoders.DecodeStream(stop=["a" * 20_000 + "b", "ab" + "c" * 20_000])
    assert not any(stream.step(tokenizer, 0) for _ in range(20_000))
    assert (stream.step(tokenizer, [0, 1]), stream.stopped) == ("a", "a" * 20_000 + "b")


@pytest.mark.parametrize("unit", ["a", "\u0301", " " * 499 + "a"], ids=["one word", "one grapheme", "mostly nothing"])
@capped()
def test_chunks_of_a_text_with_no_good_place_to_cut(unit):
    tokenizer, text = letters(), unit * (100_000 // len(unit))
    chunks = tokenizer.chunks(text, 100)
    assert "".join(chunk.text for chunk in chunks) == text and max(chunk.count for chunk in chunks) == 100
    assert tokenizer.chunks(text, 100, overlap=50)[-1].end == len(text)
    assert [tokenizer.count(tokenizer.truncate_text(text, 100, side=side)) for side in ("left", "right")] == [100, 100]
    assert len(tokenizer.chunks(text, 2**100)) == 1


@pytest.mark.parametrize("unit", ["[", "tensor(", "9", "'\\", "ids=", "<tf.Tensor:"])
@capped()
def test_printed_ids_that_never_end(unit):
    open_brackets(text := unit * (50_000 // len(unit)))
    with refused("not closed|not an id"):
        read_ids(text)
