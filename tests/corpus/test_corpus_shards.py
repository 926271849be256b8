import json
import pickle
import struct
import warnings
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pytest
import xxhash
from support.corpus_helpers import contents, divide_finely, documents, save_records
from support.published import HUB, hub_file, reference

import tomak
from tomak import corpus
from tomak.cli import main
from tomak.errors import FormatError, InvalidValueError, MissingFileError

TEXTS = documents(150)
FORMATS = ["numpy", "megatron", "parquet"]
pytestmark = pytest.mark.filterwarnings("ignore:.*control token")
SAMPLES = Path(__file__).parent.parent / "samples"


@pytest.fixture
def records(tmp_path, monkeypatch):
    divide_finely(monkeypatch.setattr)
    return save_records(tmp_path / "in.jsonl", TEXTS)


@pytest.fixture
def gpt2(shared):
    return shared("gpt2")


def expected(name, texts, special=False):
    return [encoding.ids for encoding in reference(name).encode_batch(texts, add_special_tokens=special)]


def rows(shards):
    return [row.tolist() for row in shards]


@pytest.mark.parametrize(("name", "format"), [*(("gpt2", format) for format in FORMATS), ("xlmr", "numpy")])
def test_rows_are_the_reference_ids(shared, records, tmp_path, name, format):
    options = {"output_format": format, "allow_control_tokens": True, "shard_tokens": 999}
    shards = corpus.write(shared(name), records, tmp_path / "out", **options)
    assert rows(shards) == expected(name, TEXTS)
    assert shards[-1].dtype == np.int64
    wide = "uint32" if format == "numpy" else "int32"
    assert shards.view(0).dtype == ("uint16" if name == "gpt2" and format != "parquet" else wide)
    manifest = shards.manifest
    assert (manifest["documents"], manifest["tokens"]) == (150, sum(map(len, shards)))
    assert len(manifest["shards"]) > 5
    for shard in manifest["shards"]:
        for file, facts in shard["files"].items():
            assert xxhash.xxh3_128((tmp_path / "out" / file).read_bytes()).hexdigest() == facts["xxh128"]


@pytest.mark.parametrize("name", ["gpt2", "roberta", "bert", "t5", "modernbert"])
def test_a_document_longer_than_a_batch_keeps_its_ids(shared, records, tmp_path, name):
    texts = ["  " + " ".join(documents(200, seed)) + " \n" for seed in range(3)]
    paths = [tmp_path / f"{number}.txt" for number in range(3)]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    shards = corpus.write(shared(name), paths, tmp_path / "out", add_special_tokens=True, allow_control_tokens=True)
    assert rows(shards) == expected(name, texts, special=True)


def test_text_with_no_break_is_refused_past_the_limit(gpt2, tmp_path):
    (tmp_path / "q.txt").write_text("the" * 4_000_000)
    with pytest.raises(FormatError, match=r"q\.txt has over 1 MB of text with no place"):
        corpus.write(gpt2, tmp_path / "q.txt", tmp_path / "out", max_record_mb=1)
    assert not (tmp_path / "out").exists()


def test_markers_and_control_tokens(shared, gpt2, records, tmp_path):
    shards = corpus.write(gpt2, records, tmp_path / "a", bos=0, eos=50256)
    assert all(row[0] == 0 and row.index(50256) == len(row) - 1 for row in rows(shards))
    assert [gpt2.decode(row[1:-1]) for row in shards] == TEXTS
    shards = corpus.write(shared("bert"), records, tmp_path / "b", eos="[SEP]", add_special_tokens=True)
    assert all(row[0] == 101 and row.count(102) == 1 for row in rows(shards))
    with pytest.raises(InvalidValueError, match=r"BOS.*--bos-token"):
        corpus.write(gpt2, records, tmp_path / "c", bos=True)
    with pytest.raises(InvalidValueError, match="'</s>' is not in"):
        corpus.write(gpt2, records, tmp_path / "c", eos="</s>")


def test_eos_is_the_configured_token_or_is_asked_for(tmp_path):
    records, name = save_records(tmp_path / "in.jsonl", ["a"]), HUB["smollm2"]
    (wrapped := tomak.AutoTokenizer.from_pretrained(name)).save_pretrained(saved := tmp_path / "saved")
    for given in (name, wrapped, saved, saved / "tokenizer.json"):
        assert corpus.write(given, records, tmp_path / "out", eos=True, overwrite=True)[0][-1] == 2
    (saved / "tokenizer_config.json").unlink()
    for given in (tomak.load(name), saved, saved / "tokenizer.json"):
        with pytest.raises(InvalidValueError, match=r"--eos-token.*'<\|im_end\|>'"):
            corpus.write(given, records, tmp_path / "other", eos=True)


