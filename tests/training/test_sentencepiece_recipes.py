import random
import unicodedata

import pytest
import sentencepiece
from support.sample_corpus import WORDS, sentences

import tomak
from tomak._training.recipes.charsmaps import RULE_SETS, rules

pytestmark = pytest.mark.filterwarnings("ignore::tomak.trainers.TrainingWarning")
KINDS = ["unigram", "bpe", "word", "char"]
MIXED = [line for language in WORDS for line in sentences(language, 150)]
ODD = [
    "",
    " ",
    "  two  spaces ",
    "a\0b\t\n",
    "ｶﾞｷﾞ ﬁ ① e\u0301 \u1112\u1161\u11ab",
    "😀 <s> <unk> <tag>x <tag> ▁ Ω",
    "1234",
]


def train(kind, texts=MIXED, size=600, **options):
    return tomak.train_recipe(f"sentencepiece-{kind}", texts, size, **options)


def as_reference(tokenizer, folder):
    tokenizer.save_sentencepiece(folder / "saved.model")
    return sentencepiece.SentencePieceProcessor(model_file=str(folder / "saved.model"))


def learned(tokenizer):
    return [piece for piece in tokenizer.get_vocab() if not piece.startswith("<")]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byte_fallback": True, "character_coverage": 0.98, "split_digits": True, "special_tokens": ["<pad>"]},
        {"normalization": "identity", "keep_spaces": True, "split_by_script": False, "user_symbols": ["<tag>", "of"]},
    ],
    ids=["default", "bytes", "raw"],
)
def test_sentencepiece_loads_the_model_and_gives_our_ids(kind, options, tmp_path):
    tokenizer = train(kind, output=tmp_path, **options)
    reference = as_reference(tokenizer, tmp_path)
    assert (tmp_path / "saved.model").read_bytes() == (tmp_path / "tokenizer.model").read_bytes()
    assert (reference.unk_id(), reference.bos_id(), reference.eos_id()) == (0, 1, 2)
    assert reference.pad_id() == (3 if "special_tokens" in options else -1)
    unseen = [line for language in WORDS for line in sentences(language, 20, seed=1)]
    wanted = reference.encode(unseen + ODD)
    assert [each.ids for each in tokenizer.encode_batch(unseen + ODD)] == wanted
    assert tokenizer.decode_batch(wanted) == reference.decode(wanted)
    assert tomak.AutoTokenizer.from_pretrained(tmp_path)(unseen)["input_ids"] == wanted[: len(unseen)]
    assert tokenizer.plan.native


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
@pytest.mark.parametrize(("language", "word"), [("japanese", "コンピューター"), ("chinese", "计算机")])
def test_words_are_found_without_spaces(kind, language, word):
    tokenizer = train(kind, sentences(language, 1000), 110)
    assert tokenizer.get_vocab_size() == 110
    assert word in tokenizer.get_vocab()
    for line in sentences(language, 20, seed=1):
        assert tokenizer.decode(tokenizer.encode(line).ids) == unicodedata.normalize("NFKC", line)


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_scripts_digits_and_length_bound_the_pieces(kind):
    texts = [
        f"{first} {second}" for first in ("GPU用の", "2024", "x") for second in ("GPU用のメモリ", "2024年", "2024")
    ] * 9
    assert any("U用" in piece for piece in learned(train(kind, texts, split_by_script=False)))
    assert not any("U用" in piece for piece in learned(train(kind, texts)))
    assert any("2024" in piece for piece in learned(train(kind, texts)))
    assert train(kind, texts, split_digits=True).encode("2024").tokens == ["▁", "2", "0", "2", "4"]
    assert max(map(len, learned(train(kind, texts, max_piece_length=3)))) == 3


@pytest.mark.parametrize("kind", KINDS)
def test_rare_characters_are_unknown_or_fall_back_to_bytes(kind):
    texts = [*sentences(), "Ω"]
    assert 0 not in train(kind, texts, character_coverage=1).encode("Ω").ids
    assert 0 in train(kind, texts).encode("Ω").ids
    with_bytes = train(kind, texts, byte_fallback=True)
    # The space before an unknown word is spelled in bytes with it, and SentencePiece decodes that as the mark itself.
    assert with_bytes.decode(with_bytes.encode("the Ω😀").ids) == ("the▁Ω😀" if kind == "word" else "the Ω😀")


@pytest.mark.parametrize("name", RULE_SETS[:-1])
def test_the_charsmap_holds_its_rules_and_follows_sentencepieces(name, tmp_path):
    ours = as_reference(train("char", ["a"], normalization=name), tmp_path)
    table = {key: result for key, result in rules(name).items() if " " not in result}
    for key in random.Random(0).sample(sorted(table), 2000):
        assert ours.normalize(f"|{key}|") == f"▁|{table[key]}|"
    theirs = sentencepiece.SentencePieceNormalizer(rule_name=name)
    for text in [*ODD, "ＡＢＣ～ Éé ㌔ 👨‍👩‍👧 a\u200cb\x01c\u3000d"]:
        assert ours.normalize(text) == theirs.normalize(text)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"size": 200, "byte_fallback": True}, "259 pieces are reserved"),
        ({"character_coverage": 0}, "character_coverage"),
        ({"normalization": "nfd"}, "normalization must be one of"),
        ({"user_symbols": ["<s>"]}, "'<s>' cannot be"),
        ({"user_symbols": [""]}, "'' cannot be"),
        ({"texts": [" ", ""]}, "no text to train on"),
    ],
)
def test_mistakes_are_named(options, named):
    with pytest.raises(tomak.TomakError, match=named):
        train("unigram", **options)
