"""Cases in which tokenizer libraries are known to fail their users. Those in docs/differences.md are named there."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from support.capped import capped
from support.published import hub_file, published, reference

import tomak
from tomak import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from tomak._engine.program import Program
from tomak.decoders import DecodeStream

WORDS = " ".join("abcdefghijklmnopqrst")


def spans(tokenizer, text, **options):
    encoding = tokenizer.encode(text, add_special_tokens=False, **options)
    return list(zip(encoding.tokens, encoding.offsets, strict=True))


def document(name):
    return json.loads(Path(hub_file(name)).read_bytes())


# Offsets


@pytest.mark.parametrize("name", ["t5", "xlmr"])
def test_deleted_text_does_not_shift_offsets(shared, name):
    assert spans(shared(name), "\x01\x02red fox")[0] == ("▁red", (2, 5))


def test_a_composed_character_covers_its_marks(shared):
    encoding = shared("modernbert").encode("cafe\u0301 x")
    assert encoding.offsets[encoding.char_to_token(4)] == (3, 5)


@pytest.fixture
def spaced_roberta(fresh):
    tokenizer = fresh("roberta")
    tokenizer.pre_tokenizer.add_prefix_space = tokenizer.post_processor.add_prefix_space = True
    return tokenizer


def test_trimming_keeps_a_first_space(spaced_roberta):
    assert [span for _, span in spans(spaced_roberta, " red red")] == [(0, 4), (5, 8)]


def test_trimming_an_inserted_space_costs_no_character(spaced_roberta):
    assert spans(spaced_roberta, "red</s>red")[-1] == ("Ġred", (7, 10))
    spaced_roberta.post_processor.add_prefix_space = False
    assert spans(spaced_roberta, "red") == [("Ġred", (0, 3))]


def test_offsets_of_pre_split_words_restart(spaced_roberta):
    found = spans(spaced_roberta, ["red", "kite"], is_pretokenized=True)
    assert [span for _, span in found] == [(0, 3), (0, 1), (1, 4)]


def test_tokens_from_one_character_share_its_span(shared):
    assert shared("gpt2").encode("a🧭").offsets[1:] == [(1, 2)] * 3
    assert spans(shared("xlmr"), "ﬁne ㎡") == [("▁fine", (0, 3)), ("▁m", (4, 5)), ("2", (4, 5))]


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (normalizers.Replace(Regex("^"), "_"), "_ owl hut"),
        (normalizers.Replace(Regex(r"\b"), "_"), "_ owl _ _ hut _"),
        (normalizers.Replace(Regex("x*"), " "), "o w l h u t"),
        (normalizers.Replace("", " "), "o w l h u t"),
        (normalizers.Prepend(""), "owl hut"),
    ],
)
def test_empty_matches_insert_text(fresh, first, expected):
    bert = fresh("bert")
    bert.normalizer = normalizers.Sequence([first, bert.normalizer])
    found = spans(bert, "owl hut")
    assert " ".join(token for token, _ in found) == expected
    assert all(0 <= start <= end <= 7 for _, (start, end) in found)


def test_bpe_offsets_survive_dropped_characters():
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")]))
    assert spans(tokenizer, "a?b?a") == [("ab", (0, 3)), ("a", (4, 5))]


def test_bpe_offsets_survive_affixed_fallback_bytes():
    vocab = {"a": 0, "##a": 1, "<0x23>": 2, "<0x21>": 3}
    tokenizer = Tokenizer(models.BPE(vocab, [], continuing_subword_prefix="##", byte_fallback=True))
    assert tokenizer.encode("a!a").offsets == [(0, 1), (1, 2), (1, 2), (1, 2), (2, 3)]


def test_metaspace_first_goes_by_the_true_offset(fresh):
    t5 = fresh("t5")
    t5.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    assert [t5.encode(text).tokens[0] for text in ("red", "\x01red")] == ["▁red", "red"]


# Added and special tokens


def test_added_tokens_decode_as_text(fresh):
    gpt2 = fresh("gpt2")
    gpt2.add_tokens(["mañana"])
    assert gpt2.decode(gpt2.encode("a mañana").ids) == "a mañana"


def test_an_added_token_that_normalizes_to_nothing_never_matches(fresh):
    bert = fresh("bert")
    bert.add_tokens(["\u200b"])
    assert bert.encode("red fox", add_special_tokens=False).ids == [2417, 4419]
    assert bert.encode("r中", add_special_tokens=False).tokens == ["r", "中"]


def test_widened_matches_may_collide(fresh):
    gpt2 = fresh("gpt2")
    gpt2.add_tokens([AddedToken("<a>", rstrip=True), AddedToken("  ", lstrip=True), AddedToken("<b>", lstrip=True)])
    assert spans(gpt2, "<a>    <b>") == [("<a>    ", (0, 7)), ("<b>", (7, 10))]


def test_an_added_token_keeps_the_id_in_its_file():
    spec = document("gpt2")
    spec["added_tokens"].append(spec["added_tokens"][0] | {"id": 50300, "content": "<x>"})
    gpt2 = Tokenizer.from_str(json.dumps(spec))
    gpt2.add_tokens(["<y>"])
    assert gpt2.encode("<x><y>").ids == [50300, 50301]
    assert gpt2.decode([50300, 50280, 50301], skip_special_tokens=False) == "<x><y>"


def test_new_ids_avoid_a_vocabulary_with_holes():
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 2}))
    tokenizer.add_tokens(["c"])
    assert tokenizer.get_vocab() == {"a": 0, "b": 2, "c": 3}


def test_of_tokens_that_normalize_alike_the_lowest_id_wins(fresh):
    bert = fresh("bert")
    bert.add_tokens(["Zorp", "ZORP"])
    assert bert.encode("ZORP").ids[1] == bert.token_to_id("Zorp")


def test_a_special_token_can_be_made_plain_again(fresh):
    bert = fresh("bert")
    bert.add_tokens([AddedToken("[MASK]", normalized=False)])
    assert bert.decode([103]) == "[MASK]"


def test_added_tokens_keep_the_reference_spacing(fresh, shared):
    t5, xlmr = fresh("t5"), shared("xlmr")
    t5.add_tokens(["zorp", "blick"])
    assert t5.decode(t5.encode("a zorp blick sat").ids) == "azorpblick sat"
    assert xlmr.decode(xlmr.encode("<s>Rain", add_special_tokens=False).ids, False) == "<s> Rain"


@pytest.mark.parametrize("text", ["go </s> on", "go ＜／ｓ＞ on"])
def test_special_tokens_as_text_never_become_their_ids(fresh, text):
    t5 = fresh("t5")
    assert 1 in t5.encode(text, add_special_tokens=False).ids
    t5.encode_special_tokens = True
    assert 1 not in t5.encode(text, add_special_tokens=False).ids


@pytest.mark.parametrize(
    "model",
    [
        models.BPE({"?": 0, "ab": 1, "a": 2, "b": 3}, [("a", "b")], ignore_merges=True),
        models.WordPiece({"?": 0, "ab": 1, "a": 2, "##b": 3}, "?"),
        models.WordLevel({"?": 0, "ab": 1}, "?"),
        models.Unigram([("?", 0.0), ("ab", -1.0), ("a", -2.0), ("b", -2.0)], 0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_no_model_makes_a_special_id_from_text(model):
    tokenizer = Tokenizer(model)
    tokenizer.add_special_tokens(["ab"])
    tokenizer.encode_special_tokens = True
    assert tokenizer.encode("ab").ids == ([0] if isinstance(model, models.WordLevel) else [2, 3])


def test_100_000_added_tokens(fresh):
    bert = fresh("bert")
    bert.add_tokens([f"<T{number}>" for number in range(100_000)])
    assert bert.encode("<t99999> a").ids == [101, 130521, 1037, 102]


def test_adding_tokens_one_by_one_compiles_nothing(fresh, monkeypatch):
    bert = fresh("bert")
    with monkeypatch.context() as patch:
        patch.setattr(Program, "__init__", lambda *_: pytest.fail("compiled"))
        for id in range(30522, 32522):
            bert.add_tokens([f"<T{id}>"])
            assert (bert.get_vocab_size(), bert.token_to_id(f"<T{id}>")) == (id + 1, id)
            assert bert.id_to_token(id) == f"<t{id}>"
    assert bert.encode("<t32521>").ids[1] == 32521


# Decoding and streaming


def test_invalid_fallback_bytes_spare_the_valid_ones():
    tokenizer = Tokenizer(models.BPE({"<0xC3>": 0, "<0xA9>": 1, "<0xF0>": 2, "o": 3, "k": 4}, [], byte_fallback=True))
    tokenizer.decoder, stream = decoders.ByteFallback(), DecodeStream()
    assert tokenizer.decode(range(5)) == "é\ufffdok"
    assert [stream.step(tokenizer, id) for id in range(5)] == [None, "é", None, "\ufffdo", "k"]


def test_a_stream_emits_a_real_replacement_character(shared):
    gpt2, stream = shared("gpt2"), DecodeStream()
    assert [stream.step(gpt2, id) for id in gpt2.encode("ok \ufffd").ids] == ["ok", " \ufffd"]
    assert (stream.step(gpt2, 8582), stream.flush(), stream.flush()) == (None, "\ufffd", None)


def test_a_stream_waits_for_whole_characters(shared):
    gpt2, stream = shared("gpt2"), DecodeStream()
    assert [stream.step(gpt2, id) for id in gpt2.encode("🧭!").ids] == [None, None, "🧭", "!"]


def test_a_prompt_is_context_only(shared):
    gpt2, t5 = shared("gpt2"), shared("t5")
    *prompt, last = gpt2.encode("go 🧭").ids
    assert DecodeStream(prompt).step(gpt2, last) == "🧭"
    assert DecodeStream([t5.token_to_id("▁go")]).step(t5, t5.token_to_id("▁on")) == " on"


def test_decoding_skips_unknown_ids_and_names_impossible_ones(shared):
    assert shared("gpt2").decode([64, 60000, 65]) == "ab"
    for id in (-100, 2**40):
        with pytest.raises(OverflowError, match=str(id)):
            shared("gpt2").decode([64, id])


def test_half_a_character_is_there_as_bytes(shared):
    gpt2 = shared("gpt2")
    assert (gpt2.decode([64, 8582]), gpt2.decode_bytes([64, 8582])) == ("a\ufffd", b"a\xf0\x9f")
    assert (gpt2.token_bytes(8582), gpt2.token_bytes(60000)) == (b"\xf0\x9f", None)


# Truncation


def test_a_stride_must_fit_beside_the_special_tokens(fresh):
    bert = fresh("bert")
    with pytest.raises(ValueError, match="stride is 4"):
        bert.enable_truncation(6, stride=4)
    assert bert.truncation is None
    bert.enable_truncation(8, stride=4)
    for too_tight in (lambda: bert.encode(WORDS, WORDS), lambda: bert.encode(WORDS).truncate(3, 3)):
        with pytest.raises(ValueError, match="stride"):
            too_tight()


def test_a_result_is_never_longer_than_max_length(fresh):
    bert = fresh("bert")
    bert.enable_truncation(1)
    for call in (lambda: bert.encode(WORDS), lambda: bert.encode_ids([WORDS], max_length=1)):
        with pytest.raises(ValueError, match="max_length is 1"):
            call()


def test_overflow_windows(fresh):
    bert = fresh("bert")
    bert.enable_truncation(8, stride=2)
    encoding = bert.encode(WORDS)
    assert [len(window) for window in (encoding, *encoding.overflowing)] == [8, 8, 8, 8, 6]


def test_truncation_stops_reading_early():
    """The text's end would raise, for lack of an unknown token."""
    tokenizer = Tokenizer(models.WordLevel({"a": 0}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(16)
    assert tokenizer.encode("a " * 500_000 + "b").ids == [0] * 16


def test_pair_overflow_is_built_on_first_access(fresh):
    bert = fresh("bert")
    bert.enable_truncation(16)
    assert len(bert.encode("a " * 100_000, "b " * 100_000).offsets) == 16  # over 200 million windows
    assert len(bert.encode("a " * 60, "b " * 70).overflowing) == 99


def test_windows_of_a_pair_have_sequence_ids_without_a_post_processor(fresh):
    bert = fresh("bert")
    bert.post_processor = None
    bert.enable_truncation(4)
    assert {tuple(window.sequence_ids) for window in bert.encode("a b c d", "e f g h").overflowing} == {(0, 0, 1, 1)}


def test_post_processing_again_gives_new_sequence_ids(fresh):
    bert = fresh("bert")
    bert.post_processor = processors.TemplateProcessing()
    assert bert.post_process(bert.encode("a"), bert.encode("b")).sequence_ids == [0, 1]
    (alone := bert.encode("a")).set_sequence_id(1)
    assert alone.sequence_ids == [1]


def test_encode_batch_fast_gives_full_encodings(shared):
    (encoding,) = shared("gpt2").encode_batch_fast(["a b"])
    assert (encoding.tokens, encoding.offsets) == (["a", "Ġb"], [(0, 1), (1, 3)])


# Long runs


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "modernbert"])
@pytest.mark.parametrize("unit", ["q", " ", "7", "\u0301\u0323", "中文"])
def test_long_runs_equal_the_reference(shared, name, unit):
    assert shared(name).encode("a" + unit * 500).ids == reference(name).encode("a" + unit * 500).ids


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "modernbert"])
@pytest.mark.parametrize("unit", ["q", " ", "7", "\u0301\u0323", "中文"])
@capped(megabytes=1000, seconds=15)
def test_long_runs(name, unit):
    """Work that grew with the square of the run would be 2 * 10**12 steps, far past the cap."""
    tokenizer = published(name)
    encoding = tokenizer.encode(text := "a" + unit * (2_000_000 // len(unit.encode())))
    assert len(encoding) == tokenizer.count(text)
    assert name != "gpt2" or tokenizer.decode(encoding.ids) == text


@pytest.mark.parametrize("name", ["gpt2", "bert", "xlmr"])
def test_threads_sharing_one_text_give_the_same_ids(shared, monkeypatch, name):
    rng = random.Random(0)
    text = "".join(rng.choices([*"中文字的一是한국\u0301", "。", "\n", " ", "a"], [50] * 9 + [2, 1, 1, 1], k=120_000))
    results = []
    for threads in ("1", "5"):
        monkeypatch.setenv("TOMAK_NUM_THREADS", threads)
        results.append(shared(name).encode_ids(text).tolist())
    assert results[0] == results[1]


NEW_WORDS = """
import mmap, random, sys, tomak
tokenizer, rng, letters = tomak.load(sys.argv[1]), random.Random(0), bytes(97 + byte % 26 for byte in range(256))
for _ in range(12):
    text = rng.randbytes(400_000).translate(letters).decode()
    for size in (20, 20_000):
        tokenizer.count(" ".join(text[at : at + size] for at in range(0, len(text), size)))
    print(int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE >> 20)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads its memory from /proc")
def test_new_words_leave_memory_flat(tmp_path):
    """Remembering the later 180,000 words would take over 20 MB."""
    tokenizer = Tokenizer(models.BPE({char: id for id, char in enumerate("abcdefghijklmnopqrstuvwxyzĠ")}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    tokenizer.save(file := tmp_path / "letters.json")
    limits = {"TOMAK_CACHE_MB": "2", "TOMAK_NUM_THREADS": "1"}
    sizes = subprocess.check_output([sys.executable, "-c", NEW_WORDS, file], env=os.environ | limits).split()
    assert int(sizes[-1]) - int(sizes[2]) < 8


# Unicode


def test_a_lone_surrogate_is_named_or_replaced(fresh):
    gpt2 = fresh("gpt2")
    for call in (gpt2.encode, gpt2.count, lambda text: gpt2.encode_batch(["ok", text])):
        with pytest.raises(TypeError, match=r"U\+D83D at position 1"):
            call("a\ud83db")
    gpt2.surrogates = "replace"
    assert gpt2.encode("a\ud83db").ids == [64, 4210, 65]


def test_offsets_count_the_original_surrogates(fresh):
    gpt2 = fresh("gpt2")
    gpt2.surrogates = "replace"
    assert gpt2.encode("a\ud83d b").offsets[-1] == (2, 4)
    assert gpt2.encode("\ud83e\udded b").ids == gpt2.encode("🧭 b").ids


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [("gpt2", "sea\n\n\x0b", [8583, 628, 199]), ("bert", "\x7f", []), ("bert", "ら\U0002b820", [100]), ("t5", " ", [])],
)
def test_character_classes(shared, name, text, ids):
    assert shared(name).encode(text, add_special_tokens=False).ids == ids


def test_a_tokenizer_json_normalizes_by_grapheme(shared):
    assert shared("t5").normalizer.normalize_str("vie\u0323\u0302t") == "viẹt"


def test_bytes_without_a_token_are_dropped(shared):
    text = "a\x04\x06\x13\x14\x16\x1db"
    assert shared("smollm2").encode(text).ids == reference("smollm2").encode(text).ids == [81, 82]


# Loading


def test_a_damaged_file_names_its_fault(tmp_path):
    whole, spec = Path(hub_file("gpt2")).read_bytes(), document("gpt2")
    faults = {
        "cut short": whole[: len(whole) // 2],
        "normalizer: unknown type 'Shout'": json.dumps(spec | {"normalizer": {"type": "Shout"}}).encode(),
        "model: .*zzzzqq": json.dumps(spec | {"model": spec["model"] | {"merges": ["a zzzzqq"]}}).encode(),
    }
    for fault, data in faults.items():
        (file := tmp_path / "damaged.json").write_bytes(data)
        with pytest.raises(tomak.errors.FormatError, match=f"damaged.json.*{fault}"):
            Tokenizer.from_file(file)


def test_a_null_charsmap_maps_nothing():
    spec = document("t5") | {"normalizer": {"type": "Precompiled", "precompiled_charsmap": None}}
    assert Tokenizer.from_str(json.dumps(spec)).normalizer.normalize_str("ﬁ") == "ﬁ"


def test_huge_ids_are_refused():
    for make, last in ((models.WordLevel, 2**24 - 1), (lambda vocab: models.BPE(vocab, []), 2**21 - 2)):
        assert Tokenizer(make({"a": last})).encode("a").ids == [last]
        for id in (last + 1, 4_000_000_000):
            with pytest.raises(tomak.TomakError, match=f"{id:,}|{id}"):
                make({"a": id})


def test_a_byte_order_mark_is_skipped(tmp_path):
    (vocab := tmp_path / "vocab.txt").write_text("[UNK]\r\na\r\n", "utf-8-sig", newline="")
    tokenizer = Tokenizer(models.WordPiece.from_file(vocab))
    (file := tmp_path / "tokenizer.json").write_text(tokenizer.to_str(), "utf-8-sig")
    assert Tokenizer.from_file(file).get_vocab() == {"[UNK]": 0, "a": 1}


def test_a_tokenizer_json_runs_as_written(shared):
    assert shared("smollm2").encode("x  7").ids == [104, 256, 39]