@pytest.mark.parametrize("allowed", [False, True])
def test_documents_with_control_text_are_counted_once_each(shared, records, tmp_path, allowed):
    long, plain = " ".join(TEXTS), " ".join(TEXTS).replace("<|", "<")
    texts = [long, plain, f"{plain} <|im_end|>", f"<|im_start|> {plain}", "<|im_end"]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.txt").write_bytes(text.encode())
    wanted = 3 + sum("<|endoftext|>" in text for text in TEXTS)
    with pytest.warns(UserWarning, match=f"{wanted} documents hold.*as {'that token' if allowed else 'plain text'}"):
        shards = corpus.write(shared("smollm2"), tmp_path, tmp_path / "out", allow_control_tokens=allowed)
    assert shards.manifest["control_documents"] == wanted


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("length", "drop_last"), [(64, False), (64, True), (3001, False), (3001, True)])
def test_packing_loses_nothing_between_shards(gpt2, records, tmp_path, format, length, drop_last):
    stream = list(chain(*(ids + [50256] for ids in expected("gpt2", TEXTS))))  # noqa: RUF005
    options = {"output_format": format, "eos": 50256, "allow_control_tokens": True, "shard_tokens": 1000}
    shards = corpus.write(gpt2, records, tmp_path / "out", pack=length, drop_last=drop_last, **options)
    over = len(stream) % length
    assert {len(row) for row in shards} == {length}
    assert list(chain(*rows(shards))) == (stream[:-over] if drop_last else stream + [50256] * (length - over))
    assert (shards.manifest["padding"], shards.manifest["dropped"]) == ((0, over) if drop_last else (length - over, 0))
    assert not [name for name in contents(tmp_path / "out") if name.startswith(".")]


def test_numpy_shards_need_only_numpy(gpt2, records, tmp_path):
    shards = corpus.write(gpt2, records, tmp_path / "out")
    ids, starts = (np.load(tmp_path / f"out/shard-00000.{part}.npy") for part in ("ids", "starts"))
    assert [ids[start:end].tolist() for start, end in pairwise(starts)] == rows(shards)
    assert len(ids) == starts[-1]


def test_numpy_shards_have_the_bytes_of_version_1(gpt2, tmp_path):
    """A run that is resumed holds each shard to its recorded checksum."""
    records = save_records(tmp_path / "in.jsonl", ["A red fox.", "안개"])
    written = corpus.write(gpt2, records, tmp_path / "out", eos=50256)
    assert written.manifest["shards"] == corpus.open(SAMPLES / "corpus-1").manifest["shards"]


def test_megatron_files_follow_the_layout_of_its_indexed_dataset(gpt2, tmp_path):
    records = save_records(tmp_path / "in.jsonl", ["a b c", "", "d"])
    corpus.write(gpt2, records, tmp_path / "out", output_format="megatron", eos=50256)
    assert (tmp_path / "out/shard-00000.bin").read_bytes() == struct.pack("<7H", 64, 275, 269, 50256, 50256, 67, 50256)
    assert (tmp_path / "out/shard-00000.idx").read_bytes() == b"".join(
        [
            b"MMIDIDX\0\0" + struct.pack("<QB", 1, 8),  # version 1, uint16
            struct.pack("<QQ", 3, 4),  # sequences, and bounds of documents
            struct.pack("<3i", 4, 1, 2),  # lengths
            struct.pack("<3q", 0, 8, 10),  # offsets in bytes
            struct.pack("<4q", 0, 1, 2, 3),
        ]
    )


def test_the_bytes_do_not_depend_on_threads(gpt2, tmp_path, monkeypatch):
    records = save_records(tmp_path / "in.jsonl", documents(3000))
    for threads in "15":
        monkeypatch.setenv("TOMAK_NUM_THREADS", threads)
        corpus.write(gpt2, records, tmp_path / threads, shard_tokens=50_000)
    assert contents(tmp_path / "1") == contents(tmp_path / "5")


def test_open_checks_the_tokenizer_and_the_files(gpt2, fresh, records, tmp_path):
    out, changed = tmp_path / "out", fresh("gpt2")
    corpus.write(gpt2, records, out)
    changed.enable_truncation(5)
    shards = corpus.open(out, changed, verify=True)
    assert rows(pickle.loads(pickle.dumps(shards))[3:5]) == rows(shards)[3:5]
    with pytest.raises(IndexError):
        shards[150]
    changed.add_tokens(["fox trot"])
    for other in (changed, hub_file("roberta")):
        with pytest.raises(InvalidValueError, match="another tokenizer"):
            corpus.open(out, other)
    with (out / "shard-00000.ids.npy").open("r+b") as file:
        file.seek(200)
        file.write(b"\xff\xff")
    with pytest.raises(FormatError, match=r"shard-00000\.ids\.npy is missing or damaged"):
        corpus.open(out, verify=True)
    for change, message in [({"version": 3}, "upgrade"), ({"shards": [{"files": {"../x": {}}}]}, "damaged")]:
        (out / "manifest.json").write_text(json.dumps(shards.manifest | change))
        with pytest.raises(FormatError, match=message):
            corpus.open(out)
    with pytest.raises(MissingFileError, match="no manifest"):
        corpus.open(tmp_path)


