import copy
import socket

import numpy as np
import pytest
from starlette.testclient import TestClient
from support.published import hub_file, published, reference

import tomak
from tomak import errors
from tomak.playground import _served, create_app, serve

NAMES = ["gpt2", "bert", "t5", "roberta"]
TEXT = "Unbelievably,  don't\n\tstop: 한글 🌈 <script>"


def visit(tokenizers):
    return TestClient(create_app(tokenizers), base_url="http://localhost:8765")


def listed(client):
    return {each["name"]: each for each in client.get("/api/tokenizers").json()["tokenizers"]}


def tiny():
    tokenizer = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "cat": 1, "dog": 2, "car": 3}, unk_token="?"))
    tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    return tokenizer


@pytest.fixture(scope="module")
def client():
    matrix = [[0, 0, 1], [1, 0.1, 0], [1, 0, 0], [0, 1, 0]]
    return visit({name: published(name) for name in NAMES} | {"tiny": tomak.Embeddings(matrix, tiny())})


@pytest.fixture(scope="module")
def ask(client):
    def ask(route, tokenizer="gpt2", **fields):
        response = client.post(f"/api/{route}", json={"tokenizer": tokenizer, **fields})
        assert response.status_code == 200, response.text
        return response.json()

    return ask


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("text", [TEXT, "", "  "])
def test_encode_gives_the_references_ids_and_pieces_that_add_up(ask, name, text):
    answer, expected = ask("encode", name, text=text), reference(name).encode(text)
    assert answer["ids"] == expected.ids
    assert list(map(tuple, answer["offsets"])) == expected.offsets
    assert "".join(piece for piece, _ in answer["pieces"]) == text
    assert sum(count for _, count in answer["pieces"]) == len(expected.ids)


def test_a_split_character_is_one_piece_with_its_bytes(ask):
    answer = ask("encode", text="늘")
    assert answer["pieces"] == [["늘", 3]]
    assert [answer["tokens"][str(id)]["bytes"] for id in answer["ids"]] == ["eb", "8a", "98"]


def test_a_word_keeps_the_space_that_its_mark_stands_for(ask):
    assert ask("encode", "t5", text="the  sky")["pieces"] == [["the", 1], [" ", 0], [" sky", 1], ["", 1]]


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_tokens_say_whether_they_are_special_or_unknown(ask, name):
    answer = ask("encode", name, text="🌈 the")
    assert [answer["tokens"][str(id)]["kind"] for id in answer["ids"][-3:]] == ["unknown", "normal", "special"]


def test_decode_names_the_ids_it_lacks(ask):
    assert ask("decode", ids=[15496, 999999, 995, 999999]) == {"text": "Hello world", "missing": [999999]}
    assert ask("decode", "bert", ids=[101, 7592])["text"] == "[CLS] hello"
    assert ask("decode", "bert", ids=[101, 7592], skip_special_tokens=True)["text"] == "hello"


def test_decode_reads_a_printed_batch(ask):
    answer = ask("decode", ids="labels=tensor([[-100, 15496], [995, 11]])")
    assert answer == {"text": "Hello\n world,", "rows": ["Hello", " world,"], "missing": [], "count": 3, "ignored": 1}


def test_an_unknown_token_is_explained_by_its_name(ask):
    assert ask("explain", "t5", text="Hello 하늘")["finish"][-1]["readable"] == ["▁Hello", "▁", "<unk>", "</s>"]


@pytest.mark.parametrize("name", NAMES)
def test_each_tokens_explanation_has_that_token(ask, name):
    for position, id in enumerate(published(name).encode(TEXT).ids):
        answer = ask("explain", name, text=TEXT, token=position)
        assert answer["exact"] and id in answer["ids"], position
        assert answer["text"] in TEXT and len(answer["text"]) < 16


def test_a_word_is_explained_even_in_a_text_without_spaces(ask):
    answer = ask("explain", text="한글" * 20_000, token=50_000)
    assert answer["exact"] and len(answer["text"]) < 60


def test_an_explanation_admits_when_the_word_alone_differs():
    tokenizer = tiny()
    tokenizer.normalizer = tomak.normalizers.Replace(tomak.Regex("(?<=car car car )cat"), "dog")
    request = {"tokenizer": "a", "text": "car car car car cat", "token": 4}
    assert visit({"a": tokenizer}).post("/api/explain", json=request).json()["exact"] is False


def test_vocabulary_search(ask):
    answer = ask("vocabulary", query=" Intent", limit=1)
    assert [(each["id"], each["token"]) for each in answer["tokens"]] == [(39168, "ĠIntent")] and answer["more"]
    assert ask("vocabulary", query="no such token") == {"tokens": [], "more": False}


