"""Trains on a stream with ever new words in it, and checks that memory stays within `memory_limit`. Linux only.

python benchmarks/training_memory.py --model bpe --megabytes 1000 --limit 200
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tomak import Tokenizer, models, pre_tokenizers, trainers

TRAINERS = {
    "bpe": (models.BPE, trainers.BpeTrainer),
    "wordpiece": (models.WordPiece, trainers.WordPieceTrainer),
    "unigram": (models.Unigram, trainers.UnigramTrainer),
    "word": (models.WordLevel, trainers.WordLevelTrainer),
}
SCRIPTS = {"latin": (ord("a"), 26, 1), "cjk": (0x4E00, 3000, 3)}  # the first letter, their number, and their bytes
WORDS_PER_TEXT, WORD_LENGTH, RECURRING_WORDS = 10_000, 9, 50_000


def stream(megabytes: int, script: str) -> Iterator[str]:
    """Every fifth word is new. The others recur, with Zipf's law."""
    first, letters, width = SCRIPTS[script]
    random = np.random.default_rng(0)

    def new_words(count: int) -> np.ndarray:
        words = random.integers(first, first + letters, (count, WORD_LENGTH + 1), np.uint16)
        words[:, -1] = ord(" ")
        return words

    recurring = new_words(RECURRING_WORDS)
    for _ in range(megabytes * 10**6 // (WORDS_PER_TEXT * (WORD_LENGTH * width + 1))):
        words = recurring[(RECURRING_WORDS ** random.random(WORDS_PER_TEXT)).astype(int) - 1]
        words[::5] = new_words(WORDS_PER_TEXT // 5)
        yield words.tobytes().decode("utf-16-le")


def resident_megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=TRAINERS, default="bpe")
    parser.add_argument("--script", choices=SCRIPTS, default="latin")
    parser.add_argument("--megabytes", type=int, default=1000, help="the size of the stream")
    parser.add_argument("--limit", type=int, default=200, help="memory_limit in MB")
    parser.add_argument("--vocab-size", type=int, default=32_000)
    options = parser.parse_args()

    model, trainer = TRAINERS[options.model]
    tokenizer = Tokenizer(model())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    next(stream(1, options.script))  # loads NumPy's generators
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    before, started = resident_megabytes("VmRSS"), time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        tokenizer.train_from_iterator(
            stream(options.megabytes, options.script), trainer(options.vocab_size, memory_limit=options.limit * 10**6)
        )
    seconds, added = time.perf_counter() - started, resident_megabytes("VmHWM") - before
    print(f"{tokenizer.get_vocab_size():,} tokens in {seconds:.1f} s")
    print(f"Memory rose by {added:.0f} MB at its peak, from {before:.0f} MB; the limit was {options.limit} MB")
    for warning in caught:
        print(warning.message)
    return int(added > options.limit)


if __name__ == "__main__":
    raise SystemExit(main())
