"""Runs are stopped in forked children, by real signals and a real limit on writing."""

import gzip
import io
import itertools
import json
import os
import resource
import signal
import sys
import threading
from pathlib import Path

import pytest
from support.corpus_helpers import contents, divide_finely, documents, save_records

import tomak
from tomak import corpus
from tomak._support.outputs import LOCK, locked
from tomak.corpus import batches
from tomak.errors import FileError, FormatError, InvalidValueError

pytestmark = pytest.mark.filterwarnings("ignore:Skipped", "ignore:.*control token", "ignore:.*fork")


@pytest.fixture(scope="module")
def tokenizer():
    small = tomak.Tokenizer(tomak.models.BPE())
    small.pre_tokenizer = tomak.pre_tokenizers.ByteLevel()
    alphabet = tomak.pre_tokenizers.ByteLevel.alphabet()
    trainer = tomak.trainers.BpeTrainer(vocab_size=280, initial_alphabet=alphabet, special_tokens=["</s>"])
    small.train_from_iterator(documents(50), trainer)
    return small


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    divide_finely(monkeypatch.setattr)
    (folder := tmp_path / "in").mkdir()
    records = save_records(folder / "a.jsonl", [*documents(40), None, *documents(40, 1), None])
    (folder / "b.txt").write_text(" ".join(documents(60, 2)), encoding="utf-8")
    (folder / "c.jsonl.gz").write_bytes(gzip.compress(records.read_bytes()))
    return folder


@pytest.fixture
def write(tokenizer, inputs):
    usual = {"inputs": inputs, "eos": "</s>", "shard_tokens": 6000, "on_error": "skip"}
    return lambda folder, **options: corpus.write(tokenizer, folder=folder, **usual | options)


