import os
import random
from itertools import product

import pytest
import sentencepiece
import tokenizers
from support.format_samples import (
    assert_kernel_follows_definition,
    both,
    ids_of,
    odd_text,
    odd_texts,
    reloaded,
    sentence,
    train,
    trained,
)
from support.published import hub_file

import tomak
from tomak._formats.model_proto import _message_class
from tomak._formats.sentencepiece import Description, to_pipeline
from tomak.errors import FormatError, InvalidValueError
from tomak.models.base import BYTE_TOKENS

TYPES = ["unigram", "bpe", "word", "char"]
SCALE = int(os.environ.get("TOMAK_TEST_SCALE", "1"))


def assert_agree(ours, theirs, texts, rng):
    for _ in range(2):  # the second time from the cache
        assert ids_of(ours, texts) == theirs.encode(texts)
    known = range(theirs.vocab_size())
    # A control piece between the bytes of one character is a documented difference.
    choices = [id for id in known if not theirs.is_byte(id) or theirs.id_to_piece(id) < "<0xC2>"]
    choices += [0, 1, theirs.piece_to_id("▁")] * (len(choices) // 5)
    for ids in [*theirs.encode(texts), *(rng.choices(choices, k=rng.randrange(6)) for _ in texts)]:
        assert ours.decode(ids) == ours.program.decoding.eagerly(ids, True) == theirs.decode(ids), ids


@pytest.mark.parametrize(("model_type", "seed"), list(product(TYPES, range(4 * SCALE))))
def test_models_trained_with_varied_options(model_type, seed, tmp_path):
    rng = random.Random(f"{model_type}{seed}")
    flags = "byte_fallback add_dummy_prefix remove_extra_whitespaces split_by_whitespace split_digits"
    data = train(
        model_type=model_type,
        normalization_rule_name=["nmt_nfkc", "identity", "nfkc_cf", "identity"][seed % 4],
        treat_whitespace_as_suffix=rng.random() < 0.25,
        user_defined_symbols=rng.sample(["<sep>", "<se", "Ａ", "ﬁ", "\n", "▁▁", "a▁a", "  "], rng.choice([0, 2, 4])),
        control_symbols=["<mask>"],
        character_coverage=rng.choice([1.0, 0.98]),
        **{flag: rng.random() < 0.6 for flag in flags.split()},
    )
    (ours, theirs), texts = both(data, tmp_path), odd_texts(seed)
    assert ours.plan.native
    assert_agree(ours, theirs, texts, rng)
    assert_kernel_follows_definition(ours, texts)
    for copy in reloaded(ours):
        copy.save_sentencepiece(tmp_path / "again.model")
        again = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "again.model"))
        assert ids_of(copy, texts) == again.encode(texts) == theirs.encode(texts)
        assert copy.decode([0, 1, 5]) == again.decode([0, 1, 5]) == theirs.decode([0, 1, 5])
    assert tokenizers.Tokenizer.from_str(ours.to_str()).encode("the band").ids


def made_up(rng, model_type, scale=1.0):
    """Pieces that no trainer would give: tied, unused, unreachable, or with characters that are no pieces."""
    pieces = sorted({"".join(rng.choices("aab▁c é", k=rng.choice([1, 1, 2, 2, 3, 4]))) for _ in range(40)})
    kinds = {piece: rng.choice(["unused", "unused", "user_defined", "control"]) for piece in rng.sample(pieces, 6)}
    fallback = rng.random() < 0.4
    kinds = (kinds if rng.random() < 0.7 else {}) | {"<unk>": "unknown", "<s>": "control"}
    pieces = ["<unk>", "<s>", *pieces, *BYTE_TOKENS * fallback]
    scores = [-scale * rng.choice([1.1, 2.2, 3.3, rng.uniform(1, 9)]) for _ in pieces]
    flags = {
        name: rng.random() < 0.7 for name in ("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces")
    }
    kinds |= dict.fromkeys(BYTE_TOKENS * fallback, "byte")
    return Description(pieces, scores, kinds, model_type, byte_fallback=fallback, **flags).to_bytes()


@pytest.mark.parametrize(("model_type", "seed"), list(product(TYPES, range(15 * SCALE))))
def test_made_up_models(model_type, seed, tmp_path):
    rng = random.Random(seed)
    ours, theirs = both(made_up(rng, model_type), tmp_path)
    texts = ["".join(rng.choices("aaabb▁c  éx", k=rng.randrange(25))) for _ in range(40)]
    assert_agree(ours, theirs, texts, rng)
    assert_kernel_follows_definition(ours, texts)


