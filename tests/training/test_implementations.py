import asyncio
import inspect
import json
import pickle

import pytest
import tokenizers.implementations as theirs
from support.published import hub_file
from support.sample_corpus import sentences, write_lines

import tomak
from tomak import implementations as ours

NAMES = [name for name in ours.__all__ if name != "BaseTokenizer"]
TEXTS = ["The Café's  tokens: 한국어 42!", "", *sentences(count=20, seed=1)]


def view(encodings):
    return [(each.ids, each.tokens, each.offsets, each.type_ids, each.attention_mask) for each in encodings]


def plain(value):
    return list(value) if isinstance(value, tuple) else value


@pytest.mark.parametrize("name", ours.__all__)
def test_every_method_takes_the_same_arguments(name):
    for attribute in ["__init__", *(each for each in dir(getattr(theirs, name)) if each[0] != "_")]:
        mine, other = (getattr(getattr(library, name), attribute) for library in (ours, theirs))
        if callable(other):
            found, wanted = (
                [(each.name, plain(each.default)) for each in inspect.signature(method).parameters.values()]
                for method in (mine, other)
            )
            assert found[: len(wanted)] == wanted, attribute


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in NAMES),
        ("ByteLevelBPETokenizer", {"lowercase": True, "unicode_normalizer": "nfc", "add_prefix_space": True}),
        ("CharBPETokenizer", {"bert_normalizer": False, "split_on_whitespace_only": True, "lowercase": True}),
        ("SentencePieceBPETokenizer", {"replacement": "_", "add_prefix_space": False, "fuse_unk": True}),
        ("BertWordPieceTokenizer", {"lowercase": False, "strip_accents": True}),
    ],
)
def test_the_pipeline_is_the_same(name, options):
    mine, other = (getattr(library, name)(**options) for library in (ours, theirs))
    assert json.loads(mine.to_str()) == json.loads(other.to_str())
    assert repr(mine) == repr(other)


@pytest.mark.filterwarnings("ignore:.*vocab")
@pytest.mark.parametrize("name", NAMES)
def test_training_gives_a_file_that_the_reference_reads_alike(name, tmp_path):
    options = {"special_tokens": ["<unk>"], "unk_token": "<unk>"} if "Unigram" in name else {}
    from_file, from_texts = getattr(ours, name)(), getattr(ours, name)()
    from_file.train(write_lines(tmp_path / "text.txt", sentences()), 300, show_progress=False, **options)
    from_texts.train_from_iterator((f"{line}\n" for line in sentences()), 300, show_progress=False, **options)
    assert from_file.to_str() == from_texts.to_str()
    assert len(from_file.encode("the tokenizer").ids) < 8
    other = theirs.base_tokenizer.Tokenizer.from_str(from_file.to_str())
    assert view(pickle.loads(pickle.dumps(from_file)).encode_batch(TEXTS)) == view(other.encode_batch(TEXTS))


@pytest.mark.parametrize("name", ["ByteLevelBPETokenizer", "SentencePieceBPETokenizer"])
def test_bpe_learns_what_the_reference_learns_and_reloads_from_its_files(name, tmp_path):
    mine, other = (getattr(library, name)() for library in (ours, theirs))
    for each in (mine, other):
        each.train_from_iterator(sentences(), vocab_size=300 if "Byte" in name else 100, show_progress=False)
    assert json.loads(mine.to_str()) == json.loads(other.to_str())
    files = mine.save_model(tmp_path, "small")
    for again in (getattr(ours, name)(*files), getattr(ours, name).from_file(*files)):
        assert view(again.encode_batch(TEXTS)) == view(other.encode_batch(TEXTS))


def test_bert_from_its_vocabulary_file():
    mine, other = (library.BertWordPieceTokenizer(hub_file("bert", "vocab.txt")) for library in (ours, theirs))
    for each in (mine, other):
        each.enable_padding("left", 8)
        each.enable_truncation(12)
    inputs = [*TEXTS, ("a [MASK]", "pair")]
    assert view(asyncio.run(mine.async_encode_batch(inputs=inputs))) == view(other.encode_batch(inputs))
    assert mine.decode(mine.encode("Héllo [MASK]").ids) == mine.normalize("Héllo") == "hello"


def test_from_spm_reads_a_unigram_model():
    tokenizer = ours.SentencePieceUnigramTokenizer.from_spm(hub_file("t5", "spiece.model"))
    assert tokenizer.encode("What  color is ｔhe sky?").ids == [363, 945, 19, 8, 5796, 58]
    assert theirs.base_tokenizer.Tokenizer.from_str(tokenizer.to_str()).encode("ｔhe sky").ids == [8, 5796]


def test_another_wordpiece_prefix_reaches_the_model():
    vocab = {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "@@b": 4}
    assert ours.BertWordPieceTokenizer(vocab, wordpieces_prefix="@@").encode("ab").ids == [1, 3, 4, 2]


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="sep_token not found"):
        ours.BertWordPieceTokenizer({"[UNK]": 0})
    with pytest.raises(tomak.TomakError, match="both vocab and merges"):
        ours.ByteLevelBPETokenizer({"a": 0})


def test_dropout_applies_to_a_tokenizer_that_is_trained_later():
    tokenizer = ours.ByteLevelBPETokenizer(dropout=1.0)
    tokenizer.train_from_iterator(sentences(), vocab_size=300)
    assert tokenizer.encode("the").tokens == ["t", "h", "e"]
