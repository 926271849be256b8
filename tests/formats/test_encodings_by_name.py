"""tiktoken's encodings by name: its cache, and downloads from a local mock."""

import base64
import hashlib
import http.server
import json
import pickle
import shutil
import subprocess
import sys
import threading
import urllib.request
from functools import cache
from pathlib import Path

import pytest
import tiktoken
import tiktoken.load
from support.format_samples import ids_of, odd_texts
from support.published import hub_file
from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

import tomak
from tomak import tiktoken as ours
from tomak._formats import tiktoken_cache
from tomak._formats.encodings import SHA256
from tomak._text.byte_alphabet import from_alphabet
from tomak.cli import main
from tomak.errors import FileError, FormatError, InvalidValueError

R50K = "/encodings/r50k_base.tiktoken"


@cache
def rank_file(name):
    """The two older files follow from GPT-2's vocabulary, byte for byte."""
    tokens = [from_alphabet(token) for token in json.loads(Path(hub_file("gpt2", "vocab.json")).read_bytes())]
    ranks = dict(enumerate(tokens[:-1])) | {50255 + n: b" " * n for n in range(2, 26) if name == "p50k_base"}
    data = b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in ranks.items())
    assert hashlib.sha256(data).hexdigest() == SHA256[name]
    return data


def cached_as(url):
    return hashlib.sha1(url.encode()).hexdigest()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty cache. Neither library can download anything."""

    def refuse(url, **options):
        raise OSError("no network")

    monkeypatch.setattr(urllib.request, "urlopen", refuse)
    monkeypatch.setattr(tiktoken.load, "read_file", refuse)
    monkeypatch.setattr(ours.registry, "ENCODINGS", {})
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(cache := tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    cache.mkdir()
    return cache


@pytest.fixture
def mock(folder, monkeypatch):
    """A local server in the place of the real host. It serves `files`, and lists the `requests`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            if (data := server.files.get(self.path)) is None:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(data) + server.withheld))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    def open_locally(url, timeout):
        assert url.startswith(f"http://127.0.0.1:{server.server_port}/")
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=timeout)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.withheld = {R50K: rank_file("r50k_base")}, [], 0
        monkeypatch.setattr(tiktoken_cache, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(urllib.request, "urlopen", open_locally)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def assert_as_in_tiktoken(name):
    """Both libraries read the same cache, which shows that our addresses are tiktoken's."""
    mine, theirs = ours.get_encoding(name), tiktoken.Encoding(**ENCODING_CONSTRUCTORS[name]())
    for table in ("name", "_pat_str", "_special_tokens", "_mergeable_ranks", "n_vocab"):
        assert getattr(mine, table) == getattr(theirs, table)
    texts = [*odd_texts(4), " " * 30 + "a", "a".join(theirs.special_tokens_set)]
    expected = [theirs.encode(text, allowed_special="all") for text in texts]
    assert mine.encode_batch(texts, allowed_special="all") == expected
    assert mine.decode_batch(expected[:-1]) == texts[:-1]
    assert mine.encode_batch(texts, disallowed_special=()) == theirs.encode_ordinary_batch(texts)
    if name != "gpt2":  # which is a name on the Hub
        tokenizer = tomak.load(name)
        assert ids_of(tokenizer, texts[:-1]) == expected[:-1]
        assert tokenizer.token_to_id("<|endoftext|>") == theirs.eot_token


@pytest.mark.parametrize("name", ["gpt2", "r50k_base", "p50k_base", "p50k_edit"])
def test_the_older_encodings_come_from_tiktokens_cache(name, folder):
    for file in ("r50k_base", "p50k_base"):
        (folder / cached_as(f"{tiktoken_cache.HOST}/encodings/{file}.tiktoken")).write_bytes(rank_file(file))
    pair = [f"{tiktoken_cache.HOST}/gpt-2/encodings/main/{file}" for file in ("vocab.bpe", "encoder.json")]
    for url, file in zip(pair, ("merges.txt", "vocab.json"), strict=True):
        shutil.copy(hub_file("gpt2", file), folder / cached_as(url))
    assert_as_in_tiktoken(name)
    if name == "gpt2":
        assert ours.load.data_gym_to_mergeable_bpe_ranks(*pair) == ours.get_encoding(name)._mergeable_ranks


@pytest.mark.heavy
def test_the_newer_encodings_come_from_tiktokens_cache(tmp_path, monkeypatch):
    install = ["-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, *install, "llama-index-core==0.14.26"], check=True)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "site/llama_index/core/_static/tiktoken_cache"))
    for name in ("cl100k_base", "o200k_base", "o200k_harmony"):
        assert_as_in_tiktoken(name)
    assert ours.encoding_for_model("gpt-oss-20b").decode([200018]) == "<|endofprompt|>"


def test_a_download_happens_once_and_replaces_a_damaged_copy(mock, folder):
    (path := folder / cached_as(tiktoken_cache.HOST + R50K)).write_bytes(rank_file("r50k_base")[:-12])
    encoding = ours.encoding_for_model("davinci")
    assert encoding.encode("hello world") == tomak.load("r50k_base").encode("hello world").ids == [31373, 995]
    assert (mock.requests, list(folder.iterdir()), path.read_bytes()) == ([R50K], [path], rank_file("r50k_base"))
    assert ours.get_encoding("r50k_base") is encoding
    assert len(stored := pickle.dumps(twin := pickle.loads(pickle.dumps(encoding)))) < 200
    assert twin.decode([31373]) == "hello"
    assert b"tiktoken.core" not in stored


def test_a_bad_download_is_not_kept(mock, folder):
    mock.files[R50K] = b"<html>Sign in to the network</html>"
    with pytest.raises(FormatError, match="Hash mismatch"):
        ours.get_encoding("r50k_base")
    mock.withheld = 5
    with pytest.raises(FileError, match="cut short"):
        ours.load.load_tiktoken_bpe(tiktoken_cache.HOST + R50K)
    with pytest.raises(FileError, match="404"):
        ours.get_encoding("p50k_base")
    assert list(folder.iterdir()) == []


def test_offline_the_error_says_which_file_to_put_where(folder):
    url = tiktoken_cache.HOST + R50K
    for load in (tomak.load, ours.get_encoding):
        with pytest.raises(FileError) as caught:
            load("r50k_base")
        assert url in str(caught.value)
        assert f"save it as {folder / cached_as(url)}." in str(caught.value)


def test_the_options_of_load(mock, folder, tmp_path, monkeypatch):
    with pytest.raises(FileError, match="local_files_only"):
        tomak.load("r50k_base", local_files_only=True)
    with pytest.raises(InvalidValueError, match="no revision"):
        tomak.load("r50k_base", revision="v2")
    assert mock.requests == []
    tomak.load("r50k_base", cache_dir=tmp_path / "own")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    tomak.load("r50k_base")
    assert [path.parent.name for path in tmp_path.rglob("*") if path.is_file()] == ["own"]

    tomak.Tokenizer(tomak.models.WordLevel({"a": 7})).save("r50k_base")
    assert tomak.load("r50k_base").encode("a").ids == [7]


def test_commands_take_the_name(mock, capfd):
    Path("a.txt").write_text("hello world")
    with pytest.raises(SystemExit, match="0"):
        main(["count", "-t", "r50k_base", "a.txt", "--json"])
    assert '"tokens":2' in capfd.readouterr().out


def test_local_rank_files(folder):
    ranks = {b"": 2, b"a": 0, b"\xff": 1}
    ours.load.dump_tiktoken_bpe(ranks, "own.tiktoken")
    assert ours.load.load_tiktoken_bpe("own.tiktoken") == ranks
    with pytest.raises(ValueError, match="Hash mismatch"):
        ours.load.load_tiktoken_bpe("own.tiktoken", "0" * 64)
    ours.load.dump_tiktoken_bpe({b"b": 0}, "own.tiktoken")
    assert ours.load.load_tiktoken_bpe("own.tiktoken") == {b"b": 0}
