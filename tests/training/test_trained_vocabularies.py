"""What each trainer learns, held to the reference or to the algorithm's definition."""

import json
import math
import random
from collections import Counter
from itertools import pairwise

import pytest
import tokenizers
from support.training_texts import KINDS, ids, texts, trained, untrained

import tomak
from tomak import models, pre_tokenizers, trainers
from tomak.errors import InvalidValueError
from tomak.trainers.counting import WordCounts
from tomak.trainers.training import train_on_counts

pytestmark = pytest.mark.filterwarnings("ignore::tomak.trainers.TrainingWarning")
MIXED = texts("latin") + texts("hangul", 200)


def both_trained(model, splitter, trainer, corpus, added=(), **options):
    documents = []
    for library in (tomak, tokenizers):
        tokenizer = library.Tokenizer(getattr(library.models, model)())
        if splitter:
            tokenizer.pre_tokenizer = getattr(library.pre_tokenizers, splitter)()
        tokenizer.add_tokens([library.AddedToken(token, lstrip=True, normalized=len(token) > 3) for token in added])
        tokenizer.train_from_iterator(corpus, getattr(library.trainers, trainer)(show_progress=False, **options))
        documents.append(json.loads(tokenizer.to_str())["model"])
    return documents


@pytest.mark.parametrize("splitter", ["ByteLevel", "Metaspace", "Whitespace", None])
@pytest.mark.parametrize(
    "options",
    [
        {"vocab_size": 900, "special_tokens": ["<s>", "ba", "k"]},
        {"vocab_size": 900, "max_token_length": 4},
        {"vocab_size": 900, "max_token_length": 2, "initial_alphabet": ["xyz", "Ω"]},
        {"vocab_size": 9000, "min_frequency": 3},
        {"vocab_size": 9000},
        {"vocab_size": 5},
    ],
)
def test_bpe_equals_the_reference(splitter, options):
    ours, theirs = both_trained("BPE", splitter, "BpeTrainer", MIXED[::3], **options)
    assert ours == theirs


@pytest.mark.parametrize("seed", range(10))
def test_bpe_equals_the_reference_on_runs_and_ties(seed):
    dice = random.Random(seed)
    corpus = ["".join(dice.choices("aaab ", k=dice.randint(0, 300))) for _ in range(30)]
    ours, theirs = both_trained("BPE", "WhitespaceSplit", "BpeTrainer", corpus, vocab_size=400)
    assert ours == theirs


def test_added_tokens_count_as_words_as_in_the_reference():
    corpus = [text.replace(" ba", " <m>").replace("ss", "<long>") for text in texts("latin")]
    ours, theirs = both_trained("BPE", "ByteLevel", "BpeTrainer", corpus, added=["<m>", "<long>"], vocab_size=400)
    assert ours == theirs


def test_word_level_equals_the_reference():
    options = {"vocab_size": 700, "min_frequency": 2, "special_tokens": ["<unk>"]}
    ours, theirs = both_trained("WordLevel", "Whitespace", "WordLevelTrainer", MIXED, **options)
    assert ours == theirs


def test_a_special_token_that_is_also_a_word_leaves_no_hole():
    assert trained("word", ["b a b c"], special_tokens=["a"]).get_vocab() == {"a": 0, "b": 1, "c": 2}


def test_a_length_limit_of_one_allows_no_merge():
    assert max(map(len, trained("bpe", MIXED, special_tokens=[], max_token_length=1).get_vocab())) == 1


def test_a_tie_at_the_alphabet_limit_goes_to_the_lower_code_point():
    tokenizer = trained("wordpiece", ["d d c b a"], special_tokens=[], limit_alphabet=3, initial_alphabet=["z"])
    assert list(tokenizer.get_vocab()) == ["a", "d", "z"]


def slow_word_pieces(words, vocab, size, score):
    """Tries every merge on the whole text, and takes the best."""

    def merged(pair):
        result = Counter()
        for word, count in words.items():
            tokens = []
            for token in word:
                is_pair = tokens and (tokens[-1], token) == pair
                tokens[len(tokens) - bool(is_pair) :] = [(*pair,) if is_pair else token]
            result[tuple(t if isinstance(t, str) else t[0] + t[1][2:] for t in tokens)] += count
        return result

    def likelihood(corpus):
        counts = Counter(token for word, count in corpus.items() for token in word * count)
        return sum(count * math.log(count / counts.total()) for count in counts.values())

    while len(vocab) < size:
        pairs = Counter(pair for word, count in words.items() for pair in [*pairwise(word)] * count)
        worth = pairs.get if score == "frequency" else lambda pair: round(likelihood(merged(pair)), 7)
        best = min(pairs, key=lambda pair: (-worth(pair), vocab.index(pair[0]), vocab.index(pair[1])))
        words, token = merged(best), best[0] + best[1][2:]
        vocab += [token] * (token not in vocab)
    return vocab


