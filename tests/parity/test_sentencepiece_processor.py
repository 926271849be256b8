"""tomak.sentencepiece's processor, against SentencePiece's."""

import copy
import pickle
import random
from collections import Counter
from functools import cache

import numpy as np
import pytest
import sentencepiece
from support.format_samples import odd_texts, trained
from support.outcomes import assert_same_outcome
from support.published import hub_file
from support.python_calls import python_calls

from tomak import sentencepiece as ours

MODELS = {
    "unigram": {"pad_id": 3, "user_defined_symbols": "<sep>", "control_symbols": "<mask>"},
    "bpe": {"model_type": "bpe", "bos_id": -1},
    "llama": {
        "model_type": "bpe",
        "byte_fallback": True,
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
    },
    "suffix": {"treat_whitespace_as_suffix": True},
    "bare": {"add_dummy_prefix": False, "byte_fallback": True},
    "word": {"model_type": "word"},
    "char": {"model_type": "char"},
}
TEXTS = odd_texts(3, 120)


@cache
def pair(name):
    given = {"model_file": hub_file("t5", "spiece.model")} if name == "t5" else {"model_proto": trained(**MODELS[name])}
    return ours.SentencePieceProcessor(**given), sentencepiece.SentencePieceProcessor(**given)


each_model = pytest.mark.parametrize("name", [*MODELS, "t5"])


