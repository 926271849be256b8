"""Large batches are decoded on several threads, which read only lists and tuples of plain ints."""

import random
import sysconfig

import numpy as np
import pytest
from support.published import hub_file

import tomak
from tomak._support import resources


@pytest.fixture
def asked_for_threads(monkeypatch):
    times = []
    monkeypatch.setattr(resources, "thread_count", lambda: times.append(1) or 4)
    return times


def random_rows(size, count):
    rng = random.Random(0)
    return [rng.choices(range(size + 5), k=rng.choice([0, 1, 2, 900])) for _ in range(count)]


@pytest.mark.parametrize("source", [("gpt2",), ("bert",), ("t5",), ("t5", "spiece.model")], ids="-".join)
@pytest.mark.parametrize("skip", [False, True])
def test_rows_of_every_kind_give_what_they_do_alone(source, skip, asked_for_threads):
    tokenizer = tomak.load(hub_file(*source))
    rows = random_rows(tokenizer.get_vocab_size(), 1500)
    expected = [tokenizer.program.decoding.eagerly(row, skip) for row in rows[:40]]
    kinds = [list, tuple, np.array, iter, lambda row: [*map(np.int64, row)], list, list]
    asked_for_threads.clear()
    texts = tokenizer.decode_batch([kinds[at % len(kinds)](row) for at, row in enumerate(rows)], skip)
    assert asked_for_threads or sysconfig.get_config_var("Py_GIL_DISABLED")
    assert texts[:40] == expected
    assert texts == [tokenizer.decode(row, skip) for row in rows]


def test_a_batch_of_several_rounds_with_one_huge_row(asked_for_threads):
    tokenizer = tomak.Tokenizer(tomak.models.WordLevel({"a": 0, "b": 1}))
    rows = [[at % 2] * 3000 for at in range(800)]
    rows[500] = [1, 0] * 600_000
    assert tokenizer.decode_batch(rows) == [" ".join("ab"[id] for id in row) for row in rows]


def test_the_first_bad_id_is_named(asked_for_threads):
    tokenizer, rows = tomak.load(hub_file("gpt2")), random_rows(50_000, 1000)
    rows[700], rows[900] = [5, -100], [5, "x"]
    with pytest.raises(OverflowError, match="-100 is not a token id"):
        tokenizer.decode_batch(rows)