def test_embeddings_put_neighbours_close_together(ask):
    cat, car, dog = ask("embeddings", "tiny", text="cat car cat", neighbors=1)["points"]
    assert [each["token"] for each in cat["neighbors"]] == ["dog"] and dog["neighbors"] is None
    assert np.hypot(cat["x"] - dog["x"], cat["y"] - dog["y"]) < np.hypot(cat["x"] - car["x"], cat["y"] - car["y"])
    assert ask("embeddings", "tiny", text="")["points"] == []


def test_a_folders_embeddings_are_read_on_request(tmp_path):
    from safetensors.numpy import save_file

    tiny().save(tmp_path / "tokenizer.json")
    assert listed(visit([tmp_path]))[tmp_path.name]["embeddings"] == "none"
    save_file({"wte.weight": np.eye(4, 6, dtype=np.float32)}, tmp_path / "model.safetensors")
    client = visit({"a": tmp_path})
    assert listed(client)["a"]["embeddings"] == "on_request"
    assert client.post("/api/embeddings", json={"tokenizer": "a", "text": "cat"}).json()["dimensions"] == 6
    assert listed(client)["a"]["embeddings"] == "loaded"


@pytest.mark.parametrize(
    ("route", "fields", "message"),
    [
        ("encode", {}, "'text'"),
        ("encode", {"text": "a", "txet": "b"}, "txet"),
        ("encode", {"text": ["a"]}, "text must be a str"),
        ("encode", {"text": "a", "add_special_tokens": "no"}, "add_special_tokens"),
        ("encode", {"text": "a" * 250_001}, "250,000 at most"),
        ("decode", {"ids": [1.5]}, "whole numbers"),
        ("decode", {"ids": [-1]}, "-1"),
        ("decode", {"ids": [2**40]}, str(2**40)),
        ("decode", {"ids": [0] * 1_000_001}, "1,000,000 at most"),
        ("explain", {"text": "a", "token": 1}, "no token at position 1"),
        ("vocabulary", {"limit": 0}, "limit"),
        ("embeddings", {"text": "a"}, "no embeddings"),
    ],
)
def test_bad_fields_are_named(client, route, fields, message):
    response = client.post(f"/api/{route}", json={"tokenizer": "gpt2", **fields})
    assert response.status_code == 400 and message in response.json()["error"]


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b'{"tokenizer": "gpt2", "text": "\\ud800"}', b"[" * 5000])
def test_a_body_must_be_a_json_object(client, body):
    response = client.post("/api/encode", content=body)
    assert response.status_code == 400 and "JSON" in response.json()["error"]


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused(client, chunked):
    body = b" " * (9 << 20)
    assert client.post("/api/encode", content=iter([body]) if chunked else body).status_code == 413


def test_a_request_cannot_name_its_own_tokenizer_or_file(client):
    for name in (hub_file("gpt2"), ["gpt2"]):
        assert client.post("/api/encode", json={"tokenizer": name, "text": "a"}).status_code == 404
    assert client.get("/%2e%2e/_app.py").status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test:8765"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(client, headers, status):
    assert client.get("/", headers=headers).status_code == status
    assert client.post("/api/encode", json={"tokenizer": "gpt2", "text": ""}, headers=headers).status_code == status


def test_the_page_may_run_only_its_own_files(client):
    assert client.get("/").headers["content-security-policy"].startswith("default-src 'self';")
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")


def test_a_tokenizers_truncation_is_ignored_and_kept():
    tokenizer = copy.copy(published("gpt2"))
    tokenizer.enable_truncation(1)
    assert len(visit({"a": tokenizer}).post("/api/encode", json={"tokenizer": "a", "text": "a b"}).json()["ids"]) == 2
    assert tokenizer.truncation["max_length"] == 1


def test_names_are_short_unless_they_clash(tmp_path):
    files = [tmp_path / "a" / "v1.json", tmp_path / "b" / "v1.json", tmp_path / "c" / "tokenizer.json"]
    for file in files:
        file.parent.mkdir()
        tiny().save(file)
    assert list(listed(visit(files))) == [str(files[0]), str(files[1]), "c"]


def test_a_default_that_cannot_be_had_is_left_out_but_a_named_one_is_an_error(tmp_path, monkeypatch):
    tiny().save(tmp_path / "here.json")
    sources = [tmp_path / "gone", tmp_path / "here.json"]
    monkeypatch.setattr(_served, "DEFAULT_SOURCES", sources)
    with pytest.warns(UserWarning, match="Leaving out gone"):
        assert list(listed(visit(None))) == ["here"]
    with pytest.raises(errors.MissingFileError):
        create_app(sources)
    with pytest.raises(errors.InvalidValueError, match="no tokenizer"):
        create_app([])


def test_a_taken_port_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(errors.InvalidValueError, match="another port"):
        serve({"a": tiny()}, port=taken.getsockname()[1], open_browser=False)
