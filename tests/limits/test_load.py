"""A server's life in small: eight threads use one tokenizer while a ninth adds tokens.

It lasts a second in the suite. `make test-load` runs it for a minute, and prints what it measured.
"""

import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
from support.published import reference

from tomak.decoders import DecodeStream

SECONDS = float(os.environ.get("TOMAK_LOAD_SECONDS", "1"))
THREADS = 8
MOST_GROWTH = 64 << 20  # after the first third. The cache alone, which fills and starts afresh, may have 12 MB.


def fresh_texts(generator, count):
    """Words that never come again, so that only the cache's bound keeps memory flat."""
    return [
        " ".join(
            f"{generator.getrandbits(40):x}{generator.choice('z토🧭')} and" for _ in range(generator.randint(1, 200))
        )
        for _ in range(count)
    ]


def test_results_stay_right_and_memory_flat(fresh, monkeypatch):
    monkeypatch.setenv("TOMAK_CACHE_MB", "1")
    gpt2, oracle, done = fresh("gpt2"), reference("gpt2"), threading.Event()

    def use(seed):
        generator, rounds = random.Random(seed), 0
        while not (rounds and done.is_set()):
            texts = fresh_texts(generator, 30)
            rows, expected = gpt2.encode_ids(texts).tolist(), oracle.encode(texts[0])
            assert gpt2.decode_batch(rows) == texts
            encoding, stream = gpt2.encode(texts[0]), DecodeStream()
            assert (rows[0], encoding.ids, encoding.offsets) == (expected.ids, expected.ids, expected.offsets)
            assert "".join(stream.step(gpt2, id) or "" for id in encoding.ids) == texts[0]
            rounds += 1
        return rounds

    def add():
        added = 0
        # Each new token starts a new cache, so the pauses vary: some let it fill.
        while not (added and done.wait(0.01 if added % 20 else SECONDS / 20)):
            gpt2.add_tokens([token := f"<{(id := gpt2.get_vocab_size())}>"])
            assert gpt2.encode(f"a{token}").ids == [64, id]
            assert gpt2.decode([id]) == token
            added += 1
        return added

    process, memory = psutil.Process(), []
    with ThreadPoolExecutor(THREADS + 1) as pool:
        users, adder = [pool.submit(use, seed) for seed in range(THREADS)], pool.submit(add)
        try:
            for _ in range(30):
                time.sleep(SECONDS / 30)
                memory.append(process.memory_info().rss)
        finally:
            done.set()
    print(f"{sum(user.result() for user in users):,} rounds, {adder.result():,} tokens added")
    print("MB in use:", *(size >> 20 for size in memory))
    if SECONDS >= 30:  # a short run ends before the threads have their buffers
        assert max(memory[10:]) - max(memory[:10]) < MOST_GROWTH
