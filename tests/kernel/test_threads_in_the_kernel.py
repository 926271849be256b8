"""Many threads at once in the shared cache, in batches and in the trainers.

A race seldom changes a result, so `tools/sanitize.sh thread` runs these under ThreadSanitizer.
TOMAK_ROUNDS=N, which that script sets to 1, runs every case with N seeds. Without it, one case of each test runs.
"""

import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tomak import Tokenizer, models, pre_tokenizers, trainers

ROUNDS = int(os.environ.get("TOMAK_ROUNDS", "0"))
THREADS = 8
KINDS = {
    "bpe": (models.BPE, trainers.BpeTrainer),
    "wordpiece": (models.WordPiece, trainers.WordPieceTrainer),
    "unigram": (models.Unigram, trainers.UnigramTrainer),
}


def cases(*all_cases):
    return [(*case, seed) for seed in range(ROUNDS) for case in all_cases] or [(*all_cases[0], 0)]


def texts_of_new_words(seed, count):
    """Each word comes about twice, so that one thread reads it while another writes it.

    Words of every length make entries that hold their ids, entries that spill, and chunks too long to keep.
    """
    generator = random.Random(seed)
    lengths = generator.choices([2, 4, 7, 14, 30, 300], [20, 60, 40, 20, 10, 0.1], k=count)
    words = ["".join(generator.choices("etaoinshr토막", k=length)) for length in lengths]
    return [" ".join(generator.choices(words[at : at + 4000], k=200)) for at in range(0, count, 100)]


def trained(kind, texts):
    model, trainer = KINDS[kind]
    tokenizer = Tokenizer(model())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.train_from_iterator(texts, trainer(vocab_size=300, special_tokens=["[UNK]"]))
    return tokenizer


# With 1 MB a thread, tables grow and then start afresh. With 64 they only grow.
@pytest.mark.parametrize(
    ("kind", "megabytes", "seed"), cases(("bpe", 1), ("bpe", 64), ("wordpiece", 1), ("unigram", 1))
)
def test_threads_fill_grow_and_replace_one_cache(kind, megabytes, seed, monkeypatch):
    texts = texts_of_new_words(seed, 80_000)
    monkeypatch.setenv("TOMAK_CACHE_MB", "0")
    monkeypatch.setenv("TOMAK_NUM_THREADS", "1")
    uncached = trained(kind, texts[:5])
    ids = uncached.encode_ids(texts).tolist()
    offsets = uncached.encode_batch(texts)[-1].offsets

    monkeypatch.setenv("TOMAK_CACHE_MB", str(megabytes))
    monkeypatch.setenv("TOMAK_NUM_THREADS", "2")
    tokenizer = Tokenizer.from_str(uncached.to_str())

    def use(thread):
        if thread == 0:
            assert tokenizer.encode_batch(texts)[-1].offsets == offsets
        elif thread == 1:
            assert tokenizer.encode_ids(texts).tolist() == ids
        else:
            assert [tokenizer.encode(text).ids for text in texts[thread % 3 :: 3]] == ids[thread % 3 :: 3]

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(use, range(THREADS)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("kind", "seed"), cases(("bpe",)))
def test_forks_while_threads_go_through_generations_of_a_cache(kind, seed, monkeypatch):
    """A fork ends the parked helpers, while others are at work or are replacing the table."""
    texts = texts_of_new_words(seed, 60_000)
    monkeypatch.setenv("TOMAK_CACHE_MB", "0")
    uncached = trained(kind, texts[:5])
    ids = uncached.encode_ids(texts).tolist()
    monkeypatch.setenv("TOMAK_CACHE_MB", "1")
    monkeypatch.setenv("TOMAK_NUM_THREADS", "2")
    tokenizer = Tokenizer.from_str(uncached.to_str())

    def is_right(start):
        return tokenizer.encode_ids(texts[start : start + 200]).tolist() == ids[start : start + 200]

    assert is_right(0)  # so that no child is forked in the middle of an import
    with ThreadPoolExecutor(3) as pool:
        for number, right in enumerate(pool.map(is_right, [*range(0, len(texts), 100)] * 2)):
            assert right
            if number % 4 == 0:
                if not (child := os.fork()):
                    try:
                        signal.signal(signal.SIGALRM, signal.SIG_DFL)
                        signal.alarm(60)
                        os.environ["TOMAK_NUM_THREADS"] = "1"  # ThreadSanitizer cannot follow new threads here
                        os._exit(not is_right(300))
                    finally:
                        os._exit(2)
                assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(("kind", "seed"), cases(("bpe",), ("unigram",)))
def test_a_batch_on_many_threads_keeps_its_order(kind, seed, monkeypatch):
    texts = texts_of_new_words(seed, 25_000)
    texts[7:7] = ["", " ".join(texts[:150]), ""]  # this one is shared among the threads
    monkeypatch.setenv("TOMAK_NUM_THREADS", "1")
    alone = trained(kind, texts[:5])
    monkeypatch.setenv("TOMAK_CACHE_MB", "1")
    ids = alone.encode_ids(texts).tolist()

    monkeypatch.setenv("TOMAK_NUM_THREADS", str(THREADS))
    tokenizer = Tokenizer.from_str(alone.to_str())
    assert tokenizer.encode_ids(texts).tolist() == ids
    assert tokenizer.count(texts).tolist() == list(map(len, ids))
    assert tokenizer.encode_ids(texts, max_length=9).tolist() == [row[:9] for row in ids]
    with pytest.raises(TypeError, match="surrogate"):  # one thread fails while the others work
        tokenizer.encode_ids([*texts[:200], "\ud800", *texts[200:]])


@pytest.mark.parametrize(("kind", "seed"), cases(("bpe",), ("wordpiece",), ("unigram",)))
def test_training_on_many_threads_learns_what_one_does(kind, seed, monkeypatch):
    texts, learned = texts_of_new_words(seed, 15_000), []
    for threads in (1, THREADS):
        monkeypatch.setenv("TOMAK_NUM_THREADS", str(threads))
        learned.append(trained(kind, texts).to_str())
    assert learned[0] == learned[1]
