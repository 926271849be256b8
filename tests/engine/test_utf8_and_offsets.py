"""`encode_ids` and `count` on bytes and Arrow arrays, and `Ragged` with its offsets and as an Arrow array."""

import random

import numpy as np
import pyarrow as pa
import pytest
from support.published import hub_file
from support.python_calls import python_calls
from support.random_pipelines import random_text, random_tokenizer

import tomak

TEXTS = ["Hello, wörld!", "", "하늘이 파랗다 🧭 " * 9000, " <|endoftext|> x"]


@pytest.fixture(scope="module")
def gpt2():
    return tomak.load(hub_file("gpt2"))


FORMS = {
    "bytes": lambda: [text.encode() for text in TEXTS],
    "mixed": lambda: [TEXTS[0].encode(), *TEXTS[1:]],
    "string": lambda: pa.array(TEXTS),
    "large": lambda: pa.array(TEXTS, pa.large_string()),
    "binary": lambda: pa.array(TEXTS, pa.binary()),
    "sliced": lambda: pa.array(["x", *TEXTS, "y"])[1:-1],
    "chunked": lambda: pa.chunked_array([TEXTS[:1], [], TEXTS[1:2], TEXTS[2:]], pa.string()),
}


@pytest.mark.parametrize("form", FORMS)
def test_utf8_is_read_where_it_lies(gpt2, form):
    expected = gpt2.encode_ids(TEXTS, offsets=True)
    with python_calls() as names:
        assert gpt2.encode_ids(FORMS[form]()).tolist() == expected.tolist()
    assert not [name for name in names if name.endswith(".decoded")]
    assert gpt2.count(FORMS[form]()).tolist() == list(map(len, expected))
    assert gpt2.encode_ids(FORMS[form](), max_length=5).tolist() == [row[:5] for row in expected.tolist()]
    assert (gpt2.encode_ids(FORMS[form](), offsets=True).offsets == expected.offsets).all()


def test_other_forms(gpt2):
    assert gpt2.count("wörld".encode()) == gpt2.count("wörld")
    assert gpt2.encode_ids(pa.array(TEXTS).dictionary_encode()).tolist() == gpt2.encode_ids(TEXTS).tolist()
    with pytest.raises(TypeError, match="None"):
        gpt2.encode_ids(pa.array(["a", None]))
    with pytest.raises(TypeError, match="bytes"):
        gpt2.encode(b"a")


@pytest.mark.parametrize("bad", [b"\xff", b"\xc3", b"\xed\xa0\x80", b"\xc0\x80", b"\xf4\x90\x80\x80", b"\x80"])
@pytest.mark.parametrize("before", [1, 300_000])
def test_invalid_utf8_is_named(gpt2, bad, before):
    texts = [b"fine", b"a " * before + bad]
    for form in (texts, pa.array(texts)):
        with pytest.raises(TypeError, match=f"Text 1 is not UTF-8.*0x{bad[0]:02x} at position {2 * before:,}"):
            gpt2.encode_ids(form)


def test_rows_go_to_arrow_without_a_copy(gpt2):
    rows = gpt2.encode_ids(TEXTS)
    for array in (rows.to_arrow(), pa.array(rows), pa.table({"ids": rows})["ids"].chunk(0)):
        assert array.to_pylist() == rows.tolist()
        assert array.values.buffers()[1].address == rows.ids.ctypes.data


@pytest.mark.parametrize("seed", range(120))
def test_flat_offsets_equal_those_of_encodings(seed):
    rng = random.Random(seed)
    tokenizer, texts = random_tokenizer(rng), [random_text(rng) for _ in range(10)]
    if rng.random() < 0.4:
        tokenizer.post_processor = tomak.processors.RobertaProcessing(("</s>", 2), ("<s>", 1), True, rng.random() < 0.5)
    if length := rng.choice([None, 9]):
        tokenizer.enable_truncation(length)
    rows, encodings = tokenizer.encode_ids(texts, max_length=length, offsets=True), tokenizer.encode_batch(texts)
    assert rows.tolist() == [encoding.ids for encoding in encodings]
    assert list(map(tuple, rows.offsets.tolist())) == [span for encoding in encodings for span in encoding.offsets]
    assert tokenizer.encode_ids([text.encode() for text in texts], max_length=length).tolist() == rows.tolist()


def test_flat_offsets_take_one_pass_and_no_encodings(gpt2):
    gpt2.encode_ids(TEXTS, offsets=True)
    with python_calls() as names:
        rows = gpt2.encode_ids(TEXTS, offsets=True)
    assert names.count("tomak._engine.encode.encoder.run") == 1 and "tomak._engine.results.flat_offsets" not in names
    assert rows.offsets.shape == (len(rows.ids), 2) and rows.offsets.dtype == np.uint32
    assert gpt2.encode_ids(TEXTS).offsets is None


def test_flat_offsets_of_many_tasks_with_rows_that_only_python_can_trim(monkeypatch):
    monkeypatch.setenv("TOMAK_NUM_THREADS", "4")
    tokenizer = tomak.load(hub_file("gpt2"))
    tokenizer.post_processor = tomak.processors.RobertaProcessing(("</s>", 2), ("<s>", 1), True, False)
    tokenizer.add_special_tokens([tomak.AddedToken("<mask>", lstrip=True)])
    texts = [f"Row {at} of wörds. " * (at % 90) + " <mask>" * (at % 97 == 0) for at in range(1000)]
    rows, encodings = tokenizer.encode_ids(texts, offsets=True), tokenizer.encode_batch(texts)
    assert len(rows.ids) > 200_000 and rows.tolist() == [encoding.ids for encoding in encodings]
    assert list(map(tuple, rows.offsets.tolist())) == [span for encoding in encodings for span in encoding.offsets]


def test_shared_numbers_outlive_the_lists_that_held_them(gpt2):
    encoding = gpt2.encode("x " * 400 + "harbour")
    expected = repr((encoding.ids, encoding.offsets))
    for _ in range(300):
        assert repr((encoding.ids, encoding.offsets)) == expected
        assert len({(at + 1000, at) for at in range(500)}) == 500  # these would take any memory that was freed
