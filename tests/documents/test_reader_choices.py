"""The reader gives the user's text, or asks; and every command says what it chose."""

import gzip
import io
import json
import logging
import pickle
import sys

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.published import hub_file

from tomak import cli
from tomak._documents.tally import Tally
from tomak.corpus import read_documents
from tomak.errors import FormatError, MissingFileError

CHAT = {"id": "conv_1", "messages": [{"role": "user", "content": "Hi"}]}


def read(inputs, **options):
    return list(read_documents(inputs, **options))


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(params=["jsonl", "json", "parquet"])
def record_file(request, saved):
    def save(record):
        path = saved(f"a.{request.param}", json.dumps(record if request.param == "jsonl" else [record]))
        if request.param == "parquet":
            pq.write_table(pa.Table.from_pylist([record]), path)
        return path

    return save


@pytest.mark.parametrize(
    "record",
    [
        CHAT,
        {"name": "c", "conversations": [{"from": "human", "value": "Hi"}]},
        {"version": "1.1", "data": [{"paragraphs": [{"context": "Fog"}]}]},
        {"id": "0", "tokens": ["EU", "rejects"], "ner_tags": [3, 0]},
        {"id": "0", "input_ids": [1, 2]},
        {"name": "a", "translation": {"en": "Fog", "ko": "안개"}},
        {"title": "a", "review": None},
        {"title": "a", "turns": []},
        {"code": "A1", "description": "Fog"},
        {"question": "Why?", "sentence": "Fog"},
        {"source": "Fog", "target": "안개"},
        {"messages": ["Hi"]},
    ],
    ids="-".join,
)
def test_a_field_with_a_rival_is_not_guessed(record_file, record):
    with pytest.raises(FormatError, match=r"a\.\w+.*(--field with one of|No field holds a string)"):
        read(record_file(record))


@pytest.mark.parametrize(
    "record",
    [
        {"title": "a", "Text": "Fog", "tags": ["b"]},
        {"doc_id": "a", "sourceUrl": "b", "meta": {"by": "c"}, "content": "Fog"},
        {"stars": 5, "votes": [1, 2], "review": "Fog"},
    ],
    ids="-".join,
)
def test_a_field_with_no_rival_is_read(record_file, record):
    assert read(record_file(record)) == ["Fog"]


def test_a_chat_is_told_its_way_out(record_file):
    with pytest.raises(FormatError, match=r"'messages'.*--chat"):
        read(record_file(CHAT))
    assert read(record_file(CHAT), field="id") == ["conv_1"]


def test_a_rival_in_a_later_record(saved):
    path = saved("a.jsonl", lines({"title": "a"}, {"title": "b", "n": 1}, {"title": "c", "body": "Fog"}))
    with pytest.raises(FormatError, match=r"line 3: cannot tell.*'title', 'body'"):
        read(path)
    assert read(path, field="title") == ["a", "b", "c"]


