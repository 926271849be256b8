import copy
import json
import shutil
from pathlib import Path

import pytest
import tokenizers
from support.format_samples import ids_of, odd_texts, reloaded, trained
from support.published import hub_file

import tomak
from tomak.errors import FormatError, MissingFileError

SAMPLES = Path(__file__).parents[1] / "samples"
VERSION_2 = json.loads((SAMPLES / "tokenizer-2.0.json").read_text("utf-8"))  # files and ids by tokenizers 1.0.0
TEXTS = [*odd_texts(5), "Hello [MASK] World<|endoftext|>"]


@pytest.mark.parametrize("name", VERSION_2)
def test_version_2_gives_the_ids_of_its_writer(name):
    case = VERSION_2[name]
    tokenizer = tomak.Tokenizer.from_str(json.dumps(case["file"]))
    inputs = [each if isinstance(each, str) else tuple(each) for each in case["inputs"]]
    assert tokenizer.plan.native and json.loads(tokenizer.to_str())["version"] == "1.0"
    for reader in (tokenizer, tokenizers.Tokenizer.from_str(tokenizer.to_str())):
        encodings = reader.encode_batch(inputs)
        assert [encoding.ids for encoding in encodings] == case["ids"]
        assert [encoding.type_ids for encoding in encodings] == case["type_ids"]


@pytest.mark.parametrize(
    "change",
    [
        {"piece_normalizer": {"type": "New"}},
        {"post_processor": {"type": "TemplateProcessing", "single": [1]}},
        {"role_to_token": {"eos_token": 2}},
    ],
)
def test_version_2_names_a_bad_part(change):
    with pytest.raises(FormatError, match=next(iter(change))):
        tomak.Tokenizer.from_str(json.dumps(VERSION_2["first"]["file"] | change))


def test_version_2_keeps_control_tokens_and_roles():
    document, roles = copy.deepcopy(VERSION_2["wordpiece"]["file"]), {"bos_token": "[CLS]", "eos_token": "[SEP]"}
    document["added_tokens"][1]["control"], document["role_to_token"] = True, roles
    tokenizer = tomak.Tokenizer.from_str(json.dumps(document))
    tokenizer.add_tokens(["new"])
    for each in (tokenizer, copy.copy(tokenizer), *reloaded(tokenizer)):
        saved = json.loads(each.to_str())
        assert [token["content"] for token in saved["added_tokens"] if token.get("control")] == ["[CLS]"]
        assert saved["model"]["tomak"] == {"version": 2, "role_to_token": roles}
    assert tokenizers.Tokenizer.from_str(tokenizer.to_str()).encode("a new").ids == tokenizer.encode("a new").ids


def test_saved_roles_and_denormalizer_rules_still_load():
    tokenizer = tomak.load(SAMPLES / "extras-v2.json")
    assert tokenizer.decode([2, 3, 2, 4]) == "▁A▁b"
    pipeline = tokenizer.to_pipeline()
    assert (pipeline.control_tokens, pipeline.role_to_token) == (("<s>",), (("bos_token", "<s>"),))


def test_saved_sentencepiece_sample_still_loads():
    assert tomak.load(SAMPLES / "from-sentencepiece-1.json").encode(" ab  ba<x><s>").ids == [6, 2, 4, 3, 8, 0]


def test_an_edit_to_the_standard_part_takes_effect():
    document = json.loads((SAMPLES / "from-sentencepiece-1.json").read_text("utf-8"))
    document["normalizer"] = {"type": "Lowercase"}
    assert tomak.Tokenizer.from_str(json.dumps(document)).encode("AB").tokens == ["ab"]
    document["model"]["tomak"]["exact"] = {"decoder": {"type": "SentencePiece"}}
    with pytest.raises(FormatError, match="exact is damaged"):
        tomak.Tokenizer.from_str(json.dumps(document))


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("bert", ["vocab.txt"]),
        ("bert-cased", ["vocab.txt"]),
        ("gpt2", ["vocab.json", "merges.txt"]),
        ("roberta", ["merges.txt", "vocab.json"]),
    ],
)
def test_vocabulary_files_stand_for_the_whole_tokenizer(name, files, shared, tmp_path):
    shared(name).model.save(tmp_path)
    expected = shared(name).encode_ids(TEXTS).tolist()
    for source in (tmp_path, tmp_path / files[0]):
        assert tomak.load(source).encode_ids(TEXTS).tolist() == expected


