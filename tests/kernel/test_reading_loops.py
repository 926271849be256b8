"""The kernel's loops over JSON and UTF-8 give what Python's libraries give. tests/fuzz tries far more inputs."""

import itertools
import json
import random

import pytest
from support.python_calls import python_calls

import tomak
from tomak import _kernel, models, pre_tokenizers
from tomak._documents.compression import BLOCK
from tomak._support import fast_json
from tomak._text.byte_alphabet import ALPHABET

TEXTS = ["", "a", '"', "\\", '\\"', "\n\r\t\b\f/", "\0\x1f\x7f", "é", "한", "🧭", "\u2028\ud7ff\U0010ffff"]
ODD_LINES = [
    b'{"text": "a"', b'{"text": "a",}', b'{"text": "a"} 1', b'{"text": 1}', b'{"other": "a"}', b'["a"]',
    b'{"text": "\\x"}', b'{"text": "\\u12"}', b'{"text": "\\ud83e"}', b'{"text": "\\udded\\ud83e"}', b'{"text": "a\\',
    b'{"text": "\xff"}', b'{"text": "\xed\xa0\x80"}', b'{"text": "a", "b": 01}', b'{"text": "a", "b": [1,]}',
    b'{"text": "a", "b": tru}', b'{"text": "a", "text": null}', b'{"text": "a", "b": %s}' % (b"[" * 99 + b"]" * 99),
]  # fmt: skip


def by_byte():
    tokenizer = tomak.Tokenizer(models.BPE({char: byte for byte, char in enumerate(ALPHABET)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return tokenizer


@pytest.mark.parametrize("escaped", [False, True])
def test_json_lines_give_the_texts_that_json_does(escaped):
    """Each text meets every place in a block of 16 bytes."""
    texts = ["x" * before + text + "y" * after for text in TEXTS for before in range(18) for after in (0, 17)]
    others = {"id": [-1.5e3, 0, None, True, {"text": "no"}], "é\n": '"'}
    records = [others | {"text": text} if at % 2 else {"text": text} | others for at, text in enumerate(texts)]
    lines = [json.dumps(record, ensure_ascii=escaped).encode() for record in records]
    lines += [b"", b" \r", b' { "text" : "first" , "t\\u0065xt" : "last" } \r']
    expected = [json.loads(line)["text"].encode() for line in lines if line.strip()]
    assert _kernel.texts_of_lines(tuple(lines), "text", None) == expected
    assert _kernel.texts_of_lines(tuple(lines), "text", ["text", *others]) == expected
    assert _kernel.texts_of_lines(tuple(lines), "text", ["text", "id"]) is None


@pytest.mark.parametrize("line", ODD_LINES)
def test_an_odd_line_is_left_to_python(line):
    assert _kernel.texts_of_lines((b'{"text": "a"}', line), "text", None) is None


def test_lines_are_split_as_bytes_are():
    for block in map(bytes, itertools.product(b"a\n\r\0", repeat=4)):
        for newline in (b"\n", b"\r"):
            assert _kernel.split_lines(block, newline) == block.split(newline)
    assert _kernel.split_lines(b"", b"\n") == [b""]


def test_writing_a_corpus_reads_json_lines_in_the_kernel(tmp_path, monkeypatch):
    """Python reads the first block, which settles the field."""
    texts = [f"{text} {number:1000}" for number in range(BLOCK // 5000) for text in TEXTS]
    read, texts_of_lines = [], _kernel.texts_of_lines
    (path := tmp_path / "corpus.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))

    def noting(*arguments):
        read.extend((found := texts_of_lines(*arguments)) or [])
        return found

    monkeypatch.setattr(_kernel, "texts_of_lines", noting)
    corpus = tomak.corpus.write(by_byte(), path, tmp_path / "out", eos=False)
    expected = [text.encode() for text in texts]
    assert len(read) > len(texts) / 2 and read == expected[-len(read) :]
    assert [bytes(corpus.view(row).tolist()) for row in range(len(corpus))] == expected


def test_bytes_are_refused_just_if_they_cannot_be_decoded(instruction_set):
    """The bytes at the edges of each range, alone, and at either end and in the middle of a longer text."""
    tokenizer, leads = by_byte(), b"\x7f\x80\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf3\xf4\xf5\xff"
    for lead, second, rest in itertools.product(leads, b"a\x80\x8f\x90\x9f\xa0\xbf\xc2", (b"", b"\x80", b"\xbf\x80")):
        for before, after in ((0, 0), (0, 70), (33, 40), (66, 0)):
            data = b"a" * before + bytes([lead, second]) + rest + b"a" * after
            try:
                data.decode()
            except UnicodeDecodeError:
                with pytest.raises(tomak.TomakError, match="not UTF-8"):
                    tokenizer.encode_ids(data)
            else:
                assert bytes(tokenizer.encode_ids(data).ids.tolist()) == data


TOKENS = [*dict.fromkeys([*TEXTS, *map(chr, range(32)), "a\0", "é한", "eight is", "eight isb", "eight isa", "\uffff"])]
VOCAB = {token: 3 * id for id, token in enumerate(reversed(TOKENS))}


@pytest.mark.parametrize(
    "model",
    [
        models.BPE(VOCAB, [("é", "한"), ("\\", '"')]),
        models.BPE(),
        models.WordPiece(VOCAB),
        models.WordLevel(VOCAB),
        models.Unigram(list(zip(TOKENS, itertools.cycle([0.0, -0.0, -1e-7, 3e20, -12.345678901234567])))),
    ],
    ids=lambda model: type(model).__name__,
)
def test_tables_are_written_as_the_library_writes_them(model):
    with python_calls() as calls:
        quick = model.to_spec(json_tables=True)
    assert not [name for name in calls if name.endswith(".to_tables")]
    assert fast_json.dumps(quick, sort_keys=True) == fast_json.dumps(model.to_spec(), sort_keys=True)


@pytest.mark.parametrize("seed", range(20))
def test_long_strings_with_escapes_at_every_place_of_a_block(seed, instruction_set):
    rng = random.Random(seed)
    parts = ["\n", "\t", "\\", '"', "\x01", "é", "하", "a", "word ", "x" * 61]
    weights = [rng.random() ** 3 for _ in parts]
    texts = ["".join(rng.choices(parts, weights, k=rng.randrange(400))) for _ in range(100)]
    lines = tuple(json.dumps({"text": text, "id": "z" * 200}, ensure_ascii=seed % 2).encode() for text in texts)
    assert _kernel.texts_of_lines(lines, "text", None) == [text.encode() for text in texts]
    for fault in (b"\\q", b"\x01", b"\xe9", b"\\\xc3\xa9", b"\\\x01"):
        line = b'{"text": "\\n' + b"a" * rng.randrange(600) + fault + b"a" * 600 + b'"}'
        assert _kernel.texts_of_lines((line,), "text", None) is None


def test_a_character_that_is_cut_short_is_found_at_the_edge_of_every_ascii_stretch():
    for size in range(240, 530):
        for char, is_whole in ((b"\xf0\x9f\xa7", False), (b"\xf0", False), (b"\xa7", False), ("🧭".encode(), True)):
            line = b'{"text": "' + b"a" * size + char + b"a" * 600 + b'"}'
            assert (_kernel.texts_of_lines((line,), "text", None) is not None) == is_whole
