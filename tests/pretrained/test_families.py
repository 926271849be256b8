"""What a family does beyond its defaults, and the files of its older repositories."""

import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import sentencepiece
import tokenizers
from support.family_folders import (
    TEXTS,
    behaviour,
    bpe_tables,
    llama_model,
    numbered,
    saved_by_transformers,
    silence,
    small_model,
    train_pieces,
    write_json,
)
from support.gguf_files import byte_level, gguf_bytes, tekken_bytes

import tomak
from tomak import AutoTokenizer
from tomak._formats.hub import Repository


def both(folder, **keywords):
    import transformers

    return [library.AutoTokenizer.from_pretrained(folder, **keywords) for library in (tomak, transformers)]


def configured(folder, model_type=None, **config):
    write_json(folder / "tokenizer_config.json", config)
    write_json(folder / "config.json", {"model_type": model_type} if model_type else {})
    return folder


def assert_agree(ours, theirs, but=()):
    got, expected = (
        {key: value for key, value in behaviour(each).items() if key not in but} for each in (ours, theirs)
    )
    assert got == expected


def test_a_family_is_imported_only_when_it_is_used():
    code = "import sys, tomak; tomak.AutoTokenizer; print([name for name in sys.modules if '._families' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_class_is_exported_under_the_name_that_its_pickles_use():
    for name in tomak.pretrained.__all__:
        assert pickle.loads(pickle.dumps(value := getattr(tomak.pretrained, name))) is value
        assert value.__module__ == "tomak.pretrained"
        assert name.endswith("Output") or getattr(tomak, name) is value


# Real repositories


@pytest.mark.parametrize(
    ("model", "older_file", "but"),
    [
        ("sentence-transformers/all-mpnet-base-v2", "vocab.txt", ()),
        ("albert/albert-base-v2", "spiece.model", ("columns",)),
        ("EleutherAI/pythia-70m", None, ()),
        ("facebook/esm2_t6_8M_UR50D", None, ()),
        ("facebook/wav2vec2-base-960h", None, ()),
    ],
)
def test_a_published_model(model, older_file, but, tmp_path):
    ours, theirs = both(model)
    assert type(ours).__name__ == type(theirs).__name__
    assert_agree(ours, theirs, but)
    assert ours("MKTAY I<mask>AK").input_ids == theirs("MKTAY I<mask>AK").input_ids
    assert_agree(pickle.loads(pickle.dumps(ours)), ours)
    if older_file:
        for name in (older_file, "config.json", "tokenizer_config.json"):
            shutil.copy(Repository(model).get(name), tmp_path)
        assert_agree(AutoTokenizer.from_pretrained(tmp_path), ours)


# Older files


@pytest.mark.parametrize(
    ("name", "model_type", "config"),
    [
        ("CLIP", None, {"tokenizer_class": "CLIPTokenizer", "pad_token": "!", "do_lower_case": True}),
        ("GPT2", "opt", {"add_bos_token": True, "bos_token": "</s>", "eos_token": "</s>", "pad_token": "<pad>"}),
        ("GPTNeoX", "gpt_neox", {}),
        ("Deberta", "deberta", {}),
    ],
)
def test_a_folder_with_only_vocab_json_and_merges(name, model_type, config, tmp_path):
    tokenizers.Tokenizer.from_file(str(saved_by_transformers(name, tmp_path) / "tokenizer.json")).model.save(
        str(tmp_path)
    )
    ours, theirs = both(configured(tmp_path, model_type, **config))
    assert ours.backend_tokenizer.plan.native
    assert_agree(ours, theirs)
    if name == "CLIP":
        ids = (bare := tomak.load(tmp_path)).encode(TEXTS[1]).ids
        assert (ids, bare.decode(ids)) == (theirs.encode(TEXTS[1]), theirs.decode(ids, skip_special_tokens=True))


def test_opt_is_not_taken_for_roberta(tmp_path):
    tokens, merges = bpe_tables()
    tomak.models.BPE(numbered(["<s>", "<pad>", "</s>", *tokens]), merges).save(tmp_path)
    configured(tmp_path, "opt", add_bos_token=True, bos_token="</s>")
    assert tomak.load(tmp_path).encode("").ids == AutoTokenizer.from_pretrained(tmp_path).encode("") == [2]


