"""No writer destroys anything of the user's."""

import json
import os
import stat
from pathlib import Path

import pytest
from support.sample_corpus import sentences, write_lines

import tomak
from tomak._support import files as _files
from tomak._support.outputs import write_output
from tomak.cli import main
from tomak.errors import FileError, FormatError

pytestmark = pytest.mark.filterwarnings("ignore::tomak.trainers.TrainingWarning")
COMMANDS = {
    "train": "train --recipe bpe --vocab-size 90 -o {0} text.txt",
    "extend": "extend -t {1} --new-tokens 5 -o {0} text.txt",
    "prune": "prune -t {1} --vocab-size 290 -o {0} text.txt",
    "convert": "convert {1} -o {0}/tokenizer.json",
}


def files(folder="."):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*.*")}


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(Path("text.txt"), sentences())
    return tomak.train_recipe("byte-bpe", sentences(), 300, output="source")


@pytest.fixture
def run(source, capsys):
    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        error = capsys.readouterr().err
        assert stop.value.code == status, error
        return error

    return run


@pytest.mark.filterwarnings("always:Moved aside")
@pytest.mark.parametrize("line", COMMANDS.values(), ids=COMMANDS)
def test_a_tokenizer_is_replaced_only_on_request_and_then_wholly(run, line):
    tomak.train_recipe("sentencepiece-bpe", sentences(), 80, output="out").model.save("out")
    for name in ("id_map.json", "chat_template.jinja", "README.md"):
        Path("out", name).write_text("{}")
    before = files("out")
    assert "--overwrite" in run(line.format("out", "source"), status=1)
    assert files("out") == before

    warning = run(line.format("out", "source") + " --overwrite")
    run(line.format("fresh", "source"))
    fresh = files("fresh")
    aside = {f"{name}.bak": data for name, data in before.items() if name not in {*fresh, "README.md"}}
    assert files("out") == fresh | aside | {"README.md": b"{}"}
    assert {"tokenizer.model.bak", "vocab.json.bak"} <= aside.keys() and all(name in warning for name in aside)


@pytest.mark.parametrize("command", ["extend", "prune", "convert"])
@pytest.mark.parametrize("given", ["source", "source/tokenizer.json", "link.json"])
def test_the_source_is_never_replaced(run, command, given):
    Path("link.json").symlink_to("source/tokenizer.json")
    before = files()
    assert "is an input" in run(COMMANDS[command].format("source", given) + " --overwrite", status=1)
    assert files() == before


@pytest.mark.parametrize(
    "line", ["train -o data data", "train -o data text.txt --held-out data/*", "convert source -o data/vocab.txt"]
)
def test_a_text_with_a_tokenizers_name_is_never_replaced(run, line):
    Path("data").mkdir()
    Path("data/vocab.txt").write_text("my list of words")
    check = " --to tokenizer.json --check data" * line.startswith("convert")
    assert "data/vocab.txt is an input" in run(f"{line}{check} --overwrite", status=1)
    assert files("data") == {"vocab.txt": b"my list of words"}


def test_another_format_of_the_same_tokenizer_joins_its_folder(run):
    before = files("source")
    run("convert source -o source/vocab.json")
    assert files("source").keys() - before.keys() == {"vocab.json", "merges.txt"}
    assert before.items() <= files("source").items()
    Path("source/vocab.json").unlink()
    assert "source/merges.txt" in run("convert source/tokenizer.json -o source/vocab.json", status=1)


@pytest.mark.parametrize("command", ["extend", "prune", "convert"])
@pytest.mark.parametrize("given", ["source", "source/tokenizer.json"])
def test_truncation_and_padding_are_kept(run, source, command, given):
    source.enable_truncation(7)
    source.enable_padding(length=9, pad_token="<|endoftext|>")
    source.save("source/tokenizer.json")
    run(COMMANDS[command].format("out", given))
    saved = json.loads(Path("out/tokenizer.json").read_bytes())
    assert (saved["truncation"]["max_length"], saved["padding"]["strategy"]) == (7, {"Fixed": 9})


def test_train_recipe_refuses_before_it_reads(source):
    texts = iter(["abc"])
    with pytest.raises(FileError, match="overwrite=True"):
        tomak.train_recipe("char", texts, output="source")
    tomak.train_recipe("char", texts, output="source", overwrite=True)
    assert tomak.load("source").encode("cab").tokens == ["c", "a", "b"]


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_keeps_the_mode_and_writes_through_a_link(source, mode):
    (target := Path("source/tokenizer.json")).write_text("old")
    target.chmod(mode)
    (link := Path("link.json")).symlink_to(target)
    source.save(link)
    assert link.is_symlink() and target.read_bytes().decode() == source.to_str(pretty=True)
    assert stat.S_IMODE(target.stat().st_mode) == mode


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(source):
    (path := Path("kept.json")).write_text("old")
    path.chmod(0o444)
    with pytest.raises(FileError, match=r"kept\.json: the file is read-only"):
        source.save(path)
    assert path.read_text() == "old"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_saving_keeps_the_owner(source):
    os.chown(path := Path("source/tokenizer.json"), 1234, 2345)
    source.save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 2345)


def test_a_failed_write_moves_nothing_and_makes_no_folder(tmp_path):
    (stale := tmp_path / "stale.txt").write_text("mine")
    folder = tmp_path / "new/deeper"
    with pytest.raises(FileError, match="Cannot write"):
        write_output(folder, {folder / "a": b"a", folder / "no/b": b"b"}, [stale])
    assert list(tmp_path.iterdir()) == [stale]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_tells_the_encoding(encoding, tmp_path):
    (path := tmp_path / "file").write_bytes('\ufeff["안개",\r\nInfinity]'.encode(encoding))
    assert _files.read_lines(path) == ['["안개",', "Infinity]"]
    assert _files.read_json(path) == ["안개", float("inf")]


def test_json_with_half_a_character_is_refused():
    assert _files.parse_json(rb'["\ud83e\udded", "\\ud83e"]', "good") == ["🧭", r"\ud83e"]
    with pytest.raises(FormatError, match="bad is not valid JSON"):
        _files.parse_json(rb'{"\ud83e": 1}', "bad")
