import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.both_libraries import changeable, folder, ours, theirs
from support.published import HUB, hub_file, reference

import tomak
from tomak import AutoTokenizer, Regex, decoders, models, normalizers, pre_tokenizers, processors, trainers

TEXTS = ["Héllo  wörld 12345 <mask> zorp ", "the class ☃ [MASK]<|im_end|>", "a"]
LINES = [f"the class {word} has a function that tests the pre-tokenizer!" for word in ("Owl", "Fox", "Kite")] * 20


def write(directory, **files):
    for name, content in files.items():
        (directory / f"{name}.json").write_text(json.dumps(content))


def behaviour(tokenizer):
    result = tokenizer(TEXTS, TEXTS[::-1], padding=tokenizer.pad_token is not None)
    return [result["input_ids"], list(result), sorted(tokenizer.all_special_ids), tokenizer.chat_template]


def xlnet_from_blocks():
    tokenizer = tomak.Tokenizer(models.Unigram())
    quotes = [normalizers.Replace("``", '"'), normalizers.Replace("''", '"')]
    tidy = [normalizers.NFKD(), normalizers.StripAccents(), normalizers.Replace(Regex(" {2,}"), " ")]
    tokenizer.normalizer = normalizers.Sequence(quotes + tidy)
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    special = ["<cls>", "<sep>", "<unk>", "<pad>", "<mask>", "<s>", "</s>"]
    tokenizer.train_from_iterator(
        LINES, trainers.UnigramTrainer(vocab_size=60, special_tokens=special, unk_token="<unk>")
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A:0 <sep>:0 <cls>:2", "$A:0 <sep>:0 $B:1 <sep>:1 <cls>:2", [("<sep>", 1), ("<cls>", 0)]
    )
    return tokenizer


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Folders that tomak wrote, each with the tokenizer's behaviour."""
    tokenizers = {name: changeable(name) for name in ("bert", "roberta", "t5", "smollm2")}
    tokenizers["xlnet"] = tomak.XLNetTokenizerFast(tokenizer_object=xlnet_from_blocks())
    tokenizers["roberta"].add_prefix_space = True
    tokenizers["bert"].add_tokens(["zorp"])
    tokenizers["bert"].add_special_tokens({"additional_special_tokens": ["<a>"]})
    tokenizers["t5"].chat_template = {"default": "D", "tool_use": "T"}
    folders = {}
    for name, tokenizer in tokenizers.items():
        tokenizer.save_pretrained(directory := tmp_path_factory.mktemp(name))
        write(directory, config={"model_type": {"smollm2": "llama"}.get(name, name)})
        folders[str(directory)] = behaviour(tokenizer)
    return folders


def test_saved_folders_load_here_and_in_transformers_5(saved):
    import transformers

    for directory, expected in saved.items():
        assert behaviour(AutoTokenizer.from_pretrained(directory)) == expected
        assert behaviour(transformers.AutoTokenizer.from_pretrained(directory)) == expected


@pytest.mark.heavy
def test_saved_folders_load_in_transformers_4(saved, request):
    requirements = Path(__file__).parents[2] / "requirements/transformers4.txt"
    packages = request.config.cache.mkdir("transformers4") / sys.implementation.cache_tag
    if not (packages / "installed").exists():
        install = ["pip", "install", "-q", "--upgrade", "--no-deps", "--target", packages, "-r", requirements]
        subprocess.run([sys.executable, "-m", *install], check=True)
        (packages / "installed").touch()
    code = """
import json, sys, transformers
assert transformers.__version__.startswith("4.")
texts = json.loads(sys.argv[1])
for directory in sys.argv[2:]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    result = tokenizer(texts, texts[::-1], padding=tokenizer.pad_token is not None)
    print(json.dumps([result["input_ids"], list(result), sorted(tokenizer.all_special_ids), tokenizer.chat_template]))
"""
    environment = os.environ | {"PYTHONPATH": str(packages), "USE_TORCH": "0"}
    output = subprocess.check_output([sys.executable, "-c", code, json.dumps(TEXTS), *saved], env=environment)
    assert list(map(json.loads, output.splitlines())) == list(saved.values())