def test_a_token_that_was_unset_stays_so(tmp_path):
    AutoTokenizer.from_pretrained(saved_by_transformers("Qwen2", tmp_path), unk_token=None).save_pretrained(tmp_path)
    write_json(tmp_path / "config.json", {"model_type": "qwen2"})
    assert [each.unk_token for each in both(tmp_path)] == [None, None]


PLAIN = ["The quick fox jumps, naively.", "Le Café isn't 12 ☃ far"]
BRACKETS = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "user_defined_symbols": ["[MASK]"]}
BRACKETS |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}


@pytest.mark.parametrize(
    ("model_type", "file", "training", "keywords"),
    [
        ("deberta-v2", "spm.model", BRACKETS, {}),
        ("deberta-v2", "spm.model", BRACKETS, {"do_lower_case": True, "split_by_punct": True}),
        ("camembert", "sentencepiece.bpe.model", {}, {}),
        ("mbart", "sentencepiece.bpe.model", {}, {"src_lang": "de_DE"}),
        ("mbart50", "sentencepiece.bpe.model", {}, {"src_lang": "sl_SI"}),
    ],
)
def test_a_folder_with_only_a_sentencepiece_model(model_type, file, training, keywords, tmp_path):
    (tmp_path / file).write_bytes(train_pieces(**training))
    ours, theirs = both(configured(tmp_path), tokenizer_type=model_type, **keywords)
    assert ours(PLAIN, PLAIN[::-1], padding=True) == theirs(PLAIN, PLAIN[::-1], padding=True)
    assert (ours.special_tokens_map, ours.get_vocab()) == (theirs.special_tokens_map, theirs.get_vocab())
    ours.save_pretrained(tmp_path / "saved")
    assert_agree(AutoTokenizer.from_pretrained(tmp_path / "saved"), ours)


def test_nllb_from_its_sentencepiece_model_has_the_ids_of_fairseq(tmp_path):
    (tmp_path / "sentencepiece.bpe.model").write_bytes(small_model())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=small_model())
    tokenizer = tomak.NllbTokenizer.from_pretrained(tmp_path, src_lang="ace_Arab")
    assert tokenizer.encode("the dog") == [len(pieces) + 1, *(id + 1 for id in pieces.encode("the dog")), 2]
    assert tokenizer.mask_token_id == len(pieces) + 203


