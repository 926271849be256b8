"""A keyword or an attribute that changes ids in transformers is obeyed, or refused by name."""

import json
import shutil

import pytest
import sentencepiece
from support.both_libraries import changeable, folder, ours
from support.published import hub_file

import tomak
from tomak import AutoTokenizer, PreTrainedTokenizerFast, decoders, models, normalizers, pre_tokenizers, processors

WHISPER = "openai/whisper-tiny"
LINES = ["the harbour lights are on", "a boat is in the harbour"] * 20


def saved(directory, tokenizer, **config):
    tokenizer.save(directory / "tokenizer.json")
    (directory / "tokenizer_config.json").write_text(json.dumps(config))
    return directory


def words(*template):
    tokens = ["<unk>", "a", "A", "</s>", "eng_Latn", "fra_Latn"]
    tokenizer = tomak.Tokenizer(models.WordLevel({token: id for id, token in enumerate(tokens)}, "<unk>"))
    tokenizer.add_special_tokens(tokens[3:])
    special = [(token, tokens.index(token)) for token in template if token != "$A"]
    tokenizer.post_processor = processors.TemplateProcessing(list(template or ["$A"]), special_tokens=special)
    return tokenizer


@pytest.fixture(params=["Prepend", "Metaspace", ".model"])
def mistral(request, tmp_path):
    """A folder in each of the three forms that Mistral and Llama 2 were published in."""
    config = {"tokenizer_class": "LlamaTokenizer"}
    if request.param == ".model":
        options = {"byte_fallback": True, "normalization_rule_name": "identity", "remove_extra_whitespaces": False}
        with (tmp_path / "tokenizer.model").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(LINES), model_writer=file, model_type="bpe", vocab_size=300, **options
            )
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
        return tmp_path
    tokenizer = tomak.Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = tomak.trainers.BpeTrainer(vocab_size=300, special_tokens=["<unk>", "<s>", "</s>"], byte_fallback=True)
    tokenizer.train_from_iterator(LINES, trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    if request.param == "Prepend":
        tokenizer.pre_tokenizer = None
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A <s> $B", [("<s>", 1)])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    tokenizer.decoder = decoders.Sequence(steps)
    return saved(tmp_path, tokenizer, **config)


def round_trip(tokenizer, text):
    return tokenizer.decode(tokenizer.encode(text), skip_special_tokens=True)


def test_the_decoder_follows_the_prefix_space(mistral):
    usual = AutoTokenizer.from_pretrained(mistral)
    tokenizer = AutoTokenizer.from_pretrained(mistral, add_prefix_space=False)
    assert tokenizer.encode(" harbour") == usual.encode("harbour") != tokenizer.encode("harbour")
    assert [round_trip(tokenizer, text) for text in (" harbour", "harbour")] == [" harbour", "harbour"]
    tokenizer.add_prefix_space = True
    assert tokenizer.encode("harbour</s>a") == usual.encode("harbour</s>a")
    assert round_trip(tokenizer, "harbour") == "harbour"


@pytest.mark.parametrize(("legacy", "expected"), [(True, "▁a</s>▁a"), (False, "▁a</s>a")])
def test_legacy(mistral, legacy, expected):
    tokenizer = AutoTokenizer.from_pretrained(mistral, legacy=legacy)
    tokenizer.save_pretrained(mistral / "again")
    for each in (tokenizer, AutoTokenizer.from_pretrained(mistral / "again")):
        assert "".join(each.tokenize("a</s>a")) == expected
    assert "".join(AutoTokenizer.from_pretrained(mistral / "again", legacy=not legacy).tokenize("a</s>a")) != expected


@pytest.mark.filterwarnings("ignore")
def test_retraining_keeps_the_byte_tokens(mistral):
    tokenizer = AutoTokenizer.from_pretrained(mistral).train_new_from_iterator(LINES, 290)
    assert tokenizer.tokenize("潮")[-3:] == ["<0xE6>", "<0xBD>", "<0xAE>"]
    assert round_trip(tokenizer, "the 潮") == "the 潮"


@pytest.mark.filterwarnings("ignore")
def test_retraining_keeps_an_unknown_token_that_is_not_special():
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words()).train_new_from_iterator(["a"], 10)
    assert tokenizer.tokenize("b") == ["<unk>"]


def test_the_ends_can_be_changed_after_their_tokens_were(mistral):
    tokenizer = AutoTokenizer.from_pretrained(mistral, add_eos_token=True)
    tokenizer.add_special_tokens({"eos_token": "<end>", "bos_token": "<go>"})
    assert tokenizer.tokenize("", add_special_tokens=True) == ["<s>", "</s>"]
    tokenizer.add_eos_token = False
    assert tokenizer.tokenize("", add_special_tokens=True) == ["<go>"]
    tokenizer.bos_token = None
    tokenizer.add_bos_token, tokenizer.add_eos_token = False, True
    assert tokenizer.tokenize("", add_special_tokens=True) == ["<end>"]