def test_a_folder_that_transformers_wrote(tmp_path):
    theirs("smollm2").save_pretrained(tmp_path)
    assert behaviour(AutoTokenizer.from_pretrained(tmp_path)) == behaviour(theirs("smollm2"))


def test_the_xlnet_recipe_survives_both_wrappers(tmp_path):
    backend = xlnet_from_blocks()
    named = {f"{role}_token": f"<{role}>" for role in ("unk", "pad", "cls", "sep", "mask")}
    named |= {"bos_token": "<s>", "eos_token": "</s>"}
    generic = tomak.PreTrainedTokenizerFast(tokenizer_object=backend, padding_side="left", **named)
    for tokenizer in (generic, tomak.XLNetTokenizerFast(tokenizer_object=backend)):
        tokenizer.save_pretrained(tmp_path)
        for each in (tokenizer, AutoTokenizer.from_pretrained(tmp_path), type(tokenizer).from_pretrained(tmp_path)):
            assert each.encode("the ☃ class ") == backend.encode("the ☃ class ").ids
            assert each(["the", "the class a"], padding=True) == tokenizer(["the", "the class a"], padding=True)
            assert each(["the", "the class a"], padding=True).input_ids[0][0] == 3
    assert backend.token_to_id("<eop>") is None


@pytest.mark.parametrize("name", ["bert", "gpt2", "roberta"])
def test_a_folder_with_only_vocabulary_files(name, tmp_path):
    reference(name).model.save(str(tmp_path))
    if name == "roberta":
        write(tmp_path, config={"model_type": "roberta"})
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert behaviour(tokenizer) == behaviour(ours(name))
    assert tokenizer(TEXTS[0], return_offsets_mapping=True) == ours(name)(TEXTS[0], return_offsets_mapping=True)
    assert tokenizer.decode(tokenizer.encode(TEXTS[0])) == ours(name).decode(tokenizer.encode(TEXTS[0]))


def test_qwen2_from_vocabulary_files(tmp_path):
    import transformers

    reference("gpt2").model.save(str(tmp_path))
    write(tmp_path, tokenizer_config={"tokenizer_class": "Qwen2Tokenizer"})
    expected = behaviour(transformers.AutoTokenizer.from_pretrained(tmp_path))
    assert behaviour(AutoTokenizer.from_pretrained(tmp_path)) == expected


def test_a_hub_repository_without_a_tokenizer_json():
    tokenizer = AutoTokenizer.from_pretrained("dslim/bert-base-NER")
    assert tokenizer.encode("Héllo Berlin") == reference("bert-cased").encode("Héllo Berlin").ids
    assert tokenizer.model_max_length == 512