@pytest.mark.parametrize(("model_type", "side"), [("mistral", "right"), ("phi3", "right"), ("llama", "left")])
def test_llamas_name_on_another_model_type(model_type, side, tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(llama_model())
    ours, theirs = both(configured(tmp_path, model_type, tokenizer_class="LlamaTokenizer", add_bos_token=True))
    assert ours.padding_side == theirs.padding_side == side
    assert ours([*TEXTS, "a</s>dog"]) == theirs([*TEXTS, "a</s>dog"])


def test_a_llama_model_file_gets_its_bos_token_unless_told(tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(llama_model())
    assert [each.encode("") for each in both(configured(tmp_path, tokenizer_class="LlamaTokenizer"))] == [[1], []]


@pytest.mark.parametrize("name", ["LlamaTokenizerFast", "BloomTokenizerFast", "SomeOtherTokenizer"])
def test_a_byte_level_file_gets_no_defaults_and_no_guesses(name, tmp_path):
    tokens, merges = bpe_tables()
    tokenizer = tomak.GPT2Tokenizer(numbered([*tokens, "<s>", "<pad>"]), merges, bos_token="<s>", pad_token="<pad>")
    tokenizer.backend_tokenizer.save(tmp_path / "tokenizer.json")
    ours, theirs = both(configured(tmp_path, tokenizer_class=name))
    assert (ours.padding_side, ours.special_tokens_map) == ("right", {})
    assert_agree(ours, theirs)


def test_fast_tokenizer_files(tmp_path):
    names = ["tokenizer.json", "tokenizer.4.0.0.json", "tokenizer.4.30.0.json", "tokenizer.99.0.0.json"]
    for id, name in enumerate(names):
        tomak.Tokenizer(tomak.models.WordLevel({"a": id})).save(tmp_path / name)
    ours, theirs = both(configured(tmp_path, tokenizer_class="TokenizersBackend", fast_tokenizer_files=names[1:]))
    assert ours.encode("a") == theirs.encode("a") == [2]
    ours.save_pretrained(tmp_path / "saved")
    assert AutoTokenizer.from_pretrained(tmp_path / "saved").encode("a") == [2]


def test_a_gguf_file_or_a_tekken_json(tmp_path):
    (tmp_path / "one.gguf").write_bytes(gguf_bytes(byte_level()))
    for source, keywords in ((tmp_path, {}), (tmp_path / "one.gguf", {}), (tmp_path, {"gguf_file": "one.gguf"})):
        tokenizer = AutoTokenizer.from_pretrained(source, padding_side="left", **keywords)
        assert (tokenizer.encode("ab<|im_end|>"), tokenizer.eos_token_id) == ([256, 260], 260)
        assert tokenizer.chat_template and (tokenizer.model_max_length, tokenizer.padding_side) == (4096, "left")
    shutil.copy(tmp_path / "one.gguf", tmp_path / "two.gguf")
    with pytest.raises(ValueError, match=r"Pass one as gguf_file: .*two\.gguf"):
        AutoTokenizer.from_pretrained(tmp_path)

    (configured(tmp_path, "mistral", model_max_length=9) / "tekken.json").write_bytes(tekken_bytes())
    for source in (tmp_path / "tekken.json", tmp_path):
        tokenizer = AutoTokenizer.from_pretrained(source)
        assert (tokenizer.encode("ab</s>"), tokenizer.eos_token) == ([1, 280, 2], "</s>")
    assert tokenizer.model_max_length == 9


# Keywords


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Albert", {"do_lower_case": False}),
        ("Albert", {"keep_accents": True}),
        ("XLNet", {"do_lower_case": True}),
        ("DebertaV2", {"do_lower_case": True, "split_by_punct": True}),
        ("MPNet", {"do_lower_case": False}),
        ("Llama", {"legacy": True}),
    ],
)
def test_a_keyword_changes_the_pipeline_as_in_transformers(name, keywords, tmp_path):
    ours, theirs = both(folder := saved_by_transformers(name, tmp_path), **keywords)
    texts = [*TEXTS, "a</s>dog"] if name == "Llama" else TEXTS
    assert ours(texts).input_ids == theirs(texts).input_ids != AutoTokenizer.from_pretrained(folder)(texts).input_ids


