"""Times tomak.tiktoken or tomak.sentencepiece against the library whose calls it has, on lines and on batches.

    python benchmarks/faces.py cl100k.tiktoken english.jsonl --pattern cl100k
    python benchmarks/faces.py t5.model english.jsonl

Every lap loads its tokenizer anew, so no text has been seen before. It fails if any result differs.
"""

import argparse
import importlib
import sys
from pathlib import Path

from measuring import figure, first_documents, megabytes_of, table, timed, times

from tomak._formats.encodings import PATTERNS
from tomak.tiktoken.load import load_tiktoken_bpe

BATCH = 1000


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


def lap(encode, inputs):
    encode(inputs[0][:1])  # tables are built on first use
    return timed(lambda: list(map(encode, inputs)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pattern", choices=PATTERNS, help="for a rank file")
    parser.add_argument("--megabytes", type=float, default=4)
    parser.add_argument("--laps", type=int, default=3)
    given = parser.parse_args()
    pattern = PATTERNS.get(given.pattern)

    documents = [text for text in first_documents(given.corpus, given.megabytes) if "<|endoftext|>" not in text]
    lines = [line for text in documents for line in text.splitlines() if line]
    tasks = {f"lines, {way}": (way, lines) for way in ("ids", "ordinary" if pattern else "pieces")}
    for name, texts in (("lines", lines), ("documents", documents)):
        tasks[f"batches of {name}"] = None, [texts[at : at + BATCH] for at in range(0, len(texts), BATCH)]

    megabytes, rows = megabytes_of(documents), []
    for task, (way, inputs) in tasks.items():
        best, results = {"tomak.": float("inf"), "": float("inf")}, {}
        for package in list(best) * given.laps:
            single, batch = calls(package, given.file, pattern)
            seconds, results[package] = lap(single.get(way, batch), inputs)
            best[package] = min(best[package], seconds)
        if results["tomak."] != results[""]:
            sys.exit(f"{task}: the results differ")
        ours, theirs = (megabytes / seconds for seconds in best.values())
        rows.append([task, f"{figure(ours)} MB/s", f"{figure(theirs)} MB/s", times(ours / theirs)])
    header = [f"{given.file.stem} on {megabytes:.0f} MB of {given.corpus.stem}", "tomak", "The original", "Ratio"]
    print(table(header, rows))


if __name__ == "__main__":
    main()