PHOTOS, IMAGES = "We take photos, code, and more", "Send images, text, audio, or video"


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.tsv", f"id\ttext\n1\tOne\n2\t{IMAGES}\n3\ta, b, c, d\n", ["One", IMAGES, "a, b, c, d"]),
        ("a.tsv", f"id\ttext\n1\t{PHOTOS}\n", [PHOTOS]),
        ("a.tsv", f"text\n{IMAGES}\na, b, c, d\n", [IMAGES, "a, b, c, d"]),
        ("a.tsv", "id,text\n1,a\n", ["a"]),
        ("a.tsv", 'id\ttext\n1\t"a\nb"\n2\t5" disk\n', ["a\nb", '5" disk']),
        ("a.csv", f"id;text\n1;{PHOTOS}\n2;a, b, c\n", [PHOTOS, "a, b, c"]),
        ("a.csv", "id,type,text\n1,text,a\n2,code,b\n", ["a", "b"]),
        ("a.csv", "id,content,label,score\na,Fog,b,1.5\n", ["Fog"]),
        ("a.csv", "id,text\n1,a\n\ufeffid,text\n2,text\n", ["a", "text"]),
        ("a.csv", ",text\n0,a\n", ["a"]),
        ("a.csv", "id,text\r\r\n1,text\r\r\n2,b\r\r\n", ["text", "b"]),
        ("a.csv", "id,text\n\n1,text\n2,b\n", ["text", "b"]),
        ("a.csv", "Report\nid,text\n1,a\n", ["a"]),
        ("a.csv", "Sales, 2024\nid,text\n1,a\n", ["a"]),
        ("a.csv", "Images, text, and sound\nid,n,text\n1,2,a\n", ["a"]),
        ("a.csv", "Report,,\nExported:,today,\n,,\nid,n,text\n1,2,a\n", ["a"]),
        ("a.csv", "Report\n\ntext\na\nb\n", ["a", "b"]),
        ("a.csv", "# Exported today\ntext\na\n", ["a"]),
        ("a.csv", "text\nx = 1; y = 2\nf(); g()\n", ["x = 1; y = 2", "f(); g()"]),
    ],
)
def test_the_header_is_found_by_its_place(saved, name, content, texts):
    assert read(saved(name, content)) == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "code,description\nA1,Fog\n", "line 1: .*'code', 'description'"),
        ("a.csv", "code,description\n17,Fog\n", "line 1: .*'code', 'description'"),
        ("a.csv", "id,type,message\n1,image,look\n2,text,hello\n3,text,bye\n", "line 1: .*'id', 'type', 'message'"),
        ("a.csv", "id,type,message\n\n2,text,hello\n3,text,bye\n", "line 1: .*'message'"),
        ("a.csv", "type,message\ntext,hello\ntext,bye\n", "line 1: .*'message'"),
        ("a.csv", "Images, text, and sound\nid,type,message\n1,a,b\n", "line 2: .*'message'"),
        ("a.csv", "word\nfog\ntext\nsea\n", "line 1: .*'word'"),
        ("a.csv", "text\nid;text\n1;a\n", "Pass --delimiter ';' or ','"),
        ("a.tsv", f"id\tmessage\n1\t{IMAGES}\n2\ta, b, c, d\n", "line 1: .*'id', 'message'"),
    ],
)
def test_a_table_that_could_be_read_two_ways_is_asked_about(saved, name, content, message):
    with pytest.raises(FormatError, match=message):
        read(saved(name, content))


def test_the_named_column_is_looked_for_in_the_header_only(saved):
    path = saved("a.csv", "id,type,message\n1,image,look\n2,text,hello\n3,text,bye\n")
    assert read(path, field="message") == ["look", "hello", "bye"]
    with pytest.raises(FormatError, match="line 1: there is no single field 'text'"):
        read(path, field="text")


def test_stray_quotes_in_a_tsv_swallow_no_row(saved):
    path = saved("a.tsv", 'id\ttext\n1\t"Fog\n2\tat\n3\tsea"\n4\tend\n')
    with pytest.raises(FormatError, match=r"line 2: .*joins lines 2 to 4.*--no-quotes.*--format csv"):
        read(path)
    assert read(path, quotes=False) == ['"Fog', "at", 'sea"', "end"]
    assert read(path, format="csv", delimiter="\t") == ["Fog\n2\tat\n3\tsea", "end"]
    with pytest.warns(UserWarning, match="joins lines 3 to 4"):
        assert read(saved("b.tsv", 'id\ttext\n1\ta\n2\t"b\n3\tc\n'), on_error="skip") == ["a"]


def test_a_text_that_equals_its_header_is_counted(saved):
    with pytest.warns(UserWarning, match="Skipped 1 repeated header: .*line 3"):
        assert read(saved("a.csv", "text\na\ntext\nb\n")) == ["a", "b"]


@pytest.mark.parametrize(
    "name", ["-", "train.jsonl.00", "train.jsonl.gz.ab", "train.json-00001-of-00004", "a.jsonl.bak", "part.00", "xaa"]
)
@pytest.mark.parametrize("write", [lambda records: lines(*records), lambda records: json.dumps(records, indent=1)])
def test_json_is_never_taken_for_plain_text(saved, monkeypatch, name, write):
    def given(*records):
        data = gzip.compress(write(list(records)).encode())
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return name if name == "-" else saved(name, data)

    assert read(given({"text": "a" * 300_000}, {"text": "b"})) == ["a" * 300_000, "b"]
    with pytest.raises(FormatError, match="cannot tell which field"):
        read(given(CHAT))


