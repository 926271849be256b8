"""Targets for the parsers of corpora and of shards. They follow the rules of fuzz_parsers.py."""

import csv
import io
import json
import struct
from contextlib import suppress
from functools import cache

import numpy as np
from fuzz_checks import JSON_WORDS, REFUSED, as_file, as_json, attempt, json_or_none, parser, same

from tomak import _kernel
from tomak._documents import ReadOptions
from tomak._documents.chats import BadChat, chat_of
from tomak._documents.files import _read
from tomak._documents.open_file import OpenFile, Part
from tomak._documents.sources import Source
from tomak._documents.tally import Tally
from tomak.corpus import _manifest
from tomak.corpus._formats import Megatron

_LENIENT = json.JSONDecoder(strict=False)  # as the reader of corpora is
_ON_ERROR = ("error", "error", "skip", "replace")
_options = cache(ReadOptions)


def json_lines(data):
    newline, keys = b"\r" if data[:1] == b"\r" else b"\n", ["text", "id"] if data[:1] == b" " else None
    same(lines := _kernel.split_lines(data, newline), data.split(newline), data)
    if (texts := _kernel.texts_of_lines(tuple(lines), "text", keys)) is not None:
        records = [_LENIENT.decode(line.decode(errors="surrogateescape")) for line in lines if line.strip()]
        same(texts, [record["text"].encode() for record in records], data)
        assert not keys or all(key in keys for record in records for key in record)
    return bool(texts)


def _texts(data, name, options, takes_utf8=False):
    part = Part(Source(name, None), field=options.field, takes_utf8=takes_utf8)
    blocks = _read(OpenFile(io.BytesIO(data), part, options, Tally()))
    return [text if type(text) is bytes else text.encode() for block in blocks for text in block.texts]


def json_records(data):
    """A byte of options, and a file. The reader gives the same whether or not the kernel may help."""
    byte = sum(data[:1])
    name = ("a.jsonl", "a.jsonl", "a.json", "a")[byte & 3]
    options = _options(chat=bool(byte & 8), on_error=_ON_ERROR[byte >> 4 & 3], field="text" if byte & 64 else None)
    found = attempt(_texts, data[1:], name, options)
    if options.field and name == "a.jsonl" and not options.chat:
        same(attempt(_texts, data[1:], name, options, takes_utf8=True), found, data)
    return bool(found)


def table_records(data):
    """A byte of options, and a CSV or TSV file. Each text is a cell for the `csv` module too."""
    byte = sum(data[:1])
    options = _options(chat=bool(byte & 8), on_error=_ON_ERROR[byte >> 4 & 3], field="text" if byte & 64 else None)
    if not (found := attempt(_texts, data[1:], ("a.csv", "a.tsv")[byte & 1], options)):
        return False
    if options.on_error == "error" and not options.chat and data[1:].isascii() and b"sep=" not in data:
        lines, wanted = [line.decode() for line in data[1:].splitlines(True)], {text.decode() for text in found}
        readers = (csv.reader(lines, delimiter=mark, skipinitialspace=skip) for skip in (0, 1) for mark in ",\t;|")
        # A quote before the first text may be in a title, which the reader skips and `csv` does not.
        assert b'"' in data[: data.find(found[0][:1])] or any(
            wanted <= {cell for row in reader for cell in row} for reader in readers
        ), data
    return True


def plain_records(data):
    """A byte of options, and a text. Its documents are what `split` gives."""
    byte, body = sum(data[:1]), data[1:]
    cut = ({}, {"per": "line"}, {"separator": "--"}, {"separator": "\n\n"})[byte & 3]
    options = _options(format="text", keep_endings=bool(byte & 4), on_error=_ON_ERROR[byte >> 4 & 3], **cut)
    if (found := attempt(_texts, body, "a.txt", options)) is REFUSED:
        return False
    if body.decode(errors="ignore").encode() == body and not body.startswith(b"\xef\xbb\xbf"):
        if options.keep_endings or not cut:
            same(b"".join(found), body, data)
        elif b"\r" not in body:
            parts = body.decode().split(options.separator or "\n")
            same(found, [part.encode() for part in parts if part.strip()], data)
    return True


_CHAT_OPTIONS = [ReadOptions(chat=True, **each) for each in ({}, {"field": "a.b"}, {"fold_newlines": True})]


def chat(data):
    try:
        found = chat_of(json_or_none(data), _CHAT_OPTIONS[len(data) % 3], "the input")
    except BadChat:
        return False
    assert found.messages and all(type(message["role"]) is str for message in found.messages)
    assert 0 <= found.prompt_length <= len(found.messages)
    if b"\\u" in data and b"\\\\" in data and not _has_half_a_pair(json.loads(data)):
        assert not _has_half_a_pair([str(found), found.messages, found.variables])
    return True


