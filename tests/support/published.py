"""Real tokenizers from the Hub, for tests."""

from functools import cache

import tokenizers

import tomak
from tomak._formats.hub import Repository

HUB = {
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "modernbert": "answerdotai/ModernBERT-base",
    "bert": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "t5": "google-t5/t5-small",
    "flan-t5": "google/flan-t5-base",
    "xlmr": "FacebookAI/xlm-roberta-base",
}


@cache
def hub_file(name, file="tokenizer.json"):
    return str(Repository(HUB[name]).get(file))


@cache
def published(name):
    return tomak.Tokenizer.from_file(hub_file(name))


@cache
def reference(name):
    return tokenizers.Tokenizer.from_file(hub_file(name))
