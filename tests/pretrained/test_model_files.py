"""Folders that have a SentencePiece .model and no tokenizer.json."""

import json
import shutil

import pytest
import sentencepiece
from support.both_libraries import columns, ours
from support.published import hub_file

import tomak
from tomak import AutoTokenizer

TEXTS = ["The ``quick'' fox jumps, naïvely.", "a fox </s> jumps", "토막 ☃ 12345"]
LINES = ['The "quick" brown fox jumps over the lazy dog, naively.', "A dog sleeps while the foxes jump."] * 20


def folder_with(directory, config, source=None, name=None):
    (directory / "config.json").write_text(json.dumps(config))
    if source:
        shutil.copy(source, directory / name)
    return directory


def train(path, **options):
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(LINES), model_writer=file, hard_vocab_limit=False, minloglevel=2, **options
        )
    return sentencepiece.SentencePieceProcessor(model_file=str(path))


@pytest.mark.parametrize(
    ("name", "source", "file", "kind"),
    [("t5", "flan-t5", "spiece.model", "t5"), ("xlmr", "xlmr", "sentencepiece.bpe.model", "xlm-roberta")],
)
def test_published_models_get_the_ids_of_their_tokenizer_json(name, source, file, kind, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(folder_with(tmp_path, {"model_type": kind}, hub_file(source, file), file))
    expected = ours(name)
    assert tokenizer.get_vocab() == expected.get_vocab()
    assert (tokenizer.all_special_ids, tokenizer.vocab_size) == (expected.all_special_ids, expected.vocab_size)
    texts = [TEXTS[0], TEXTS[2], "a <mask> b" if name == "xlmr" else "a<extra_id_0> b"]
    got = tokenizer(texts, texts[::-1], padding=True)
    assert columns(got) == columns(expected(texts, texts[::-1], padding=True))
    assert tokenizer.decode(got.input_ids[0]) == expected.decode(got.input_ids[0], clean_up_tokenization_spaces=False)
    assert tokenizer.backend_tokenizer.plan.native


@pytest.mark.parametrize("config", [{"model_type": "xlnet"}, {}])
def test_xlnet(config, tmp_path):
    controls = ["<cls>", "<sep>", "<pad>", "<mask>", "<eod>"]
    pieces = train(tmp_path / "spiece.model", vocab_size=60, control_symbols=controls, user_defined_symbols=["<eop>"])
    tokenizer = AutoTokenizer.from_pretrained(folder_with(tmp_path, config))
    ids = pieces.encode('The "quick" fox jumps, naively.')
    assert tokenizer.encode(TEXTS[0]) == [*ids, 4, 3]
    assert len(tokenizer) == pieces.vocab_size()
    padded = tokenizer("", "dog", padding="max_length", max_length=4 + len(dog := pieces.encode("dog")))
    assert padded.input_ids == [5, 4, *dog, 4, 3]
    assert padded.token_type_ids == [3, 0, *[1] * len(dog), 1, 2]


def test_llama(tmp_path):
    import transformers

    options = {"byte_fallback": True, "normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    pieces = train(tmp_path / "tokenizer.model", vocab_size=330, model_type="bpe", **options)
    tokenizer = AutoTokenizer.from_pretrained(folder_with(tmp_path, {"model_type": "llama"}))
    assert tokenizer.encode(TEXTS[2]) == [1, *pieces.encode(TEXTS[2])]
    assert tokenizer.decode(tokenizer.encode(TEXTS[2]), skip_special_tokens=True) == TEXTS[2]
    assert tokenizer(TEXTS) == transformers.AutoTokenizer.from_pretrained(tmp_path, add_bos_token=True)(TEXTS)
    newer = AutoTokenizer.from_pretrained(tmp_path, legacy=False, add_eos_token=True)
    assert newer.encode("fox</s> dog") == [1, *pieces.encode("fox"), 2, *pieces.encode("dog"), 2]

    tokenizer.save_pretrained(saved := tmp_path / "saved")
    assert AutoTokenizer.from_pretrained(saved)(TEXTS) == tokenizer(TEXTS)
    assert transformers.AutoTokenizer.from_pretrained(saved)(TEXTS) == tokenizer(TEXTS)


def test_a_renamed_piece_keeps_its_id(tmp_path):
    spare = {"control_symbols": ["[control_1]"], "user_defined_symbols": ["<unused>"]}
    pieces = train(tmp_path / "tokenizer.model", vocab_size=60, model_type="bpe", **spare)
    config = tmp_path / "tokenizer_config.json"
    renamed = {3: {"content": "[INST]", "special": True}, 4: {"content": "<think>", "normalized": False}}
    config.write_text(json.dumps({"added_tokens_decoder": renamed}))
    tokenizer = AutoTokenizer.from_pretrained(folder_with(tmp_path, {"model_type": "llama"}))
    assert (tokenizer.encode("[INST]<think>"), len(tokenizer)) == ([1, 3, 4], pieces.vocab_size())
    assert (tokenizer.decode([3, 4]), tokenizer.decode([3, 4], True)) == ("[INST]<think>", "<think>")
    config.write_text(json.dumps({"added_tokens_decoder": {3: {"content": "</s>"}}}))
    with pytest.raises(ValueError, match="gives '</s>' the id 3"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_a_lone_file_needs_its_class(tmp_path):
    pieces = train(path := tmp_path / "mine.model", vocab_size=50)
    with pytest.raises(ValueError, match="does not tell its family"):
        AutoTokenizer.from_pretrained(path)
    for tokenizer in (tomak.T5Tokenizer(path, extra_ids=2), tomak.T5Tokenizer.from_pretrained(path, extra_ids=2)):
        assert tokenizer.encode("fox<extra_id_0>") == [*pieces.encode("fox"), pieces.vocab_size() + 1, 2]
