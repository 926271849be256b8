"""GGUF files: llama.cpp's own cases, and small files for what those do not reach."""

import pickle
import struct

import numpy as np
import pytest
from support.gguf_files import (
    CONTROL,
    TEMPLATE,
    byte_level,
    gguf_bytes,
    llama_cpp_vocabularies,
    scored,
    vocabulary,
    word_pieces,
)

import tomak
from tomak._formats import gguf
from tomak._formats.gguf_header import GGUFHeader
from tomak._formats.gguf_splitting import NAMES, splitting_named
from tomak.errors import FormatError, InvalidValueError, MissingFileError

WITH_CASES = (
    "bert-bge command-r deepseek-coder deepseek-llm falcon gemma-4 gpt-2 llama-bpe llama-spm mpt phi-3 qwen2 qwen35 "
    "refact starcoder"
)
BETWEEN_CASES = "\n__ggml_vocab_test__\n"


@pytest.fixture
def saved(tmp_path):
    def saved(values, order="<"):
        (path := tmp_path / "model.gguf").write_bytes(
            values if isinstance(values, bytes) else gguf_bytes(values, order)
        )
        return path

    return saved


@pytest.mark.filterwarnings("ignore:This GGUF file has no")
@pytest.mark.parametrize("name", WITH_CASES.split())
def test_every_case_of_llama_cpp_passes_in_the_kernel(name):
    path = llama_cpp_vocabularies() / f"{name}.gguf"
    texts = path.with_suffix(".gguf.inp").read_bytes().decode().removesuffix(BETWEEN_CASES).split(BETWEEN_CASES)
    expected = [list(map(int, line.split())) for line in path.with_suffix(".gguf.out").read_text().splitlines()]
    tokenizer = tomak.load(path)
    assert len(texts) > 40
    assert [tokenizer.encode(text, add_special_tokens=False).ids for text in texts] == expected
    assert tokenizer.plan.native and tokenizer.plan.cached
    if name != "bert-bge":
        assert tokenizer.decode_batch(expected) == texts


@pytest.mark.parametrize(
    ("values", "text", "ids", "decoded"),
    [
        (byte_level(), "ab ab12<think><|im_end|>", [256, 257, 49, 50, 261, 260], "ab ab12<think>"),
        (byte_level(pre="llama3"), "ab12", [259, 256, 258], "ab12"),
        (byte_level(pre="llama3", add_bos_token=False, add_eos_token=True), "ab", [256, 260], "ab"),
        (byte_level(merges=["a b", "Ġ ab", "a b"]), " ab", [257], " ab"),
        (scored(), "ab  é<s>a", [1, 8, 3, 3, 204, 178, 1, 7], "ab  é a"),
        (scored(add_space_prefix=False, add_bos_token=False), "ab", [6], "ab"),
        (scored("t5", add_space_prefix=True, remove_extra_whitespaces=True), " ab  acc", [8, 7, 0, 2], "ab a"),
        (word_pieces(), "Áb, c 하 a" + "b" * 200, [1, 3, 4, 5, 0, 7, 3, *[4] * 200, 2], None),
        (word_pieces(**{"tokenizer.ggml.normalizer.lowercase": False}), "A a", [1, 6, 3, 2], "A a"),
    ],
    ids=range(9),
)
@pytest.mark.filterwarnings("ignore:Only tomak knows")
def test_small_files_and_their_copies(saved, values, text, ids, decoded):
    tokenizer = tomak.load(saved(values))
    copies = [
        tomak.load(saved(values, ">")),
        pickle.loads(pickle.dumps(tokenizer)),
        tokenizer.from_str(tokenizer.to_str()),
    ]
    assert [each.encode(text).ids for each in [tokenizer, *copies]] == [ids] * 4
    assert decoded in (None, tokenizer.decode(ids))
    assert tokenizer.plan.native and tokenizer.plan.cached


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("gpt-4o", "HelloWorld'S ÉcoleÉcole", ["Hello", "World'S", " ÉcoleÉcole"]),
        ("tekken", "it's 123", ["it", "'s", " ", "1", "2", "3"]),
        ("tekken-num3", "1234567", ["1", "234", "567"]),
        ("superbpe", "a b 1234", ["a b ", "1", "234"]),
        ("kimi-k2", "ab中文Cd", ["ab", "中文", "Cd"]),
        ("deepseek-v3", "12345中かa", ["123", "45", "中か", "a"]),
        ("viking", "a1, b", ["a", "1", ",", " b"]),
    ],
)
def test_splitting_that_the_cases_do_not_reach(name, text, words):
    splitter = tomak.pre_tokenizers.Sequence(splitting_named(name).blocks[:-1])
    assert [word for word, _ in splitter.pre_tokenize_str(text)] == words


def test_every_named_splitting_keeps_all_the_text():
    text = "It's  1234 中文,\n\n é\t"
    for name in NAMES:
        splitting = splitting_named(name)
        blocks = splitting.blocks[:-1] if splitting.in_bytes else splitting.blocks
        assert "".join(word for word, _ in tomak.pre_tokenizers.Sequence(blocks).pre_tokenize_str(text)) == text


