"""Cuts within words of Korean, Chinese, Japanese and ASCII keep the ids, offsets and words.

Set TOMAK_SEEDS for a longer run.
"""

import os
import random
from functools import cache
from itertools import product

import pytest
import tokenizers
from support.eager_run import columns, eagerly
from support.published import hub_file
from support.random_pipelines import CL100K, FRAGMENTS, O200K, random_pre_tokenizer, random_tokenizer

import tomak
from tomak import Regex, _kernel, models, normalizers, pre_tokenizers
from tomak._formats.encodings import PATTERNS
from tomak._kernel import Detail

SEEDS = range(int(os.environ.get("TOMAK_SEEDS", 150)))
HANGUL, HAN_AND_KANA = "가각한에서나", "中一个丰かがカー"
ENDINGS = ["\u11a8", "\u3099", "ﾞ", "ㄳ", "\u0301", "A", "a", "'s", "1", " ", "\u200b", "\u1100", "\u0600", "々"]
REGEXES = [
    CL100K, O200K, r"\p{Han}+|\p{L}+|.", r"[一-龥぀-ヿ]+", r"\p{L}+(?!\d)", r"\p{L}+(?= )", r"\p{L}{1,3}",
    r"a\p{L}+|\p{Lo}+", r"a\p{L}+1|\p{L}+", r"\b\w+", r"(?<=a)\p{L}+", r"\p{L}+(?=\p{L}?1)", r"\G\p{L}+", r"\p{L}+?a?",
    r"(?:\p{L}\p{L})+",
]  # fmt: skip


def text_with_runs(rng):
    parts = []
    for _ in range(rng.randrange(1, 6)):
        parts += rng.choices(rng.choice([HANGUL, HAN_AND_KANA]), k=rng.randrange(7))
        parts += rng.choices(rng.choice([ENDINGS, ENDINGS, FRAGMENTS]), k=rng.randrange(4))
    return "".join(parts)


def splitter(rng):
    if rng.random() < 0.6:
        return random_pre_tokenizer(rng)
    behavior, invert = rng.choice([("isolated", False), ("isolated", False), ("removed", True), ("contiguous", False)])
    return pre_tokenizers.Split(Regex(rng.choice(REGEXES)), behavior, invert)


def inner_cuts(tokenizer, text):
    return tokenizer.program.encoder(tokenizer._options(False)).native.count_inner_cuts(text)


def ascii_words(rng):
    parts = []
    for _ in range(rng.randrange(1, 8)):
        parts += rng.choices(["a", "ab", "B", "e", "1", "00", ",", ".", "..", "<", "=", "_", "'"], k=rng.randrange(8))
        parts += rng.choices(rng.choice([ENDINGS, [" "], [" "], [" "], FRAGMENTS]), k=rng.randrange(3))
    return "".join(parts)


def splitter_at_spaces(rng):
    at_spaces = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(), pre_tokenizers.Metaspace("_", "first")]
    return rng.choice([*at_spaces, pre_tokenizers.Split(Regex(r"\S+"), "isolated"), splitter(rng)])


def checked_cuts(tokenizer, texts):
    tokenizer.post_processor = None
    encodings = [eagerly(tokenizer, text) for text in texts]
    expected = [encoding.ids for encoding in encodings]
    counts, instruction_sets = set(), _kernel.instruction_sets()
    for instruction_set in [instruction_sets[-1], *instruction_sets]:  # the default meets a cold cache, and stays on
        _kernel.use_instruction_set(instruction_set)
        assert tokenizer.encode_ids(texts).tolist() == expected
        assert [tokenizer.encode(text).ids for text in texts] == expected
        counts.add(tuple(inner_cuts(tokenizer, text) for text in texts))
    for _ in ("cold", "from the cache"):
        assert list(map(columns, tokenizer.encode_batch(texts))) == list(map(columns, encodings))
    (count,) = counts
    return sum(count)


@cache
def cuts_in_runs(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng, text_with_runs, splitter)
    texts = [text_with_runs(rng) for _ in range(16)]
    texts += ["x " * rng.randrange(490, 515) + texts[0], "".join(rng.choices(HAN_AND_KANA, k=700)) + texts[1]]
    return checked_cuts(tokenizer, texts)


@cache
def cuts_in_ascii(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng, ascii_words, splitter_at_spaces, kinds=["unigram"])
    texts = [ascii_words(rng) for _ in range(16)]
    return checked_cuts(tokenizer, texts + ["x " * rng.randrange(500, 515) + text for text in texts[:2]])


