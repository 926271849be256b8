"""Users' blocks of all five kinds, by subclassing and by `.custom`."""

import copy
import pickle

import pytest

import tomak
from tomak import (
    Encoding,
    NormalizedString,
    Token,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)

VOCAB = {"?": 0, "a": 1, "b": 2, "é": 3}


class Unshout:
    def normalize(self, normalized):
        normalized.lowercase()


class Dashes:
    def pre_tokenize(self, pretok):
        pretok.split(lambda _, piece: piece.split("-", "removed"))


class Letters:
    def get_vocab(self):
        return VOCAB

    def tokenize(self, sequence):
        ends = [len(sequence[:at].encode()) for at in range(len(sequence) + 1)]
        return [Token(VOCAB.get(char, 0), char, (ends[at], ends[at + 1])) for at, char in enumerate(sequence)]


class Closing:
    def process(self, encoding, pair=None, add_special_tokens=True):
        whole = Encoding.merge([encoding] if pair is None else [encoding, pair], growing_offsets=False)
        whole.pad(len(whole) + add_special_tokens, pad_token="?")
        return whole


class Dotted:
    def decode_chain(self, tokens):
        return [token + "." for token in tokens]


class MyNormalizer(Unshout, normalizers.Normalizer): ...


class MyPreTokenizer(Dashes, pre_tokenizers.PreTokenizer): ...


class MyModel(Letters, models.Model): ...


class MyProcessor(Closing, processors.PostProcessor): ...


class MyDecoder(Dotted, decoders.Decoder): ...


class Backwards(models.WordLevel):
    def tokenize(self, sequence):
        return super().tokenize(sequence[::-1])


ROLES = ["normalizer", "pre_tokenizer", "model", "post_processor", "decoder"]
KINDS = [MyNormalizer, MyPreTokenizer, MyModel, MyProcessor, MyDecoder]


@pytest.fixture(params=["subclass", "custom"])
def own(request):
    tokenizer = Tokenizer(models.BPE())
    for role, kind in zip(ROLES, KINDS, strict=True):
        plain, base = kind.__bases__
        setattr(tokenizer, role, kind() if request.param == "subclass" else base.custom(plain()))
    tokenizer.add_special_tokens(["<S>"])
    return tokenizer


@pytest.mark.parametrize(
    "duplicate", [lambda same: same, copy.copy, copy.deepcopy, lambda old: pickle.loads(pickle.dumps(old))]
)
def test_all_five_kinds(own, duplicate):
    own = duplicate(own)
    encoding = own.encode("ÉA-<S>b")
    assert (encoding.ids, encoding.tokens) == ([3, 1, 4, 2, 0], ["é", "a", "<S>", "b", "?"])
    assert (encoding.offsets, encoding.word_ids) == ([(0, 1), (1, 2), (3, 6), (6, 7), (0, 0)], [0, 0, 1, 2, None])
    assert own.decode(encoding.ids) == "é.a.b.?."
    assert own.encode_ids(["a-b", ""]).tolist() == [[1, 2, 0], [0]]
    assert (own.count("ab"), own.get_vocab_size(), own.id_to_token(3)) == (3, 5, "é")


def test_truncation_leaves_room_for_an_own_post_processor(own):
    own.enable_truncation(3)
    own.enable_padding(pad_id=9)
    assert [encoding.ids for encoding in own.encode_batch(["abab", "", ("a", "bbb")])] == [
        [1, 2, 0],
        [0, 9, 9],
        [1, 2, 0],
    ]


def test_the_plan_says_why_and_saving_says_how(own):
    assert [(stage.role, stage.reason) for stage in own.plan.stages] == [(role, "it is Python code") for role in ROLES]
    with pytest.raises(ValueError, match="Pickle the tokenizer"):
        own.to_str()


def test_the_rest_stays_native(fresh):
    bert = fresh("bert")
    bert.pre_tokenizer = pre_tokenizers.Sequence([MyPreTokenizer(), bert.pre_tokenizer])
    assert bert.encode("Red-fox!").offsets[1:-1] == [(0, 3), (4, 7), (7, 8)]
    assert [stage.block for stage in bert.plan.stages if not stage.native] == ["MyPreTokenizer"]


def test_a_subclass_of_a_built_in_block_is_obeyed():
    tokenizer = pickle.loads(pickle.dumps(Tokenizer(Backwards({"ab": 0, "ba": 1}))))
    assert (tokenizer.encode("ab").ids, tokenizer.plan.native) == ([1], False)


def splitting_by(cut):
    class Own(pre_tokenizers.PreTokenizer):
        def pre_tokenize(self, pretok):
            pretok.split(lambda _, piece: cut(piece))

    tokenizer = Tokenizer(models.WordLevel(VOCAB, "?"))
    tokenizer.pre_tokenizer = Own()
    return tokenizer


def test_new_pieces_get_the_offsets_of_their_text():
    tokenizer = splitting_by(lambda piece: [NormalizedString(word.replace("x", "b")) for word in str(piece).split()])
    encoding = tokenizer.encode("a  a é x")
    assert (encoding.ids, encoding.offsets) == ([1, 1, 3, 2], [(0, 1), (3, 4), (5, 6), (6, 8)])


def test_pieces_may_overlap_and_go_backwards():
    assert splitting_by(lambda piece: [piece[1], piece[:], piece[0]]).encode("ab").offsets == [(1, 2), (0, 2), (0, 1)]


def test_errors_of_own_blocks_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        splitting_by(lambda piece: 1 / 0).encode_batch(["a"] * 5000)
    with pytest.raises(tomak.TomakError, match="NormalizedString"):
        splitting_by(lambda piece: ["a"]).encode("a")
    for kind in KINDS:
        with pytest.raises(tomak.TomakError, match="an object with"):
            kind.custom(object())


def test_a_pre_tokenizer_may_not_tokenize():
    class Eager(pre_tokenizers.PreTokenizer):
        def pre_tokenize(self, pretok):
            pretok.tokenize(Letters().tokenize)

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = Eager()
    with pytest.raises(ValueError, match="Subclass Model"):
        tokenizer.encode("a")
