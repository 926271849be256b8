"""The same saved tokenizers, loaded by tomak and by transformers."""

import copy
from functools import cache
from pathlib import Path

import tokenizers

import tomak
from support.published import HUB, hub_file

MODELS = ["bert", "gpt2", "roberta", "t5", "xlmr", "smollm2", "modernbert"]


@cache
def folder(name):
    """The model's folder in the Hub's cache, once a load has filled it."""
    ours(name)
    return Path(hub_file(name)).parent


@cache
def ours(name):
    """Shared between tests, which must not change it."""
    return tomak.AutoTokenizer.from_pretrained(HUB[name])


def changeable(name):
    return copy.deepcopy(ours(name))


@cache
def theirs(name):
    import transformers

    return transformers.AutoTokenizer.from_pretrained(folder(name))


@cache
def theirs_as_written(name):
    """transformers 5 rebuilds these two pipelines from the class name; tomak runs the file."""
    if name not in ("t5", "smollm2"):
        return theirs(name)
    tokenizer = copy.copy(theirs(name))
    tokenizer._tokenizer = tokenizers.Tokenizer.from_file(hub_file(name))
    tokenizer._tokenizer.post_processor = theirs(name)._tokenizer.post_processor
    return tokenizer


def columns(result):
    """A call's result as plain lists, in order."""
    return [(name, column.tolist() if hasattr(column, "tolist") else column) for name, column in result.items()]
