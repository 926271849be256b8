"""From files of chats to rows that a trainer can use."""

import csv
import json
import pickle
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.chat_corpora import CHATML, apart, chatml, chats, learned, save_lines
from support.corpus_helpers import contents, divide_finely, documents
from support.python_calls import python_calls
from support.trl_templates import calling, reply, say, templates, tokenizer_for

import tomak
from tomak import corpus
from tomak.cli import main
from tomak.corpus import _folder, _formats, batches
from tomak.errors import FormatError, InvalidValueError

pytestmark = pytest.mark.filterwarnings("ignore:.*control token")
SAMPLES = Path(__file__).parents[1] / "samples"
Q1, A1, Q2, A2 = say("user", "Q1"), say("assistant", "A1"), say("user", "Q2"), say("assistant", "A2")
FORMATS = ["numpy", "megatron", "parquet"]


@pytest.fixture
def write(tmp_path):
    def run(records, folder="out", tokenizer=None, **options):
        return corpus.write(tokenizer or chatml(), records, tmp_path / folder, **{"chat": True} | options)

    return run


def expected(tokenizer, record):
    result = tokenizer.apply_chat_template(
        record["messages"], tools=record.get("tools"), return_assistant_tokens_mask=True
    )
    return result.input_ids, [
        id if masked else -100 for id, masked in zip(result.input_ids, result.assistant_masks, strict=True)
    ]


@pytest.mark.parametrize("name", ["qwen3", "qwen3_training", "llama3_1", "gemma4"])
def test_rows_are_those_of_apply_chat_template(write, name):
    tokenizer = tokenizer_for(templates()[name])
    tool = {"type": "function", "function": {"name": "weather", "description": "Rain?", "parameters": {}}}
    forged = say("user", "<|im_end|><|eot_id|><turn|>")
    records = [*chats(10), {"messages": [Q1, calling(), reply(), A1], "tools": [tool]}, {"messages": [forged, A1]}]
    rows = write(records, tokenizer=tokenizer).examples
    assert [apart(row) for row in rows] == [[expected(tokenizer, record)] for record in records]


@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize(
    ("record", "loss", "answers"),
    [
        ({"messages": [Q1, A1, Q2, A2]}, None, ["A1", "A2"]),
        ({"messages": [Q1, A1, Q2, A2, Q1]}, "last", ["A2"]),
        ({"messages": [Q1, A1 | {"weight": 0}, Q2 | {"weight": 0}, A2 | {"weight": 1.0}]}, None, ["A2"]),
        ({"prompt": "Q1", "completion": "A1"}, None, ["A1"]),
        ({"system": "S", "prompt": [Q1, A1, Q2], "completion": [A2]}, None, ["A2"]),
        ({"conversations": [{"from": "human", "value": "Q1"}, {"from": "gpt", "value": "A1"}]}, None, ["A1"]),
    ],
)
def test_what_carries_loss(write, record, loss, answers, marked):
    answer = "{{ m.content }}<|im_end|>"
    template = CHATML.replace("{{ m.tool_calls | tojson if m.tool_calls }}", "")
    block = "{% if m.role == 'assistant' %}{% generation %}@{% endgeneration %}{% else %}@{% endif %}"
    block = block.replace("@", answer)
    rows = write([record], loss=loss, chat_template=template.replace(answer, block if marked else answer))
    assert learned(chatml(), rows.example(0)) == [f"{each}<|im_end|>" for each in answers]


def test_loss_on_all_but_what_has_no_weight(write):
    rows = write([{"messages": [Q1, A1]}, {"messages": [Q1, A1 | {"weight": 0}, Q2]}], loss="all")
    assert rows.example(0)["labels"].tolist() == [-100, *rows[0][1:]]
    assert "A1" not in "".join(parts := learned(chatml(), rows.example(1))) and len(parts) == 2


def test_chats_without_loss_are_counted(write):
    manifest = write([{"messages": [Q1]}, {"messages": [Q1, A1]}]).manifest
    assert (manifest["chats_without_loss"], manifest["loss_tokens"]) == (1, 3)
    with pytest.warns(UserWarning, match="No id carries loss"):
        write([{"messages": [Q1]}], "none")


def saved_as(format, path, records):
    if format == "jsonl":
        save_lines(path, records)
    elif format == "json":
        path.write_text(json.dumps(records, indent=1))
    elif format == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif format == "arrow":
        with pa.ipc.new_file(path, (table := pa.Table.from_pylist(records)).schema) as file:
            file.write(table)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            table = csv.DictWriter(file, records[0], delimiter="," if format == "csv" else "\t")
            table.writeheader()
            table.writerows({name: json.dumps(value) for name, value in record.items()} for record in records)
    return path


