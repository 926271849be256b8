"""A real Ray cluster that stays on the loopback interface: a head that does no work, and two worker nodes."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from itertools import islice

import pytest
from support.chat_corpora import chatml, chats, save_lines
from support.corpus_helpers import contents, documents, save_records
from support.published import hub_file

from tomak import corpus
from tomak._documents import units
from tomak.cli import main
from tomak.corpus import _ray, _sharder
from tomak.corpus.word_counting import count_on_cluster
from tomak.errors import FileError, FormatError, InvalidValueError
from tomak.trainers.counting import count_words

pytestmark = pytest.mark.heavy

QUIET = {
    # Despite its name, this makes Ray use 127.0.0.1 on Linux too, and not probe a public address to find its own.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "disabled",
}


@pytest.fixture(scope="module")
def cluster():
    assert "ray" not in sys.modules, "Ray reads its environment when it is imported"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in QUIET.items():
            patch.setenv(name, value)
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # Even with the dashboard and usage statistics off, this server asks cloud metadata addresses where it is.
        patch.setattr(Node, "start_api_server", lambda node, **_: setattr(node, "_webui_url", ""))
        cluster = Cluster(enable_token_auth=False)
        # With no TPU to describe, Ray does not ask Google's metadata server either.
        node = {"node_ip_address": "127.0.0.1", "include_dashboard": False, "resources": {"TPU": 0}}
        try:
            quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
            cluster.add_node(num_cpus=0, no_monitor=True, _system_config=quick, **node)
            for _ in range(2):
                cluster.add_node(num_cpus=1, **node)
            assert cluster.address.startswith("127.0.0.1:")
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(units, "UNIT_SIZE", 30_000)
    (folder := tmp_path / "in").mkdir()
    save_records(folder / "a.jsonl", documents(2000))
    (folder / "b.txt").write_text(" ".join(documents(300, 1)), encoding="utf-8")
    return folder


def test_word_counts_are_those_of_a_local_run(cluster, shared, inputs):
    here = count_words(shared("gpt2").to_pipeline(), corpus.read_documents(inputs))
    there = count_on_cluster(shared("gpt2"), inputs, None, cluster.address)
    assert len(here) > 10 and there.most_common() == here.most_common()


@pytest.mark.parametrize("recipe", ["byte-bpe", "sentencepiece-bpe"])
def test_the_train_command_learns_the_tokenizer_of_a_local_run(cluster, inputs, tmp_path, recipe):
    for name, where in [("here", []), ("there", ["--ray", cluster.address])]:
        with pytest.raises(SystemExit, match="0"):
            main(["train", "--recipe", recipe, "--vocab-size", "320", "-o", str(tmp_path / name), *where, str(inputs)])
    assert (tmp_path / "there/tokenizer.json").read_bytes() == (tmp_path / "here/tokenizer.json").read_bytes()


def test_the_command_writes_the_bytes_of_a_local_run(cluster, shared, inputs, tmp_path):
    corpus.write(shared("gpt2"), inputs, tmp_path / "here", eos=50256, pack=128)
    command = ["corpus", "-t", hub_file("gpt2"), "-o", "there", "in", "--eos-token", "<|endoftext|>", "--pack", "128"]
    subprocess.run([sys.executable, "-m", "tomak", *command, "--ray", cluster.address], cwd=tmp_path, check=True)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_chats_have_the_bytes_of_a_local_run(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(units, "UNIT_SIZE", 10_000)
    path = save_lines(tmp_path / "a.jsonl", chats(150))
    for name, ray in [("here", None), ("there", cluster.address)]:
        corpus.write(chatml(), path, tmp_path / name, chat=True, pack=1024, ray=ray)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_workers_wait_for_their_results_to_be_taken(cluster, tmp_path):
    def count(folder, name):
        for number in range(100):
            (folder / f"{name}-{number}").touch()
            yield number

    with closing(_ray.spread(cluster.address, count, tmp_path, [("a",), ("b",)])) as results:
        taken = []
        for number in islice(results, 100):
            taken.append(number)
            assert len(list(tmp_path.glob("a-*"))) <= len(taken) + _ray.MOST_AHEAD + 1
        assert len(list(tmp_path.glob("b-*"))) <= _ray.MOST_AHEAD + 1
        assert taken + list(results) == [*range(100)] * 2


def test_a_unit_that_is_run_again_gets_the_core_of_a_later_one(cluster, tmp_path, monkeypatch):
    def count(folder, name):
        if name == "a" and not (folder / "lost").exists():
            (folder / "lost").touch()
            os._exit(1)
        yield from (number for number in range(40))  # Ray needs `send`

    monkeypatch.setattr(_ray, "_PATIENCE", 2)
    assert list(_ray.spread(cluster.address, count, tmp_path, [(name,) for name in "abcd"])) == [*range(40)] * 4


def test_a_workers_error_arrives_as_it_is(cluster, shared, inputs, tmp_path):
    (inputs / "c.jsonl").write_text('{"text": "a"}\n{"text"\n')
    with pytest.raises(FormatError, match=r"^\S*c\.jsonl, line 2: not valid JSON"):
        corpus.write(shared("gpt2"), inputs, tmp_path / "out", ray=cluster.address)


def test_a_worker_node_is_killed_in_the_middle(cluster, shared, inputs, tmp_path, monkeypatch):
    corpus.write(shared("gpt2"), inputs, tmp_path / "here", shard_tokens=20_000)
    add = _sharder.Sharder.add

    def add_and_kill(sharder, batch):
        if batch.place == (1, 0):
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
        return add(sharder, batch)

    monkeypatch.setattr(_sharder.Sharder, "add", add_and_kill)
    monkeypatch.setattr("tomak.corpus._writing._WRITE_DEPTH", 0)  # so that most units are yet to come
    corpus.write(shared("gpt2"), inputs, tmp_path / "there", shard_tokens=20_000, ray=cluster.address)
    assert len(cluster.worker_nodes) == 1
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_a_wrong_address_fails_at_once(cluster, shared, inputs, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(FileError, match="No Ray cluster answers"):
            corpus.write(shared("gpt2"), inputs, tmp_path / "out", ray=f"127.0.0.1:{deaf.getsockname()[1]}")
    with pytest.raises(InvalidValueError, match="HOST:PORT"):
        corpus.write(shared("gpt2"), inputs, tmp_path / "out", ray="local")