@pytest.mark.parametrize("seed", range(12 * SCALE))
def test_rounding_over_long_texts(seed, tmp_path):
    """Tied words recur at every size of the running sum, and it is rebased many times."""
    rng = random.Random(seed)
    ours, theirs = both(made_up(rng, "unigram", rng.choice([1, 10, 100, 3000])), tmp_path)
    words = ["".join(rng.choices("aaabbcéxx", k=rng.randrange(1, 9))) for _ in range(50)] + ["x" * 1500]
    texts = [" ".join(rng.choices(words, [50] * 50 + [1], k=size)) for size in (20_000, 300, 3000)]
    assert ids_of(ours, texts) == theirs.encode(texts)
    assert [len(encoding.offsets) for encoding in ours.encode_batch(texts)] == list(map(len, theirs.encode(texts)))
    assert_kernel_follows_definition(ours, texts[1:2])


@pytest.mark.parametrize(("name", "file"), [("t5", "spiece.model"), ("xlmr", "sentencepiece.bpe.model")])
def test_published_models(name, file):
    path, rng = hub_file(name, file), random.Random(1)
    ours, theirs = tomak.load(path), sentencepiece.SentencePieceProcessor(model_file=path)
    texts = [*odd_texts(1, 1500), " ".join(sentence(rng) + odd_text(rng) for _ in range(3000))]
    assert ours.plan.native and ours.plan.cached
    assert_agree(ours, theirs, texts, rng)
    assert_kernel_follows_definition(ours, texts[:100])


@pytest.fixture(scope="module")
def t5():
    return tomak.load(hub_file("t5", "spiece.model"))


def test_control_pieces_are_never_matched(t5):
    assert t5.encode("go </s> on").ids == [281, 3, 2, 87, 7, 3155, 30]


def test_offsets_cover_the_original_characters(t5):
    text = "  ﬁne   cafe\u0301 "
    encoding = t5.encode(text)
    assert encoding.tokens == ["▁fine", "▁café"]
    assert [text[start:end] for start, end in encoding.offsets] == ["ﬁne", "   cafe\u0301"]


def test_streaming_strips_the_first_visible_piece(t5):
    ids, stream = [0, 3, *t5.encode("Hello there").ids, 1], tomak.decoders.DecodeStream()
    assert "".join(stream.step(t5, id) or "" for id in ids) == t5.decode(ids) == "Hello there"


@pytest.mark.parametrize("scheme", ["always", "first"])
def test_special_tokens_on_top(scheme):
    description = Description.from_bytes(trained(model_type="unigram"))
    tokenizer = tomak.Tokenizer.from_pipeline(to_pipeline(description, shown=["</s>"], prepend_scheme=scheme))
    tokenizer.add_special_tokens(["</s>"])
    tokenizer.add_tokens(["band"])
    ids = tokenizer.encode("the</s>the").ids
    assert tokenizer.decode(ids, False) == {"always": "the</s> the", "first": "the</s>the"}[scheme]
    assert_kernel_follows_definition(tokenizer, odd_texts(2, 200))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model_type", TYPES[:3])
def test_retraining_keeps_the_reserved_pieces(model_type, tmp_path):
    tokenizer, _ = both(
        trained(model_type=model_type, byte_fallback=True, normalization_rule_name="identity"), tmp_path
    )
    tokenizer.train_from_iterator(["zebra", "zebras", "quux"] * 20)
    tokenizer.save_sentencepiece(tmp_path / "new.model")
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "new.model"))
    assert len(theirs.encode("zebra")) < 3 and theirs.id_to_piece(theirs.eos_id()) == "</s>"
    assert ids_of(tokenizer, odd_texts(3)) == theirs.encode(odd_texts(3))


def test_a_chain_of_unused_pieces_falls_apart():
    chain = ["a" + "b" * size for size in range(1, 150)]
    kinds = {"<unk>": "unknown"} | dict.fromkeys(chain, "unused")
    model = Description(["<unk>", "▁", "a", "b", *chain], [0.0] * (len(chain) + 4), kinds, "bpe")
    assert tomak.Tokenizer.from_pipeline(to_pipeline(model)).encode(chain[-1]).tokens == ["▁", *chain[-1]]


