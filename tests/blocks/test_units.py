import copy
import pickle
import random
import warnings

import pytest
from support.eager_run import eagerly

import tomak
from tomak import Tokenizer, models, normalizers
from tomak.pre_tokenizers import ByteLevel, Characters, Morphemes, NGram, Sequence

SENTENCE = "Nice to meet you, this is Akun."
UNITS = [Characters(), Characters(graphemes=True), NGram(1), NGram(3), NGram(1, "char"), NGram(2, "char")]


def pieces(block, text):
    return [piece for piece, _ in block.pre_tokenize_str(text)]


def with_unit(block):
    tokenizer = Tokenizer(models.WordLevel({"<unk>": 0, "a": 1, "ab": 2, "a b": 3}))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFKC(), block
    tokenizer.add_special_tokens(["<s>"])
    return tokenizer


def test_the_worked_examples():
    assert pieces(NGram(1), SENTENCE) == ["Nice", "to", "meet", "you", "this", "is", "Akun"]
    assert pieces(NGram(2), SENTENCE) == ["Nice to", "to meet", "meet you", "you this", "this is", "is Akun"]
    assert pieces(Characters(), "abcdef") == ["a", "b", "c", "d", "e", "f"]


def test_offsets_of_an_ngram_cover_its_words_and_what_lies_between():
    found = [SENTENCE[start:end] for _, (start, end) in NGram(2).pre_tokenize_str(SENTENCE)]
    assert found == ["Nice to", "to meet", "meet you", "you, this", "this is", "is Akun"]
    assert NGram(2, "char").pre_tokenize_str("한 😀") == [("한 ", (0, 2)), (" 😀", (1, 3))]


def test_a_text_shorter_than_n_is_one_piece():
    assert pieces(NGram(3), "don't stop!") == ["don't stop"]
    assert pieces(NGram(3), "?!") == pieces(NGram(3, "char"), "") == []


def test_graphemes_keep_marks_flags_and_families_whole():
    assert pieces(Characters(graphemes=True), "e\u0301🇰🇷👨‍👩‍👧\r\n") == ["e\u0301", "🇰🇷", "👨‍👩‍👧", "\r\n"]


@pytest.mark.parametrize("block", UNITS, ids=repr)
def test_the_kernel_gives_what_the_definition_gives(block):
    tokenizer, chance = with_unit(block), random.Random(1)
    assert tokenizer.plan.native == (getattr(block, "n", 1) == 1)
    for _ in range(200):
        text = "".join(chance.choices([*"aab  ',\n\rﬁ한\u0301\u200d🇰👩", "<s>"], k=chance.randrange(14)))
        found, wanted = tokenizer.encode(text), eagerly(tokenizer, text)
        assert (found.ids, found.offsets, found.word_ids) == (wanted.ids, wanted.offsets, wanted.words), text


@pytest.mark.parametrize("block", [*UNITS, Morphemes(keep_spaces=True), Sequence([NGram(2)])], ids=repr)
def test_saving_warns_and_pickling_does_not(block, tmp_path):
    tokenizer = with_unit(block)
    with pytest.warns(UserWarning, match="other libraries will not load"):
        tokenizer.save(tmp_path / "tokenizer.json")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        copies = [tomak.load(tmp_path), pickle.loads(pickle.dumps(tokenizer)), copy.deepcopy(tokenizer)]
    assert {repr(each.pre_tokenizer) for each in copies} == {repr(block)}


@pytest.mark.parametrize(("arguments", "named"), [((0,), "n must"), ((2, "byte"), "unit must"), (("2",), "n must")])
def test_bad_ngram_settings_are_named(arguments, named):
    with pytest.raises(tomak.TomakError, match=named):
        NGram(*arguments)


def test_morphemes_part_particles_from_nouns():
    text = "😀 아버지가 방에 들어가신다"
    found = Morphemes().pre_tokenize_str(text)
    assert [piece for piece, _ in found][:6] == ["😀", "아버지", "가", "방", "에", "들어가"]
    assert all(text[start:end] == piece for piece, (start, end) in found)
    assert with_unit(Morphemes()).encode(text).offsets == [offsets for _, offsets in found]


@pytest.mark.parametrize(
    "text", ["", " ", " 공부했어요.\n\n a\0b\t👨‍👩‍👧 ㅋㅋ\u200b ", "나는 학교에 간다. " * 500, "가" * 4200], ids=len
)
def test_morphemes_lose_no_text(text):
    assert "".join(pieces(Morphemes(), text)) == "".join(text.split())
    assert "".join(pieces(Morphemes(keep_spaces=True), text)) == text


def test_kept_spaces_reach_the_next_block():
    block = Sequence([Morphemes(keep_spaces=True), ByteLevel(add_prefix_space=False, use_regex=False)])
    assert [tomak.decoders.ByteLevel().decode([each]) for each in pieces(block, "나는 학교에")] == [
        "나",
        "는",
        " 학교",
        "에",
    ]
