"""Times a file of chats to training rows, here and with `datasets.map` over transformers' `apply_chat_template`.

python benchmarks/chats.py tokenizer.json TEXTS.jsonl MARKED.jinja [--unmarked TEMPLATE.jinja] [--chats N]

The chats have 2 to 20 messages, cut from the texts with none used twice. The marked template has generation blocks.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from measuring import figure, table, times

import tomak

END = "<|im_end|>"


def make_chats(texts, count):
    rng, whole, at = random.Random(0), "\n".join(tomak.corpus.read_documents(texts)), 0
    for _ in range(count):
        messages = []
        for role, longest in [("user", 400), ("assistant", 1200)] * rng.randint(1, 10):
            messages.append({"role": role, "content": whole[at : (at := at + rng.randint(20, longest))].strip()})
        if at > len(whole):
            return
        yield {"messages": messages}


def with_tomak(vocabulary, template, path):
    tokenizer = tomak.PreTrainedTokenizerFast(tokenizer_file=vocabulary, chat_template=template, eos_token=END)
    tokenizer("a")
    started = time.perf_counter()
    rows = tomak.corpus.write(tokenizer, path, tempfile.mkdtemp(dir=path.parent), chat=True)
    return time.perf_counter() - started, rows.examples


def with_datasets(vocabulary, template, path, processes):
    import datasets
    import transformers

    datasets.disable_progress_bars()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=vocabulary, chat_template=template, eos_token=END)

    def encode(batch):
        rows = tokenizer.apply_chat_template(batch["messages"], return_assistant_tokens_mask=True)
        return {name: rows[name] for name in ("input_ids", "assistant_masks")}

    started = time.perf_counter()
    chats = datasets.Dataset.from_json(str(path), cache_dir=tempfile.mkdtemp(dir=path.parent))
    rows = chats.map(encode, batched=True, num_proc=processes, remove_columns=["messages"])
    return time.perf_counter() - started, rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("vocabulary", "texts", "marked", "--unmarked"):
        parser.add_argument(name)
    parser.add_argument("--chats", type=int, default=10_000)
    given = parser.parse_args()
    template = Path(given.marked).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chats.jsonl")
        path.write_text("".join(json.dumps(chat) + "\n" for chat in make_chats(given.texts, given.chats)))
        seconds, ours = with_tomak(given.vocabulary, template, path)
        rows = [["tomak", f"{figure(seconds)} s", ""]]
        if given.unmarked:
            inferring, _ = with_tomak(given.vocabulary, Path(given.unmarked).read_text(encoding="utf-8"), path)
            rows.append(["tomak, with a template that does not mark the answers", f"{figure(inferring)} s", ""])
        for processes in (os.cpu_count(), None):
            peer, theirs = with_datasets(given.vocabulary, template, path, processes)
            rows.append([f"`datasets.map`, `num_proc={processes}`", f"{figure(peer)} s", times(peer / seconds)])
        print(table([f"{len(ours):,} chats, {path.stat().st_size / 1e6:.0f} MB", "Time", "tomak against it"], rows))
        alike = sum(
            np.array_equal(row["input_ids"], other["input_ids"])
            and np.array_equal(row["labels"] >= 0, other["assistant_masks"])
            for row, other in islice(zip(ours, theirs, strict=True), 500)
        )
        if alike < (compared := min(len(ours), 500)):
            sys.exit(f"Only {alike} of the first {compared} chats have the same ids and mask.")


if __name__ == "__main__":
    main()
