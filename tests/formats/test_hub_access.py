"""Loading by name, from a mock of the Hub on this machine."""

import hashlib
import json
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants, file_download, hf_hub_download, hf_hub_url

import tomak
from tomak import AutoTokenizer, Tokenizer, models
from tomak.errors import HubError, MissingFileError

TOKEN = "made-up-token"
LOADS = [tomak.load, Tokenizer.from_pretrained, AutoTokenizer.from_pretrained]


def tokenizer_json(word):
    return Tokenizer(models.WordLevel({word: 0})).to_str()


def chat_model(word):
    return {
        "tokenizer.json": tokenizer_json(word),
        "tokenizer_config.json": json.dumps({"eos_token": word, "model_max_length": 7}),
        "chat_template.jinja": f"default {word}",
        "additional_chat_templates/think.jinja": f"think {word}",
        "model.safetensors": "weights",
    }


def assert_whole(tokenizer, word):
    assert (tokenizer.get_vocab(), tokenizer.eos_token, tokenizer.model_max_length) == ({word: 0}, word, 7)
    assert tokenizer.chat_template == {"default": f"default {word}", "think": f"think {word}"}


def digest(value):
    return hashlib.sha1(repr(value).encode()).hexdigest()


class Hub(BaseHTTPRequestHandler):
    def answer(self):
        state, parts = self.server.state, self.path.partition("?")[0].split("/")[1:]
        state.requests.append(self.path)
        if status := state.on_request(self.path):
            return status, "", {}
        _, name, kind, revision, *path = parts[2:] if parts[0] == "api" else parts
        if name not in state.models:
            return 404, "", {"X-Error-Code": "RepoNotFound"}
        revisions = state.models[name]
        if (files := (revisions | {digest(files): files for files in revisions.values()}).get(revision)) is None:
            return 404, "", {"X-Error-Code": "RevisionNotFound"}
        if kind == "revision":
            siblings = [{"rfilename": path} for path in files]
            return 200, json.dumps({"id": f"us/{name}", "sha": digest(files), "siblings": siblings}), {}
        if kind == "tree":
            tree = [
                {"type": "file", "path": path, "size": len(text), "oid": digest(text)} for path, text in files.items()
            ]
            return 200, json.dumps(tree), {}
        if name == "gated" and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, "", {"X-Error-Code": "GatedRepo"}
        if (text := files.get("/".join(path))) is None:
            return 404, "", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": digest(files)}
        return 200, text, {"X-Repo-Commit": digest(files), "ETag": f'"{digest(text)}"'}

    def do_HEAD(self):
        status, text, headers = self.answer()
        if status == "drop":
            return b""
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(text.encode())}).items():
            self.send_header(name, value)
        self.end_headers()
        return text.encode()

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def point_client_at(address, monkeypatch):
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    for module in (constants, file_download):  # older clients keep a copy in the second
        monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    assert hf_hub_url("us/open", "a").startswith(address), "these tests must not reach the real Hub"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Points the client at a running mock and an empty cache. What `on_request` returns replaces an answer."""
    server = HTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    point_client_at(f"http://127.0.0.1:{server.server_port}", monkeypatch)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

    def close():
        server.shutdown()
        server.server_close()

    inner = {f"inner/{name}": text for name, text in chat_model("inner").items()}
    repositories = {
        "open": {"main": chat_model("main") | inner, "old": chat_model("old")},
        "bert": {"main": {"vocab.txt": "[UNK]\n[CLS]\n[SEP]\nRed\n", "added_tokens.json": '{"zorp": 4}'}},
        "gated": {"main": chat_model("gated")},
        "empty": {"main": {}},
    }
    server.state = SimpleNamespace(models=repositories, requests=[], waits=[], on_request=lambda _: None, close=close)
    monkeypatch.setattr(time, "sleep", server.state.waits.append)
    yield server.state
    close()


def test_revision_subfolder_and_token(hub):
    assert Tokenizer.from_pretrained("us/open").get_vocab() == {"main": 0}
    assert Tokenizer.from_pretrained("us/open", "old").get_vocab() == {"old": 0}
    assert tomak.load("us/open", subfolder="inner").get_vocab() == {"inner": 0}
    assert_whole(AutoTokenizer.from_pretrained("us/open", subfolder="inner", local_files_only=True), "inner")
    assert Tokenizer.from_pretrained("us/gated", token=TOKEN).get_vocab() == {"gated": 0}


@pytest.mark.parametrize(
    ("name", "options", "kind", "cause"),
    [
        ("us/gated", {}, HubError, "us/gated is gated.*token"),
        ("us/absent", {}, MissingFileError, "us/absent is neither"),
        ("us/empty", {}, MissingFileError, "us/empty .*tokenizer.json"),
        ("us/open", {"revision": "lost"}, MissingFileError, "no revision 'lost'"),
        ("us/open", {"local_files_only": True}, HubError, "not in the cache"),
        ("not a name", {}, MissingFileError, "not a name"),
    ],
)
def test_a_refusal_names_its_cause(hub, name, options, kind, cause):
    for load in (tomak.load, AutoTokenizer.from_pretrained):
        with pytest.raises(kind, match=cause):
            load(name, **options)


@pytest.mark.parametrize("first", LOADS)
def test_after_any_load_every_load_works_offline(hub, first, monkeypatch):
    first("us/open"), first("us/bert")
    assert not [path for path in hub.requests if "safetensors" in path]
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert_whole(AutoTokenizer.from_pretrained("us/open"), "main")
    assert tomak.load("us/open").get_vocab() == {"main": 0}
    assert AutoTokenizer.from_pretrained("us/bert").encode("zorp") == [1, 4, 2]
    assert tomak.load("us/bert").encode("Red").ids == [1, 3, 2]
    assert hf_hub_download("us/open", "tokenizer.json")


def test_a_cached_model_does_not_wait_for_a_hub_that_is_down(hub):
    tomak.load("us/open")
    hub.on_request = lambda _: 503
    assert_whole(AutoTokenizer.from_pretrained("us/open"), "main")
    hub.close()
    assert_whole(AutoTokenizer.from_pretrained("us/open"), "main")
    assert not hub.waits
    with pytest.raises(HubError, match=r"not in the cache, and the Hub cannot be reached at http://127\.0\.0\.1"):
        tomak.load("us/open", revision="old")
    with pytest.raises(HubError, match=r"force_download .* cannot be reached"):
        AutoTokenizer.from_pretrained("us/open", force_download=True)


@pytest.mark.parametrize("fault", [503, "drop"])
@pytest.mark.parametrize("ending", ["revision/main", "tokenizer_config.json", "think.jinja"])
def test_a_lasting_fault_is_an_error_and_not_a_missing_file(hub, fault, ending):
    hub.on_request = lambda path: path.endswith(ending) and fault
    for options in ({}, {"local_files_only": True}):
        with pytest.raises(HubError, match="not in the cache"):
            AutoTokenizer.from_pretrained("us/open", **options)
    hub.on_request = lambda _: None
    assert_whole(AutoTokenizer.from_pretrained("us/open"), "main")


@pytest.mark.parametrize("fault", [503, "drop"])
def test_the_first_request_is_tried_again(hub, fault):
    hub.on_request = lambda _: len(hub.requests) == 1 and fault
    assert_whole(AutoTokenizer.from_pretrained("us/open"), "main")


def test_a_push_during_a_load_is_seen_by_the_next(hub):
    revisions = hub.models["open"]

    def push(_):
        if len(hub.requests) == 3:
            revisions.update(before=revisions["main"], main=chat_model("new"))

    hub.on_request = push
    assert_whole(AutoTokenizer.from_pretrained("us/open"), "main")
    assert_whole(AutoTokenizer.from_pretrained("us/open", local_files_only=True), "main")
    assert_whole(AutoTokenizer.from_pretrained("us/open"), "new")
    assert_whole(AutoTokenizer.from_pretrained("us/open", local_files_only=True), "new")


def test_a_failed_update_leaves_the_older_commit_for_offline_use(hub):
    tomak.load("us/open")
    hub.models["open"]["main"] = chat_model("new")
    hub.on_request = lambda path: path.endswith("think.jinja") and 503
    with pytest.raises(HubError, match=r"think\.jinja .* 503"):
        tomak.load("us/open")
    assert_whole(AutoTokenizer.from_pretrained("us/open", local_files_only=True), "main")


def test_a_cache_that_another_program_filled(hub):
    hf_hub_download("us/open", "tokenizer.json")
    assert tomak.load("us/open", local_files_only=True).get_vocab() == {"main": 0}
    with pytest.raises(HubError, match=r"tokenizer_config\.json of us/open is not in the cache"):
        AutoTokenizer.from_pretrained("us/open", local_files_only=True)
    for name in (*chat_model(""), "config.json", "special_tokens_map.json", "added_tokens.json"):
        with suppress(huggingface_hub.errors.EntryNotFoundError):
            hf_hub_download("us/open", name)
    assert_whole(AutoTokenizer.from_pretrained("us/open", local_files_only=True), "main")


@pytest.mark.skipif(not hasattr(huggingface_hub, "get_cached_repo_tree"), reason="older clients keep no list of files")
def test_a_model_that_was_downloaded_whole(hub):
    api = huggingface_hub.HfApi()
    assert api.endpoint.startswith("http://127.0.0.1")
    api.snapshot_download("us/open")
    assert_whole(AutoTokenizer.from_pretrained("us/open", local_files_only=True), "main")


def test_a_hub_that_never_answers_is_waited_for_once(hub, monkeypatch):
    AutoTokenizer.from_pretrained("us/open")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_client_at(f"http://127.0.0.1:{silent.getsockname()[1]}", monkeypatch)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
        assert_whole(AutoTokenizer.from_pretrained("us/open"), "main")
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_a_cached_branch_asks_once_and_a_cached_commit_never(hub):
    tomak.load("us/open")
    hub.requests.clear()
    assert_whole(AutoTokenizer.from_pretrained("us/open", revision=digest(hub.models["open"]["main"])), "main")
    assert not hub.requests
    assert_whole(AutoTokenizer.from_pretrained("us/open"), "main")
    assert len(hub.requests) == 1


def test_force_download_mends_a_damaged_cache(hub):
    tomak.load("us/open")
    Path(hf_hub_download("us/open", "tokenizer_config.json")).write_text("{}")
    assert_whole(AutoTokenizer.from_pretrained("us/open", force_download=True), "main")


def test_only_load_leaves_truncation_and_padding_off(tmp_path):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "[PAD]": 1}))
    tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(2)
    tokenizer.enable_padding(length=2, pad_id=1)
    tokenizer.save(path := tmp_path / "tokenizer.json")
    for each in (Tokenizer.from_file(path), Tokenizer.from_pretrained(tmp_path)):
        assert (each.encode("a").ids, each.encode("a a a").ids) == ([0, 1], [0, 0])
    for each in (tomak.load(path), tomak.load(tmp_path)):
        assert (each.encode("a").ids, each.encode("a a a").ids) == ([0], [0, 0, 0])
