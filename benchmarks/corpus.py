"""Files to shards, beside `encode_ids` in memory, `datasets.map` and gigatoken's file reader.

    python benchmarks/corpus.py tokenizer.json sample.jsonl --megabytes 2000 --layout jsonl

The sample's documents are repeated up to the size. Each contestant runs once, in a new process, with its tokenizer
loaded and the file in the page cache. Speed is in MB of text a second. Only tomak and `datasets` write their ids out.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SEPARATOR = "<|end of document|>"
LAYOUTS = {
    "text": lambda text: text + SEPARATOR,
    "line": lambda text: text.replace("\n", " ").replace("\r", " ") + " ",  # one document, on one giant line
    "jsonl": lambda text: json.dumps({"text": text}, ensure_ascii=False) + "\n",
}


def reading(layout):
    return {"text": {"separator": SEPARATOR}, "line": {"per": "line"}, "jsonl": {"format": "jsonl"}}[layout]


def encode_ids(vocabulary, path, layout):
    import tomak

    tokenizer = tomak.load(vocabulary)
    tokenizer.encode_special_tokens = True
    tokenizer.encode_ids("warm up")
    texts = list(tomak.corpus.read_documents(path, max_record_mb=2047, **reading(layout)))
    return lambda: len(tokenizer.encode_ids(texts, add_special_tokens=False).ids)


def shards(vocabulary, path, layout):
    import tomak

    tokenizer, write = tomak.load(vocabulary), tomak.corpus.write
    return lambda: write(tokenizer, path, f"{path}.shards", **reading(layout)).manifest["tokens"]


def gigatoken(vocabulary, path, layout):
    import awkward
    import gigatoken

    tokenizer = gigatoken.Tokenizer(vocabulary)
    source = gigatoken.JsonlFileSource([path]) if layout == "jsonl" else gigatoken.TextFileSource([path], SEPARATOR)
    return lambda: int(awkward.sum(awkward.num(tokenizer.encode_files(source))))


def datasets_map(vocabulary, path, layout):
    import datasets
    import tokenizers

    datasets.disable_progress_bars()
    tokenizer = tokenizers.Tokenizer.from_file(vocabulary)

    def encode(batch):
        ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(batch["text"], add_special_tokens=False)]
        return {"input_ids": ids, "length": list(map(len, ids))}

    def run():
        texts = datasets.Dataset.from_json(path, cache_dir=f"{path}.cache")
        return sum(texts.map(encode, batched=True, remove_columns="text")["length"])

    return run


CONTESTANTS = {contestant.__name__: contestant for contestant in (encode_ids, shards, gigatoken, datasets_map)}


def time_one(name, *arguments):
    run = CONTESTANTS[name](*arguments)
    start = time.perf_counter()
    tokens = run()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(json.dumps([seconds, tokens, peak]))


def save_input(path, sample, layout, megabytes):
    """Returns the MB of text."""
    from tomak.corpus import read_documents

    size = 0
    with path.open("wb") as file:
        while size < megabytes * 1e6:
            for text in read_documents(sample):
                file.write(LAYOUTS[layout](text).encode())
                if (size := size + len(text.encode())) >= megabytes * 1e6:
                    break
    return size / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vocabulary", help="a tokenizer.json")
    parser.add_argument("sample", nargs="+", help="files of documents")
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--layout", choices=LAYOUTS, default="jsonl")
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument("--gigatoken-python", default=sys.executable, help="a Python that has gigatoken")
    options = parser.parse_args()

    print(f"{'':14}{'MB/s':>8}{'of first':>10}{'peak MB':>9}{'tokens':>15}")
    with tempfile.TemporaryDirectory() as scratch:
        path, first = Path(scratch, "input.txt"), None
        # datasets.map would take many minutes on the whole, so it gets the start of it.
        for name in options.only:
            layout, wanted = ("jsonl", 30) if name == "datasets_map" else (options.layout, options.megabytes)
            if name == "datasets_map" or not path.exists():
                size = save_input(path, options.sample, layout, wanted)
            python = options.gigatoken_python if name == "gigatoken" else sys.executable
            command = [python, __file__, "--time", name, options.vocabulary, path, layout]
            result = subprocess.run(command, capture_output=True, text=True)
            if name == "datasets_map":
                path.unlink()
            if result.returncode:
                print(f"{name:14}failed: {result.stderr.strip().splitlines()[-1:]}")
                continue
            seconds, tokens, peak = json.loads(result.stdout)
            first = first or size / seconds
            print(f"{name:14}{size / seconds:8.1f}{size / seconds / first:10.1%}{peak:9,.0f}{tokens:15,}", flush=True)


if __name__ == "__main__":
    time_one(*sys.argv[2:]) if sys.argv[1:2] == ["--time"] else main()
