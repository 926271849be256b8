"""`push_to_hub`, to a mock of the Hub on this machine."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants

import tomak

TOKEN, COMMIT = "made-up-token", "1" * 40


class Hub(BaseHTTPRequestHandler):
    def send(self, status, data=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(data)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_GET(self):
        if (data := self.server.state.files.get(self.path.rpartition("/")[2])) is None:
            return self.send(404, X_Error_Code="EntryNotFound")
        return self.send(200, data, X_Repo_Commit=COMMIT, ETag='"card"')

    do_HEAD = do_GET

    def do_POST(self):
        state, answer = self.server.state, {}
        lines = list(map(json.loads, self.rfile.read(int(self.headers["Content-Length"])).splitlines()))
        if self.path == "/api/validate-yaml":
            return self.send(200, b"{}")
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.send(401)
        state.posts[self.path] = lines[0]
        if self.path == "/api/repos/create":
            answer = {"url": f"{state.address}/us/{lines[0]['name']}"}
        elif "/preupload/" in self.path:
            answer = {"files": [each | {"uploadMode": "regular", "shouldIgnore": False} for each in lines[0]["files"]]}
        elif "/commit/" in self.path:
            state.files |= {line["value"]["path"]: base64.b64decode(line["value"]["content"]) for line in lines[1:]}
            answer = {"commitUrl": f"{state.address}/us/words/commit/{COMMIT}", "commitOid": COMMIT}
            answer["pullRequestUrl"] = f"{state.address}/us/words/discussions/1"
        return self.send(200, json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        server.state = SimpleNamespace(address=address, posts={}, files={})
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        assert huggingface_hub.HfApi().endpoint == address, "these tests must not reach the real Hub"
        assert huggingface_hub.hf_hub_url("us/words", "a").startswith(address)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.state
        server.shutdown()


@pytest.fixture
def tokenizer():
    engine = tomak.Tokenizer(tomak.models.WordLevel({"a": 0, "</s>": 1}))
    return tomak.PreTrainedTokenizerFast(tokenizer_object=engine, eos_token="</s>", chat_template="{{ messages }}")


def saved(tokenizer, folder):
    tokenizer.save_pretrained(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_saved_files_arrive_in_one_commit(hub, tokenizer, tmp_path):
    commit = tokenizer.push_to_hub("words", token=TOKEN, private=True, revision="new", commit_message="Add words")
    assert (commit.oid, hub.files) == (COMMIT, saved(tokenizer, tmp_path / "saved"))
    created = hub.posts["/api/repos/create"]
    assert created.get("private") or created.get("visibility") == "private"
    assert "/api/models/us/words/branch/new" in hub.posts
    assert hub.posts["/api/models/us/words/commit/new"]["value"]["summary"] == "Add words"


def test_saving_uploads_only_what_it_wrote(hub, tokenizer, tmp_path):
    (tmp_path / "words").mkdir()
    (tmp_path / "words/secret.txt").write_text("mine")
    tokenizer.save_pretrained(tmp_path / "words", push_to_hub=True, token=TOKEN, create_pr=True)
    assert hub.files == saved(tokenizer, tmp_path / "saved")
    assert "/api/models/us/words/commit/main?create_pr=1" in hub.posts


@pytest.mark.parametrize(
    ("card", "expected"),
    [(None, (["new"], "")), (b"---\ntags:\n- old\n---\nOur words.\n", (["old", "new"], "Our words."))],
)
def test_tags_join_the_model_card(hub, tokenizer, card, expected):
    hub.files["README.md"] = card
    tokenizer.push_to_hub("us/words", token=TOKEN, tags=["new"])
    card = huggingface_hub.ModelCard(hub.files["README.md"].decode())
    assert (card.data.tags, card.text.strip()) == expected


def test_a_failure_uploads_nothing(hub, tokenizer):
    with pytest.raises(huggingface_hub.errors.HfHubHTTPError):
        tokenizer.push_to_hub("words", token="another-token")
    tokenizer.init_kwargs["unsavable"] = object()
    with pytest.raises(ValueError, match="cannot hold"):
        tokenizer.push_to_hub("words", token=TOKEN)
    assert (hub.posts, hub.files) == ({}, {})
