"""Wherever memory runs out, the call raises MemoryError, and the same objects work once there is enough."""

import os
import random

import pytest
from support.capped import MEGABYTE, capped, memory_left

from tomak import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

# Each try has this many times the memory of the last. TOMAK_MEMORY_STEP=1.05 fails at many more places.
STEP = float(os.environ.get("TOMAK_MEMORY_STEP", "2"))
KINDS = {
    "bpe": (models.BPE, trainers.BpeTrainer),
    "wordpiece": (models.WordPiece, trainers.WordPieceTrainer),
    "unigram": (models.Unigram, trainers.UnigramTrainer),
}


def trained(kind, texts, tokenizer=None):
    model, trainer = KINDS[kind]
    tokenizer = tokenizer or Tokenizer(model())
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.train_from_iterator(texts, trainer(vocab_size=100, special_tokens=["[UNK]"]))
    return tokenizer


def prepare(call, kind, folder):
    """The call as a function, on objects that have not made it before."""
    generator = random.Random(0)
    texts = [" ".join(f"{generator.getrandbits(24):o}é" for _ in range(100)) for _ in range(200)]
    tokenizer = trained(kind, texts[:3])
    if call == "load":
        words = {f"{number:o}": number for number in range(70_000)}
        merges = [(word[:-1], word[-1]) for word in words if len(word) > 1]
        Tokenizer(models.BPE(words, merges)).save(folder / "tokenizer.json")
    word, rows = "".join(texts).replace(" ", ""), [list(range(100)) * 10_000] * 2
    return {
        "encode": lambda: tokenizer.encode(word).ids,
        "batch": lambda: tokenizer.encode_ids(texts * 4).ids.tobytes(),
        "offsets": lambda: tokenizer.encode_batch(texts)[-1].offsets,
        "decode": lambda: tokenizer.decode_batch(rows),
        "load": lambda: Tokenizer.from_file(folder / "tokenizer.json").encode("1234567").ids,
        "train": lambda: trained(kind, texts, tokenizer).get_vocab(),
    }[call]


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        *((call, "bpe") for call in ("encode", "batch", "offsets", "decode", "load", "train")),
        *((call, kind) for call in ("batch", "train") for kind in ("wordpiece", "unigram") if STEP < 2),
    ],
)
@capped(megabytes=4000, seconds=120)
def test_a_call_raises_memory_error_and_works_later(call, kind, tmp_path):
    os.environ["TOMAK_NUM_THREADS"] = "1"  # for a second thread, malloc would reserve 64 MB that the call could use
    run, room, failures = prepare(call, kind, tmp_path), MEGABYTE / 8, 0
    os.environ["TOMAK_NUM_THREADS"] = "3"
    while True:
        try:
            with memory_left(int(room := room * STEP)):
                result = run()
            break
        except MemoryError:
            failures += 1
    assert failures
    assert result == prepare(call, kind, tmp_path)()
