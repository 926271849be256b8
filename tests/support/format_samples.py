"""Seeded texts and small models for the tests of file formats."""

import base64
import io
import pickle
import random
from functools import cache

import sentencepiece

import tomak
from support.eager_run import columns, eagerly

WORDS = [
    "the", "then", "there", "other", "a", "an", "and", "band", "in", "inn", "is", "this", "that", "hat", "at", "0",
    "00", "000", "12", "-", "--", "---", "=", "==", "====", ".", ",", "été", "über", "가나", "나다", "가", "東京",
    "京都", "東", "は", "мир", "ми", "<sep>", "ab", "abc", "bc",
]  # fmt: skip
ODDITIES = [
    " ", " ", "  ", "   ", "\n", "\r\n", "\t", "▁", "▁▁", "\u00a0", "\u3000", "\u200b", "\x01", "\0", "\u0085", "´",
    "ﬁ", "Ａ", "ｶﾞ", "e\u0323\u0302", "\u0301", "\u1100\u1161", "\u11a8", "ㄱㅏ", "①", "ﷺ", "🙂", "🙂🙂", "龘", "Q",
    "<s>", "</s>", "<unk>", "<0x41>", "<se", "<sep>", "<mask>", "-" * 7, "=" * 11, "0" * 5, "'s", "'LL", "12345",
]  # fmt: skip


def sentence(rng, size=8):
    return " ".join("".join(rng.choices(WORDS, k=rng.choice([1, 1, 2]))) for _ in range(size))


def odd_text(rng, size=12):
    parts = rng.choices([WORDS, ODDITIES, [" "]], [3, 3, 2], k=rng.randrange(size))
    return "".join(map(rng.choice, parts))


def odd_texts(seed, count=60):
    rng = random.Random(seed)
    return [odd_text(rng) for _ in range(count)]


def train(**options):
    """The bytes of a model that SentencePiece itself has trained."""
    rng, model = random.Random(0), io.BytesIO()
    size = 120 + 256 * options.get("byte_fallback", False)
    options = {"vocab_size": size, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1} | options
    sentences = (sentence(rng) for _ in range(120))
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=sentences, model_writer=model, **options)
    return model.getvalue()


trained = cache(train)


def both(data, folder):
    """A .model as tomak reads it, and as SentencePiece does."""
    (path := folder / "sample.model").write_bytes(data)
    return tomak.Tokenizer.from_sentencepiece(path), sentencepiece.SentencePieceProcessor(model_proto=data)


def random_ranks(rng, size=60):
    """Tokens in no sensible order, so that ties, unreachable tokens and late parts all occur."""
    tokens = {"".join(rng.choices("aab é", k=rng.randrange(2, 6))).encode()[: rng.randrange(2, 7)] for _ in range(size)}
    ordered = [bytes([byte]) for byte in range(256)] + rng.sample(sorted(tokens), len(tokens))
    return {token: rank for rank, token in enumerate(ordered)}


def write_ranks(ranks, path):
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items()))
    return path


def ids_of(tokenizer, texts):
    return tokenizer.encode_ids(texts, add_special_tokens=False).tolist()


def reloaded(tokenizer):
    return [pickle.loads(pickle.dumps(tokenizer)), tomak.Tokenizer.from_str(tokenizer.to_str())]


def assert_kernel_follows_definition(tokenizer, texts):
    for text, encoding in zip(texts, tokenizer.encode_batch(texts), strict=True):
        expected = eagerly(tokenizer, text)
        assert columns(encoding) == columns(expected), text