def korean_words(rng):
    words = (
        "".join(rng.choices(HANGUL, k=rng.choice([1, 2, 3, 5, 40, 43, 44, 100, 101])))
        for _ in range(rng.randrange(1, 9))
    )
    return "".join(word + rng.choice([" ", " ", ".", "\n", "힣", *rng.sample(ENDINGS, 3)]) for word in words)


@cache
def cuts_in_word_pieces(seed):
    rng = random.Random(seed)
    at_signs = pre_tokenizers.BertPreTokenizer()
    tokenizer = random_tokenizer(
        rng, korean_words, lambda rng: rng.choice([at_signs, at_signs, splitter(rng)]), ["wordpiece"]
    )
    tokenizer.model.max_input_chars_per_word = rng.choice([42, 43, 100, 100])
    texts = [korean_words(rng) for _ in range(10)]
    return checked_cuts(tokenizer, texts + ["x " * rng.randrange(500, 515) + text for text in texts[:2]])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("cuts", [cuts_in_runs, cuts_in_ascii, cuts_in_word_pieces])
def test_random_pipelines_equal_the_eager_run(cuts, seed):
    cuts(seed)


@pytest.mark.parametrize(("cuts", "seeds"), [(cuts_in_runs, 100), (cuts_in_ascii, 100), (cuts_in_word_pieces, 150)])
def test_many_of_those_pipelines_were_cut(cuts, seeds):
    assert sum(cuts(seed) > 0 for seed in range(seeds)) > 15


@pytest.mark.parametrize("name", ["t5", "xlmr"])
def test_published_unigram_models_are_cut_at_signs(name):
    rng = random.Random(0)
    ours, theirs = tomak.load(hub_file(name)), tokenizers.Tokenizer.from_file(str(hub_file(name)))
    words = ["self", "name", "x", "2000", "000", *"_.,()<={}~ ", ")))", '"""', "....", "\n", " ", "\u0338", "\u0301"]
    texts = ["".join(rng.choices(words[: rng.choice([-2, None])], k=rng.randrange(1, 40))) for _ in range(2000)]
    assert ours.encode_ids(texts).tolist() == [encoding.ids for encoding in theirs.encode_batch(texts)]
    assert inner_cuts(ours, "self.name, x1") == 4


@pytest.mark.parametrize("spaces", range(1015, 1026))
def test_a_mark_that_joins_a_sign_forbids_the_cut_before_it(spaces):
    """NFC makes `≮` of the two. The mark may lie beyond the stretch of text that is being cut."""
    scores = [("?", 0.0), (",", -1.0), ("a", -1.0), ("<", -1.0), ("≮", -1.0), ("a≮", -1.0)]
    tokenizer = tomak.Tokenizer(models.Unigram(scores, unk_id=0))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFC(), pre_tokenizers.WhitespaceSplit()
    assert inner_cuts(tokenizer, "a<") == 1
    assert tokenizer.encode(" " * spaces + "a<\u0338").ids == [5]


