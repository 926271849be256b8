import json
import random

from tomak._documents import compression, open_file, plain, units
from tomak.corpus import batches

WORDS = [
    "the",
    "fox",
    " ",
    "  ",
    "\n",
    "\n\n",
    "안개가",
    "漢字",
    "🧭",
    "don't",
    "1984",
    "e\u0301",
    "x=f(y);",
    "<|endoftext|>",
]


def documents(count, seed=0, longest=60):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randrange(longest))) for _ in range(count)]


def save_records(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def divide_finely(assign):
    """Small inputs then have many blocks, batches and units. `assign` is `setattr`, or monkeypatch's."""
    for module in (compression, open_file, plain):
        assign(module, "BLOCK", 512)
    assign(batches, "BATCH_SIZE", 2000)
    assign(units, "UNIT_SIZE", 9000)
