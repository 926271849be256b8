"""Holds a .model or a rank file to its own library's ids, or times it against the matching tokenizer.json.

    python benchmarks/formats.py ids t5.model english.jsonl code.jsonl
    python benchmarks/formats.py speed cl100k.tiktoken english.jsonl --pattern cl100k

The tokenizer.json has the same name with the suffix .json.
"""

import argparse
import base64
import sys
from pathlib import Path

from measuring import timed

import tomak
from tomak._formats.encodings import PATTERNS
from tomak.corpus import read_documents


def reference(path, pattern):
    if pattern is None:
        import sentencepiece

        processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        return processor.encode, processor.decode
    import tiktoken

    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, path.read_bytes().splitlines())}
    encoding = tiktoken.Encoding(path.stem, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return encoding.encode_ordinary, encoding.decode


def count_differences(tokenizer, encode, decode, documents):
    rows = zip(tokenizer.encode_ids(documents), map(encode, documents), strict=True)
    return sum(ours.tolist() != theirs or tokenizer.decode(theirs) != decode(theirs) for ours, theirs in rows)


def cold_seconds(tokenizer, documents):
    tokenizer.normalizer = tokenizer.normalizer  # any change drops the plan, and its cache with it
    tokenizer.encode("a")
    return timed(lambda: tokenizer.encode_ids(documents, add_special_tokens=False))[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["ids", "speed"])
    parser.add_argument("file", type=Path)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--pattern", help="for a rank file: a regex or a name")
    options = parser.parse_args()

    path, pattern = options.file, PATTERNS.get(options.pattern, options.pattern)
    ours = tomak.Tokenizer.from_tiktoken(path, pattern) if pattern else tomak.Tokenizer.from_sentencepiece(path)
    peer = reference(path, pattern) if options.task == "ids" else tomak.load(path.with_suffix(".json"))
    failed = not ours.plan.native
    for corpus in options.corpora:
        documents = list(read_documents(corpus))
        if options.task == "ids":
            failed |= bool(differing := count_differences(ours, *peer, documents))
            result = f"{differing:,} of {len(documents):,} documents differ"
        else:
            runs = [[cold_seconds(each, documents) for each in (ours, peer)] for _ in range(3)]
            own, json = map(min, zip(*runs, strict=True))
            result = f"{json / own:.2f} times the speed of the tokenizer.json"
        print(f"{path.name:18}{corpus.stem:12}{result}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
