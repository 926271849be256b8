"""Loading by name, from a mock of the Hub on this machine."""

import hashlib
import json
import re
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
from support.gguf_files import byte_level, gguf_bytes

import tomak
from tomak import AutoTokenizer, Tokenizer, models
from tomak.errors import FormatError, HubError, MissingFileError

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
        headers = {"X-Repo-Commit": digest(files), "ETag": f'"{digest(text)}"'}
        if state.serves_ranges and (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            part = text[int(asked[1]) : int(asked[2]) + 1]
            return 206, part, headers | {"Content-Range": f"bytes {asked[1]}-{asked[2]}/{len(text)}"}
        return 200, text, headers

    def do_HEAD(self):
        status, text, headers = self.answer()
        if status == "drop":
            return b""
        self.send_response(status)
        body = text if isinstance(text, bytes) else text.encode()
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.server.state.sent += len(body := self.do_HEAD())
        with suppress(ConnectionError):  # a reader may have all that it needs
            self.wfile.write(body)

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
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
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
    server.state.sent, server.state.serves_ranges = 0, True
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


def gguf_model(length=7, notes=0, weights=0):
    header = gguf_bytes(byte_level(**{"llama.context_length": length, "general.notes": "x" * notes}))
    return {"main": {"Q4/m.gguf": header + bytes(weights), "tokenizer.json": "not to be fetched"}}


def from_gguf(name="us/quantized", **options):
    return AutoTokenizer.from_pretrained(name, **{"gguf_file": "Q4/m.gguf"} | options)


def test_only_the_header_of_a_gguf_file_is_fetched_and_only_once(hub):
    hub.models["quantized"] = gguf_model(notes=1_200_000, weights=6_000_000)
    assert from_gguf().encode("ab ab") == [256, 257]
    assert 1_200_000 < hub.sent < 2_400_000
    assert not any("tokenizer.json" in path for path in hub.requests)
    assert huggingface_hub.try_to_load_from_cache("us/quantized", "Q4/m.gguf") is None
    hub.requests.clear()
    assert from_gguf().model_max_length == 7 and len(hub.requests) == 1
    assert from_gguf(local_files_only=True).model_max_length == 7 and len(hub.requests) == 1
    hub.close()
    assert from_gguf().model_max_length == 7 and not hub.waits


def test_a_kept_header_gives_way_to_a_new_commit_and_to_damage(hub, tmp_path):
    for length in (7, 8):
        hub.models["quantized"] = gguf_model(length)
        assert from_gguf().model_max_length == from_gguf(local_files_only=True).model_max_length == length
    for kept in (tmp_path / "assets").rglob("*.gguf"):
        kept.write_bytes(kept.read_bytes()[:99])
    with pytest.raises(HubError, match=r"Q4/m\.gguf of us/quantized is not in the cache"):
        from_gguf(local_files_only=True)
    assert from_gguf().model_max_length == 8


def test_a_gguf_file_from_a_server_without_ranges_or_from_the_clients_cache(hub):
    hub.models["quantized"], hub.serves_ranges = gguf_model(notes=1_200_000), False
    assert from_gguf(subfolder="Q4", gguf_file="m.gguf").model_max_length == 7
    hub.models["whole"] = gguf_model(9)
    hf_hub_download("us/whole", "Q4/m.gguf")
    assert from_gguf("us/whole", local_files_only=True).model_max_length == 9


def test_failures_to_fetch_a_gguf_file_name_the_way_out(hub):
    hub.models |= {"quantized": gguf_model(), "gated": gguf_model(), "blank": {"main": {"Q4/m.gguf": b"<html>"}}}
    with pytest.raises(MissingFileError, match=r"has no Q8\.gguf\. It has Q4/m\.gguf"):
        from_gguf(gguf_file="Q8.gguf")
    with pytest.raises(HubError, match="gated"):
        from_gguf("us/gated")
    assert from_gguf("us/gated", token=TOKEN).model_max_length == 7
    with pytest.raises(FormatError, match="does not begin with GGUF"):
        from_gguf("us/blank")
    hub.on_request = lambda path: 503 if path.endswith(".gguf") else None
    with pytest.raises(HubError, match="status 503"):
        from_gguf()


def test_load_takes_a_gguf_file_as_a_keyword_or_after_the_name(hub):
    hub.models["quantized"] = gguf_model()
    assert tomak.load("us/quantized", gguf_file="Q4/m.gguf").encode("ab").ids == [256]
    assert tomak.load("us/quantized/Q4/m.gguf").encode("ab").ids == [256]
