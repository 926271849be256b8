"""Saves what `tokenizers` makes of a text: `python answers.py TOKENIZER TEXT EVERY OUTPUT`.

That is a checksum of the ids of every EVERYth document, and the ids themselves of the first ones, to be decoded.
"""

import json
import os
import pickle
import sys
from itertools import islice
from pathlib import Path

from contestants import Tokenizers
from lap import checksum
from measuring import first_of
from supplies import WHOLE_MEGABYTES

KEPT_MEGABYTES, BATCH = 8, 500


def main(tokenizer: str, text: str, every: str, output: str) -> None:
    with open(text, "rb") as lines:
        documents = first_of((json.loads(line)["text"] for line in islice(lines, 0, None, int(every))), WHOLE_MEGABYTES)
    encode, keep = Tokenizers(Path(tokenizer)).bulk(), len(first_of(documents, KEPT_MEGABYTES))
    checksums, kept = [], []
    for at in range(0, len(documents), BATCH):
        encodings = encode(documents[at : at + BATCH])
        checksums += map(checksum, encodings)
        kept += [encoding.ids for encoding in encodings[: keep - len(kept)]]
    partial = Path(f"{output}.{os.getpid()}")
    partial.write_bytes(pickle.dumps({"checksums": checksums, "ids": kept}))
    partial.replace(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