def test_a_file_with_no_named_splitting_warns(saved):
    with pytest.warns(UserWarning, match="no tokenizer.ggml.pre"):
        assert tomak.load(saved(byte_level(pre=None))).encode("ab").ids == [256]


def test_tokens_that_llama_cpp_knows_by_name(saved):
    mislabelled = tomak.load(saved(byte_level(token_type=None)))
    assert mislabelled.encode("<|im_end|>").ids == [260] and len(mislabelled.encode("<|im_start|>")) > 1
    phi = tomak.load(saved(scored(**{"general.name": "Phi3"})))
    assert phi.encode("</s>\n\u3000 a", add_special_tokens=False).ids == [2, 7]


def test_overlapping_special_tokens_match_from_the_left(saved):
    """llama.cpp cuts out the longest token first, wherever it lies, and would give a and [bcd]."""
    values = vocabulary(
        "gpt2", ["a", "b", "c", "d", "ab", "bcd"], {"ab": CONTROL, "bcd": CONTROL}, merges=[], pre="mpt"
    )
    assert tomak.load(saved(values)).encode("abcd").tokens == ["ab", "c", "d"]


def test_decoding_keeps_spaces_before_punctuation(saved):
    tokenizer = tomak.load(saved(byte_level(pre="gpt-2")))
    assert tokenizer.decode(tokenizer.encode("a , b !").ids) == "a , b !"


def test_a_pretrained_class_gets_the_tokens_and_the_templates(saved):
    tokenizer = tomak.AutoTokenizer.from_pretrained(saved(byte_level(padding_token_id=33, add_bos_token=True)))
    assert (tokenizer.eos_token, tokenizer.pad_token, tokenizer.model_max_length) == ("<|im_end|>", None, 4096)
    assert tokenizer("ab").input_ids == [259, 256]
    assert tokenizer.apply_chat_template([{"role": "user", "content": "ab"}]).input_ids == [259, 256, 260]
    path = saved(byte_level(**{"tokenizer.chat_template.tool_use": "{{ tools }}"}))
    named = tomak.AutoTokenizer.from_pretrained(path.parent, gguf_file=path.name)
    assert named.chat_template == {"default": TEMPLATE, "tool_use": "{{ tools }}"}


def test_only_the_header_of_a_huge_file_is_read(saved):
    with (path := saved(byte_level())).open("r+b") as file:
        file.truncate(40 << 30)
    assert tomak.load(path.parent).encode("ab").ids == [256]
    path.unlink()


@pytest.mark.parametrize(
    ("before", "length", "problem"),
    [
        (b"GGUF\3" + bytes(11), 2**40, "keys, over the limit"),
        (b"tokenizer.ggml.model\x08\0\0\0", 2**31, "model' runs past the limit of 128 MB"),
        (b"tokenizer.ggml.model\x08\0\0\0", 2**64 - 1, "model' runs past the end"),
        (b"tokenizer.ggml.tokens\x09\0\0\0\x08\0\0\0", 2**23, "tokens' goes over the limit"),
        (b"token_type\x09\0\0\0\x05\0\0\0", 2**30, "token_type' runs past the limit"),
    ],
)
def test_a_damaged_length_is_refused_without_reading_on(before, length, problem):
    start, _, rest = gguf_bytes(byte_level()).partition(before)
    data, asked = start + before + struct.pack("<Q", length) + rest[8:], []

    def read(start, count):
        asked.append(count)
        return data[start : start + count].ljust(count, b"\0")

    with pytest.raises(InvalidValueError, match=problem):
        GGUFHeader(40 << 30, read)
    assert asked == [1 << 20]


def test_every_cut_is_noticed():
    data = gguf_bytes(word_pieces())
    for size in range(len(data)):
        with pytest.raises(FormatError, match="the file: "):
            gguf.read(data[:size], "the file")


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        (byte_level(pre="next-year"), "tokenizer.ggml.pre is 'next-year'"),
        (byte_level() | {"model": "rwkv"}, "tokenizer.ggml.model is 'rwkv'"),
        ({"general.architecture": "clip"}, "holds no tokenizer"),
        (byte_level(merges=None), "no tokenizer.ggml.merges"),
        (byte_level(merges=["b a"]), "ba"),
        (byte_level(add_bos_token=1), "add_bos_token must be true or false"),
        (scored(scores=np.zeros(3, np.float32)), "scores must be a list of at least 265"),
        (vocabulary("llama", ["a", "b", "a"], {}), "'a' has two ids, 0 and 2"),
        (word_pieces(seperator_token_id=None), "seperator_token_id"),
        (b"GGUF\1\0\0\0" + bytes(16), "version 1"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
    ids=range(11),
)
def test_faults_are_named(saved, values, problem):
    with pytest.raises(FormatError, match=rf"model\.gguf.*{problem}"):
        tomak.load(saved(values))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MissingFileError, match=r"gone\.gguf"):
        tomak.AutoTokenizer.from_pretrained(tmp_path, gguf_file="gone.gguf")