def test_denormalizer(tmp_path):
    (rules := tmp_path / "rules.tsv").write_text("74 68\t54 48\n61\t41\n")
    ours, theirs = both(train(denormalization_rule_tsv=str(rules), unk_surface="?"), tmp_path)
    ids = theirs.encode("that Q band")
    ours.save_sentencepiece(tmp_path / "again.model")
    assert ours.decode(ids) == theirs.decode(ids) == tomak.load(tmp_path / "again.model").decode(ids) == "THAt ? bAnd"


@pytest.mark.parametrize("rules", list(product([True, False, None], repeat=3))[::2])
def test_a_denormalizer_has_its_own_rules_for_spaces(rules, tmp_path):
    (table := tmp_path / "rules.tsv").write_text("74 68\t20 54 20 20 48 20\n61\t20\n6E\t\n")
    model = _message_class().FromString(train(denormalization_rule_tsv=str(table)))
    for name, value in zip(["add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"], rules, strict=True):
        model.denormalizer.ClearField(name) if value is None else setattr(model.denormalizer, name, value)
    ours, theirs = both(model.SerializeToString(), tmp_path)
    ours.save_sentencepiece(tmp_path / "again.model")
    rows = theirs.encode(["that Q band", "a", "n", "", "a the a a inn", *odd_texts(7)])
    for tokenizer in (ours, *reloaded(ours), tomak.load(tmp_path / "again.model")):
        assert tokenizer.decode_batch(rows) == theirs.decode(rows)


@pytest.mark.parametrize("model_type", TYPES)
@pytest.mark.parametrize("part", ["normalizer", "trainer"])
def test_a_missing_spec_has_its_defaults(part, model_type, tmp_path):
    model = _message_class().FromString(trained(model_type=model_type))
    model.ClearField(part)
    assert_agree(*both(model.SerializeToString(), tmp_path), odd_texts(8), random.Random(8))


def test_control_piece_does_not_part_the_bytes_of_a_character(tmp_path):
    ours, theirs = both(trained(model_type="bpe", byte_fallback=True), tmp_path)
    ids = list(map(ours.token_to_id, ["<0xC3>", "<s>", "<0xA9>"]))
    assert (ours.decode(ids), theirs.decode(ids)) == ("é", "\ufffd\ufffd")


def test_tokenizer_json_becomes_a_model(shared, tmp_path):
    shared("t5").save_sentencepiece(path := tmp_path / "t5.model")
    texts = ["Hello  wörld, it's ﬁne.", "東京 12,345"]
    assert sentencepiece.SentencePieceProcessor(model_file=str(path)).encode(texts) == ids_of(shared("t5"), texts)


@pytest.mark.parametrize(("name", "reason"), [("bert", "WordPiece"), ("gpt2", "ByteLevel")])
def test_other_families_are_refused(name, reason, shared, tmp_path):
    with pytest.raises(InvalidValueError, match=f"cannot hold.*{reason}"):
        shared(name).save_sentencepiece(tmp_path / "x.model")
    assert not list(tmp_path.iterdir())


def test_every_cut_is_noticed(tmp_path):
    data = trained(model_type="bpe", normalization_rule_name="identity")
    model = _message_class().FromString(data)
    model.ClearField("normalizer")  # a cut just before it leaves a valid file
    for size in set(range(0, len(data), 3)) - {model.ByteSize()}:
        (tmp_path / "cut.model").write_bytes(data[:size])
        with pytest.raises(FormatError, match=r"cut\.model.*(cut short|empty)"):
            tomak.load(tmp_path / "cut.model")


@pytest.mark.parametrize("model_type", TYPES)
def test_damage_gives_an_error_or_a_working_tokenizer(model_type, tmp_path):
    (rules := tmp_path / "rules.tsv").write_text("74 68\t54 48\n61\t41\nAC00 301\t\n")
    data, rng, refused = train(model_type=model_type, normalization_rule_tsv=str(rules)), random.Random(3), 0
    for _ in range(60 * SCALE):
        damaged = bytearray(data)
        for _ in range(3):
            damaged[rng.randrange(len(data))] = rng.randrange(256)
        (tmp_path / "x.model").write_bytes(damaged)
        try:
            tokenizer = tomak.Tokenizer.from_sentencepiece(tmp_path / "x.model")
        except FormatError:
            refused += 1
        else:
            assert isinstance(tokenizer.decode(tokenizer.encode("that 가\u0301 band").ids), str)
    assert refused
