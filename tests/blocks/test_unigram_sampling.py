import math
import pickle
from collections import Counter

import pytest
import tokenizers
from support.format_samples import both, ids_of, trained

import tomak
from tomak.models import Unigram

VOCAB = [("<unk>", 0.0), ("a", -1.0), ("b", -1.7), ("ab", -2.1), ("ba", -3.3), ("aba", -2.9), ("bab", -5.2)]
DRAWS = 6000


def all_paths(word):
    if not word:
        return {(): 0.0}
    return {
        (id, *rest): score + total
        for id, (token, score) in enumerate(VOCAB)
        if word.startswith(token)
        for rest, total in all_paths(word[len(token) :]).items()
    }


RANKED = sorted(all_paths("abab").items(), key=lambda entry: -entry[1])


def by_kernel(*options):
    return ids_of(tomak.Tokenizer(Unigram(VOCAB, 0, False, *options, seed=1)), ["abab"] * DRAWS)


def by_definition(*options):
    model = Unigram(VOCAB, 0, False, *options, seed=1)
    return [[token.id for token in model.tokenize("abab")] for _ in range(DRAWS)]


@pytest.mark.parametrize("draw", [by_kernel, by_definition])
@pytest.mark.parametrize(("alpha", "nbest_size"), [(0.2, None), (1.0, None), (0.5, 2), (0.5, 100), (0.5, 1)])
def test_draws_follow_the_exact_distribution(draw, alpha, nbest_size):
    weights = {path: math.exp(alpha * score) for path, score in RANKED[:nbest_size]}
    counts = Counter(map(tuple, draw(alpha, nbest_size)))
    assert counts.keys() == weights.keys()
    for path, weight in weights.items():
        share = weight / sum(weights.values())
        assert abs(counts[path] - DRAWS * share) <= 4 * math.sqrt(DRAWS * share * (1 - share))


def test_alpha_zero_gives_the_best_path_as_in_tokenizers():
    theirs = tokenizers.Tokenizer(tokenizers.models.Unigram(VOCAB, 0, alpha=0.0))
    assert {tuple(theirs.encode("abab").ids) for _ in range(50)} == set(map(tuple, by_kernel(0.0))) == {RANKED[0][0]}


def test_a_seed_repeats_the_series():
    tokenizer = tomak.Tokenizer(Unigram(VOCAB, 0, alpha=0.1, seed=7))
    twin = pickle.loads(pickle.dumps(tokenizer))
    first, second = ([each.encode("abab" * 9).ids for _ in range(3)] for each in (tokenizer, twin))
    assert first == second and first[0] != first[1]
    twin.model.seed = 8
    assert twin.encode("abab" * 9).ids != first[0]


def test_sampled_sentencepiece_ids_decode_to_the_text(tmp_path):
    tokenizer, _ = both(trained(model_type="unigram", byte_fallback=True), tmp_path)
    tokenizer.model.alpha, tokenizer.model.seed, text = 0.1, 0, "then the other band 🙂 <s>"
    rows = ids_of(tokenizer, [text] * 30)
    assert len(set(map(tuple, rows))) > 5 and set(tokenizer.decode_batch(rows)) == {text}


def test_nbest_lists_every_path_in_order():
    found = Unigram(VOCAB, 0).nbest("abab", 100)
    assert {tuple(token.id for token in tokens): pytest.approx(score) for tokens, score in found} == dict(RANKED)
    assert [score for _, score in found] == pytest.approx([score for _, score in RANKED])


def test_nbest_of_a_text_combines_its_words():
    tokenizer = tomak.Tokenizer(Unigram(VOCAB, 0))
    tokenizer.pre_tokenizer = tomak.pre_tokenizers.WhitespaceSplit()
    sums = sorted((one + other for _, one in RANKED for other in all_paths("bab").values()), reverse=True)
    found = tokenizer.encode_nbest("abab bab", 7)
    assert [score for _, score in found] == pytest.approx(sums[:7])
    assert found[0][0].offsets == tokenizer.encode("abab bab").offsets


def test_nbest_equals_sentencepieces(tmp_path):
    ours, theirs = both(trained(model_type="unigram"), tmp_path)
    found = [encoding.ids for encoding, _ in ours.encode_nbest("there is 가나 band", 6)]
    assert found == theirs.nbest_encode("there is 가나 band", nbest_size=6)


@pytest.mark.parametrize("options", [{"alpha": -1}, {"alpha": math.nan}, {"alpha": "1"}, {"nbest_size": -1}])
def test_bad_options(options):
    with pytest.raises(tomak.TomakError, match=next(iter(options))):
        Unigram(VOCAB, 0, **options)