def test_json_lines_under_a_suffix_of_text(saved):
    path = saved("a.txt", content := lines({"id": 1, "text": "a"}))
    with pytest.raises(FormatError, match="--format jsonl or text"):
        read(path)
    assert (read(path, format="jsonl"), read(path, format="text")) == (["a"], [content])
    assert read(saved("notes", "{a} [b]")) == ["{a} [b]"]


def test_paperwork_is_a_document_only_among_texts(saved, tmp_path):
    for name in ("LICENSE", "LICENSE-MIT.txt", "README.md", "README.ko.md", "SHA256SUMS"):
        saved(name, "paper")
    assert read(tmp_path) == ["paper"] * 5
    saved("data/license_texts.jsonl", lines({"text": "a"}))
    saved("dataset_infos.json", '{"description": "paper"}')
    assert read(tmp_path) == read(f"{tmp_path}/*") == ["a"]
    assert read(tmp_path, format="text").count("paper") == 5
    assert read(tmp_path / "README.md") == read(tmp_path, include="README.md") == ["paper"]


@pytest.mark.heavy
def test_a_folder_of_save_to_disk(tmp_path):
    import datasets

    for texts in (["old", "older"], ["a"]):  # the first leaves its shards behind
        split = datasets.Dataset.from_dict({"text": texts})
        datasets.DatasetDict(train=split).save_to_disk(tmp_path, num_shards={"train": len(texts)})
    datasets.load_from_disk(tmp_path).map(lambda row: {"n": 1})
    assert len(list(tmp_path.glob("train/*.arrow"))) > 1
    assert read(tmp_path) == read(tmp_path / "train") == read(f"file://{tmp_path}") == ["a"]


def test_a_saved_data_set_has_the_files_that_its_state_lists(saved, tmp_path):
    saved("dataset_info.json", '{"description": ""}')
    saved("state.json", json.dumps({"_data_files": [{"filename": "data-0.arrow"}], "_fingerprint": "f"}))
    for name in ("data-0.arrow", "cache-1.arrow"):
        with pa.ipc.new_stream(tmp_path / name, (data := pa.table({"text": [name]})).schema) as writer:
            writer.write_table(data)
    assert read(tmp_path) == ["data-0.arrow"]
    (tmp_path / "data-0.arrow").unlink()
    with pytest.raises(MissingFileError, match=r"lists data-0\.arrow"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "found"),
    [("?.txt", "a b c"), ("[ab].txt", "a b"), ("[!a].txt", "b c"), ("d?", "d1/e"), ("[x].txt", "[x]")],
)
def test_globs_are_the_same_near_and_far(saved, tmp_path, pattern, found):
    for name in ("a", "b", "c", "d1/e", "[x]"):
        saved(f"{name}.txt", name)
        fsspec.filesystem("memory").pipe(f"/globs/{name}.txt", name.encode())
    assert read(f"memory://globs/{pattern}") == read(f"{tmp_path}/{pattern}") == found.split()


@pytest.mark.parametrize(
    "arguments",
    [
        ["count", "-t", "gpt2"],
        ["compare", "-t", "gpt2", "--limit", "1"],
        ["corpus", "-t", "gpt2", "-o", "out"],
        ["train", "--recipe", "char", "-o", "out"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_command_says_once_which_field_it_read(saved, tmp_path, monkeypatch, capsys, arguments):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.showwarning", None)
    saved("data/README.md", "paper")
    saved("data/a\x1b.jsonl", lines({"body": "Fog"}))
    saved("data/b.csv", "id,body\n1,Sea\n")
    with pytest.raises(SystemExit, match="0"):
        cli.main([*(hub_file(each) if each == "gpt2" else each for each in arguments), "data"])
    said = capsys.readouterr().err.splitlines()
    assert "tomak: leaving out what is beside the data: data/README.md" in said
    assert [line for line in said if "field" in line] == ["tomak: reading the field 'body', first in data/a\\x1b.jsonl"]


def test_a_workers_field_is_said_where_its_tally_arrives(caplog):
    worker = Tally()
    worker.note_field("body", "a.jsonl")
    with caplog.at_level(logging.INFO, "tomak.reading"):
        Tally().add(pickle.loads(pickle.dumps(worker.take())))
    assert caplog.messages == ["reading the field 'body', first in a.jsonl"]
