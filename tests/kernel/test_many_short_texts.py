"""The chunks of a batch's short texts are looked up together, and each row still gets what it would alone."""

import random

import pytest
from support.eager_run import columns
from support.published import hub_file
from support.random_pipelines import random_text, random_tokenizer

import tomak


def test_one_look_up_serves_many_texts():
    tokenizer = tomak.load(hub_file("bert"))
    native = tokenizer.program.encoder(tokenizer._options(True)).native
    before = native.count_look_ups()
    assert tokenizer.encode_ids(["red fox"] * 300).tolist() == [[101, 2417, 4419, 102]] * 300
    assert 0 < native.count_look_ups() - before < 10


@pytest.mark.parametrize("seed", range(60))
def test_a_row_equals_its_text_alone(seed):
    rng = random.Random(seed)
    tokenizer = random_tokenizer(rng)
    few = [random_text(rng) for _ in range(12)]
    few += ["", "a", "<s>", "a<m> b", "., " * 170, "., " * 171, "에서 " * 70, few[0] * 60]
    alone = {text: tokenizer.encode(text) for text in few}
    texts = rng.choices(few, k=150)
    assert tokenizer.encode_ids(texts).tolist() == [alone[text].ids for text in texts]
    expected = {text: columns(encoding) for text, encoding in alone.items()}
    assert list(map(columns, tokenizer.encode_batch(texts))) == [expected[text] for text in texts]