def test_the_files_of_an_older_folder(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    (inner / "vocab.txt").write_text("\ufeff[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nRed\n", encoding="utf-8")
    (inner / "chat_template.jinja").write_text("from the file")
    write(
        inner,
        tokenizer_config={"do_lower_case": False, "chat_template": "stale", "image_token": "<img>", "max_len": 1e30},
        special_tokens_map={"eos_token": {"content": "<end>", "lstrip": True}},
        added_tokens={"<end>": 7, "zorp": 6},
    )
    tokenizer = AutoTokenizer.from_pretrained(tmp_path, subfolder="inner", padding_side="left", use_fast=True)
    assert tokenizer.encode("Red zorp <end><img>") == [2, 5, 6, 7, 8, 3]
    assert tokenizer.decode([5, 6, 7, 8], skip_special_tokens=True) == "Red zorp"
    assert (tokenizer.image_token_id, tokenizer.chat_template, tokenizer.padding_side) == (8, "from the file", "left")
    tokenizer.chat_template = None
    tokenizer.save_pretrained(inner)
    again = AutoTokenizer.from_pretrained(inner)
    assert (again.image_token_id, again.chat_template) == (8, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_configuration_that_an_editor_saved(encoding, tmp_path):
    shutil.copy(hub_file("bert"), tmp_path)
    text = '{"tokenizer_class": "BertTokenizer ",\r\n"eos_token": "<fïn>", "model_max_length": Infinity}'
    (tmp_path / "tokenizer_config.json").write_bytes(text.encode(encoding))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert (type(tokenizer), tokenizer.eos_token) == (tomak.BertTokenizer, "<fïn>")


def test_named_templates_need_no_default(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n")
    (tmp_path / "additional_chat_templates").mkdir()
    (tmp_path / "additional_chat_templates/think.jinja").write_text("hm")
    assert AutoTokenizer.from_pretrained(tmp_path).chat_template == {"think": "hm"}


def test_cached_files_need_no_network():
    assert behaviour(ours("bert")) == behaviour(AutoTokenizer.from_pretrained(HUB["bert"], local_files_only=True))


def test_code_in_a_repository_is_never_run(tmp_path):
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"tokenizer_class": "CustomTokenizer", "auto_map": {"AutoTokenizer": ["custom.CustomTokenizer", None]}}
    write(tmp_path, tokenizer_config=config)
    with pytest.raises(ValueError, match="never runs"):
        AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=True)
    shutil.copy(hub_file("bert"), tmp_path)
    with pytest.raises(ValueError, match=r"auto_map, 'custom\.CustomTokenizer'.*PreTrainedTokenizerFast"):
        AutoTokenizer.from_pretrained(tmp_path)
    assert tomak.PreTrainedTokenizerFast.from_pretrained(tmp_path).encode("a") == [101, 1037, 102]
    write(tmp_path, tokenizer_config=config | {"tokenizer_class": "BertTokenizer"})
    assert AutoTokenizer.from_pretrained(tmp_path).pad_token == "[PAD]"
    with pytest.raises(ValueError, match="never runs"):
        AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=True)
    write(tmp_path, tokenizer_config={"tokenizer_class": "OtherTokenizer", "auto_map": {"AutoProcessor": "custom.P"}})
    assert AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=True).encode("a") == [101, 1037, 102]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("files", [{}, {"config": {"model_type": "bert"}}])
def test_a_folder_with_no_vocabulary_is_an_error(files, tmp_path):
    write(tmp_path, **files)
    with pytest.raises(OSError, match="has no vocabulary"):
        AutoTokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    "config",
    [
        [],
        {"padding_side": "up"},
        {"pad_token": 3},
        {"added_tokens_decoder": {"x": {}}},
        {"model_max_length": float("nan")},
    ],
)
def test_a_damaged_configuration_is_named(config, tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n")
    write(tmp_path, tokenizer_config=config)
    with pytest.raises(tomak.errors.FormatError, match=r"tokenizer_config\.json"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_a_misspelt_keyword_for_loading_warns():
    with pytest.warns(UserWarning, match="Did you mean 'padding_side'"):
        AutoTokenizer.from_pretrained(folder("bert"), pading_side="left")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["bert", "roberta", "t5"])
def test_train_new_from_iterator(name, tmp_path):
    old = ours(name)
    before = behaviour(old)
    new = old.train_new_from_iterator(
        [LINES], 300, new_special_tokens=["<new>"], special_tokens_map={old.unk_token: "<?>"}
    )
    new.save_pretrained(tmp_path)
    for each in (new, AutoTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(new))):
        assert len(each) <= 300
        assert each.decode(each.encode("the class<new>"), skip_special_tokens=True) == "the class"
        assert each.decode(each.encode("")) == old.decode(old.encode(""))
        assert each.unk_token == "<?>"
        assert (each.unk_token_id in each.encode("☃")) == (name != "roberta")
    assert behaviour(old) == before


def test_retrained_bpe_equals_that_of_transformers():
    got, expected = (each.train_new_from_iterator(LINES, 280) for each in (ours("gpt2"), theirs("gpt2")))
    assert got.get_vocab() == expected.get_vocab()
