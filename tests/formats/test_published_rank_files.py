"""Rank files that come in their makers' wheels, against the tokenizers that come with them."""

import importlib
import subprocess
import sys
import types

import pytest
from support.format_samples import ids_of, odd_texts

import tomak

# Each file, and the class that its makers read it with.
FILES = {
    "llama_models/llama3/tokenizer.model": "llama_models.llama3.tokenizer:Tokenizer",
    "llama_models/llama4/tokenizer.model": "llama_models.llama4.tokenizer:Tokenizer",
    "qwen_agent/utils/qwen.tiktoken": "qwen_agent.utils.tokenization_qwen:QWenTokenizer",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("makers")
    install = ["-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", folder]
    subprocess.run([sys.executable, *install, "llama-models==0.3.0", "qwen-agent==0.0.34"], check=True)
    return folder


@pytest.mark.heavy
@pytest.mark.parametrize("file", FILES)
def test_all_special_tokens_are_the_makers(file, site, monkeypatch):
    module, _, name = FILES[file].partition(":")
    package = types.ModuleType(module.partition(".")[0])  # its real __init__ imports much that is not installed
    package.__path__ = [str(site / package.__name__)]
    monkeypatch.setitem(sys.modules, package.__name__, package)
    theirs, ours = getattr(importlib.import_module(module), name)(site / file), tomak.load(site / file)
    assert {token.content: id for id, token in ours.get_added_tokens_decoder().items()} == theirs.special_tokens

    encoding = getattr(theirs, "model", None) or theirs.tokenizer
    texts = [*odd_texts(6), "a".join(theirs.special_tokens)]
    expected = [encoding.encode(text, allowed_special="all") for text in texts]
    assert ids_of(ours, texts) == expected
    assert ours.decode_batch(expected, skip_special_tokens=False) == texts
