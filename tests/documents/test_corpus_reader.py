import bz2
import csv
import gzip
import io
import json
import lzma
import random
import re
import sys
import zipfile

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tomak._documents import ReadOptions, compression, find_sources, open_file, plain
from tomak._documents.documents import whole_documents
from tomak._documents.tally import Tally
from tomak._documents.units import plan_units
from tomak.corpus import read_documents
from tomak.errors import FormatError, InvalidTypeError, InvalidValueError, MissingFileError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXTS = ['A "fox", red; quick', "두 줄\r\n입니다\n", " é\u2028🧭\ttab ", "\ufeffmarked"]
PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd.compress}


def json_lines(key="text", ending="\n"):
    return "".join(json.dumps({"id": "x", key: text}, ensure_ascii=False) + ending for text in TEXTS)


def table(header=("id", "text"), **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([header, *enumerate(TEXTS)])
    return out.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(name, content, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def block_size(monkeypatch):
    return lambda size: [monkeypatch.setattr(module, "BLOCK", size) for module in (compression, open_file, plain)]


def read(inputs, **options):
    return list(read_documents(inputs, **options))


SAVED_FORMS = {
    "clean.jsonl": json_lines(),
    "crlf.jsonl": json_lines(ending="\r\n"),
    "cr.jsonl": json_lines(ending="\r"),
    "blank.jsonl": "\n" + json_lines(ending="\n \r\n"),
    "unended.ndjson": json_lines()[:-1],
    "case.JSONL": json_lines("Content"),
    "lines.json": json_lines(),
    "no_suffix": json_lines(),
    "nan.jsonl": json_lines().replace('"x"', "NaN"),
    "array.json": json.dumps([{"text": text} for text in TEXTS], indent=2),
    "strings.json": json.dumps(TEXTS),
    "indented.jsonl": "\n".join(json.dumps({"body": text}, indent=1) for text in TEXTS),
    "clean.csv": table(),
    "semicolons.csv": table(delimiter=";", quoting=csv.QUOTE_ALL),
    "declared.csv": "sep=|\r\n" + table(delimiter="|"),
    "title.csv": "Text\r\nMade today, by us\r\n,\r\n" + table(("ID", " TEXT ")) + ",\r\n\r\n",
    "cr.csv": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "spaced.csv": "id, text\n" + "".join('1, "' + text.replace('"', '""') + '"\n' for text in TEXTS),
    "tabs.tsv": table(delimiter="\t"),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_saved_forms_give_the_same_texts(saved, block_size, name, encoding):
    assert read(saved(name, SAVED_FORMS[name], encoding)) == TEXTS
    block_size(257)
    assert read(saved(name, SAVED_FORMS[name], encoding)) == TEXTS


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_with_several_members_and_cut_short(saved, suffix):
    packed = PACKERS[suffix](json_lines().encode())
    assert read(saved(f"a.jsonl.{suffix}", packed * 2)) == TEXTS * 2
    with pytest.raises(FormatError, match=rf"b\.jsonl\.{suffix} is damaged or cut short"):
        read(saved(f"b.jsonl.{suffix}", packed + packed[:-9]))


def test_zstd_with_a_long_window_a_skippable_frame_or_a_damaged_frame(saved):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    packed = packer.compress(b"fog") + packer.flush()
    assert read(saved("a.zst", b"\x50\x2a\x4d\x18\1\0\0\0x" + packed)) == ["fog"]
    with pytest.raises(FormatError, match="damaged"):
        read(saved("b.zst", packed + b"?" + packed))


def test_parquet_and_arrow(tmp_path, saved):
    data = pa.table({"id": range(4), "Text": TEXTS, "page": [{"title": text[::-1]} for text in TEXTS]})
    pq.write_table(data, tmp_path / "a.parquet", row_group_size=3)
    for name, opener in [("file.arrow", pa.ipc.new_file), ("stream.arrow", pa.ipc.new_stream)]:
        with opener(tmp_path / name, data.schema) as writer:
            writer.write_table(data)
    saved("z.parquet.gz", gzip.compress((tmp_path / "a.parquet").read_bytes()))
    assert read(tmp_path) == TEXTS * 4
    assert read(tmp_path, field="page.title") == [text[::-1] for text in TEXTS] * 4
    with pytest.raises(FormatError, match=r"'id' is not of a text type.*'Text', 'page.title'"):
        read(tmp_path, field="id")
    pq.write_table(pa.table({"text": ["a", None]}), tmp_path / "null.parquet")
    with pytest.raises(FormatError, match="row 2: the text is null"):
        read(tmp_path / "null.parquet")
    with pytest.raises(FormatError, match=r"cut\.parquet is damaged"):
        read(saved("cut.parquet", (tmp_path / "a.parquet").read_bytes()[:-20]))


@pytest.mark.parametrize("seed", range(40))
def test_plain_text_is_cut_the_same_wherever_blocks_end(saved, block_size, seed):
    rng = random.Random(seed)
    words = ["\n", "\r\n", "\n\n", "<|end|>", "한", "a\rb", "word " * 30, "🧭" * 9]
    text = "\n" + "".join(rng.choices(words, k=120))
    path = saved("a.txt", text)
    block_size(rng.randrange(17, 60))

    def filled(pattern):
        return [piece for piece in re.split(pattern, text) if piece.strip()]

    assert read(path) == [text]
    assert read(path, fold_newlines=True) == [re.sub("\r\n?", "\n", text)]
    assert read(path, per="line") == filled("\r?\n")
    assert read(path, per="line", keep_endings=True) == re.findall("[^\n]*\n|[^\n]+", text)
    assert read(path, separator="\n\n") == filled("\r?\n\r?\n")
    assert [text for text in read(path, separator="<|end|>") if text.strip()] == filled(r"<\|end\|>")


def test_json_values_longer_than_a_block(saved, block_size):
    block_size(19)
    records = [{"n": -1.5e30, "ok": False, "text": text * 9} for text in TEXTS * 5]
    assert read(saved("a.json", json.dumps(records))) == [record["text"] for record in records]


@pytest.mark.parametrize("unit_size", [1, 7, 64, 300])
def test_units_hold_every_record_once(saved, tmp_path, unit_size):
    saved("a.jsonl", json_lines("Body", "\r\n") * 3, "utf-8-sig")
    saved("b.txt", "one\n\ntwo 둘\r\n" * 9 + "x" * 400 + "\nend")
    saved("c.csv", table())
    pq.write_table(pa.table({"text": TEXTS * 5}), tmp_path / "d.parquet", row_group_size=3)
    options = ReadOptions(per="line")
    units = plan_units(find_sources(tmp_path, options), options, unit_size)
    assert len(units) > 6
    assert [text for unit in units for text in whole_documents(unit, options, Tally())] == read(tmp_path, per="line")


def test_a_fault_in_a_later_unit_names_its_line_in_the_file(saved):
    options = ReadOptions()
    units = plan_units(find_sources(saved("a.jsonl", json_lines() * 9 + "{\n"), options), options, 200)
    with pytest.raises(FormatError, match="line 37: not valid JSON"):
        list(whole_documents(units[-1], options, Tally()))


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", "one\ntwo\n{}\nlast\n", {"per": "line"}),
        ("a.txt", "one|two|\n\n{}|last", {"separator": "|"}),
        ("a.jsonl", '"one"\n"two"\n"{}"\n"last"\n', {}),
        ("a.json", '["one",\n"two",\n"{}",\n"last"]', {}),
        ("a.csv", "text\r\none\r\n{}\r\ntwo\r\nlast", {}),
    ],
)
@pytest.mark.parametrize(("word", "encoding"), [("똠방", "cp949"), ("café", "cp1252")])
def test_other_encodings_are_never_guessed(saved, name, content, options, word, encoding):
    path = saved(name, content.format(word), encoding)
    with pytest.raises(FormatError, match=rf"{name}, line 3: not valid UTF-8.*--encoding"):
        read(path, **options)
    assert word in map(str.strip, read(path, encoding=encoding, **options))
    assert "\ufffd" in "".join(read(path, on_error="replace", **options))
    with pytest.warns(UserWarning, match=f"Skipped 1 bad record: .*{name}, line 3"):
        assert read(path, on_error="skip", **options) == ["one", "two", "last"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"q": "a", "r": "b", "n": 1}', "line 1: cannot tell.*--field with one of 'q', 'r';"),
        ("a.jsonl", '{"text": "a"}\n{"text": null}', "line 2: the field 'text' is missing or null"),
        ("a.jsonl", '{"text": "a"}\n{"text": ["b"]}', "line 2: the field 'text' is of type list"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b', "line 2: not valid JSON"),
        ("a.jsonl", '{"text": "\\ud83d"}', "line 1: the text has half of a surrogate pair"),
        ("a.jsonl", '{"text": "a"}\n' + "[" * 99_999, "line 2: not valid JSON"),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', "line 2: not valid JSON"),
        ("a.csv", "Title\n\nq;r\n1;2\n", "line 3: cannot tell.*'q', 'r'"),
        ("a.csv", "text,text\na,b\n", "line 1: cannot tell"),
        ("a.csv", "id,text\n1,a\n2,b, c\n", "line 3: the row has 3 cells and the header has 2"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "line 2: the quotes"),
        ("a.tsv", 'id\ttext\n1\t"A" he said\n', "line 2: the quotes.*--no-quotes"),
        ("a.txt", "w\0i\0d\0e\0", "UTF-16 with no byte-order mark.*--encoding"),
        ("a.jsonl", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=range(14),
)
def test_faults_name_the_place_and_the_way_out(saved, name, content, message):
    with pytest.raises(FormatError, match=f"{name}.*{message}"):
        read(saved(name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", '{"text": "%s"}\n'), ("a.json", '[{"text": "%s"}]'), ("a.csv", 'text\n"%s"\n')],
)
def test_a_record_over_the_limit_is_refused(saved, name, content):
    path = saved(name, content % ("x" * 3_000_000))
    with pytest.raises(FormatError, match=r"over the limit of 1 MB.*--max-record-mb"):
        read(path, max_record_mb=1)
    assert read(path, max_record_mb=3) == ["x" * 3_000_000]


def test_a_row_with_no_text_is_counted(saved):
    with pytest.warns(UserWarning, match=r"Skipped 1 empty cell: .*a\.csv, line 3"):
        assert read(saved("a.csv", "id,text,score\n1,ab,2\nTotal,,2\n")) == ["ab"]


def test_a_source_tree(saved, tmp_path):
    for name in ("b.py", "a/z.c", "a/y.json", ".git/config", "vendor/x.py"):
        saved(name, name)
    saved("logo.png", b"\x89PNG\r\n\x1a\n\0\0")
    saved("empty.py", "")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    with pytest.warns(UserWarning, match=r"Skipped 1 binary file: .*logo\.png"):
        assert read(tmp_path, format="text") == ["a/y.json", "a/z.c", "b.py", "vendor/x.py"]
    assert read(tmp_path, include="*.py", exclude=["vendor"]) == ["b.py"]
    assert read(f"{tmp_path}/*/*.c") == ["a/z.c"]
    for missing in (tmp_path / "none.txt", f"{tmp_path}/*.none"):
        with pytest.raises(MissingFileError, match="none"):
            read_documents(missing)


def test_standard_input(monkeypatch):
    for data, options in [(gzip.compress(json_lines().encode()), {}), (table().encode(), {"field": "text"})]:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert read("-", **options) == TEXTS


def test_urls(tmp_path):
    fsspec.filesystem("memory").pipe({"/texts/b.csv": table().encode(), "/texts/a/a.txt": b"a", "/texts/.h": b"h"})
    assert read("memory://texts") == ["a", *TEXTS]
    assert read("memory://texts/*.csv") == read("memory://texts/b.csv") == TEXTS
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jsonl", json_lines())
    assert read(f"zip://*.jsonl::{tmp_path}/a.zip") == TEXTS
    with pytest.raises(MissingFileError, match="memory://none"):
        read("memory://none")


def test_bad_options_fail_at_the_call(tmp_path):
    with pytest.raises(InvalidTypeError, match="no option 'feild'"):
        read_documents(tmp_path, feild="text")
    for options in ({"encoding": "zlib"}, {"per": "word"}, {"separator": ""}, {"delimiter": ",,"}):
        with pytest.raises(InvalidValueError, match=next(iter(options))):
            read_documents(tmp_path, **options)