def test_a_word_whose_part_has_tied_paths_is_cached_whole():
    scores = [("?", 0.0), (",", -1.0), ("a", -1.1), (")", -1.3), ("))", -1.7)]
    tokenizer = tomak.Tokenizer(models.Unigram(scores, unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    text = "a))) aaa))) " * 500
    assert checked_cuts(tokenizer, [text]) > 900
    native = tokenizer.program.encoder(tokenizer._options(False)).native
    before = native.count_misses()
    tokenizer.encode(text)
    assert 0 < native.count_misses() - before < 20


def test_a_long_word_of_signs_is_cut_near_its_start_alone():
    """Each part whose paths tie is encoded again with all of the word before it."""
    scores = [("?", 0.0), (",", -1.0), ("a", -1.1), (")", -1.3), ("))", -1.7)]
    tokenizer = tomak.Tokenizer(models.Unigram(scores, unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    assert 0 < checked_cuts(tokenizer, ["a)))" * 200]) < 40


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "modernbert", "t5", "xlmr"])
def test_published_tokenizers_are_cut_and_keep_their_ids(name):
    rng = random.Random(0)
    ours, theirs = tomak.load(hub_file(name)), tokenizers.Tokenizer.from_file(str(hub_file(name)))
    words = [
        "대한민국의",
        "역사를",
        "연구하는",
        "사람들은",
        "中华人民共和国",
        "自然语言处理",
        "ありがとうございます",
        "東京タワー",
        *ENDINGS[5:],
    ]
    texts = ["".join(rng.choices(words, k=rng.randrange(1, 30))) for _ in range(300)]
    assert ours.encode_ids(texts).tolist() == [encoding.ids for encoding in theirs.encode_batch(texts)]
    if name != "t5":  # it knows no Hangul or Han, and joins unknown characters into one token
        assert sum(inner_cuts(ours, text) for text in texts) > 1000


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("spaces", [0, 50, 1010, 1016, 1018, 1021, 1024])
@pytest.mark.parametrize("word", ["에서x", "x에서", "에서나", "나에서", "에서나에서", "에서" * 51])
def test_a_word_that_wordpiece_cannot_spell_stays_whole(spaces, word):
    tokens = ["[UNK]", "에", "서", "##에", "##서", "中", "##中"]
    tokenizer = tomak.Tokenizer(models.WordPiece({token: id for id, token in enumerate(tokens)}))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    assert (tokenizer.encode("에서에 中").ids, inner_cuts(tokenizer, "에서에 中")) == ([1, 4, 3, 5], 2)
    assert tokenizer.encode(" " * spaces + word + " 서에" * 50).ids == [0] + [2, 3] * 50


def test_a_token_that_spans_a_place_forbids_the_cut():
    tokenizer = tomak.Tokenizer(models.BPE({"에": 0, "서": 1, "에서": 2}, [("에", "서")]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    assert (inner_cuts(tokenizer, "에서"), inner_cuts(tokenizer, "서에")) == (0, 1)
    assert tokenizer.encode("서에서에").ids == [1, 2, 0]


def test_offsets_are_cached_in_parts_too():
    tokenizer = tomak.Tokenizer(models.BPE({"에": 0, "서": 1}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    native = tokenizer.program.encoder(tokenizer._options(False)).native
    words = [format(number, "012b").translate({48: "에", 49: "서"}) for number in range(300)]
    rows = tokenizer.encode_ids(words, offsets=True)
    assert rows.offsets.tolist() == [[at, at + 1] for at in range(12)] * len(words)
    assert native.count_misses() < 10


def test_a_part_whose_paths_tie_has_the_offsets_of_the_whole_word():
    scores = [("?", 0.0), ("나", -0.1), ("에", -0.7), ("서", -0.3), ("에서", -1.0), ("▁", -1.3)]
    tokenizer = tomak.Tokenizer(models.Unigram(scores, unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    text = " ".join("나" * count + "에서나" for count in range(40))
    expected = eagerly(tokenizer, text)
    assert {"에", "에서"} <= set(expected.tokens) and inner_cuts(tokenizer, text) > 700
    assert columns(tokenizer.encode(text)) == columns(expected)


def test_a_letter_like_those_of_the_run_does_not_hide_what_follows_it():
    """After `a`, the regex stops before `B`. From `鼎` on, it does not."""
    tokenizer = tomak.Tokenizer(
        models.BPE({"a": 0, "中": 1, "鼎": 2, "々": 3, "B": 4, "々B": 5, "一": 6}, [("々", "B")])
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(O200K), "isolated")
    assert inner_cuts(tokenizer, "a中鼎 ") == 1
    assert tokenizer.encode("a中鼎々Ba").ids == eagerly(tokenizer, "a中鼎々Ba").ids == [0, 1, 2, 3, 4, 0]


@pytest.mark.parametrize("regex", dict.fromkeys([*REGEXES, *PATTERNS.values()]))
@pytest.mark.parametrize("form", [None, "NFKC"])
@pytest.mark.usefixtures("instruction_set")
def test_words_keep_their_bounds_where_no_token_forbids_a_cut(regex, form):
    """With no merges every cut that the steps allow is made, and a wrong one shows in the words."""
    beside = ["", "か", "ก", "Aa", *ENDINGS]
    texts = list(map("".join, product(["", "a", "A", "1", " "], ["中中", "中か", "가가"], beside, beside)))
    normalizer = form and getattr(normalizers, form)()
    chars = {*HANGUL, *HAN_AND_KANA, *"".join(texts), *"".join(map(normalizer.normalize_str, texts) if form else "")}
    tokenizer = tomak.Tokenizer(models.BPE({char: id for id, char in enumerate(sorted(chars))}, []))
    syntax = "oniguruma" if regex in REGEXES else "fancy_regex"
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        normalizer,
        pre_tokenizers.Split(Regex(regex, syntax=syntax), "isolated"),
    )
    encoder = tokenizer.program.encoder(tokenizer._options(False))
    assert inner_cuts(tokenizer, "中中 가가") == 2 or regex not in (CL100K, O200K)
    cut, whole = (encoder.run(tuple(texts), detail) for detail in (Detail.ALIGNMENT, Detail.SPELLINGS))
    for row, text in enumerate(texts):  # the pass that spells makes no inner cuts
        assert (cut.words(row), cut.offsets(row)) == (whole.words(row), whole.offsets(row)), text