def in_child(work):
    """The child's exit code: 0, minus a signal's number, 1 for a FileError, or 130 for Ctrl-C."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code = 2
    try:
        work()
        code = 0
    except (FileError, KeyboardInterrupt) as error:
        code = 130 if isinstance(error, KeyboardInterrupt) else 1
    finally:
        os._exit(code)


def stopped(work, rename, sent=signal.SIGKILL):
    """A lasting change is a rename or a line of the journal. A signal before each in turn meets every state."""

    def run():
        calls, replace, open = itertools.count(), Path.replace, Path.open

        def counted(*arguments):
            if next(calls) == rename:
                os.kill(os.getpid(), sent)
            return replace(*arguments)

        def appending(path, mode="r", *others, **options):
            if mode == "ab" and next(calls) == rename:
                with open(path, mode) as journal:
                    journal.write(b'\n{"number": ')
                os.kill(os.getpid(), sent)
            return open(path, mode, *others, **options)

        Path.replace, Path.open = counted, appending
        signal.signal(signal.SIGINT, signal.default_int_handler)
        work()

    return in_child(run)


@pytest.mark.parametrize(
    "options",
    [{}, {"pack": 100, "output_format": "megatron"}, {"output_format": "parquet"}, {"overwrite": True, "pack": 77}],
    ids=str,
)
def test_a_kill_at_any_step_ends_in_the_same_bytes(write, tmp_path, options):
    assert write(tmp_path / "whole", **options).manifest["skipped"] == {"bad_records": 4}
    for step in itertools.count():
        out = tmp_path / str(step)
        if (code := stopped(lambda out=out: write(out, **options), step)) == 0:
            break
        assert code == -signal.SIGKILL
        write(out, **options)
        assert contents(out) == contents(tmp_path / "whole")
    assert step > 8


@pytest.mark.parametrize("overwrite", [False, True])
def test_ctrl_c_and_then_only_the_rest_is_encoded(write, tmp_path, monkeypatch, overwrite):
    encoded, encode = [], batches.Job.encode
    monkeypatch.setattr(batches.Job, "encode", lambda job, item: encoded.append(item[0]) or encode(job, item))
    write(tmp_path / "whole")
    everything = encoded.copy()
    assert stopped(lambda: write(tmp_path / "out"), 9, signal.SIGINT) == 130
    with pytest.raises(FormatError, match="unfinished"):
        corpus.open(tmp_path / "out")
    encoded.clear()
    write(tmp_path / "out", overwrite=overwrite)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert 0 < len(encoded) < len(everything) and encoded == everything[-len(encoded) :]


@pytest.mark.parametrize("format", ["numpy", "megatron", "parquet"])
def test_a_failed_write_leaves_whole_shards_to_go_on_from(write, tmp_path, format):
    shards = write(tmp_path / "whole", output_format=format).manifest["shards"]
    largest = max(file["bytes"] for shard in shards for file in shard["files"].values())

    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest - 1, largest - 1))
        write(tmp_path / "out", output_format=format)

    assert in_child(with_little_room) == 1
    assert not list((tmp_path / "out").glob(".*"))
    write(tmp_path / "out", output_format=format)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


@pytest.mark.parametrize("finished", [False, True])
def test_other_work_is_never_mixed_in(write, inputs, tmp_path, shared, finished):
    out = tmp_path / "out"
    stopped(lambda: write(out), -1 if finished else 9)
    before = contents(out)
    before.pop(LOCK, None)  # a killed run leaves the file, but not the lock on it
    with pytest.raises(InvalidValueError, match=r"pack was None and is now 8.*--overwrite"):
        write(out, pack=8)
    with pytest.raises(InvalidValueError, match="the tokenizer was another"):
        corpus.write(shared("gpt2"), inputs, out)
    (inputs / "d.txt").write_text("new")
    with pytest.raises(InvalidValueError, match=r"d\.txt now stands"):
        write(out)
    (inputs / "b.txt").write_bytes((inputs / "b.txt").read_bytes().replace(b"fox", b"owl"))
    with pytest.raises(InvalidValueError, match=r"b\.txt has changed"):
        write(out)
    assert contents(out) == before

    (out / "notes.txt").write_text("mine")
    write(out, overwrite=True, output_format="megatron")
    write(tmp_path / "whole", output_format="megatron")
    assert contents(out) == contents(tmp_path / "whole") | {"notes.txt": b"mine"}


def test_a_failed_overwrite_keeps_the_old_shards(write, tmp_path):
    before = contents(write(tmp_path / "out").folder)
    with pytest.raises(FormatError):
        write(tmp_path / "out", overwrite=True, on_error="error", shard_tokens=10**6)
    assert contents(tmp_path / "out") == before


def test_folders_in_use_are_refused(write, tmp_path):
    with pytest.raises(InvalidValueError, match="not empty"):
        write(tmp_path, inputs=tmp_path / "in/b.txt")
    with locked(tmp_path / "out"), pytest.raises(FileError, match="Another run"):
        write(tmp_path / "out")


@pytest.mark.parametrize("name", ["inputs.jsonl", "manifest.json", "unfinished.json", "shard-00000.ids.npy"])
def test_overwrite_spares_a_file_that_tomak_did_not_write(write, tmp_path, name):
    (out := tmp_path / "out").mkdir()
    mine = save_records(out / name, ["mine"])
    before = contents(out)
    with pytest.raises(FileError, match=f"{name} was not written by"):
        write(out, overwrite=True)
    with pytest.raises(FileError, match=f"{name} is an input"):
        write(out, inputs=mine, overwrite=True)
    assert contents(out) == before


def test_overwrite_removes_only_the_shards_on_record(write, tmp_path):
    write(out := tmp_path / "out")
    (out / "shard-00000.train.parquet").write_text("mine")
    with pytest.raises(FileError, match=r"inputs\.jsonl is an input"):
        write(out, inputs=f"file://{out}/inputs.jsonl", field="path", overwrite=True)
    write(out, overwrite=True, output_format="megatron")
    write(tmp_path / "whole", output_format="megatron")
    assert contents(out) == contents(tmp_path / "whole") | {"shard-00000.train.parquet": b"mine"}


def test_a_kill_while_overwriting_leaves_nothing_of_the_old_run(write, tmp_path):
    write(tmp_path / "whole", output_format="megatron")
    for step in range(5):
        write(out := tmp_path / str(step))
        assert stopped(lambda out=out: write(out, overwrite=True, output_format="megatron"), step) == -signal.SIGKILL
        write(out, overwrite=True, output_format="megatron")
        assert contents(out) == contents(tmp_path / "whole")


def test_overwrite_replaces_a_manifest_that_was_cut_short(write, tmp_path):
    before = contents(write(out := tmp_path / "out").folder)
    (out / "manifest.json").write_bytes(before["manifest.json"][:200])
    write(out, overwrite=True)
    assert contents(out) == before


def test_damaged_shards_are_mended(write, tmp_path):
    before = contents(write(out := tmp_path / "out").folder)
    (out / "shard-00001.ids.npy").write_bytes(before["shard-00001.ids.npy"][::-1])
    (out / "shard-00002.starts.npy").unlink()
    write(out)
    assert contents(out) == before


def test_damaged_totals_are_mended(write, tmp_path):
    finished = write(out := tmp_path / "out")
    before = contents(out)
    (out / "manifest.json").write_text(json.dumps(finished.manifest | {"skipped": None}))
    write(out)
    assert contents(out) == before


def test_a_pipe_resumes_only_with_the_same_text(write, inputs, tmp_path, monkeypatch):
    data = (inputs / "a.jsonl").read_bytes() * 3

    def piped(data, folder):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        write(tmp_path / folder, inputs="-")

    piped(data, "whole")
    assert stopped(lambda: piped(data, "out"), 8) == -signal.SIGKILL
    with pytest.raises(InvalidValueError, match="gives another shard-00000"):
        piped(data.replace(b"fox", b"owl"), "out")
    piped(data, "out")
    with pytest.raises(InvalidValueError, match="another run"):
        piped(data * 2, "out")
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_many_cores_read_units_at_once_and_write_the_same_bytes(write, tmp_path, monkeypatch):
    monkeypatch.setenv("TOMAK_NUM_THREADS", "2")
    write(tmp_path / "few", validation=0.3)
    read, meeting = batches.Job.read, threading.Barrier(3, timeout=60)

    def read_together(job, number, *rest):
        if number < meeting.parties:
            meeting.wait()
        yield from read(job, number, *rest)

    monkeypatch.setattr(batches.Job, "read", read_together)
    monkeypatch.setattr(batches, "MOST_AHEAD", 1)
    monkeypatch.setenv("TOMAK_NUM_THREADS", "12")
    write(tmp_path / "many", validation=0.3)
    few, many = (
        {path.relative_to(run): path.read_bytes() for path in run.rglob("*.*")}
        for run in (tmp_path / "few", tmp_path / "many")
    )
    assert few == many and len(few) > 10


def test_many_readers_report_the_first_fault_and_leave_no_thread(write, tmp_path, monkeypatch):
    monkeypatch.setenv("TOMAK_NUM_THREADS", "32")
    monkeypatch.setattr(batches, "MOST_AHEAD", 1)
    threads = threading.active_count()
    with pytest.raises(FormatError, match=r"a\.jsonl, line 41:"):
        write(tmp_path / "out", on_error="error")
    assert threading.active_count() <= threads