def test_a_separator_is_no_eos():
    assert AutoTokenizer.from_pretrained(folder("bert"), add_eos_token=False).encode("") == [101, 102]
    roberta = changeable("roberta")
    roberta.eos_token, roberta.add_eos_token = "<pad>", False
    assert roberta.encode("") == [0]


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("bert", {"cls_token": "[unused1]", "sep_token": "[unused2]", "unk_token": "[unused3]"}),
        ("bert", {"do_lower_case": False, "tokenize_chinese_chars": False}),
        ("roberta", {"cls_token": "<pad>", "sep_token": "<unk>", "do_lower_case": True}),
        ("t5", {"eos_token": "<pad>", "legacy": False}),
        ("xlmr", {"bos_token": "<pad>", "eos_token": "<unk>"}),
        ("gpt2", {"do_lower_case": True, "fix_mistral_regex": False}),
    ],
)
def test_keywords_give_the_ids_of_transformers(name, keywords):
    import transformers

    got, expected = (
        each.from_pretrained(folder(name), **keywords) for each in (AutoTokenizer, transformers.AutoTokenizer)
    )
    assert got.encode("Héllo 中文 🧭", "Two words") == expected.encode("Héllo 中文 🧭", "Two words")


def test_a_callers_vocabulary_and_template_win_over_the_file(tmp_path):
    (path := tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\nred\n")
    assert AutoTokenizer.from_pretrained(folder("bert"), vocab_file=path).encode("Red") == [1, 3, 2]
    template = processors.TemplateProcessing("$A [SEP]", special_tokens=[("[SEP]", 102)])
    assert AutoTokenizer.from_pretrained(folder("bert"), post_processor=template).encode("a") == [1037, 102]


def test_a_family_without_a_class_obeys_the_keywords_of_berts_normalizer(tmp_path):
    shutil.copy(hub_file("bert"), tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "SomeOtherTokenizer"}')
    assert AutoTokenizer.from_pretrained(tmp_path, do_lower_case=False).tokenize("Red") == ["[UNK]"]


@pytest.mark.parametrize(
    "keyword",
    [
        *({"language": "korean"}, {"task": "translate"}, {"predict_timestamps": True}, {"src_lang": "fra_Latn"}),
        *({"tgt_lang": "fra_Latn"}, {"legacy_behaviour": True}, {"clean_text": True}, {"fill_token": "<FILL_ME>"}),
    ],
    ids=str,
)
def test_a_keyword_that_cannot_be_obeyed_is_refused(keyword, tmp_path):
    saved(tmp_path, words("eng_Latn", "$A"), tokenizer_class="SomeOtherTokenizer")
    with pytest.raises(ValueError, match=rf"cannot apply {next(iter(keyword))}=.*accelerate"):
        AutoTokenizer.from_pretrained(tmp_path, **keyword)


def test_a_keyword_may_agree_with_the_file_and_a_configuration_loses_to_it(tmp_path):
    saved(tmp_path, words(), tokenizer_class="AlbertTokenizer", do_lower_case=True, language="en")
    assert AutoTokenizer.from_pretrained(tmp_path).encode("A") == [2]
    assert AutoTokenizer.from_pretrained(tmp_path, do_lower_case=False, keep_accents=True).encode("A") == [2]


@pytest.mark.parametrize("setting", [{"language": "korean"}, {"task": "translate"}, {"predict_timestamps": True}])
def test_without_its_family_a_saved_prefix_must_be_in_the_file(setting, tmp_path):
    import transformers

    saved(tmp_path, tomak.load(WHISPER), **setting)
    with pytest.raises(ValueError, match=rf"tokenizer_config\.json.*pass {next(iter(setting))}=None"):
        AutoTokenizer.from_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path, **dict.fromkeys(setting)).encode("") == [50258, 50363, 50257]
    (theirs := transformers.AutoTokenizer.from_pretrained(WHISPER, **setting)).save_pretrained(tmp_path)
    assert PreTrainedTokenizerFast.from_pretrained(tmp_path).encode("a") == theirs.encode("a")


def test_the_languages_of_a_family_without_a_class(tmp_path):
    config = {"tokenizer_class": "SomeOtherTokenizer", "src_lang": "eng_Latn", "tgt_lang": "fra_Latn"}
    tokenizer = AutoTokenizer.from_pretrained(saved(tmp_path, words("eng_Latn", "$A", "</s>"), **config))
    assert tokenizer.encode("a") == [4, 1, 3]
    for attempt in (
        lambda: tokenizer("a", text_target="a"),
        lambda: tokenizer.as_target_tokenizer().__enter__(),
        lambda: tokenizer("a", src_lang="fra_Latn"),
        lambda: setattr(tokenizer, "src_lang", "fra_Latn"),
        lambda: AutoTokenizer.from_pretrained(
            saved(tmp_path, words("$A", "</s>"), **config | {"src_lang": "fra_Latn"})
        ),
    ):
        with pytest.raises(ValueError, match="_lang='fra_Latn'"):
            attempt()


def test_a_subclass_may_have_such_a_keyword():
    class Mine(PreTrainedTokenizerFast):
        def __init__(self, language, **settings):
            self.language = language
            super().__init__(language=language, **settings)

    assert Mine("ko", tokenizer_object=words()).language == "ko"


def test_a_prefix_space_that_cannot_be_added_is_refused():
    tokenizer = changeable("smollm2")
    with pytest.raises(ValueError, match="add_prefix_space=True"):
        tokenizer.add_prefix_space = True
    assert tokenizer.encode("a 1") == ours("smollm2").encode("a 1")
