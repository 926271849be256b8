"""Whatever the decoder, a stream's chunks join to what `decode` gives, and its state stays small."""

import copy
import os
import pickle
import random
from itertools import dropwhile

import numpy as np
import pytest
from support.random_pipelines import random_decoder, random_text

from tomak import Regex, Tokenizer, decoders, models
from tomak.decoders import DecodeStream

SEEDS = range(int(os.environ.get("TOMAK_SEEDS", 50)))
TOKENS = [
    "", "a", "b", "ab", " ", "  a", "a ", "▁", "▁a", "▁▁b▁", "##", "##a", "a</w>", "</w>", "a</w>b", ".", "'", "n't",
    "<pad>", "|", "Ġ", "Ġa", "Ã", "©", "ðŁ", "§", "Ń", "é", "한", "\ufffd", "<0x20>", "<0x61>", "<0xC3>", "<0xA9>",
    "<0xF0>", "<0x9F>", "<0xA7>", "<0xAD>", "\n", "1",
]  # fmt: skip


class Shout(decoders.Decoder):
    def decode_chain(self, tokens):
        return [token.upper() for token in tokens]


PLAIN = ["ByteLevel", "ByteFallback", "WordPiece", "Metaspace", "BPEDecoder", "CTC", "Fuse"]
DECODERS = {name: getattr(decoders, name)() for name in PLAIN} | {
    "none": None,
    "Strip": decoders.Strip(" ", 1, 2),
    "Replace": decoders.Replace(Regex("a+"), "x"),
    "llama": decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
    ),
    "fused": decoders.Sequence([decoders.ByteLevel(), decoders.Replace("ab", "x"), decoders.Strip(" ", 2, 2)]),
    "own": decoders.Sequence([decoders.Metaspace(), decoders.ByteFallback(), Shout()]),
}


def tokenizer_with(decoder):
    tokenizer = Tokenizer(models.WordLevel({token: id for id, token in enumerate(TOKENS)}))
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.add_tokens(["ñ"])
    tokenizer.decoder = decoder
    return tokenizer


def streamed(tokenizer, ids, skip=False):
    stream = DecodeStream(skip_special_tokens=skip)
    return "".join(filter(None, [*(stream.step(tokenizer, id) for id in ids), stream.flush()]))


def check_random_ids(tokenizer, rng, rounds):
    for _ in range(rounds):
        ids = rng.choices(rng.sample(range(len(TOKENS) + 3), rng.choice([2, 5, 40])), k=rng.randrange(30))
        skip = rng.random() < 0.5
        expected = tokenizer.program.decoding.eagerly(ids, skip)
        assert tokenizer.decode(ids, skip) == expected, list(map(tokenizer.id_to_token, ids))
        assert streamed(tokenizer, ids, skip) == expected, list(map(tokenizer.id_to_token, ids))


@pytest.mark.parametrize("name", DECODERS)
def test_chunks_join_to_decode(name):
    check_random_ids(tokenizer_with(DECODERS[name]), random.Random(name), len(SEEDS))


def rewrites_joined_text(sequence):
    """The limit that docs/tokenizer.md states: these can change text that was emitted long before."""
    joining = (decoders.Fuse, decoders.ByteLevel, decoders.ByteFallback)
    later = list(dropwhile(lambda block: not isinstance(block, joining), sequence))[1:]
    return {decoders.CTC, decoders.BPEDecoder} <= set(map(type, sequence)) or any(
        isinstance(block, (*joining[1:], decoders.CTC)) or isinstance(getattr(block, "pattern", None), Regex)
        for block in later
    )


def test_chunks_join_to_decode_for_random_sequences():
    for rng in map(random.Random, SEEDS):
        decoder = decoders.Sequence([random_decoder(rng) for _ in range(rng.randint(1, 4))])
        if rewrites_joined_text(decoder):
            continue
        try:
            check_random_ids(tokenizer_with(decoder), rng, 8)
        except AssertionError as error:
            raise AssertionError(decoder) from error


@pytest.mark.parametrize("name", ["gpt2", "bert", "xlmr"])
def test_published_tokenizers_stream(shared, name):
    tokenizer, rng = shared(name), random.Random(0)
    for _ in range(40):
        ids = tokenizer.encode(random_text(rng)).ids
        assert streamed(tokenizer, ids, True) == tokenizer.decode(ids)


@pytest.mark.parametrize("name", DECODERS)
@pytest.mark.parametrize("token", ["\ufffd", "<0xF0>", "Ã", "", " ", "a"])
def test_the_state_of_a_stream_does_not_grow(name, token):
    tokenizer, stream = tokenizer_with(DECODERS[name]), DecodeStream()
    sizes = []
    for _ in range(2):
        for _ in range(60):
            stream.step(tokenizer, TOKENS.index(token))
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[1] < sizes[0] + 40


@pytest.mark.parametrize("name", ["ByteLevel", "own"])
def test_a_copy_goes_its_own_way(name):
    tokenizer, stream = tokenizer_with(DECODERS[name]), DecodeStream()
    first, second = map(TOKENS.index, ["Ã", "©"] if name == "ByteLevel" else ["<0xC3>", "<0xA9>"])
    stream.step(tokenizer, np.int64(first))
    twin = copy.copy(stream)
    assert stream.step(tokenizer, [TOKENS.index(".")]) == "\ufffd."
    assert twin.step(tokenizer, np.array([second])).lower() == "é"
