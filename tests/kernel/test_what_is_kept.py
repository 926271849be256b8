"""What lasts from call to call: the cache's entries that are in use, and the threads."""

import os
import subprocess
import sys

import pytest

from tomak import Tokenizer, models, pre_tokenizers


def words_tokenizer():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.encode_ids("first second")
    return tokenizer


def misses_in(tokenizer, words):
    native = tokenizer.program.encoder(tokenizer._options(True)).native
    before = native.count_misses()
    tokenizer.encode_ids(" ".join(["first", *words]))
    return native.count_misses() - before


def test_a_full_cache_keeps_the_words_that_are_in_use(monkeypatch):
    monkeypatch.setenv("TOMAK_CACHE_MB", "1")
    monkeypatch.setenv("TOMAK_NUM_THREADS", "1")
    tokenizer, common = words_tokenizer(), [f"common{number}" for number in range(1000)]
    assert misses_in(tokenizer, common) == 1000
    lost = 0
    for turn in range(100):
        assert misses_in(tokenizer, [f"{turn}-{number}" for number in range(2000)]) == 2000
        lost += misses_in(tokenizer, common)
    assert lost < 1000  # a few find no free slot; wiping the cache would lose all of them many times
    assert misses_in(tokenizer, [f"0-{number}" for number in range(2000)]) == 2000  # so the cache did fill up


def test_calls_that_ban_special_tokens_share_the_cache():
    tokenizer = words_tokenizer()
    assert misses_in(tokenizer, ["red", "fox"]) == 2
    tokenizer.encode_special_tokens = True
    assert misses_in(tokenizer, ["red", "fox", "<s>"]) == 1


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="It lists threads as Linux does.")
def test_threads_are_parked_between_calls():
    program = """
import os, numpy, tomak  # NumPy starts threads of its own
tokenizer = tomak.Tokenizer(tomak.models.WordLevel({"?": 0}, "?"))
before, seen = set(os.listdir("/proc/self/task")), []
for _ in range(20):
    tokenizer.encode_ids(["fox"] * 50_000)
    seen.append(set(os.listdir("/proc/self/task")) - before)
print(len(set.intersection(*seen)), len(seen[-1]))
"""
    environment = os.environ | {"TOMAK_NUM_THREADS": "4"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment).split() == [b"3", b"3"]