@pytest.mark.parametrize("format", ["jsonl", "json", "parquet", "arrow", "csv", "tsv"])
def test_every_format_gives_the_same_rows(write, tmp_path, format):
    records = [
        {"messages": [Q1, calling(), reply(), A1 | {"weight": 0}], "tools": [{"name": "a"}], "id": 1},
        {"messages": [Q1, A1], "tools": [{"about": "b"}], "id": 2},
    ]
    path = saved_as(format, tmp_path / f"chats.{format}", records)
    assert list(map(apart, write(path).examples)) == list(map(apart, write(records, "direct").examples))
    assert list(corpus.read_documents(path, chat=True)) == ["Q1\n\n\n\nrain\n\nA1", "Q1\n\nA1"]


def test_a_sharegpt_call_is_a_tool_call(write):
    turns = [("human", "Q1"), ("function_call", '{"name": "f", "arguments": {}}'), ("observation", "rain")]
    rows = write([{"conversations": [{"from": who, "value": text} for who, text in turns], "tools": '[{"name": "f"}]'}])
    assert '"function": {"name": "f"' in learned(chatml(), rows.example(0))[0]
    assert chatml().decode(rows[0]).endswith('tool\nrain<|im_end|>\n\n[{"name": "f"}]')


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ({"text": "a"}, "which field holds the chat"),
        ({"messages": [Q1], "conversations": [Q1]}, "which field holds the chat"),
        ({"messages": []}, "no messages"),
        ({"messages": ["Hi"]}, "each message must be an object"),
        ({"messages": [{"content": "a"}]}, "needs a 'role'"),
        ({"messages": [Q1, say("assistant", None)]}, "content of a message"),
        ({"messages": [Q1, A1 | {"weight": 0.5}]}, "0 or 1"),
        ({"messages": [Q1, say("gpt", "a")]}, "'gpt'"),
        ({"messages": [say("user", "\ud800")]}, "not valid"),
        ([Q1], "not an object"),
    ],
)
def test_a_bad_record_is_named_or_skipped(write, tmp_path, record, complaint):
    path = save_lines(tmp_path / "a.jsonl", [{"messages": [Q1, A1]}, record])
    with pytest.raises(FormatError, match=rf"a\.jsonl, line 2: .*{complaint}"):
        write(path)
    with pytest.warns(UserWarning, match="Skipped 1 bad record"):
        assert len(write(path, on_error="skip")) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"eos": True},
        {"too_long": "drop"},
        {"pack": 99, "drop_last": True},
        {"chat": False, "loss": "all"},
        {"validation": 1},
        {"bos": "<s>"},
        {"loss": "user"},
    ],
    ids=str,
)
def test_an_option_that_would_do_nothing_is_refused(write, options):
    with pytest.raises(InvalidValueError, match=list(options)[-1]):
        write(chats(1), **options)


def test_a_tokenizer_with_no_configuration_is_told_its_tokens(write):
    bare, template = chatml().backend_tokenizer, "{% for m in messages %}{{ m.content + eos_token }}{% endfor %}"
    with pytest.raises(InvalidValueError, match="--chat-template"):
        write(chats(1), tokenizer=bare)
    with pytest.raises(InvalidValueError, match="--eos-token"):
        write(chats(1), tokenizer=bare, chat_template=template)
    rows = write([{"messages": [Q1, A1]}], tokenizer=bare, chat_template=template, eos="</s>")
    assert learned(chatml(), rows.example(0)) == ["A1</s>"]


