"""Values that tokenizer tutorials print."""

import json
from pathlib import Path

import pytest

JAVA_IDS = Path(__file__).parent.parent / "playground/codegen_java_ids.json"


def test_bert_normalizes(shared):
    assert shared("bert").normalizer.normalize_str("Héllò hôw are ü?") == "hello how are u?"
    assert shared("bert-cased").normalizer.normalize_str("Héllò hôw are ü?") == "Héllò hôw are ü?"


@pytest.mark.parametrize(
    ("word", "tokens", "ids"),
    [
        ("unbelievable", "unbelievable", [23653]),
        ("unbelievably", "un ##bel ##ie ##va ##bly", [4895, 8671, 2666, 3567, 6321]),
        ("tokenization", "token ##ization", [19204, 3989]),
        ("Tokenization", "token ##ization", [19204, 3989]),
    ],
)
def test_bert_cuts_words(shared, word, tokens, ids):
    encoding = shared("bert").encode(word, add_special_tokens=False)
    assert (encoding.tokens, encoding.ids) == (tokens.split(), ids)


def test_flan_t5(shared):
    encoding = shared("flan-t5").encode("What color is the undoubtedly beautiful sky?")
    assert encoding.ids == [363, 945, 19, 8, 73, 16501, 786, 5796, 58, 1]
    assert " ".join(encoding.tokens) == "▁What ▁color ▁is ▁the ▁un doubtedly ▁beautiful ▁sky ? </s>"
    assert shared("flan-t5").get_vocab_size() == 32100


def test_codegen(fresh):
    codegen = fresh("gpt2")  # CodeGen adds runs of spaces and tabs to it
    codegen.add_tokens([" " * size for size in range(31, 1, -1)] + ["\t" * size for size in range(9, 1, -1)])
    assert codegen.get_vocab_size() == 50295
    expected = {
        "Dies ist ein Test!": [35, 444, 318, 83, 304, 259, 6208, 0],
        " (": [357],
        "(": [7],
        "intent": [48536],
        " intent": [6824],
        "Intent": [5317, 298],
        " Intent": [39168],
        "getStringExtra": [1136, 10100, 27726],
        "unwahrscheinlich": [403, 86, 993, 81, 15952, 259, 33467],
    }
    assert {text: codegen.encode(text).ids for text in expected} == expected
    java = codegen.decode(ids := json.loads(JAVA_IDS.read_text()))
    assert java.startswith("    @Override\n    protected void onHandleIntent(Intent intent) {\n        if (")
    assert codegen.encode(java).ids == ids
