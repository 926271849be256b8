import csv
import json

import numpy as np
import pytest

import tomak
from tomak import Embeddings, models, pre_tokenizers

WORDS = ["<unk>", "cat", "kitten", "car", 'a\t"b"\n']
MATRIX = np.array([[0, 0, 0], [1, 0, 0], [4, 3, 0], [-1, 0, 0], [0, 0.5, 2], [1, 0, 0]], np.float32)  # one spare row
SMALL = "sentence-transformers/all-MiniLM-L6-v2"


def word_tokenizer(words=WORDS):
    tokenizer = tomak.Tokenizer(models.WordLevel({word: id for id, word in enumerate(words)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


def write_tensors(path, tensors, dtype="F32"):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, matrix in tensors.items():
        halves = matrix.astype("<f4").view("<u2")[:, 1::2]
        raw = (halves if dtype == "BF16" else matrix.astype(f"<f{int(dtype[1:]) // 8}")).tobytes()
        header[name] = {"dtype": dtype, "shape": matrix.shape, "data_offsets": [len(data), len(data) + len(raw)]}
        data += raw
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


@pytest.fixture
def model(tmp_path):
    word_tokenizer().save(tmp_path / "tokenizer.json")
    write_tensors(tmp_path / "model.safetensors", {"wpe.weight": -MATRIX, "transformer.wte.weight": MATRIX})
    return tmp_path


@pytest.mark.parametrize("dtype", ["F64", "F32", "F16", "BF16"])
def test_only_the_right_shard_is_needed(model, dtype):
    shards = {"lm_head.weight": "absent.safetensors", "model.embed_tokens.weight": "2.safetensors"}
    (model / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    write_tensors(model / "2.safetensors", {"other": MATRIX, "model.embed_tokens.weight": 2 * MATRIX}, dtype)
    matrix = Embeddings.from_pretrained(model).matrix
    assert (matrix.dtype, matrix.tolist()) == (np.float32, (2 * MATRIX).tolist())


def test_a_tied_matrix_that_is_kept_as_the_head(model):
    write_tensors(model / "model.safetensors", {"lm_head.weight": MATRIX, "wpe.weight": -MATRIX})
    assert Embeddings.from_pretrained(model).matrix.tolist() == MATRIX.tolist()
    (model / "config.json").write_text('{"tie_word_embeddings": false}')
    for source in (model, model / "model.safetensors"):
        with pytest.raises(tomak.TomakError, match="not tied"):
            Embeddings.from_pretrained(source)
    assert Embeddings.from_pretrained(model, tensor="lm_head.weight").shape == MATRIX.shape
    (model / "config.json").unlink()
    shard = (model / "model.safetensors").rename(model / "model-00002-of-00002.safetensors")
    with pytest.raises(tomak.TomakError, match="one of several shards"):
        Embeddings.from_pretrained(shard)


def test_vectors_neighbors_and_similarity(model):
    embeddings = Embeddings.from_pretrained(model / "model.safetensors")
    assert embeddings[1].tolist() == [1, 0, 0]
    assert embeddings[[[1, 2]]].shape == (1, 2, 3)
    assert embeddings[[]].shape == embeddings.embed("").shape == (0, 3)
    assert embeddings.embed("car cat").tolist() == embeddings[embeddings.tokenizer.encode("car cat")].tolist()
    found = embeddings.neighbors("cat")
    assert found == embeddings.neighbors(1)
    assert [(each.id, round(each.similarity, 3)) for each in found] == [(2, 0.8), (0, 0), (4, 0), (3, -1)]
    assert embeddings.similarity("cat cat car", "kitten") == pytest.approx(0.8)
    points = embeddings.project([1, 2, 3])  # three points lie in a plane, so their distances are kept
    assert np.linalg.norm(points[0] - points[2]) == pytest.approx(2)
    assert embeddings.project([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("ids", "message"), [(-1, "no row"), ([6], "no row"), ("cat", "call embed"), ([1.5], "whole"), ([[1], []], "Pad")]
)
def test_bad_ids(ids, message):
    with pytest.raises(tomak.TomakError, match=message):
        Embeddings(MATRIX, word_tokenizer())[ids]


def test_a_tokenizer_that_does_not_fit(model):
    for rows in (4, 2000):
        with pytest.raises(ValueError, match=f"it has 5 ids, and the matrix {rows:,} rows"):
            Embeddings(np.ones((rows, 3)), word_tokenizer())
    with pytest.raises(ValueError, match="does not fit"):
        Embeddings.from_pretrained(model, word_tokenizer(WORDS[::-1]))
    (model / "tokenizer.json").unlink()
    assert Embeddings.from_pretrained(model, word_tokenizer()).shape == (6, 3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a safetensors"),
        (lambda data: b"\xff" * 8 + data[8:], "not a safetensors"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data.replace(b"[6, 3]", b"[6, 4]"), "damaged"),
        (lambda data: data.replace(b"[6, 3]", b"[18]  "), "no matrix"),
        (lambda data: data.replace(b"F32", b"I32"), "unquantized"),
        (lambda data: data.replace(b"wte", b"xyz"), "Name the tensor.*xyz"),
        (lambda data: data.replace(b"wpe", b"wte"), "several"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
)
def test_damaged_weights(model, damage, message):
    file = model / "model.safetensors"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(tomak.TomakError, match=message):
        Embeddings.from_pretrained(model)


def test_an_index_names_only_files_beside_it(model):
    (model / "model.safetensors.index.json").write_text('{"weight_map": {"wte.weight": "../model.safetensors"}}')
    with pytest.raises(tomak.errors.FormatError, match="beside it"):
        Embeddings.from_pretrained(model)


def test_projector_files(tmp_path):
    matrix = MATRIX / np.float32(3)
    vectors, metadata = Embeddings(matrix, word_tokenizer()).save_projector(tmp_path / "new")
    assert np.array_equal(np.loadtxt(vectors, np.float32, delimiter="\t"), matrix[:5])
    assert metadata.read_text(encoding="utf-8").split("\n")[::5] == ["token\tid", 'a→"b"↵\t4']


def test_projector_metadata_reads_row_for_row_and_as_text(tmp_path, shared):
    odd = ['"', '"a', "=1+1", "+a", "-a", "@a", "'s", "007", "1/2", ".5", "null", "NaN", "#N/A", "TRUE"]
    for tokenizer in (shared("gpt2"), word_tokenizer([*odd, "a\rb", "\0", "##ing", "nano"])):
        size = tokenizer.get_vocab_size()
        _, path = Embeddings(np.ones((size, 2)), tokenizer).save_projector(tmp_path)
        # The Projector splits at line feeds and tabs, skips blank lines, and knows no quoting.
        rows = [line.split("\t") for line in path.read_bytes().decode().split("\n") if line.strip()]
        with path.open(newline="", encoding="utf-8") as file:
            assert list(csv.reader(file, delimiter="\t")) == rows
        assert [id for _, id in rows[1:]] == list(map(str, range(size)))
        assert not [label for label, _ in rows if label[0] in "=+-@"]
    assert [label for label, _ in rows[1:]] == [*(f"'{token}" for token in odd), r"a\rb", r"\x00", "##ing", "nano"]


@pytest.mark.parametrize(("option", "name"), [("-o", "out.npy"), ("--projector", "metadata.tsv")])
def test_the_command_replaces_a_file_only_on_request(run, model, option, name):
    (path := model / name).write_text("cat")
    command = ["embed", "-m", model, option, path if option == "-o" else model]
    assert "--overwrite" in run(*command, "cat", fails=True)
    assert "is an input" in run(*command, "--file", path, "--overwrite", fails=True)
    assert path.read_text() == "cat" and not (model / "vectors.tsv").exists()
    run(*command, "cat", "--overwrite")
    assert path.read_bytes() != b"cat"


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_the_command_never_replaces_the_model(run, model, name):
    for given in (model, model / "model.safetensors"):
        assert "is an input" in run("embed", "-m", given, "cat", "-o", model / name, "--overwrite", fails=True)


def test_the_command(run, model):
    def embed(*arguments, **options):
        return run("embed", "-m", model, *arguments, **options)

    assert embed("cat car").split()[:8] == ["2", "by", "3", "1", "cat", "1.0000", "0.0000", "0.0000"]
    assert json.loads(embed("cat", "--json", "--tensor", "wpe.weight"))["vectors"] == [[-1, 0, 0]]
    assert embed("cat", "--neighbors", 1).split()[3:] == ["2", "kitten", "0.800"]
    assert embed("cat", "--similarity", "car") == "-1.0000\n"
    embed("car", "-o", model / "out.npy")
    assert np.load(model / "out.npy").tolist() == [[-1, 0, 0]]
    embed("cat cat car", "--projector", model)
    assert (model / "vectors.tsv").read_text() == "1\t0\t0\n-1\t0\t0\n"
    assert "no tokens" in embed(" ", "--neighbors", 1, fails=True)
    assert "only one" in embed("cat", "--neighbors", 1, "--similarity", "a", fails=True)


def test_only_the_matrix_is_fetched_from_the_hub_and_then_kept(tmp_path):
    embeddings = Embeddings.from_pretrained(SMALL, cache_dir=tmp_path)
    assert "queen" in [each.token for each in embeddings.neighbors("king", 3)]
    assert not list(tmp_path.rglob("*.safetensors"))
    offline = Embeddings.from_pretrained(SMALL, cache_dir=tmp_path, local_files_only=True)
    assert np.array_equal(offline.matrix, embeddings.matrix)


@pytest.mark.heavy
def test_equal_to_transformers(tmp_path):
    import torch
    import transformers

    name, text = "google/flan-t5-small", "What color is the undoubtedly beautiful sky?"
    ours = Embeddings.from_pretrained(name, cache_dir=tmp_path / "cache")
    reference = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    ids = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids[0]
    assert ours.embed(text).shape == (10, 512)
    assert np.array_equal(ours.embed(text), reference.get_input_embeddings()(ids).detach())

    reference.to(torch.bfloat16).save_pretrained(tmp_path / "shards", max_shard_size="40MB")
    assert (tmp_path / "shards" / "model.safetensors.index.json").exists()
    sharded = Embeddings.from_pretrained(tmp_path / "shards", ours.tokenizer)
    assert np.array_equal(sharded.matrix, reference.get_input_embeddings().weight.detach().float())
