"""How tomak scales, and how far it is from the machine's limit: `python benchmarks/limits.py SOURCE CORPUS`."""

import os
import resource
import sys
import time
from collections.abc import Callable

import numpy as np

import tomak
from tomak.corpus import read_documents

RUNS = {"letter": "q", "spaces": " ", "digits": "7", "marks": "\u0301", "unspaced CJK": "天地玄黃宇宙洪荒日月盈昃"}
MEGABYTE = 10**6


def seconds(work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    times = []
    for _ in range(3):
        before()
        np.ones(300 * MEGABYTE, np.uint8)  # on a virtual machine, a page's first use costs ten times its second
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def cold_seconds(tokenizer: tomak.Tokenizer, texts: list[str]) -> float:
    saved = tokenizer.to_str()

    def load_afresh() -> None:
        nonlocal tokenizer
        tokenizer = tomak.Tokenizer.from_str(saved)
        tokenizer.encode("a")

    return seconds(lambda: tokenizer.encode_ids(texts), load_afresh)


def distance_from_limit(tokenizer: tomak.Tokenizer, texts: list[str]) -> None:
    """The limit is a loop that only reads the text and writes as many ids."""
    data = np.frombuffer("".join(texts).encode(), np.uint8)
    os.environ["TOMAK_NUM_THREADS"] = "1"
    count = len(tokenizer.encode_ids(texts).ids)
    limit = seconds(lambda: (data.max(), np.ones(count, np.uint32)))
    warm, cold = seconds(lambda: tokenizer.encode_ids(texts)), cold_seconds(tokenizer, texts)
    del os.environ["TOMAK_NUM_THREADS"]
    print(f"one core: cold {cold / limit:.1f} and warm {warm / limit:.1f} times the limit")
    print(f"all cores: {cold / cold_seconds(tokenizer, texts):.2f} times the speed of one")


def growth(tokenizer: tomak.Tokenizer, texts: list[str]) -> None:
    for name, unit in (RUNS | {"the corpus as one text": "".join(texts)}).items():
        large = (unit * (10 * MEGABYTE // len(unit.encode()) + 1)).encode()[: 10 * MEGABYTE].decode(errors="ignore")
        ratio = cold_seconds(tokenizer, [large]) / cold_seconds(tokenizer, [large[: len(large) // 10]])
        print(f"{name}: 10 MB takes {ratio:.1f} times as long as 1 MB")


def memory_on_new_words(tokenizer: tomak.Tokenizer, megabytes: int) -> None:
    random = np.random.default_rng(0)
    for done in range(10, megabytes + 1, 10):
        letters = random.integers(ord("a"), ord("z") + 1, 10 * MEGABYTE, np.uint8)
        letters[::10] = ord(" ")
        tokenizer.count(letters.tobytes().decode())
        if done in (megabytes // 10, megabytes):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            print(f"peak memory after {done} MB of new words: {peak} MB")


if __name__ == "__main__":
    loaded = tomak.load(sys.argv[1])
    if len(sys.argv) == 2:  # with no corpus, so that its size does not hide the caches'
        memory_on_new_words(loaded, 2000)
    else:
        documents = list(read_documents(sys.argv[2:]))
        distance_from_limit(loaded, documents)
        growth(loaded, documents)
