"""The kernel's program and the eager one give the same result for the same call, whatever its options."""

import random

import pytest
from support.eager_run import columns
from support.random_pipelines import random_processor, random_text, random_tokenizer

import tomak
from tomak import AddedToken, models, normalizers, processors
from tomak._engine.eager import EagerProgram
from tomak._engine.encode.native_batch import NativeBatch
from tomak._engine.options import Columns, EncodeOptions, Guard, Padding, Truncation
from tomak.encoding.template import Template


def random_spans(rng, text):
    edges = sorted(rng.sample(range(len(text) + 1), min(rng.randrange(7), len(text) + 1)))
    return list(zip(edges[::2], edges[1::2], strict=False))


def random_options(rng, tokenizer, texts, is_pair):
    def some_ids():
        return frozenset(id for id in tokenizer.get_added_tokens_decoder() if rng.random() < 0.5)

    options, side = EncodeOptions(rng.random() < 0.7, columns=rng.choice(list(Columns))), ["left", "right"]
    choices = {
        "truncation": Truncation(rng.randint(8, 15), direction=rng.choice(side)),
        "padding": Padding(rng.choice([None, 9]), rng.choice([None, 4]), 4, "-", 1, rng.choice(side)),
        "banned": some_ids(),
        "guard": Guard(some_ids(), [random_spans(rng, text) for text in texts]),
        "template": None if is_pair else Template.between([("<", 1)], Template.of_text(0), [(">", 2)] * 2),
    }
    return options._replace(**{name: value for name, value in choices.items() if rng.random() < 0.4})


def everything(encoding):
    masks = encoding.type_ids, encoding.attention_mask, encoding.special_tokens_mask, encoding.sequence_ids
    return columns(encoding), masks, encoding.n_sequences, [columns(window) for window in encoding.overflowing[:3]]


@pytest.mark.parametrize("seed", range(150))
def test_both_programs_give_the_same(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    tokenizer.post_processor = random_processor(rng)
    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    for _ in range(5):
        texts = ["".join(random_text(rng, 4) + rng.choice([*added, ""]) for _ in range(3)) for _ in range(3)]
        pairs = texts[::-1] if rng.random() < 0.3 else None
        options = random_options(rng, tokenizer, texts, pairs is not None)
        if options.guard is None and rng.random() < 0.2:
            texts, pairs = [text.split(" ") for text in texts], pairs and [text.split("a") for text in pairs]
            options = options._replace(pre_split=True)
        found = tokenizer.program.encode(texts, pairs, options)
        expected = EagerProgram(tokenizer.to_pipeline()).encode(texts, pairs, options)
        assert isinstance(found, NativeBatch)
        assert found.starts().tolist() == expected.starts().tolist(), (texts, options)
        if options.columns is not Columns.LENGTHS:
            assert found.ragged().tolist() == found.lists("ids") == expected.lists("ids"), (texts, options)
            assert found.lists("type_ids") == expected.lists("type_ids")
            assert list(map(everything, found.encodings())) == list(map(everything, expected.encodings()))


@pytest.mark.parametrize("normalized", [False, True])
def test_a_guarded_token_is_text_only_within_the_spans(normalized):
    tokenizer = tomak.Tokenizer(models.BPE({char: id for id, char in enumerate("<e>é ")}, []))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.add_tokens([AddedToken("<e>", normalized=normalized, lstrip=True)])
    options = EncodeOptions(guard=Guard(frozenset([5]), [[(0, 2), (6, 7)]]))
    assert tokenizer.program.encode(["é <e><e><e>"], None, options).lists("ids") == [[3, 5, 0, 1, 2, 5]]


def test_a_guard_holds_when_threads_share_a_text(fresh, monkeypatch):
    monkeypatch.setenv("TOMAK_NUM_THREADS", "4")
    unit, end = "한 fox<|endoftext|> a <|endoftext|>", 50256
    spans = [(at + 20, at + len(unit)) for at in range(0, 9000 * len(unit), len(unit))]
    options = EncodeOptions(guard=Guard(frozenset([end]), [spans]))
    (ids,) = fresh("gpt2").program.encode([unit * 9000], None, options).lists("ids")
    assert ids.count(end) == 9000 and fresh("gpt2").decode(ids, skip_special_tokens=False) == unit * 9000


def test_a_post_processor_states_its_template():
    bert = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    slots = bert.to_template(is_pair=True, add_special_tokens=True).slots
    assert [(slot.text, slot.token, slot.type_id) for slot in slots] == [
        (None, "[CLS]", 0), (0, "", 0), (None, "[SEP]", 0), (1, "", 1), (None, "[SEP]", 1),
    ]  # fmt: skip
    assert processors.Sequence([bert, processors.PostProcessor.custom(bert)]).to_template(False, True) is None
