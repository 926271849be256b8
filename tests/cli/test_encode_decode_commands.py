import io
import json
import subprocess
import sys

import pytest
from support.published import hub_file

from tomak import cli

TEXT = "Hello world\r\n\n토막 🧭\n"


@pytest.fixture
def run(monkeypatch, capsysbinary):
    """Runs a command in this process, and gives its status, output and errors."""

    def run(command, *arguments, model="gpt2", given=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
        monkeypatch.setattr("warnings.showwarning", None)
        with pytest.raises(SystemExit) as exit:
            cli.main([command, "-t", hub_file(model), *map(str, arguments)])
        output, errors = capsysbinary.readouterr()
        return exit.value.code, output, errors.decode()

    return run


def test_encode_prints_ids_tokens_or_json(run):
    assert run("encode", "--text", "Hello world") == (0, b"15496 995\n", "")
    assert run("encode", "--text", "hi", "--tokens", model="bert")[1] == b"[CLS] hi [SEP]\n"
    output = run("encode", "--text", "hi", "--json", "--no-special-tokens", model="bert")[1]
    assert json.loads(output) == {"ids": [7632], "tokens": ["hi"], "offsets": [[0, 2]]}


def test_each_file_or_line_is_a_row(run, tmp_path):
    (file := tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfa\r\n\nb")
    assert run("encode", file, "-", given=b"b")[1] == b"64 201 198 198 65\n65\n"
    assert run("encode", "--lines", file)[1] == b"64\n\n65\n"
    assert run("encode", "--encoding", "utf-16", given="a".encode("utf-16"))[1] == b"64\n"


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_decode_reads_what_encode_prints(run, options):
    assert run("decode", given=run("encode", *options, given=TEXT.encode())[1])[1].decode() == TEXT
    by_line = run("encode", "--lines", *options, given=TEXT.encode())[1]
    assert run("decode", given=by_line)[1].decode() == TEXT.replace("\r", "")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rows_are_the_same_however_the_file_was_saved(run, ending, encoding):
    def saved(text):
        return text.replace("\n", ending).encode(encoding)

    assert run("decode", given=saved('64 65\n\n[66]\n{"ids": [67]}\n'))[1] == b"ab\n\nc\nd\n"
    assert run("encode", "--lines", given=saved("a\n\nb\n"))[1] == b"64\n\n65\n"


def test_a_lone_cr_among_line_feeds_parts_ids_but_not_text(run):
    assert run("decode", given=b"64\r65\n66")[1] == b"a\nb\nc\n"
    assert run("encode", "--lines", given=b"a\rb\n")[1] == b"64 201 65\n"


def test_json_cannot_drive_a_terminal(run):
    assert run("decode", "--json", given=run("encode", "--text", "\x9b2J")[1])[1] == b'{"text":"\\u009b2J"}\n'


def test_decode_reads_a_log(run):
    log = [
        "step 3: input_ids=[64, 65] attention_mask=[1, 1]",
        "{'input_ids': tensor([[64,",
        "        65], [66, 67]], device='cuda:0'),",
        " 'attention_mask': tensor([[1, 1], [1, 1]])}",
        "[-100 -100",
        "   68]",
        '{"tokens": ["[", "{"], "ids": [69]}',
    ]
    assert run("decode", given="\n".join(log).encode())[1] == b"ab\nab\ncd\ne\nf\n"


def test_decode_options(run):
    assert run("decode", "--text", "[101, 7632]", model="bert")[1] == b"hi\n"
    assert (
        run("decode", "--text", "101,7632", "--special-tokens", "--json", model="bert")[1] == b'{"text":"[CLS] hi"}\n'
    )
    assert run("decode", "--text", "64 8582", "--raw")[1] == b"a\xf0\x9f"


def test_decoded_text_cannot_drive_a_terminal(run, monkeypatch):
    ids = run("encode", "--text", "\x1b[2J\tok")[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("decode", given=ids)[1] == b"\\x1b[2J\tok\n"


@pytest.mark.parametrize(
    ("arguments", "given", "cause"),
    [
        (["encode", "no-such-file"], b"", "Cannot read no-such-file"),
        (["encode", "Some text"], b"", "pass it with --text"),
        (["encode", "Some text. " * 99], b"", "pass it with --text"),
        (["decode", "64", "65"], b"", "pass them with --text"),
        (["decode"], b"1,024", "line 1: '1,024'"),
        (["decode"], "64\u202865".encode(), "line 1"),
        (["encode"], b"fog\nf\xe9e\n", "standard input, line 2: not valid utf-8"),
        (["encode", "--encoding", "hex"], b"", "--encoding hex"),
        (["encode", "--text", "a", "file"], b"", "not both"),
        (["decode"], b"1\n2 x\n", "line 2: '2 x'"),
        (["decode"], b'{"ids": [1.5]}', "line 1"),
        (["decode"], b"5 -101", "-101 cannot be"),
        (["decode"], b"1\ntensor([1,\n2", "line 2: 'tensor([1,' is not a list of ids. The list of ids is not closed"),
    ],
)
def test_failures_have_a_one_line_cause(run, arguments, given, cause):
    status, _, errors = run(*arguments, given=given)
    assert (status, errors.count("\n")) == (1, 1)
    assert cause in errors


def test_a_pipe_gets_each_line_at_once_and_may_close_early():
    command = [sys.executable, "-m", "tomak", "encode", "--lines", "-t", hub_file("gpt2")]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
        process.stdin.write(b"a\n")
        assert process.stdout.readline() == b"64\n"
        process.stdout.close()
        process.stdin.write(b"b\n")
        assert (process.wait(60), process.stderr.read()) == (141, b"")
