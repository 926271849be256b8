"""The chat templates in the `trl` wheel, and helpers for trying chats on them.

Many templates have a twin, NAME_training, whose generation blocks mark the answers.
"""

import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path

import jinja2

import tomak
from tomak.chat.sandbox import ChatTemplate

VERSION = "1.16.0"
FOLDER = Path(sys.prefix) / "share" / f"trl-{VERSION}"
# What these models have as added tokens. Their own tokenizers are not needed to tell where an answer lies.
TOKEN = re.compile(r"<[|｜][^<>\s'\"]+>|<\w+\|>|</?(?:think|tool_call|tool_response|image|s)>|<\w+_of_\w+>|\[/?INST\]")


@cache
def templates():
    if not FOLDER.exists():  # without its dependencies, which include torch
        FOLDER.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER.parent) as draft:
            install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", draft]
            subprocess.run([*install, "--ignore-requires-python", f"trl=={VERSION}"], check=True)
            Path(draft, "trl", "chat_templates").rename(FOLDER)
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob("*.jinja"))}


@cache
def tokenizer_for(template):
    """A token for each byte, and an added token for each that the template spells. Tests must not change it."""
    alphabet = sorted(tomak.pre_tokenizers.ByteLevel.alphabet())
    backend = tomak.Tokenizer(tomak.models.BPE({char: id for id, char in enumerate(alphabet)}, []))
    backend.pre_tokenizer = tomak.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tomak.decoders.ByteLevel()
    backend.add_tokens(sorted(set(TOKEN.findall(template))))
    backend.add_special_tokens(["<think>", "</think>", "<image>"])
    return tomak.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", chat_template=template
    )


def say(role, content, **fields):
    return {"role": role, "content": content, **fields}


def calling(count=1, content="", **fields):
    call = {"type": "function", "id": "abcdefghi", "function": {"name": "weather", "arguments": {"city": "Oslo"}}}
    return say("assistant", content, tool_calls=[call] * count, **fields)


def reply(content="rain"):
    return say("tool", content, name="weather", tool_call_id="abcdefghi")


def as_taken(tokenizer, chat):
    """The chat in the form that the template takes, with texts or with blocks, or None if it refuses both."""
    for form in (chat, [each | {"content": [{"type": "text", "text": each["content"]}]} for each in chat]):
        with suppress(jinja2.TemplateError):
            if "Q1" in tokenizer.apply_chat_template(form, tokenize=False):
                return form
    return None


def answers(tokenizer, conversation, **options):
    """The text of each masked stretch."""
    result = tokenizer.apply_chat_template(conversation, return_assistant_tokens_mask=True, **options)
    runs = groupby(zip(result.input_ids, result.assistant_masks, strict=True), key=lambda pair: pair[1])
    return tokenizer.batch_decode([[id for id, _ in run] for masked, run in runs if masked])


def renderings(monkeypatch):
    """A list that gains the number of messages at each rendering."""
    sizes, render = [], ChatTemplate.render

    def counted(self, variables, *others):
        sizes.append(len(variables["messages"]))
        return render(self, variables, *others)

    monkeypatch.setattr(ChatTemplate, "render", counted)
    return sizes