def test_neox_follows_its_configuration_and_not_its_template(tmp_path):
    folder = saved_by_transformers("GPTNeoX", tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(folder, add_eos_token=True)
    tokenizer.save_pretrained(folder)
    assert tomak.GPTNeoXTokenizer.from_pretrained(folder).encode("") == [tokenizer.eos_token_id]
    ours, theirs = both(configured(folder, "olmo", add_eos_token=False))
    assert ours.encode("") == theirs.encode("") == []


def test_update_post_processor(tmp_path):
    for tokenizer in both(saved_by_transformers("Gemma", tmp_path), add_bos_token=True):
        tokenizer.bos_token = "<pad>"
        tokenizer.update_post_processor()
        assert tokenizer.encode("") == [tokenizer.pad_token_id]


def test_fix_mistral_regex(tmp_path):
    import transformers

    tokenizer = tokenizers.Tokenizer.from_file(str(saved_by_transformers("Qwen2", tmp_path) / "tokenizer.json"))
    tokenizer.save(str(configured(tmp_path, "mistral") / "tokenizer.json"))
    text = "'The fox'sDog 12/\n/"
    faulty = tokenizer.pre_tokenizer.pre_tokenize_str(text)
    # Through the method, because transformers' constructor passes over a vocabulary as small as this.
    transformers.TokenizersBackend._patch_mistral_regex(tokenizer, str(tmp_path), is_local=True, fix_mistral_regex=True)

    def words(**keywords):
        backend = AutoTokenizer.from_pretrained(tmp_path, **keywords).backend_tokenizer
        assert backend.plan.native
        return backend.pre_tokenizer.pre_tokenize_str(text)

    assert words(fix_mistral_regex=True) == tokenizer.pre_tokenizer.pre_tokenize_str(text) != faulty == words()
    configured(tmp_path, "mistral3", fix_mistral_regex=True)
    assert words() != faulty == words(fix_mistral_regex=False)
    configured(tmp_path, "qwen3")
    assert words(fix_mistral_regex=True) == faulty


# Behaviour


def test_code_llama_fills_a_gap(tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(data := llama_model(control_symbols="▁<PRE>,▁<MID>,▁<SUF>,▁<EOT>"))
    pieces = sentencepiece.SentencePieceProcessor(model_proto=data)
    before, after = pieces.encode("the dog"), pieces.encode("☺fox")[4:]  # the sign takes the prefix space
    tokenizer = AutoTokenizer.from_pretrained(configured(tmp_path, tokenizer_class="CodeLlamaTokenizer"))
    tokenizer.save_pretrained(tmp_path / "saved")
    expected = [1, 3, *before, 5, *after, 4]
    for each in (tokenizer, AutoTokenizer.from_pretrained(tmp_path / "saved")):
        assert each.encode("the dog<FILL_ME>fox") == each.encode("the dog", suffix="fox") == expected
        assert each(["the dog<FILL_ME>fox"] * 2).input_ids == [expected] * 2
        assert each.encode("the dog<FILL_ME>fox", add_special_tokens=False, suffix_first=True) == [
            3,
            5,
            *after,
            4,
            *before,
        ]
        assert each.convert_tokens_to_ids(each.tokenize("the dog<FILL_ME>fox")) == expected[1:]
        assert each.encode("the dog") == each.encode("the dog<FILL_ME>") == [1, *before]
    with pytest.raises(ValueError, match="exactly one <FILL_ME>"):
        tokenizer("a<FILL_ME>b<FILL_ME>c")


def test_code_llama_adds_no_space_after_the_gap(tmp_path):
    ours, theirs = both(saved_by_transformers("CodeLlama", tmp_path))
    assert ours.encode("a<FILL_ME> dog") == theirs.encode("a<FILL_ME> dog")
    assert ["".join(each("a<FILL_ME>dog", add_special_tokens=False).tokens()) for each in (ours, theirs)] == [
        "▁<PRE>▁a▁<SUF>dog▁<MID>",
        "▁<PRE>▁a▁<SUF>▁dog▁<MID>",
    ]


def test_byt5(tmp_path):
    silence(folder := saved_by_transformers("ByT5", tmp_path), tokenizer_class="ByT5Tokenizer")
    ours, theirs = both(folder)
    texts = ["토막 <extra_id_7> \0", "a </s>"]
    with pytest.warns(UserWarning):
        expected = theirs(texts, padding=True).input_ids
    assert ours(texts, padding=True).input_ids == expected
    assert ours.decode(expected[0][1:]) == theirs.decode(expected[0][1:])
    assert ours.get_vocab() == tomak.ByT5Tokenizer().get_vocab() == theirs.get_vocab()


@pytest.mark.parametrize(
    "options", [{}, {"group_tokens": False}, {"output_char_offsets": True, "output_word_offsets": True}]
)
def test_ctc_decoding(options):
    ours, theirs = both("facebook/wav2vec2-base-960h")
    frames = np.random.default_rng(3).choice([0, 0, 0, 3, 4, 4, 5, 6, 15], (20, 30))
    assert ours.batch_decode(frames, **options) == theirs.batch_decode(frames, **options)
    assert ours.decode(frames[0], **options) == theirs.decode(frames[0], **options)


def test_skipping_special_tokens_keeps_a_double_letter():
    hello = [11, 5, 15, 0, 15, 8, 2]
    decoded = [each.decode(hello, skip_special_tokens=True) for each in both("facebook/wav2vec2-base-960h")]
    assert decoded == ["HELLO", "HELO"]


def test_a_speech_model_with_a_table_for_each_language(tmp_path):
    special = ["<pad>", "<s>", "</s>", "<unk>", "|"]
    write_json(tmp_path / "vocab.json", {"eng": numbered([*special, "a", "th"]), "deu": numbered(["ä", *special])})
    ours, theirs = both(configured(tmp_path, "wav2vec2", target_lang="eng"))
    assert ours.encode("th a ä") == theirs.encode("th a ä")
    with pytest.raises(ValueError, match="eng, deu, not 'fra'"):
        ours.set_target_lang("fra")
    ours.set_target_lang("deu")
    ours.save_pretrained(tmp_path / "saved")
    for each in (ours, AutoTokenizer.from_pretrained(tmp_path / "saved")):
        assert (each.encode("ä a"), each.pad_token_id, len(each)) == ([0, 5, 4], 1, 6)
    assert json.loads((tmp_path / "saved/vocab.json").read_bytes()).keys() == {"eng", "deu"}
