"""Chats to write into shards, and a small tokenizer for them."""

import json
import random
from itertools import groupby

from support.trl_templates import say, tokenizer_for

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}{{ m.tool_calls | tojson if m.tool_calls }}"
    "<|im_end|>\n\n{% endfor %}{{ tools | tojson if tools }}{{ '<|im_start|>assistant\n' if add_generation_prompt }}"
)
WORDS = ["fog", "sea", "a<b", "안개", "🧭", "red\n", "don't"]


def chatml():
    return tokenizer_for(CHATML)


def chats(count, seed=0):
    rng = random.Random(seed)

    def chat(number):
        roles = ["system"] * rng.randrange(2) + ["user", "assistant"] * rng.randint(1, 3)
        return [say(role, " ".join([str(number), *rng.choices(WORDS, k=rng.randrange(8))])) for role in roles]

    return [{"messages": chat(number)} for number in range(count)]


def save_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def learned(tokenizer, example):
    """The text of each stretch that carries loss."""
    runs = groupby(example["labels"].tolist(), key=lambda label: label >= 0)
    return [tokenizer.decode(list(run)) for has_loss, run in runs if has_loss]


def apart(example):
    """The ids and labels of each document in a row."""
    ids, labels, positions = (example[name].tolist() for name in ("input_ids", "labels", "position_ids"))
    starts = [at for at, position in enumerate(positions) if position == 0]
    return [(ids[start:end], labels[start:end]) for start, end in zip(starts, [*starts[1:], len(ids)], strict=True)]