@pytest.mark.parametrize(("score", "letters"), [("frequency", "abcde"), ("frequency", "#a"), ("likelihood", "abcde")])
def test_word_piece_follows_its_definition(score, letters):
    dice = random.Random(1)
    words = ["".join(dice.sample(letters, 4) if len(letters) > 3 else dice.choices(letters, k=6)) for _ in range(60)]
    counts = {word: dice.randint(1, 30) for word in words}
    tokenizer = tomak.Tokenizer(models.WordPiece())
    pipeline = train_on_counts(tokenizer.to_pipeline(), WordCounts(counts), trainers.WordPieceTrainer(40, score=score))
    spelled = Counter({(word[0], *(f"##{char}" for char in word[1:])): count for word, count in counts.items()})
    alphabet = sorted(letters) + sorted(f"##{char}" for char in letters)
    assert list(pipeline.model.get_vocab()) == slow_word_pieces(spelled, alphabet, 40, score)


def test_counts_have_64_bits():
    counts = WordCounts({"ab": 2**40, "cd": 2**32 + 1, "ef": 2**31 + 5, "gh": 7})
    pipeline = train_on_counts(tomak.Tokenizer(models.BPE()).to_pipeline(), counts, trainers.BpeTrainer())
    assert list(pipeline.model.get_vocab())[8:] == ["ab", "cd", "ef", "gh"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_reference_loads_the_file_and_gives_our_ids(kind):
    tokenizer, held_out = trained(kind, MIXED, 700), [*texts("latin", 50, 1), *texts("hangul", 50, 1), "<unk> ß"]
    assert sorted(tokenizer.get_vocab().values()) == list(range(700))
    assert ids(tokenizers.Tokenizer.from_str(tokenizer.to_str()), held_out) == ids(tokenizer, held_out)


@pytest.mark.parametrize("kind", KINDS)
def test_neither_threads_nor_the_order_of_texts_change_the_file(kind, monkeypatch):
    corpus, files = list(texts("latin", 2000) + texts("hangul", 1000)), set()
    for threads in (1, 2, 5):
        monkeypatch.setenv("TOMAK_NUM_THREADS", str(threads))
        files.add(trained(kind, corpus).to_str())
        random.Random(threads).shuffle(corpus)
    assert len(files) == 1


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_one_very_long_word(kind):
    line = "".join(random.Random(0).choices("ACGT", k=100_000))
    tokenizer = trained(kind, [line])
    tokens = tokenizer.encode(line).tokens
    assert (tokenizer.get_vocab_size(), "".join(tokens)) == (500, f"▁{line}")
    assert len(tokens) < len(line) / 3


def test_unigram_compresses_as_well_as_the_reference():
    ours, held_out = trained("unigram", texts("latin", 1500), 400), texts("latin", 200, 1)
    theirs = tokenizers.Tokenizer.from_str(untrained("unigram")[0].to_str())
    options = {"vocab_size": 400, "special_tokens": ["<unk>"], "unk_token": "<unk>", "show_progress": False}
    theirs.train_from_iterator(texts("latin", 1500), tokenizers.trainers.UnigramTrainer(**options))
    assert sum(map(len, ids(ours, held_out))) <= 1.01 * sum(map(len, ids(theirs, held_out)))


def test_unigram_finds_the_parts_that_a_text_is_made_of():
    dice, parts = random.Random(0), {"fog": 0.5, "lantern": 0.3, "dusk": 0.2}
    tokenizer = tomak.Tokenizer(models.Unigram())
    corpus = ["".join(dice.choices(list(parts), list(parts.values()), k=50)) for _ in range(200)]
    tokenizer.train_from_iterator(corpus, trainers.UnigramTrainer(len(set("".join(parts))) + 3))
    best = json.loads(tokenizer.to_str())["model"]["vocab"][:3]
    assert {piece: math.exp(score) for piece, score in best} == pytest.approx(parts, abs=0.02)


def test_unigram_limits():
    assert max(map(len, trained("unigram", MIXED, max_piece_length=5).get_vocab())) == 5
    with pytest.raises(InvalidValueError, match="alphabet alone"):
        trained("unigram", MIXED, 20)


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_characters_beyond_the_coverage_fall_back_to_bytes(kind):
    tokenizer = trained(
        kind, [*texts("latin"), "Ω", *["<0x41>"] * 99], 600, byte_fallback=True, character_coverage=0.9995
    )
    assert tokenizer.encode("Ω").tokens[-2:] == ["<0xCE>", "<0xA9>"]
    assert sorted(tokenizer.get_vocab().values()) == list(range(600))


def test_unigram_keeps_the_byte_fallback_of_its_model():
    tokenizer = tomak.Tokenizer(models.Unigram(byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.train_from_iterator(texts("latin"), trainers.UnigramTrainer(400))
    assert tokenizer.encode("é").tokens == ["<0xC3>", "<0xA9>"]