def test_the_config_decides_on_lowercasing(shared, tmp_path):
    shared("bert").model.save(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    tokenizer = tomak.load(tmp_path)
    for each in (tokenizer, *reloaded(tokenizer)):
        assert each.encode("Hello hello").tokens == ["[CLS]", "[UNK]", "hello", "[SEP]"]


def folder_with(tokenizer, folder, **files):
    tokenizer.model.save(folder)
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def test_the_config_names_qwens_pipeline(shared, tmp_path):
    folder = folder_with(shared("gpt2"), tmp_path, tokenizer_config={"tokenizer_class": "Qwen2Tokenizer"})
    assert tomak.load(folder).encode("2024 e\u0301").tokens == ["2", "0", "2", "4", "ĠÃ©"]


def test_the_config_of_opt_outweighs_robertas_ids(shared, tmp_path):
    config = {"tokenizer_class": "GPT2Tokenizer", "add_bos_token": True, "bos_token": {"content": "</s>"}}
    assert tomak.load(folder_with(shared("roberta"), tmp_path, tokenizer_config=config)).encode("Hi").ids == [2, 30086]


@pytest.mark.parametrize(
    "files",
    [
        {"added_tokens": {"[X]": 30523, "qq": 30522}, "special_tokens_map": {"additional_special_tokens": ["[X]"]}},
        {
            "tokenizer_config": {
                "added_tokens_decoder": {"30523": {"content": "[X]", "special": True}, "30522": {"content": "qq"}}
            }
        },
    ],
)
def test_added_tokens_come_with_a_vocabulary(files, shared, tmp_path):
    tokenizer = tomak.load(folder_with(shared("bert"), tmp_path, **files))
    assert tokenizer.encode("QQ[X]").ids == [101, 30522, 30523, 102]
    assert tokenizer.decode([30522, 30523]) == "qq"


def test_the_config_names_the_tokens_of_the_template(tmp_path):
    (tmp_path / "vocab.txt").write_text("<s>\n</s>\n<unk>\na\n")
    (tmp_path / "tokenizer_config.json").write_text('{"cls_token": "<s>", "sep_token": "</s>", "unk_token": "<unk>"}')
    assert tomak.load(tmp_path).encode("a b").ids == [0, 3, 2, 1]


@pytest.mark.parametrize("name", ["spiece.model", "tokenizer.model", "mine.model"])
def test_a_folder_with_only_a_model(name, tmp_path):
    (tmp_path / name).write_bytes(trained(model_type="bpe"))
    assert ids_of(tomak.load(tmp_path), TEXTS) == ids_of(tomak.Tokenizer.from_sentencepiece(tmp_path / name), TEXTS)


def test_a_hub_repository_with_only_a_model(tmp_path):
    snapshot = tmp_path / "models--someone--t5" / "snapshots" / (commit := "a" * 40)
    snapshot.mkdir(parents=True)
    shutil.copy(hub_file("t5", "spiece.model"), snapshot / "spiece.model")
    (absent := snapshot.parents[1] / ".no_exist" / commit).mkdir(parents=True)  # the client's record of a 404
    for name in ("tokenizer.json", "tokenizer.model"):
        (absent / name).touch()
    tokenizer = tomak.load("someone/t5", revision=commit, cache_dir=tmp_path, local_files_only=True)
    assert tokenizer.encode("Hello").ids == [8774]


@pytest.mark.parametrize("name", ["x.model", "x.tiktoken", "vocab.txt", "vocab.json", "tokenizer.json"])
@pytest.mark.parametrize(
    ("data", "problem"),
    [(b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"), (b"", "empty"), (b"<html>\n404", "cut short")],
)
def test_what_stands_in_for_a_failed_download(name, data, problem, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(FormatError, match=f"{name}.*{problem}"):
        tomak.load(tmp_path)


def test_missing_files_are_named(tmp_path):
    with pytest.raises(MissingFileError, match=r"no tokenizer\.json, nor any of tokenizer\.model"):
        tomak.load(tmp_path)
    (tmp_path / "vocab.json").write_text('{"a": 0}')
    with pytest.raises(MissingFileError, match=r"merges\.txt"):
        tomak.load(tmp_path)
    (tmp_path / "merges.txt").write_text("#version: 0.2\n")
    with pytest.raises(FormatError, match="do not say how to split"):
        tomak.load(tmp_path)