def _has_half_a_pair(value):
    text = json.dumps(value, ensure_ascii=False)
    return text.encode(errors="ignore").decode() != text


def manifest(data):
    """That of an unfinished run, and on further lines its journal. What opens a corpus can rely on its fields."""
    first, _, journal = data.partition(b"\n")
    as_file(_manifest.JOURNAL, journal)
    if (found := attempt(_manifest.read_manifest, as_file(_manifest.UNFINISHED, first))) is REFUSED:
        return False
    assert _manifest.stored_dtype(found).kind in "iu" and _manifest.is_of_chats(found) in (True, False)
    for number, shard in enumerate(found["shards"]):
        same(list(shard["files"]), _manifest.shard_names(found, number), data)
        assert shard["rows"] >= 0
    return True


@cache
def _ids_file():
    return as_file("a.bin", np.arange(8, dtype="<u2").tobytes())


def megatron_index(data):
    """Over the ids 0 to 7. Damage is a ValueError, which `Corpus` reports. A row is where the index says."""
    with suppress(ValueError):
        rows = Megatron.read([_ids_file(), as_file("a.idx", data)], np.dtype("<u2"))
        places = struct.unpack_from(f"<{len(rows)}i{len(rows)}q", data, 34)
        for row, (length, offset) in enumerate(zip(places, places[len(rows) :], strict=False)):
            same(rows[row].tolist(), list(range(offset // 2, offset // 2 + length)), data)
        return True
    return False


def _lines():
    values = [{"text": 'a\n"é" 한🧭\\ and enough for a block'}, {"id": [1.5e3, None, {"a": True}], "text": ""}]
    return [*as_json(*values, *values[::-1]), b' {"text":"a"}\r\n\n{"id":0,"text":"b"}\n', b'\r{"text":"a"}\r']


def _chats():
    turns = [{"role": "user", "content": [{"text": "a\r"}]}, {"role": "assistant", "content": "b", "weight": 0}]
    return as_json(
        {"messages": turns, "system": "s"},
        {"conversations": [{"from": "function_call", "value": '{"name":"f"}'}], "tools": '[{"a":"é"}]'},
        {"prompt": '[{"role":"a","content":""}]', "completion": "b", "chat_template_kwargs": "{}"},
        {"a": {"b": ['{"from":"gpt","value":"a"}']}},
    )


def _with_options(*files):
    return lambda: [bytes([byte]) + data for byte, data in files]


def _json_files():
    found = [(byte, line) for byte in (0, 64, 112) for line in _lines()] + [(8, each) for each in _chats()]
    return _with_options(*found, (2, b'[{"text":"a"},\n"b"]'), (3, b'{"a":{"b":"c"}}'))()


def _manifests():
    start = {"kind": "tomak corpus", "version": 2, "tokenizer": {"sha256": ""}, "options": {}, "reading": {}}
    start |= {"output_format": "parquet", "dtype": "int32"}
    shard = {"rows": 1, "tokens": 2, "files": {"shard-00000.train.parquet": {"bytes": 1, "xxh128": ""}}}
    entry = {"number": 0, "shard": shard, "progress": {"rows": 1}}
    return [*as_json(start | {"shards": [shard]}), b"\n".join(as_json(start | {"shards": []}, entry))]


def _indexes():
    return [Megatron._header(np.dtype("<u2"), 2) + struct.pack("<2i5q", 3, 5, 0, 6, 0, 1, 2)]


_TABLES = _with_options(
    (0, b'id,text\n1,"a\n""b"\n'),
    (65, b"text\tid\na\t1\n"),
    (8, b'prompt,completion\n"a",b\n'),
    (32, b"sep=;\ntext\na"),
)
_PLAIN = _with_options((0, "a\nb".encode("utf-16")), (1, b"a\r\nb"), (2, "é--\n--b".encode()), (39, b"a\n\nb\xff"))
_KEYS = ("role", "content", "from", "value", "tool_calls", "documents", "weight", "text")
_CHAT = (*JSON_WORDS, *(f'"{key}":' for key in _KEYS))

CORPORA = {
    "json_lines": parser(json_lines, _lines, 160, words=(*JSON_WORDS, '"text":')),
    "json_records": parser(json_records, _json_files, 140, "_documents.json_records _documents.fields", _CHAT),
    "table_records": parser(
        table_records, _TABLES, 32, "_documents.tables _documents.headers", (*',;|"\t\r\n', "text")
    ),
    "plain_records": parser(plain_records, _PLAIN, 24, "_documents.plain _documents.open_file", ("--", "\r\n", "é")),
    "chat": parser(chat, _chats, 200, "_documents.chats", _CHAT),
    "manifest": parser(manifest, _manifests, 350, "corpus._manifest"),
    "megatron_index": parser(megatron_index, _indexes, 120, "corpus._formats", ()),
}
