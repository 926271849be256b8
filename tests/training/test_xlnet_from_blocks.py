"""The well-known recipe that builds XLNet's tokenizer block by block, with only the import changed."""

import pytest
from support.sample_corpus import sentences, write_lines

from tomak import (
    AutoTokenizer,
    PreTrainedTokenizerFast,
    Regex,
    Tokenizer,
    XLNetTokenizerFast,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

SPECIAL = ["<cls>", "<sep>", "<unk>", "<pad>", "<mask>", "<s>", "</s>"]
NAMED = {"bos_token": "<s>", "eos_token": "</s>"} | {f"{token[1:-1]}_token": token for token in SPECIAL[:5]}


@pytest.fixture(scope="module", params=["iterator", "file"])
def tokenizer(request, tmp_path_factory):
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.Replace("``", '"'),
            normalizers.Replace("''", '"'),
            normalizers.NFKD(),
            normalizers.StripAccents(),
            normalizers.Replace(Regex(" {2,}"), " "),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.UnigramTrainer(vocab_size=25000, special_tokens=SPECIAL, unk_token="<unk>")
    lines = sentences(count=2000)
    with pytest.warns(UserWarning, match="25,?000"):  # the sample is too small for so many
        tokenizer.train_from_iterator((lines[at : at + 100] for at in range(0, len(lines), 100)), trainer=trainer)
        if request.param == "file":
            tokenizer.model = models.Unigram()
            tokenizer.train([write_lines(tmp_path_factory.mktemp("corpus") / "text.txt", lines)], trainer=trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="$A:0 <sep>:0 <cls>:2",
        pair="$A:0 <sep>:0 $B:1 <sep>:1 <cls>:2",
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in ("<sep>", "<cls>")],
    )
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def test_the_first_stages(tokenizer):
    assert [tokenizer.token_to_id(token) for token in SPECIAL] == list(range(7))
    assert tokenizer.normalizer.normalize_str("``Héllò''   ü") == '"Hello" u'
    assert len(tokenizer.normalizer.normalize_str("한국")) == 6
    assert tokenizer.pre_tokenizer.pre_tokenize_str("Let's test the pre-tokenizer!") == [
        ("▁Let's", (0, 5)), ("▁test", (5, 10)), ("▁the", (10, 14)), ("▁pre-tokenizer!", (14, 29)),
    ]  # fmt: skip


def test_a_pair_before_and_after_saving(tokenizer, tmp_path):
    tokenizer.save(tmp_path / "tokenizer.json")
    for each in (tokenizer, Tokenizer.from_file(tmp_path / "tokenizer.json")):
        pair = each.encode("the class", "a function")
        assert pair.tokens == ["▁the", "▁class", "<sep>", "▁a", "▁function", "<sep>", "<cls>"]
        assert pair.type_ids == [0, 0, 0, 1, 1, 1, 2]
        assert each.decode(pair.ids) == "the class a function"


@pytest.mark.parametrize(
    ("wrapper", "options"), [(PreTrainedTokenizerFast, NAMED | {"padding_side": "left"}), (XLNetTokenizerFast, {})]
)
def test_both_wrappers_before_and_after_saving(tokenizer, wrapper, options, tmp_path):
    wrapped = wrapper(tokenizer_object=tokenizer, **options)
    wrapped.save_pretrained(tmp_path)
    the, class_ = tokenizer.token_to_id("▁the"), tokenizer.token_to_id("▁class")
    for each in (wrapped, AutoTokenizer.from_pretrained(tmp_path)):
        assert each(["the", "the class"], padding=True)["input_ids"] == [[3, the, 1, 0], [the, class_, 1, 0]]
        assert each("the class", "a function", return_token_type_ids=True)["token_type_ids"] == [0, 0, 0, 1, 1, 1, 2]
        assert {name: getattr(each, name) for name in NAMED} == NAMED
