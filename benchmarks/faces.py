"""Times tomak.tiktoken or tomak.sentencepiece against the library whose calls it has, on lines and on batches.

    python benchmarks/faces.py cl100k.tiktoken english.jsonl --pattern cl100k
    python benchmarks/faces.py t5.model english.jsonl

Every lap loads its tokenizer anew, so no text has been seen before. It fails if any result differs, or if a way of
encoding is not twice as fast.
"""

import argparse
import gc
import importlib
import sys
import time
from itertools import accumulate, takewhile
from pathlib import Path

from tomak._formats.encodings import PATTERNS
from tomak.corpus import read_documents
from tomak.tiktoken.load import load_tiktoken_bpe

GOAL, BATCH = 2, 1000


def calls(package, path, pattern):
    """By name, each way to encode one text, and the way to encode a list."""
    if pattern is None:
        processor = importlib.import_module(package + "sentencepiece").SentencePieceProcessor(str(path))
        return {"ids": processor.encode, "pieces": processor.encode_as_pieces}, processor.encode
    ranks = load_tiktoken_bpe(path)
    encoding = importlib.import_module(package + "tiktoken").Encoding(
        path.stem, pat_str=pattern, mergeable_ranks=ranks, special_tokens={"<|endoftext|>": max(ranks.values()) + 1}
    )
    return {"ids": encoding.encode, "ordinary": encoding.encode_ordinary}, encoding.encode_batch


def lap(encode, inputs, clock):
    encode(inputs[0][:1])  # tables are built on first use
    gc.collect()
    gc.disable()
    start = clock()
    results = list(map(encode, inputs))
    seconds = clock() - start
    gc.enable()
    return seconds, results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pattern", choices=PATTERNS, help="for a rank file")
    parser.add_argument("--characters", type=int, default=4_000_000)
    parser.add_argument("--laps", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    given = parser.parse_args()
    pattern, clock = PATTERNS.get(given.pattern), time.process_time if given.cpu_time else time.perf_counter

    documents = [text for text in read_documents(given.corpus) if "<|endoftext|>" not in text]
    documents = documents[: 1 + len(list(takewhile(given.characters.__gt__, accumulate(map(len, documents)))))]
    lines = [line for text in documents for line in text.splitlines() if line]
    tasks = {f"lines, {way}": (way, lines) for way in ("ids", "ordinary" if pattern else "pieces")}
    for name, texts in (("lines", lines), ("documents", documents)):
        tasks[f"batches of {name}"] = None, [texts[at : at + BATCH] for at in range(0, len(texts), BATCH)]

    megabytes, slow = sum(len(text.encode()) for text in documents) / 1e6, []
    print(f"{given.file.name}, {given.corpus.name}: {megabytes:.1f} MB in {len(lines):,} lines")
    for task, (way, inputs) in tasks.items():
        best, results = {"tomak.": float("inf"), "": float("inf")}, {}
        for package in list(best) * given.laps:
            single, batch = calls(package, given.file, pattern)
            seconds, results[package] = lap(single.get(way, batch), inputs, clock)
            best[package] = min(best[package], seconds)
        if results["tomak."] != results[""]:
            sys.exit(f"{task}: the results differ")
        ours, theirs = (megabytes / seconds for seconds in best.values())
        print(f"{task:22} tomak {ours:6.1f} MB/s, theirs {theirs:6.1f} MB/s, {ours / theirs:5.1f} times as fast")
        slow += [task] * (ours < GOAL * theirs)
    if slow:
        sys.exit(f"Not {GOAL} times as fast: {'; '.join(slow)}")


if __name__ == "__main__":
    main()