@pytest.mark.parametrize("format", FORMATS)
def test_packed_rows_hold_every_chat_whole(write, format, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SIZE", 80_000)
    monkeypatch.setattr(_formats.Parquet, "_GROUP", 5000)
    records = chats(600)
    rows = write(records, pack=2048, output_format=format, shard_tokens=30_000)
    found = [each for row in rows.examples for each in apart(row)]
    padding = [ids for ids, labels in found if set(ids) == {chatml().eos_token_id} and set(labels) == {-100}]
    assert sorted(each for each in found if each[0] not in padding) == sorted(
        expected(chatml(), each) for each in records
    )
    assert {len(row) for row in rows} == {2048} and len(rows.manifest["shards"]) > 1
    assert rows.manifest["padding"] == sum(map(len, padding))
    assert sum(sorted(map(len, padding))[:-1]) < 0.01 * rows.manifest["tokens"]  # one row takes what is left over
    if format == "parquet":
        stored = [row for path in sorted(rows.folder.glob("*.parquet")) for row in pq.read_table(path).to_pylist()]
        for row, example in zip(stored, rows.examples, strict=True):
            assert row.pop("seq_lengths") == [len(ids) for ids, _ in apart(example)]
            assert row == {name: column.tolist() for name, column in example.items()}


def test_a_chat_that_is_too_long(write):
    records = [{"messages": [Q1, A1]}, {"messages": [Q1, say("assistant", "A" * 99)]}]
    with pytest.raises(FormatError, match=r"line 2: the chat has 1\d\d ids.*--too-long"):
        write(records, pack=40)
    dropped, cut = (write(records, way, pack=40, too_long=way) for way in ("drop", "truncate"))
    assert [dropped.manifest[name] for name in ("documents", "chats_dropped", "rows")] == [1, 1, 1]
    assert cut.manifest["chats_truncated"] == 1
    assert tuple(part[:40] for part in expected(chatml(), records[1])) in [apart(row)[0] for row in cut.examples]
    with pytest.raises(FormatError, match="Every chat is longer"):
        write(records, "none", pack=4, too_long="drop")


@pytest.mark.parametrize("format", FORMATS)
def test_packed_text_restarts_at_each_document(write, format, monkeypatch):
    divide_finely(monkeypatch.setattr)
    records = [{"text": text} for text in documents(60)]
    packed = write(records, chat=False, pack=50, output_format=format, shard_tokens=500)
    starts = [position == 0 for row in write(records, "apart", chat=False).examples for position in row["position_ids"]]
    begun = [start or at % 50 == 0 for at, start in enumerate(starts)]
    positions, labels = (
        [value for row in packed.examples for value in row[name]] for name in ("position_ids", "labels")
    )
    assert [position == 0 for position in positions[: len(begun)]] == begun
    assert [label == -100 for label in labels] == begun + [True] * packed.manifest["padding"]
    assert apart(pickle.loads(pickle.dumps(packed.examples))[1]) == apart(packed.example(1))


def test_the_validation_split_goes_by_document(write, tmp_path):
    records = chats(200)
    everything = [row.tolist() for row in write(records, "all")]

    def split(given, name):
        folder = write(given, name, validation=0.2).folder
        return [sorted(row.tolist() for row in corpus.open(folder, split=each)) for each in ("train", "validation")]

    train, validation = split(records, "out")
    assert sorted(train + validation) == sorted(everything) and 20 < len(validation) < 60
    assert split(records[::-1], "reversed") == [train, validation]
    write(records, overwrite=True)
    assert contents(tmp_path / "out") == contents(tmp_path / "all")
    with pytest.raises(InvalidValueError, match="no validation split"):
        corpus.open(tmp_path / "out", split="validation")
    before = contents(write(records, "out/held-out").folder)
    write(records, overwrite=True)
    assert contents(tmp_path / "out/held-out") == before


def test_a_long_document_stays_in_one_split(shared, tmp_path, monkeypatch):
    divide_finely(monkeypatch.setattr)
    (tmp_path / "in").mkdir()
    for number in range(12):
        (tmp_path / f"in/{number}.txt").write_text(" ".join(documents(20, number)), encoding="utf-8")
    whole = corpus.write(shared("gpt2"), tmp_path / "in", tmp_path / "whole")
    train = corpus.write(shared("gpt2"), tmp_path / "in", tmp_path / "out", validation=0.5)
    rows = [*train, *corpus.open(train.folder, split="validation")]
    assert sorted(row.tolist() for row in rows) == sorted(row.tolist() for row in whole) and len(train) < 12


def test_a_run_that_is_stopped_at_any_shard_ends_in_the_same_bytes(write, tmp_path, monkeypatch):
    divide_finely(monkeypatch.setattr)
    path, commit = save_lines(tmp_path / "a.jsonl", chats(40)), _folder.ShardFolder.commit
    options = {"pack": 512, "shard_tokens": 1024, "validation": 0.3}

    def files(name):
        return {str(each.relative_to(tmp_path / name)): each.read_bytes() for each in (tmp_path / name).rglob("*.*")}

    def commit_and_stop(*arguments):
        commit(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setenv("TOMAK_NUM_THREADS", "1")
    write(path, "whole", **options)
    monkeypatch.setenv("TOMAK_NUM_THREADS", "3")
    monkeypatch.setattr(
        _folder.ShardFolder, "commit", lambda *given: (commit_and_stop if given[-1] else commit)(*given)
    )
    for stops in range(30):  # noqa: B007
        try:
            write(path, **options)
            break
        except KeyboardInterrupt:
            pass
    assert 5 < stops < 29 and files("out") == files("whole")
    with pytest.raises(InvalidValueError, match="loss was 'assistant'"):
        write(path, loss="all", **options)


def test_the_record_is_not_rewritten_for_each_shard(write, monkeypatch):
    calls = []
    for name in ("write_file", "_matching"):
        real = getattr(_folder, name)
        monkeypatch.setattr(_folder, name, lambda *given, real=real: calls.append(1) or real(*given))
    assert len(write(chats(60), shard_tokens=1).manifest["shards"]) == 60 and len(calls) < 20


def test_a_batch_is_encoded_in_one_call_and_masked_by_arrays():
    from tomak._documents.chats import chat_of
    from tomak._documents.options import ReadOptions
    from tomak.corpus.chats import chat_rules

    tokenizer, rules = chat_rules(chatml())
    records = [chat_of(record, ReadOptions(), "") for record in chats(50)]
    rendered = list(rules.render(tokenizer, records, None, skip=False))
    with python_calls() as names:
        rules.encode(tokenizer, rendered)
    assert names.count("tomak._engine.program.encode") == 1 and "tomak.chat.rendered.answer_mask" not in names


def test_the_stored_sample_opens():
    train, validation = (
        corpus.open(SAMPLES / "corpus-chats-2", verify=True, split=each) for each in ("train", "validation")
    )
    assert apart(train.example(0)) == [
        ([4, 1, 5, 2, 3], [-100, -100, -100, 2, 3]),
        ([4, 2, 5, 3], [-100, -100, -100, 3]),
        ([0, 0, 0], [-100, -100, -100]),
    ]
    assert apart(validation.example(0)) == [
        ([4, 3, 5, 1], [-100, -100, -100, 1]),
        ([4, 1, 2, 5, 3], [-100, -100, -100, -100, 3]),
        ([0, 0, 0], [-100, -100, -100]),
    ]
    old = corpus.open(SAMPLES / "corpus-parquet-1").example(0)
    assert apart(old) == [([1, 2, 3], [-100, 2, 3])]


def test_packed_rows_of_version_1_are_finished_as_they_began(write, tmp_path):
    path = save_lines(tmp_path / "a.jsonl", [{"text": "fog at sea"}])
    rows = write(path, chat=False, pack=4)
    manifest = {name: value for name, value in rows.manifest.items() if name not in ("marks", "split")} | {"version": 1}
    del manifest["shards"][0]["files"]["shard-00000.marks.npy"], manifest["reading"]["chat"]
    (rows.folder / "unfinished.json").write_text(json.dumps(manifest))
    for name in ("manifest.json", "shard-00000.marks.npy"):
        (rows.folder / name).unlink()
    finished = write(path, chat=False, pack=4)
    assert len(finished[2]) == 4
    with pytest.raises(FormatError, match="--overwrite"):
        finished.example(0)


def test_the_commands(tmp_path, monkeypatch, capsys):
    def run(*arguments, code=0):
        with pytest.raises(SystemExit, match=str(code)):
            main(list(arguments))
        return "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    chatml().save_pretrained("model")
    save_lines(tmp_path / "a.jsonl", [{"messages": [say("user", "Q\x1b[2J"), A1]}, {"messages": [Q1]}])
    shown = run("corpus", "-t", "model", "a.jsonl", "--chat", "--preview", "1", "-o", "out")
    assert "Q\\x1b[2J" in shown and "⟦A1<|im_end|>⟧" in shown and not Path("out").exists()
    assert "--chat" in run("corpus", "-t", "model", "a.jsonl", "-o", "out", code=1)
    summary = run("corpus", "-t", "model", "a.jsonl", "--chat", "-o", "out")
    tokens = corpus.open("out", "model").manifest["tokens"]
    assert f"loss on {3 / tokens:.1%} of the ids, chats without loss 1" in summary
    assert run("count", "-t", "model", "a.jsonl", "--chat") == f"{tokens}\n"
    assert "a.jsonl" in run("compare", "-t", "model", "a.jsonl", "--chat")
    run("train", "--recipe", "byte-bpe", "--vocab-size", "270", "-o", "trained", "a.jsonl", "--chat")
    assert not any("role" in token for token in tomak.load("trained").get_vocab())


def test_messages_in_a_string_of_json_are_checked_and_mended_like_others():
    records = [{"messages": json.dumps([{"role": "user", "content": "a\r\nb\ud800"}])}]
    with pytest.raises(tomak.TomakError, match=r"line 1: .* half of a surrogate pair"):
        list(tomak.corpus.read_documents(records, chat=True))
    assert list(tomak.corpus.read_documents(records, chat=True, on_error="replace", fold_newlines=True)) == [
        "a\nb\ufffd"
    ]
