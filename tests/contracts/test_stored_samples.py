"""What users stored with a release must open in every later one. Never write these samples again; add new ones.

The samples of pickled tokenizers, of `model.tomak`, of NumPy shards and of id tables are tested beside those features.
"""

import io
import pickle
import shutil
from pathlib import Path

import pytest

import tomak
from tomak import models, pre_tokenizers

SAMPLES = Path(__file__).parents[1] / "samples"
TEXTS = "fog at sea\nsea fog\nat\nred fog\n"
ROWS = [[1, 2, 3], [3, 1], [2], [0, 1]]


@pytest.fixture
def words():
    """The tokenizer that made the samples."""
    tokenizer = tomak.Tokenizer(models.WordLevel({"?": 0, "fog": 1, "at": 2, "sea": 3}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


@pytest.mark.parametrize("output_format", ["megatron", "parquet"])
def test_shards_open(words, output_format):
    corpus = tomak.corpus.open(SAMPLES / f"corpus-{output_format}-1", words, verify=True)
    assert [row.tolist() for row in corpus] == ROWS


def test_an_unfinished_corpus_is_finished(words, tmp_path):
    (texts := tmp_path / "texts.txt").write_text(TEXTS)
    unbroken = tomak.corpus.write(words, texts, tmp_path / "unbroken", per="line", shard_tokens=5)
    folder = shutil.copytree(SAMPLES / "corpus-unfinished-1", tmp_path / "resumed")
    shutil.copy(unbroken.folder / "inputs.jsonl", folder)  # it holds the input's path and time of change
    with pytest.raises(tomak.errors.InvalidValueError, match="shard_tokens was 5"):
        tomak.corpus.write(words, texts, folder, per="line", shard_tokens=6)
    resumed = tomak.corpus.write(words, texts, folder, per="line", shard_tokens=5)
    assert [row.tolist() for row in resumed] == ROWS
    assert resumed.manifest == unbroken.manifest


def test_the_blocks_that_only_tomak_has_load():
    blocks = tomak.load(SAMPLES / "own-blocks-1.json").pre_tokenizer
    assert list(map(repr, blocks)) == [
        "Morphemes(keep_spaces=True)",
        "NGram(n=2, unit='char')",
        "Characters(graphemes=True)",
    ]


def test_a_saved_folder_loads():
    tokenizer = tomak.AutoTokenizer.from_pretrained(SAMPLES / "pretrained-folder-1")
    assert tokenizer("red fog", padding="max_length").input_ids == [4] * 6 + [0, 1]
    assert tokenizer.apply_chat_template([{"role": "user", "content": "at"}]).input_ids == [2, 3]


def test_pickled_trainers_and_results_load(words):
    stored = pickle.loads((SAMPLES / "tools-1.pickle").read_bytes())
    assert [trainer.vocab_size for trainer in stored["trainers"]] == [11, 12, 13, 3]
    assert [each.token_to_id("a</w>") or each.token_to_id("a") for each in stored["ready_made"]] == [5] * 5
    assert str(stored["explanation"]) == str(words.explain("sea fog"))
    assert stored["comparison"]["text", "words"].unknown_rate == 0.5
    assert stored["inspection"].plan.native
    assert stored["embeddings"].embed("sea").tolist() == [[0, 0, 0, 1]]
    assert stored["extension"].tokenizer.encode("red").ids == [4]
    assert stored["pruning"].id_map == {0: 0, 3: 1}


def test_every_class_of_the_first_release_loads():
    stored = pickle.loads((SAMPLES / "everything-1.pickle").read_bytes())
    assert (stored["text"].original, stored["text"][1:].normalized) == ("FOG", "og")
    assert stored["pieces"].to_encoding().offsets == [(0, 3), (4, 7)]
    assert stored["token"].as_tuple() == (1, "fog", (0, 3))
    assert [tuple(span) for span in stored["spans"]] == [(4, 7), (1, 2)]
    assert [group.text for group in stored["groups"]] == ["sea", " ", "fog"]
    halves = tomak.Tokenizer(models.BPE({"a": 0, "Ã": 1, "©": 2}, []))
    halves.decoder = tomak.decoders.ByteLevel()
    assert stored["streams"][0].step(halves, 2) == "é"
    assert {models.BPE, tomak.normalizers.Replace, tomak.decoders.Replace} <= set(stored["classes"])
    assert {tomak.train_recipe, tomak.corpus.read_documents} <= set(stored["functions"])


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.glob("*.pickle")))
def test_new_pickles_name_only_public_modules(sample):
    public = {"tomak", "tomak.playground", *(f"tomak.{name}" for name in tomak.__all__), "tomak.pretrained"}
    named = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    Noting(io.BytesIO(pickle.dumps(pickle.loads((SAMPLES / sample).read_bytes())))).load()
    ours = {(module, name) for module, name in named if module.startswith("tomak")}
    assert ours and not {(module, name) for module, name in ours if module not in public or name[0] == "_"}
