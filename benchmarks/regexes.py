"""Times one byte-level BPE vocabulary under many splitting regexes, in tomak and in `tokenizers`.

    python benchmarks/regexes.py o200k.json english.jsonl code.jsonl

Each cell has tomak's speed and how many times as fast it is, on one thread and with empty caches. The last input is one
long number.
The exit status is 1 if any ids differ, or if a pipeline runs Python.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import tokenizers
from measuring import figure, first_documents, megabytes_of, table, timed, times

import tomak
from tomak._formats.encodings import PATTERNS

O200K = PATTERNS["o200k"]
TO_BOUNDARY, TO_LAST_DIGIT = r"\d{1,3}(?=(?:\d{3})*\b)", r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"
DIGIT_STAGES = [
    r"\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510}",
    r"\A\p{Nd}{1,2}(?=\p{Nd}{3}+\z)",
    r"\A\p{Nd}{3}|\G\p{Nd}{3}",
]


def split(regex, behavior="Isolated"):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": False}


PIPELINES = {
    "o200k": [split(O200K)],
    r"digits to \b, alone": [split(TO_BOUNDARY)],
    r"digits to \b, then o200k": [split(TO_BOUNDARY), split(O200K)],
    r"digits to \b, inside o200k": [split(O200K.replace(r"\p{N}{1,3}", TO_BOUNDARY))],
    "digits to the last, alone": [split(TO_LAST_DIGIT)],
    "digits to the last, then o200k": [split(TO_LAST_DIGIT), split(O200K)],
    "digits to the last, inside o200k": [split(O200K.replace(r"\p{N}{1,3}", TO_LAST_DIGIT))],
    r"three digit stages with \G, then o200k": [*map(split, DIGIT_STAGES), split(O200K)],
    "line breaks, then o200k": [split(r"(?:\r?\n)+(?!\r?\n)", "MergedWithNext"), split(O200K)],
    "back reference, then o200k": [split(r"(.)\1{3,}"), split(O200K)],
    "back reference inside o200k": [split(r"(\S)\1{3,}|" + O200K)],
    "long look-behind inside o200k": [split(r"(?<=\d\.)\d+|" + O200K)],
}


def with_splitters(document, splitters):
    to_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    return json.dumps(document | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [*splitters, to_bytes]}})


def lap(encode, documents):
    """In processor time, which other programs disturb least."""
    encode(["a"], add_special_tokens=False)
    return timed(lambda: encode(documents, add_special_tokens=False), time.process_time)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tokenizer", type=Path, help="the tokenizer.json of a byte-level BPE")
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--megabytes", type=float, default=4, help="how much of each corpus to read")
    parser.add_argument("--digits", type=int, default=20_000, help="`tokenizers` takes quadratic time on these")
    options = parser.parse_args()
    os.environ.update(TOMAK_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")

    document = json.loads(options.tokenizer.read_bytes())
    inputs = {path.stem: first_documents(path, options.megabytes) for path in options.corpora}
    inputs["number"] = [str(7**4000).ljust(options.digits, "7")[: options.digits]]
    lines, failed = [], False
    for name, splitters in PIPELINES.items():
        text = with_splitters(document, splitters)
        ours, theirs = tomak.Tokenizer.from_str(text), tokenizers.Tokenizer.from_str(text)
        cells = []
        for documents in inputs.values():
            ours.normalizer = ours.normalizer  # any change drops the plan, and its cache with it
            theirs.model._clear_cache()
            our_seconds, rows = lap(ours.encode_ids, documents)
            their_seconds, encodings = lap(theirs.encode_batch_fast, documents)
            same = all(row.tolist() == encoding.ids for row, encoding in zip(rows, encodings, strict=True))
            speed = figure(megabytes_of(documents) / our_seconds)
            cells.append(f"{speed} MB/s, {times(their_seconds / our_seconds)}" if same else "ids differ")
            failed |= not same or not ours.plan.native
        lines.append([name, "yes" if ours.plan.cached else "no", *cells])
    print(table(["Regexes", "Uses the cache", *inputs], lines))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
