"""Files that contradict each other, and where transformers 5 differs."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import transformers
from support.published import HUB
from support.training_texts import texts, trained

from tomak import normalizers, pre_tokenizers, processors
from tomak.analysis import compare_with_transformers, inspect_tokenizer
from tomak.analysis.rebuilding import FACTS, changed_steps, steps_of

CONFIG = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "</s>", "add_bos_token": True}
AGREEING = {
    "tokenizer_config.json": CONFIG
    | {"add_eos_token": False, "add_prefix_space": False, "do_lower_case": False, "model_max_length": 64}
    | {"chat_template": "a", "added_tokens_decoder": {"1": {"content": "</s>", "special": True}}},
    "special_tokens_map.json": {"eos_token": {"content": "</s>"}},
    "added_tokens.json": {"<s>": 0},
    "config.json": {"vocab_size": 320, "bos_token_id": 0, "pad_token_id": -1, "max_position_embeddings": 64},
    "generation_config.json": {"eos_token_id": [7, 1]},
    "chat_template.jinja": "a\n",
}


def write(folder, files, **blocks):
    tokenizer = trained("bytes", texts("latin"), 300, special_tokens=["<s>", "</s>"])
    tokenizer.normalizer, tokenizer.pre_tokenizer = None, pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    for role, block in blocks.items():
        setattr(tokenizer, role, block)
    tokenizer.save(folder / "tokenizer.json")
    for name, content in files.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def findings(source):
    return {each.code: each.examples for each in inspect_tokenizer(source).warnings if each.code != "round_trip"}


def test_files_that_agree(tmp_path):
    assert findings(write(tmp_path, AGREEING)) == findings(HUB["gpt2"]) == findings(HUB["bert"]) == {}


@pytest.mark.parametrize(
    "file, change, code, words",
    [
        ("special_tokens_map.json", {"eos_token": "<s>"}, "named_tokens", "'</s>' in tokenizer_config.json, and '<s>'"),
        ("tokenizer_config.json", {"pad_token": "<pad>"}, "named_tokens", "'<pad>', which tokenizer.json lacks"),
        ("tokenizer_config.json", {"added_tokens_decoder": {"5": {"content": "<s>"}}}, "listed_ids", "'<s>' is 5"),
        ("added_tokens.json", {"<new>": 300}, "listed_ids", "missing in tokenizer.json"),
        ("vocab.json", {"</s>": 9}, "listed_ids", "is 9 in vocab.json, and 1"),
        ("vocab.txt", "<s>\r\n<s>\r\n", "listed_ids", "is 1 in vocab.txt, and 0"),
        ("config.json", {"text_config": {"vocab_size": 299}}, "model_ids", "vocab_size is 299"),
        ("config.json", {"bos_token_id": 1}, "model_ids", "bos_token_id is 1 in config.json"),
        ("generation_config.json", {"eos_token_id": [7]}, "model_ids", "[7] in generation_config.json"),
        ("config.json", {"max_position_embeddings": 32}, "length_limit", "is 32"),
        ("tokenizer_config.json", {"add_bos_token": False}, "pipeline_settings", "add_bos_token is False"),
        ("tokenizer_config.json", {"add_eos_token": True}, "pipeline_settings", "add_eos_token is True"),
        ("tokenizer_config.json", {"add_prefix_space": True}, "pipeline_settings", "add_prefix_space is True"),
        ("tokenizer_config.json", {"do_lower_case": True}, "pipeline_settings", "do_lower_case is True"),
        ("chat_template.jinja", "b", "chat_templates", "tokenizer_config.json is not that in chat_template.jinja"),
        ("generation_config.json", "{", "unread_files", "generation_config.json"),
        ("config.json", "[]", "unread_files", "config.json does not hold a JSON object"),
    ],
)
def test_each_contradiction_is_reported_alone(tmp_path, file, change, code, words):
    content = change if isinstance(change, str) else AGREEING.get(file, {}) | change
    ((found, (example,)),) = findings(write(tmp_path, AGREEING | {file: content})).items()
    assert found == code and words in example


@pytest.mark.parametrize("odd", [None, 1.5, "\x1b[2J", [[1], None], {"content": [1], "1": 2}])
def test_values_of_any_type_give_a_report_fit_for_a_terminal(tmp_path, odd):
    more = ["model_type", "model_name", "text_config", "pad_token", "padding_side", "\x1b_token"]
    files = {name: dict.fromkeys([*keys, *more], odd) for name, keys in AGREEING.items() if name.endswith(".json")}
    assert str(inspect_tokenizer(write(tmp_path, files))).replace("\n", "").isprintable()


def test_the_list_of_rebuilds_is_up_to_date():
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools/transformers_rebuilds.py"))
    assert tool["facts"]() == json.loads(FACTS.read_bytes())


@pytest.mark.parametrize("declared", [None, "PreTrainedTokenizerFast", "GPT2TokenizerFast", "LlamaTokenizer", "Odd"])
@pytest.mark.parametrize("model_type", [None, "gpt2", "llama", "qwen2", "phi3", "mistral", "gpt_neox", "gemma"])
def test_the_foretold_rebuild_is_what_transformers_does(tmp_path, declared, model_type):
    files = {"tokenizer_config.json": {"tokenizer_class": declared}, "config.json": {"model_type": model_type}}
    split = pre_tokenizers.Sequence([pre_tokenizers.Digits(), pre_tokenizers.ByteLevel()])
    write(tmp_path, {name: content for name, content in files.items() if any(content.values())}, pre_tokenizer=split)
    built = transformers.AutoTokenizer.from_pretrained(tmp_path).backend_tokenizer.to_str()
    changes = changed_steps(
        *(steps_of(json.loads(each)) for each in ((tmp_path / "tokenizer.json").read_bytes(), built))
    )
    assert findings(tmp_path).get("transformers_rebuild", []) == changes


def test_inspecting_alone_imports_no_transformers(tmp_path):
    write(tmp_path, {"config.json": {"model_type": "gpt2"}})
    code = "import sys, tomak; print(tomak.analysis.inspect_tokenizer('.'), 'transformers' in sys.modules)"
    report = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, encoding="utf-8")
    assert "GPT2Tokenizer rebuilds the pipeline, from the same blocks" in report and report.endswith("False\n")


@pytest.mark.parametrize(
    "declared, blocks, stage",
    [
        ("GPT2Tokenizer", {"normalizer": normalizers.Lowercase()}, "normalizer"),
        (
            "GPT2Tokenizer",
            {
                "pre_tokenizer": pre_tokenizers.Sequence(
                    [pre_tokenizers.FixedLength(1), pre_tokenizers.ByteLevel(False)]
                )
            },
            "pre_tokenizer",
        ),
        ("RobertaTokenizer", {}, "post_processor"),
    ],
)
def test_the_stage_that_differs_is_named(tmp_path, declared, blocks, stage):
    write(tmp_path, {"tokenizer_config.json": {"tokenizer_class": declared}}, **blocks)
    assert compare_with_transformers(tmp_path, [f"A {texts('latin')[0]}"]).first.stage == stage


def test_the_command_counts_and_shows_the_first(run, tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("a 1\nplain words\nsome more words before a  1\x1b\nb   2\n")
    command = ["inspect", "-t", HUB["smollm2"], "--against", "transformers", corpus, "--per", "line"]
    report = run(*command)
    assert "2 of 4 documents (50.0%)" in report and "It drops the pre_tokenizer Digits()" in report
    assert report.replace("\n", "").isprintable()
    first = json.loads(run(*command, "--json"))["against"]["first"]
    assert (first["document"], first["position"], first["text"]) == (2, 5, " words before a  1\x1b")
    assert (first["ids"][3:5], first["transformers_ids"][3:6]) == ([256, 33], [216, 216, 33])
    assert "All 1 documents have the same ids" in run("inspect", "-t", write(tmp_path, AGREEING), *command[3:6])


def test_mistakes_on_the_command_line(run, tmp_path):
    (corpus := write(tmp_path, {}) / "corpus.txt").write_text("a")
    for arguments, words in [
        ([tmp_path, "--against", "tiktoken", corpus], "must be transformers"),
        ([tmp_path, "--against", "transformers"], "together with the INPUTS"),
        ([tmp_path, corpus], "together with the INPUTS"),
        ([tmp_path / "tokenizer.json", "--against", "transformers", corpus], "whole folder"),
    ]:
        assert words in run("inspect", "-t", *arguments, fails=True)
