"""The one reader of ids behind the playground's Decode view and `tomak decode`."""

import numpy as np
import pytest

from tomak._text.printed_ids import read_ids
from tomak.errors import InvalidValueError


@pytest.mark.parametrize(
    "text",
    [
        "15496 11",
        "15496,\n11;",
        "(15496, 11)",
        "tensor([[15496, 11]], device='cuda:0')",
        "torch.tensor([15496, 11], dtype=torch.int32)",
        "array([15496, 11], dtype=int64)",
        "array([[15496, 11]], shape=(1, 2), dtype=uint32)",
        "<tf.Tensor: shape=(2,), dtype=int32, numpy=array([15496,    11], dtype=int32)>",
        "[np.int64(15496), tensor(11, device='cuda:1')]",
        "{'attention_mask': [1, 1], 'token_type_ids': [0, 0], 'input_ids': [15496, 11], 'labels': [5, 6]}",
        '{"text": "ids=[7]", "input_ids": [[15496, 11]]}',
        "2026-01-02 12:00:01 it's step 7: input_ids=[15496, 11], position_ids=[0, 1] loss=0.5",
        "prompt='input_ids=[3]', prompt_token_ids: [15496, 11], max_tokens=16",
        "labels=tensor([-100, -100, 15496, 11, -100])",
    ],
)
def test_only_the_ids_are_read(text):
    assert read_ids(text).rows == [[15496, 11]]


@pytest.mark.parametrize("show", [str, repr, lambda array: str([{"input_ids": row} for row in array])])
def test_what_numpy_prints_of_a_batch(show):
    batch = np.arange(90, dtype=np.int32).reshape(3, 30) * 999
    assert read_ids(show(batch)).rows == batch.tolist()


def test_empty_rows_stay_and_ignored_labels_are_counted():
    assert read_ids("[[], [-100, -100], [1]]") == ([[], [], [1]], 2)
    assert read_ids("") == read_ids("tensor([])") == ([[]], 0)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("1 oops", "“oops” is not an id"),
        ("[1.5]", "“1.5” is not an id"),
        ("1,024", "thousands"),
        ("1_000", "“1_000”"),
        ("1-2", "“1-2”"),
        ("attention_mask=[1, 1]", "attention_mask"),
        ("torch.Size([1, 2])", "torch.Size"),
        ("input_ids=None", "None"),
        ("input_ids=", "not closed"),
        ("[1, 2", "not closed"),
        ("[1]]", "not an id"),
        (str(np.arange(5000)), "left out in printing"),
        ("-1", "-1 cannot be"),
        ("9" * 5000, "not an id"),
        ("1 \x1b[2J", r"\\x1b"),
    ],
    ids=range(15),
)
def test_anything_else_is_refused(text, problem):
    with pytest.raises(InvalidValueError, match=problem):
        read_ids(text)
