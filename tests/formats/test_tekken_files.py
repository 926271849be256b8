"""Mistral's tekken.json, against mistral-common."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.format_samples import odd_texts
from support.gguf_files import tekken_bytes

import tomak
from tomak.errors import FormatError

# mistral-common wants an older NumPy, so it gets a folder and a process of its own.
SITE = Path(sys.prefix) / "share" / "mistral-common-1.13.1"
REFERENCE = """
import json, sys
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
tekken = Tekkenizer.from_file(sys.argv[1])
ids = [tekken.encode(text, bos=True, eos=False) for text in json.load(sys.stdin)]
print(json.dumps([ids, list(map(tekken.decode, ids)), list(map(tekken.id_to_piece, range(1000))), tekken.n_words]))
"""


@pytest.fixture
def saved(tmp_path):
    def saved(data):
        (path := tmp_path / "tekken.json").write_bytes(data)
        return path

    return saved


@pytest.mark.heavy
def test_the_published_file_gives_the_ids_of_mistral_common():
    if not SITE.exists():
        SITE.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=SITE.parent) as scratch:
            install = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", f"{scratch}/site"]
            subprocess.run([*install, "mistral-common==1.13.1"], check=True)
            Path(scratch, "site").rename(SITE)
    path = SITE / "mistral_common" / "data" / "tekken_240911.json"
    texts = [*odd_texts(30), "<s>[INST] a [/INST]</s><SPECIAL_99>"]
    command = [sys.executable, "-c", REFERENCE, path]
    run = subprocess.run(command, input=json.dumps(texts), cwd=SITE, capture_output=True, text=True)
    assert not run.returncode, run.stderr
    ids, decoded, special, size = json.loads(run.stdout)
    tokenizer = tomak.load(path)
    assert [each.ids for each in tokenizer.encode_batch(texts)] == ids
    assert tokenizer.decode_batch(ids) == decoded
    assert (list(map(tokenizer.id_to_token, range(1000))), tokenizer.get_vocab_size()) == (special, size)
    assert tokenizer.plan.native and tokenizer.plan.cached


def test_ids_follow_the_special_tokens_and_end_at_the_stated_size(saved):
    tokenizer = tomak.load(saved(tekken_bytes()).parent)
    assert tokenizer.encode("abab ab").ids == [1, 280, 280, 281]
    assert list(map(tokenizer.id_to_token, (3, 19, 20, 282))) == ["[INST]", "[TOOL_CONTENT]", "<SPECIAL_20>", None]
    assert tokenizer.encode("<s>", add_special_tokens=False).ids == [24 + byte for byte in b"<s>"]


def test_a_pretrained_class_finds_the_special_tokens_that_a_template_writes(saved):
    path = saved(tekken_bytes(["<unk>", "<s>", "</s>", "[THINK]"], version="v13"))
    (path.parent / "chat_template.jinja").write_text("{{ bos_token }}[THINK]{{ messages[0].content }}")
    tokenizer = tomak.AutoTokenizer.from_pretrained(path.parent)
    assert (tokenizer.eos_token_id, tokenizer.pad_token) == (2, None)
    assert tokenizer.apply_chat_template([{"role": "user", "content": "ab"}]).input_ids == [1, 3, 280]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (tekken_bytes()[:999], "not valid JSON"),
        (b"[]", "an object with a config and a vocab"),
        (tekken_bytes(pattern=None), "config.pattern"),
        (tekken_bytes(pattern="("), r"\("),
        (tekken_bytes(default_vocab_size=999), "vocab has 259 entries"),
        (tekken_bytes(default_num_special_tokens=2**40), "default_num_special_tokens"),
        (tekken_bytes(version="v11"), "must list its special_tokens"),
        (tekken_bytes(["<s>", "<s>"]), "must all differ"),
        (tekken_bytes().replace(b'"rank": 7,', b'"rank": 8,'), r"vocab\[7\]"),
        (tekken_bytes().replace(b'"YWI="', b'"YQ== 9\\nYWI="'), r"vocab\[256\]"),
    ],
    ids=range(10),
)
def test_faults_are_named(saved, data, problem):
    with pytest.raises(FormatError, match=rf"tekken\.json.*{problem}") as caught:
        tomak.load(saved(data))
    assert str(caught.value).count("tekken.json:") <= 1
