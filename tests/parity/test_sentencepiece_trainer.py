"""tomak.sentencepiece's trainer. It learns its own pieces, under SentencePiece's rules and in its layout."""

import io
import random
import re
from pathlib import Path

import pytest
import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from support.format_samples import odd_texts, sentence

from tomak import sentencepiece as ours
from tomak.errors import FileError

RNG = random.Random(0)
SENTENCES = [sentence(RNG).replace(" ", RNG.choice([" ", " ", "    "])) for _ in range(300)]


def train(module, sentences=SENTENCES, **options):
    options = {"vocab_size": 125 + 256 * options.get("byte_fallback", False), "minloglevel": 2} | options
    module.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences), model_writer=(model := io.BytesIO()), **options
    )
    return model.getvalue()


def parsed(data):
    return sentencepiece_model_pb2.ModelProto.FromString(data)


def learned(data):
    return [entry.piece for entry in parsed(data).pieces if entry.type == 1]


@pytest.mark.parametrize("model_type", ["unigram", "bpe", "word", "char"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
        {"pad_id": 20, "unk_piece": "[UNK]", "bos_piece": "[CLS]", "pad_piece": "[PAD]", "unk_surface": "?"},
        {"control_symbols": ["<a,b>", "<mask>"], "user_defined_symbols": "<sep>,ab", "byte_fallback": True},
        {"user_defined_symbols": ["</s>", "\n", "▁▁", "a b"], "add_dummy_prefix": False},
        {"user_defined_symbols": '\n,"a,b"c,"d""e",f"g,\r\n'},
        {"normalization_rule_name": "nfkc_cf", "remove_extra_whitespaces": False, "treat_whitespace_as_suffix": True},
    ],
    ids=str,
)
def test_the_layout_is_sentencepieces(model_type, options):
    size = 90 + 256 * options.get("byte_fallback", False)
    models = [train(module, model_type=model_type, vocab_size=size, **options) for module in (ours, sentencepiece)]
    reserved = [[(id, p.piece, p.type) for id, p in enumerate(parsed(data).pieces) if p.type != 1] for data in models]
    assert reserved[0] == reserved[1]
    mine, theirs = (sentencepiece.SentencePieceProcessor(model_proto=data) for data in models)
    for fact in ("unk_id", "bos_id", "eos_id", "pad_id", "vocab_size"):
        assert getattr(mine, fact)() == getattr(theirs, fact)()
    assert mine.decode([mine.unk_id()]) == theirs.decode([theirs.unk_id()])
    texts = [text for text in odd_texts(0) if "ㄱㅏ" not in text]  # which the recipes' rules leave as two jamo
    assert mine.normalize(texts) == theirs.normalize(texts)
    assert ours.SentencePieceProcessor(model_proto=models[0]).encode(texts) == mine.encode(texts)
    sizes = [sum(map(len, each.encode(SENTENCES))) for each in (mine, theirs)]
    assert sizes[0] < 1.1 * sizes[1]


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
@pytest.mark.parametrize(
    ("option", "value", "shape"),
    [
        ("split_by_whitespace", False, "[^▁]▁"),
        ("treat_whitespace_as_suffix", True, "[^▁]▁$"),
        ("allow_whitespace_only_pieces", True, "^▁▁+$"),
        ("split_by_unicode_script", False, "[a-z][-=0]"),
        ("split_by_number", False, "[a-z]0|0[a-z]"),
        ("split_digits", True, "00"),
        ("max_sentencepiece_length", 3, "...."),
    ],
)
def test_each_rule_for_pieces_has_sentencepieces_effect(model_type, option, value, shape):
    def has_shape(module, **options):
        texts = SENTENCES + ["in00 in the"] * 40
        data = train(
            module, texts, model_type=model_type, remove_extra_whitespaces=False, hard_vocab_limit=False, **options
        )
        return any(re.search(shape, piece) for piece in learned(data))

    assert has_shape(ours) != has_shape(ours, **{option: value}) == has_shape(sentencepiece, **{option: value})


def test_which_sentences_count():
    def letters(sentences, **options):
        return set(learned(train(ours, sentences, model_type="char", character_coverage=1.0, **options))) - {"▁"}

    assert letters(["a"] * 200 + ["b"] * 200, input_sentence_size=150) == {"a", "b"}
    assert letters(["a"] * 200 + ["b"] * 200, input_sentence_size=150, shuffle_input_sentence=False) == {"a"}
    with pytest.warns(UserWarning, match="max_sentence_length=5 bytes were skipped: 1"):
        assert letters([b"aaaaa\n", "ééé"], max_sentence_length=5) == {"a"}
    assert "Ω" in learned(train(ours, required_chars="Ω"))


def test_files_and_flags(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name, part in (("a.txt", SENTENCES[:100]), ("b.data", SENTENCES[100:])):
        Path(name).write_text("\n".join(part), encoding="utf-8")
    ours.SentencePieceTrainer.Train("--input=a.txt,b.data --model_prefix=m.v1  --vocab_size=125 --split_digits=false")
    assert Path("m.v1.model").read_bytes() == train(ours)
    assert capfd.readouterr() == ("", "")
    listing = [line.split("\t") for line in Path("m.v1.vocab").read_text(encoding="utf-8").splitlines()]
    assert [piece for piece, _ in listing] == [entry.piece for entry in parsed(train(ours)).pieces]
    assert listing[0] == ["<unk>", "0"]

    with pytest.raises(FileError, match="is an input"):
        ours.SentencePieceTrainer.train(input=Path("m.v1.vocab"), model_prefix="m.v1")
    with pytest.raises(RuntimeError, match=r"missing\.txt"):
        ours.SentencePieceTrainer.train(input=["missing.txt"], model_prefix="m.v1")
    assert Path("m.v1.model").read_bytes() == train(ours)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"vocab_size": 9000}, "Vocabulary size too high"),
        ({"vocab_size": 10}, "Raise vocab_size"),
        ({"pad_id": 1}, "pad_id"),
        ({"unk_id": -1}, "unk_id"),
        ({"user_defined_symbols": ["x", "x"]}, "'x'"),
        ({"model_type": "wordpiece"}, "model_type"),
        ({"vocab_size": "many"}, "vocab_size"),
        ({"vocab_sise": 100}, "vocab_sise"),
        ({"character_coverage": 2}, "character_coverage"),
        ({"normalization_rule_name": "nfx"}, "nfx"),
        ({"input": "a.txt"}, "input"),
        ({"sentences": []}, "no text"),
    ],
    ids=str,
)
def test_bad_arguments_raise_sentencepieces_errors(options, words):
    with pytest.raises((RuntimeError, ValueError)) as expected:
        train(sentencepiece, **options)
    with pytest.raises(expected.type, match=words):
        train(ours, **options)


def test_every_other_argument_is_taken_or_refused_by_name():
    assert len(parsed(train(ours, vocab_size=9000, hard_vocab_limit=False)).pieces) < 9000
    obsolete = ("mining_sentence_size", "training_sentence_size")
    fields = sentencepiece_model_pb2.TrainerSpec.DESCRIPTOR.fields
    defaults = {field.name: field.default_value for field in fields if field.name not in obsolete}
    assert learned(
        train(ours, **defaults | {"model_type": "bpe", "vocab_size": 125, "num_threads": 4096, "accept_language": ""})
    )
    for name, value in {"use_all_vocab": True, "normalization_rule_tsv": "a.tsv", "pretokenizer": str.split}.items():
        with pytest.raises(NotImplementedError, match=name):
            train(ours, **{name: value})
    with pytest.raises(RuntimeError, match="input_format"):
        train(ours, input_format="tsv")
