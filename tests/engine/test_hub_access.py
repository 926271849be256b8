"""Loading by name, from a mock of the Hub on this machine."""

import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants, file_download, hf_hub_url

import tomak
from tomak import AutoTokenizer, Tokenizer, models
from tomak.errors import HubError, MissingFileError

TOKEN = "made-up-token"


def tokenizer_json(word):
    return Tokenizer(models.WordLevel({word: 0})).to_str().encode()


FILES = {
    "/us/open/resolve/main/tokenizer.json": tokenizer_json("main"),
    "/us/open/resolve/old/tokenizer.json": tokenizer_json("old"),
    "/us/open/resolve/main/inner/tokenizer.json": tokenizer_json("inner"),
    "/us/partly/resolve/main/tokenizer_config.json": b"{}",
    "/us/gated/resolve/main/tokenizer.json": tokenizer_json("gated"),
}


class Hub(BaseHTTPRequestHandler):
    is_down = False

    def do_HEAD(self):
        _, _, repository, _, revision, *_ = [*self.path.split("/"), "", "", "", ""]
        body, headers = FILES.get(self.path, b""), {"X-Repo-Commit": revision.encode().hex().ljust(40, "0")}
        if self.is_down:
            status, body, headers = 503, b"", {}
        elif repository == "gated" and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            status, body, headers = 401, b"", {"X-Error-Code": "GatedRepo"}
        elif body:
            status, headers["ETag"] = 200, f'"{self.path.encode().hex()}"'
        elif repository not in ("open", "gated", "empty", "partly"):
            status, headers = 404, {"X-Error-Code": "RepoNotFound"}
        else:
            status, headers["X-Error-Code"] = 404, "RevisionNotFound" if revision == "lost" else "EntryNotFound"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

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
def close_hub(monkeypatch, tmp_path):
    """Points the client at a running mock and an empty cache. Calling the result takes the mock down."""
    server = HTTPServer(("127.0.0.1", 0), Hub)
    address = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    point_client_at(address, monkeypatch)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("the client waits to try again"))

    def close():
        server.shutdown()
        server.server_close()

    yield close
    close()


def test_revision_subfolder_and_token(close_hub):
    assert Tokenizer.from_pretrained("us/open").get_vocab() == {"main": 0}
    assert Tokenizer.from_pretrained("us/open", "old").get_vocab() == {"old": 0}
    assert tomak.load("us/open", subfolder="inner").get_vocab() == {"inner": 0}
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
def test_a_refusal_names_its_cause(close_hub, name, options, kind, cause):
    for load in (tomak.load, AutoTokenizer.from_pretrained):
        with pytest.raises(kind, match=cause):
            load(name, **options)


@pytest.mark.parametrize("load", [tomak.load, AutoTokenizer.from_pretrained])
def test_cached_files_need_no_network(close_hub, load, monkeypatch):
    load("us/open")
    monkeypatch.setattr(Hub, "is_down", True)
    assert load("us/open").get_vocab() == {"main": 0}
    close_hub()
    assert load("us/open").get_vocab() == load("us/open", local_files_only=True).get_vocab() == {"main": 0}
    with pytest.raises(HubError, match=r"not in the cache, and the Hub cannot be reached at http://127\.0\.0\.1"):
        load("us/open", revision="old")


def test_without_the_hub_an_error_says_that_the_cache_was_not_enough(close_hub):
    tomak.load("us/open")
    with pytest.raises(MissingFileError, match=r"SentencePiece model\.$"):
        AutoTokenizer.from_pretrained("us/partly")
    close_hub()
    with pytest.raises(MissingFileError, match="Only the cache was searched: the Hub cannot be reached"):
        AutoTokenizer.from_pretrained("us/partly")
    with pytest.raises(HubError, match=r"force_download .* cannot be reached"):
        AutoTokenizer.from_pretrained("us/open", force_download=True)


def test_a_hub_that_never_answers_is_waited_for_once(close_hub, monkeypatch):
    AutoTokenizer.from_pretrained("us/open")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_client_at(f"http://127.0.0.1:{silent.getsockname()[1]}", monkeypatch)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
        assert AutoTokenizer.from_pretrained("us/open").get_vocab() == {"main": 0}
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_a_cached_commit_asks_nothing(close_hub, monkeypatch):
    tomak.load("us/open")
    requests = []
    monkeypatch.setattr(Hub, "log_request", lambda handler, *_: requests.append(handler.path))
    assert tomak.load("us/open", revision=b"main".hex().ljust(40, "0")).get_vocab() == {"main": 0}
    assert not requests
