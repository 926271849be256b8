"""Seeded texts in made-up languages, whose words have parts in common and follow Zipf's law."""

import random
from functools import cache

from tomak import Tokenizer, models, normalizers, pre_tokenizers, trainers

SYLLABLES = {
    "latin": [start + vowel + end for start in "bdklmnrst" for vowel in "aeiou" for end in ("", "n", "ss")],
    "hangul": [chr(0xAC00 + 97 * step) for step in range(110)],
}


@cache
def texts(script, count=400, seed=0):
    language, writer = random.Random(script), random.Random(seed)
    syllables = SYLLABLES[script]
    stems = ["".join(language.choices(syllables, k=language.randint(1, 3))) for _ in range(800)]
    endings = ["", "", *language.sample(syllables, 8)]

    def word():
        return stems[int(len(stems) ** writer.random()) - 1] + writer.choice(endings)

    return tuple(" ".join(word() for _ in range(writer.randint(1, 30))) + writer.choice(".?\n") for _ in range(count))


def untrained(kind, size=500, **options):
    """A tokenizer of the usual make for its model, and a trainer for it."""
    options = {"vocab_size": size, "special_tokens": ["<unk>"]} | options
    model, pre_tokenizer, trainer, own = {
        "bpe": (models.BPE(unk_token="<unk>"), pre_tokenizers.Metaspace(), trainers.BpeTrainer, {}),
        "bytes": (
            models.BPE(),
            pre_tokenizers.ByteLevel(),
            trainers.BpeTrainer,
            {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()},
        ),
        "affixes": (
            models.BPE(unk_token="<unk>"),
            pre_tokenizers.Whitespace(),
            trainers.BpeTrainer,
            {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"},
        ),
        "wordpiece": (models.WordPiece(unk_token="<unk>"), pre_tokenizers.Whitespace(), trainers.WordPieceTrainer, {}),
        "likelihood": (
            models.WordPiece(unk_token="<unk>"),
            pre_tokenizers.Whitespace(),
            trainers.WordPieceTrainer,
            {"score": "likelihood"},
        ),
        "unigram": (models.Unigram(), pre_tokenizers.Metaspace(), trainers.UnigramTrainer, {"unk_token": "<unk>"}),
        "word": (models.WordLevel(), pre_tokenizers.Whitespace(), trainers.WordLevelTrainer, {}),
    }[kind]
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFKC(), pre_tokenizer
    return tokenizer, trainer(**own | options)


KINDS = ["bpe", "bytes", "affixes", "wordpiece", "likelihood", "unigram", "word"]


def trained(kind, corpus, size=500, **options):
    tokenizer, trainer = untrained(kind, size, **options)
    tokenizer.train_from_iterator(corpus, trainer)
    return tokenizer


def ids(tokenizer, corpus):
    return [encoding.ids for encoding in tokenizer.encode_batch(list(corpus))]
