"""vocab.txt and merges.txt as editors save them."""

import pytest

from tomak.errors import FormatError
from tomak.models import BPE, WordPiece

VOCAB = '{"a": 0, "b": 1, "c": 2, "ab": 3, "abc": 4, "ca": 5, "<s>": 6}'
SAVED = {
    "CR": lambda text: text.replace("\n", "\r"),
    "CR, then one LF": lambda text: text.replace("\n", "\r") + "\n",
    "CR LF and a BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
    "blank last lines": lambda text: text + "\n   \n\n",
    "final spaces": lambda text: text.replace("\n", " \n"),
}


def read_merges(folder, merges, vocab=VOCAB):
    (folder / "vocab.json").write_text(vocab)
    (folder / "merges.txt").write_bytes(merges.encode())
    return BPE.read_file(folder / "vocab.json", folder / "merges.txt")[1]


@pytest.mark.parametrize("header", ["#version: 0.2\n", ""])
@pytest.mark.parametrize("saved", SAVED)
def test_merges_as_saved(saved, header, tmp_path):
    assert read_merges(tmp_path, SAVED[saved](header + "a b\nab c\nc a\n")) == [("a", "b"), ("ab", "c"), ("c", "a")]


@pytest.mark.parametrize("saved", SAVED)
def test_vocab_txt_as_saved(saved, tmp_path):
    (path := tmp_path / "vocab.txt").write_bytes(SAVED[saved]("[UNK]\na\n##b\n").encode())
    assert WordPiece.read_file(path) == {"[UNK]": 0, "a": 1, "##b": 2}


def test_a_token_may_hold_a_cr(tmp_path):
    BPE({"\r": 0, "a": 1, "\ra": 2}, [("\r", "a")]).save(tmp_path)
    assert BPE.read_file(tmp_path / "vocab.json", tmp_path / "merges.txt")[1] == [("\r", "a")]
    WordPiece(vocab := {"[UNK]": 0, "a\rb": 1}).save(tmp_path)
    assert WordPiece.read_file(tmp_path / "vocab.txt") == vocab


@pytest.mark.parametrize("merges", ["", "\n", "#version: 0.2\n", "a b\n"])
def test_merges_that_are_missing_are_noticed(merges, tmp_path):
    with pytest.raises(FormatError, match=r"merges\.txt.*3 tokens that need one.*empty or cut short"):
        read_merges(tmp_path, merges)


def test_a_vocabulary_of_characters_needs_no_merges(tmp_path):
    assert read_merges(tmp_path, "", '{"a": 0, "s": 1, "<s>": 2}') == []
