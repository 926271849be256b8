"""`Tokenizer.chunks` beside semchunk with tiktoken, on one thread.

    python benchmarks/chunks.py cl100k.tiktoken cl100k.pattern english.jsonl korean.jsonl --max-tokens 512

vocabularies.py gathers the rank file and its pattern. Needs `pip install semchunk tiktoken`. Each run has new
tokenizers, so no cache has seen the text. Speed is the best of the rounds, in MB of text for each second of CPU time.
tiktoken counts every chunk afterwards, to tell how many are over the budget and how full they are.
"""

import argparse
import time
from pathlib import Path

import semchunk
import tiktoken
from measuring import figure, first_documents, megabytes_of, table, times
from tiktoken.load import load_tiktoken_bpe

import tomak


def with_tomak(options, pattern, ranks):
    tokenizer = tomak.Tokenizer.from_tiktoken(options.ranks, pattern, {})
    return lambda text: [chunk.text for chunk in tokenizer.chunks(text, options.max_tokens, options.overlap)]


def with_semchunk(options, pattern, ranks):
    encoding = tiktoken.Encoding("peer", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    chunker = semchunk.chunkerify(encoding, options.max_tokens)
    return lambda text: chunker(text, overlap=options.overlap or None)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ranks")
    parser.add_argument("pattern", type=Path)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--max-tokens", type=int, default=512)
    parser.add_argument("--overlap", type=int, default=0)
    parser.add_argument("--megabytes", type=float, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pattern, ranks = options.pattern.read_text(), load_tiktoken_bpe(options.ranks)
    judge = tiktoken.Encoding("judge", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})

    rows = []
    for corpus in options.corpora:
        texts = first_documents(corpus, options.megabytes)
        megabytes = megabytes_of(texts)
        speeds, chunks = {}, {}
        for _ in range(options.rounds):
            for name, make in (("semchunk", with_semchunk), ("tomak", with_tomak)):
                cut = make(options, pattern, ranks)
                cut("Warm up, 준비. " * options.max_tokens)
                start = time.process_time()
                chunks[name] = [chunk for text in texts for chunk in cut(text)]
                speeds[name] = max(speeds.get(name, 0), megabytes / (time.process_time() - start))
        for name, speed in speeds.items():
            counts = [len(judge.encode_ordinary(chunk)) for chunk in chunks[name]]
            over = sum(count > options.max_tokens for count in counts)
            ratio = times(speed / speeds["semchunk"]) if name == "tomak" else ""
            rows.append([corpus.stem, name, f"{figure(speed)} MB/s", ratio, round(sum(counts) / len(counts)), over])
    print(table(["Text", "Library", "Speed", "Ratio", "Mean tokens in a chunk", "Chunks over the budget"], rows))


if __name__ == "__main__":
    main()