def test_blocks_written_in_python(fresh, records, tmp_path):
    class Shout(tomak.normalizers.Normalizer):
        def normalize(self, normalized):
            normalized.uppercase()

    tokenizer = fresh("gpt2")
    tokenizer.normalizer = Shout()
    shards = corpus.write(tokenizer, records, tmp_path / "out", allow_control_tokens=True)
    assert rows(shards) == tokenizer.encode_ids(TEXTS).tolist()


@pytest.mark.parametrize("version", [1, 2])
def test_the_saved_samples_open(gpt2, version):
    shards = corpus.open(SAMPLES / f"corpus-{version}", gpt2, verify=True)
    assert [gpt2.decode(row, False) for row in shards] == ["A red fox.<|endoftext|>", "안개<|endoftext|>"]


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as exit:
        main(list(map(str, arguments)))
    return exit.value.code, *capsys.readouterr()


@pytest.mark.filterwarnings("always")
def test_the_corpus_command(gpt2, tmp_path, capsys):
    (tmp_path / "a.txt").write_bytes(b"one\ntw\xf6\nthree\n")
    out = tmp_path / "out"  # inside the input folder
    command = ["corpus", "-t", hub_file("gpt2"), "-o", out, tmp_path, "--per", "line", "--eos-token", "<|endoftext|>"]
    code, _, error = run(capsys, *command)
    assert code == 1 and error.count("\n") == 1 and "a.txt, line 2" in error
    for _ in range(2):
        code, output, _ = run(capsys, *command, "--on-error", "skip")
        assert (code, output) == (0, f"{out}: documents 2, tokens 4, shards 1, skipped bad records 1\n")
    assert gpt2.decode_batch(corpus.open(out)) == ["one", "three"]


def test_the_count_command(shared, records, tmp_path, capsys):
    command, text = ["count", "-t", hub_file("bert"), "--special-tokens"], " ".join(TEXTS)
    (tmp_path / "long.txt").write_bytes(text.encode())
    long, each = shared("bert").count(text), int(shared("bert").count(TEXTS).sum())
    assert run(capsys, *command, "--text", "red fox")[:2] == (0, "4\n")
    assert run(capsys, *command, tmp_path / "long.txt", "--no-special-tokens")[1] == f"{long - 2}\n"
    output = run(capsys, *command, tmp_path / "long.txt", records)[1]
    assert output == f"{long}\t{tmp_path}/long.txt\n{each}\t{records}\n{long + each}\ttotal\n"
    result = json.loads(run(capsys, *command, tmp_path, "--json")[1])
    assert (result["tokens"], result["documents"]) == (long + each, 151)
    assert run(capsys, *command, tmp_path / "none")[:2] == (1, "")


@pytest.mark.parametrize(
    ("name", "text", "options", "tokens"),
    [
        ("gpt2", "a<|endoftext|>b", [], 9),
        ("gpt2", "a<|endoftext|>b", ["--allow-control-tokens"], 3),
        ("gpt2", "a<|endoftext|>b", ["--eos"], 10),
        ("bert", "a [SEP]", [], 4),
        ("bert", "a [SEP]", ["--special-tokens", "--eos-token", "[SEP]"], 6),
    ],
)
def test_count_and_corpus_agree(tmp_path, capsys, name, text, options, tokens):
    warnings.simplefilter("always")
    (path := tmp_path / "a.txt").write_text(text)
    for command in (["count", path], ["count", "--text", text], ["corpus", path, "-o", tmp_path / "out"]):
        _, output, error = run(capsys, *command, "-t", HUB[name], *options, "--json")
        assert (json.loads(output)["tokens"], json.loads(output)["control_documents"]) == (tokens, 1)
        assert "1 document holds" in error and ("as that token" in error) == ("--allow-control-tokens" in options)


@pytest.mark.heavy
def test_datasets_opens_parquet_shards(gpt2, records, tmp_path):
    import datasets

    shards = corpus.write(gpt2, records, tmp_path / "out", output_format="parquet", shard_tokens=9000)
    loaded = datasets.load_dataset("parquet", data_dir=shards.folder.as_posix(), cache_dir=str(tmp_path / "cache"))
    assert list(loaded["train"]["input_ids"]) == rows(shards)


@pytest.mark.heavy
def test_a_data_loader_takes_packed_shards(gpt2, records, tmp_path):
    import torch

    shards = corpus.write(gpt2, records, tmp_path / "out", pack=32, shard_tokens=999)
    loaded = torch.cat(list(torch.utils.data.DataLoader(shards, batch_size=8, num_workers=2)))
    assert loaded.dtype == torch.int64 and loaded.tolist() == rows(shards)


def test_bytes_in_a_record_of_a_program_are_never_read_as_base64(gpt2, tmp_path):
    class Word(str):
        pass

    shards = corpus.write(gpt2, iter([{Word("text"): Word("red fox"), "picture": b"\x89PNG"}]), tmp_path / "good")
    assert shards[0].tolist() == gpt2.encode("red fox").ids
    with pytest.raises(tomak.TomakError, match="'text' is missing or null"):
        corpus.write(gpt2, iter([{"text": b"red fox"}]), tmp_path / "bad")