def test_every_name_is_there_or_refused():
    def public(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    assert public(ours.SentencePieceProcessor) == public(sentencepiece.SentencePieceProcessor)
    assert public(ours.SentencePieceTrainer) == public(sentencepiece.SentencePieceTrainer)
    for name in public(sentencepiece) - public(ours) - {"csv", "importlib", "io", "os", "sys"}:
        with pytest.raises(NotImplementedError, match=name):
            getattr(ours, name)
    assert not hasattr(ours, "no_such_name")


@each_model
@pytest.mark.parametrize("kind", [int, str, bytes, "numpy"])
def test_ids_and_pieces(name, kind):
    rng = random.Random(1)
    for text in TEXTS:
        flags = {flag: rng.random() < 0.3 for flag in ("add_bos", "add_eos", "reverse", "emit_unk_piece")}
        given = rng.choice([text, text, text.encode(), [text, "a"]])
        assert_same_outcome(pair(name), "encode", given, out_type=kind, **flags)
    for threads in (-1, 1, 2):
        assert_same_outcome(pair(name), "Encode", TEXTS, return_type=kind, num_threads=threads)


@each_model
def test_positions(name):
    for text in TEXTS:
        for given in (text, text.encode()):
            assert_same_outcome(pair(name), "normalize", given)
            assert_same_outcome(pair(name), "normalize", given, with_offsets=True)
            assert_same_outcome(pair(name), "encode_as_offset_mapping", given)
        assert_same_outcome(pair(name), "EncodeAsProto", text)
    assert_same_outcome(pair(name), "encode", TEXTS, out_type="offset_mapping", return_bytes=True)


@each_model
def test_decoding(name):
    theirs, rng = pair(name)[1], random.Random(2)
    # A control piece between the bytes of one character is a documented difference.
    known = [id for id in range(len(theirs)) if not theirs.is_byte(id) or theirs.id_to_piece(id) < "<0xC2>"]
    known += [0, 1, 2, theirs["▁"]] * (len(known) // 8)
    rows = theirs.encode(TEXTS[:40]) + [rng.choices(known, k=rng.randrange(6)) for _ in range(40)]
    rows += theirs.encode(TEXTS[:40], out_type=str) + theirs.encode(TEXTS[:10], out_type=bytes)
    rows += [["▁no such", "▁a"], ["<s>", "", "▁a"], np.array([4, 5]), (4, 5), np.array([[4], [5]]), 5, "▁a", "", None]
    for row in [*rows, rows[:80], rows[80:120], [[], [b"a"]], np.int64(5), [-1], [len(theirs)], [[1], [10**6]], [1.5]]:
        for kind in (None, bytes, "offset_mapping", "proto"):
            assert_same_outcome(pair(name), "decode", row, out_type=kind)


@each_model
def test_the_vocabulary(name):
    both, ids = pair(name), list(range(min(len(pair(name)[1]), 400)))
    for method in ("IdToPiece", "get_score", "is_unknown", "IsControl", "is_unused", "is_byte"):
        for given in (ids, 3, np.int32(3), np.array([1, 2]), -1, 10**6, [0, -1], "a"):
            assert_same_outcome(both, method, given)
    for given in ("▁a", b"a", "no such piece", "", both[1].id_to_piece(ids), ("a",), 3):
        assert_same_outcome(both, "piece_to_id", given)
        assert_same_outcome(both, "__getitem__", given)
    for method in ["unk_id", "bos_id", "eos_id", "pad_id", "__len__", "vocab_size", "piece_size", "GetPieceSize"]:
        assert_same_outcome(both, method)


def test_the_n_best():
    mine, theirs = pair("t5")
    for text in ["hello world", "unbelievable ☃ things", "", " ", ["a b", "tokens"]]:
        for method in ("nbest_encode_as_ids", "NBestEncodeAsPieces", "nbest_encode_as_numpy"):
            assert_same_outcome((mine, theirs), method, text, 5, add_eos=True)
    assert_same_outcome((mine, theirs), "nbest_encode", "hello")
    found, expected = (each.nbest_encode_as_proto("hello world", 4).nbests for each in (mine, theirs))
    assert [way.score for way in found] == pytest.approx([way.score for way in expected])
    assert [[p.end for p in way.pieces] for way in found] == [[p.end for p in way.pieces] for way in expected]


@pytest.mark.parametrize(
    ("name", "nbest_size", "alpha"),
    [("t5", -1, 0.2), ("t5", 3, 0.1), ("t5", -1, 0.0), ("bpe", -1, 0.1), ("bpe", 5, 2.0)],
)
def test_samples_have_the_same_distribution(name, nbest_size, alpha):
    counts = []
    for module, processor in zip((ours, sentencepiece), pair(name), strict=True):
        module.set_random_generator_seed(5)
        counts.append(Counter(tuple(processor.sample_encode_as_pieces("the", nbest_size, alpha)) for _ in range(4000)))
    assert (counts[0] - counts[1]).total() < 0.06 * 4000


@pytest.mark.parametrize("name", ["bpe", "llama"])
@pytest.mark.parametrize("alpha", [0.0, 0.1, 0.5])
def test_dropout_loses_as_many_merges(name, alpha):
    sizes, texts = [], ["there then other band inn that über ==== 000 ☃"] * 2000
    for module, processor in zip((ours, sentencepiece), pair(name), strict=True):
        module.set_random_generator_seed(5)
        rows = processor.encode(texts, enable_sampling=True, alpha=alpha)
        assert set(processor.decode(rows)) == {processor.decode(processor.encode(texts[0]))}
        sizes.append(sum(map(len, rows)))
    assert sizes[0] == pytest.approx(sizes[1], rel=0.04)


def test_a_seed_repeats_the_draws():
    def draws(seed):
        ours.SetRandomGeneratorSeed(seed)
        return [pair("t5")[0].encode("unbelievable", enable_sampling=True) for _ in range(9)]

    assert draws(1) == draws(1) != draws(2)
    assert len(set(map(tuple, draws(1)))) > 1


@pytest.mark.parametrize("name", ["t5", "bpe", "word"])
def test_bad_calls_raise_the_same_errors(name):
    for options in [
        {"out_type": float},
        {"out_type": "immutable_proto"},
        {"out_type": str, "return_type": str},
        {"return_bytes": True},
        {"out_type": "proto", "add_eos": True},
        {"num_threads": "2"},
        {"enable_sampling": True, "nbest_size": 1},
        {"enable_sampling": True, "nbest_size": 513},
        {"enable_sampling": True, "alpha": -1.0},
    ]:
        assert_same_outcome(pair(name), "encode", "a", **options)
    for given in (None, 3, ("a",), ["a", 3]):
        assert_same_outcome(pair(name), "encode", given)
    assert_same_outcome(pair(name), "nbest_encode", "a", nbest_size=2)
    assert_same_outcome(pair(name), "decode", [3], out_type=int)
    assert_same_outcome(pair(name), "parallel_encode", "a")
    assert_same_outcome(pair(name), "ParallelEncodeAsPieces", "the other band " * 50, chunk_len=200)


def test_bytes_that_are_not_utf8_are_refused():
    with pytest.raises(ValueError, match="not valid UTF-8 at position 1"):
        pair("t5")[0].encode(b"a\xff")


def test_a_failed_load_changes_nothing(tmp_path):
    processor = ours.SentencePieceProcessor()
    assert (len(processor), processor.bos_id(), processor.serialized_model_proto()) == (0, -1, b"")
    with pytest.raises(RuntimeError, match="not initialized"):
        processor.encode("a")
    data = trained()
    assert processor.LoadFromSerializedProto(data)
    (cut := tmp_path / "cut.model").write_bytes(data[:500])
    for path in (cut, tmp_path / "missing.model", tmp_path):
        with pytest.raises(RuntimeError, match=path.name):
            processor.Load(str(path))
    assert processor.serialized_model_proto() == data


def test_pickles_and_copies_keep_the_defaults():
    options = {"out_type": str, "add_bos": True, "reverse": True}
    processor = ours.SentencePieceProcessor.from_proto(trained(), **options)
    expected = sentencepiece.SentencePieceProcessor.from_proto(trained(), **options).encode(TEXTS)
    stored = pickle.dumps(processor)
    assert processor.encode(TEXTS) == pickle.loads(stored).encode(TEXTS) == copy.deepcopy(processor).encode(TEXTS)
    assert processor.encode(TEXTS) == expected
    assert pickle.dumps(processor) == stored
    assert b"sentencepiece._" not in stored


@pytest.mark.parametrize(
    ("method", "keywords"),
    [
        ("encode", {}),
        ("Encode", {"out_type": str, "add_eos": True}),
        ("encode_as_ids", {"add_bos": True}),
        ("EncodeAsPieces", {"emit_unk_piece": True}),
    ],
)
def test_the_kernel_answers_for_a_line_until_another_model_is_loaded(method, keywords):
    processor, text = ours.SentencePieceProcessor(), "the sea"
    for name in ("unigram", "llama"):
        reference = pair(name)[1]
        processor.load_from_serialized_proto(reference.serialized_model_proto())
        call, expected = getattr(processor, method), getattr(reference, method)
        assert [call(each, **keywords) for each in TEXTS] == [expected(each, **keywords) for each in TEXTS]
        with python_calls() as calls:
            assert call(text, **keywords) == expected(text, **keywords)
        assert not calls


@pytest.mark.parametrize("name", ["t5", *MODELS])
@pytest.mark.parametrize("keywords", [{}, {"add_eos": True}])
def test_the_kernel_spells_unknown_pieces(name, keywords):
    reference = pair(name)[1]
    processor = ours.SentencePieceProcessor(model_proto=reference.serialized_model_proto())
    texts = ["하늘", " 하늘 the sea하늘s ㈜  바다 ", "the ﬁ하늘ﬁ", *TEXTS]
    expected = [reference.encode(text, out_type=str, **keywords) for text in texts]
    assert [processor.encode(text, out_type=str, **keywords) for text in texts] == expected
    with python_calls() as calls:
        processor.encode(texts[1], out_type=str, **keywords)
    assert bool(calls) == (name == "word")


def test_the_other_names_of_encode_follow_a_subclass():
    class Shouting(ours.SentencePieceProcessor):
        def encode(self, input, **options):
            return super().encode(input.upper(), **options)

    processor = Shouting(hub_file("t5", "spiece.model"))
    assert [processor.encode_as_ids("fox") for _ in range(3)] == [pair("t5")[1].encode("FOX")] * 3
