"""Changes that keep an input's structure, so that most results get past the first checks of a reader.

Each takes the data, a random generator, and `scramble`: the fuzzer's own mutation of bytes.
"""

import base64
import json
import re
from collections import defaultdict

import numpy as np
from support.gguf_files import gguf_bytes
from support.random_pipelines import FRAGMENTS

from tomak._formats.gguf_header import GGUFHeader
from tomak._formats.gguf_splitting import NAMES
from tomak._formats.model_proto import _message_class

NUMBERS = [0, 1, 2, 3, 7, -1, 255, 256, 2**16, 2**21 - 2, 2**21, 2**24 - 1, 2**24, 2**31, 2**32 - 1, 2**63, 2**64 - 1]
SCORES = [0.0, -0.0, -1.0, 1.5, 1e-320, -1e5, 1e30, -3e38, 1e99, -1e308]
TOKENS = [*FRAGMENTS, "", "<unk>", "[UNK]", "</s>", "<0x41>", "<0xC3>", "</w>", "\U0010ffff", "a" * 70, "▁" * 9]
ODD_VALUES = [None, True, False, [], {}, [[]], [None], "", 0, 0.5]
SEPARATOR = b"\n<file>\n"
_GGUF_KEYS = ["add_bos_token", "add_eos_token", "add_space_prefix", "remove_extra_whitespaces", "general.name"]
_GGUF_VALUES = [None, True, False, 0, 3, 2**32 - 1, "", "phi3", "bert", "t5", "llama", "gemma4", *NAMES[::9]]


def spliced(data, rng, scramble, words, start=0):
    """Text from `start` on gains one of `words`, loses or repeats a stretch, or is scrambled."""
    if rng.random() < 0.2:
        return scramble(data)
    text = data[start:].decode(errors="ignore")
    at = rng.randint(0, len(text))
    end = at + rng.choice([0, 0, 1, 2, 5, 20])
    new = rng.choice([*rng.choices(words, k=5), "", text[at:end] * rng.choice([2, 3, 9, 33])])
    return data[:start] + (text[:at] + new + text[end:]).encode(errors="surrogatepass")


def _children(value):
    return list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []


def values_by_key(documents):
    """For each key, all that it stands for somewhere in `documents`, as JSON. A list's members go by its own key."""
    found = defaultdict(set)

    def visit(value, name):
        for key in _children(value):
            inner = key if isinstance(key, str) else f"{name}[]"
            found[inner].add(json.dumps(value[key]))
            visit(value[key], inner)

    for document in documents:
        visit(json.loads(document), "")
    return {name: sorted(values) for name, values in found.items()}


def _changed_text(text, rng, scramble):
    if rng.random() < 0.3:
        return rng.choice(TOKENS)
    return spliced(text.encode(errors="ignore"), rng, scramble, TOKENS).decode(errors="ignore")


def _changed_value(value, rng, scramble):
    match value:
        case bool():
            return not value
        case int():
            return rng.choice([rng.choice(NUMBERS), value + 1, value - 1, rng.randrange(40)])
        case float():
            return rng.choice(SCORES)
        case str():
            return _changed_text(value, rng, scramble)
    return rng.choice([*ODD_VALUES, rng.choice(TOKENS), rng.choice(NUMBERS)])


def json_file(data, rng, scramble, donors):
    """Walks down to one value. It changes, goes, doubles, or gives way to its like from `donors`."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        document = None
    if not _children(document) or rng.random() < 0.03:
        return scramble(data)
    parent, name = document, ""
    while True:
        key = rng.choice(_children(parent))
        name = key if isinstance(key, str) else f"{name}[]"
        if not _children(parent[key]) or rng.random() < 0.25:
            break
        parent = parent[key]
    donated = json.loads(rng.choice(donors.get(name, ["null"])))
    match rng.choices(["donate", "change", "mistype", "delete", "add"], [4, 4, 1, 1, 2])[0]:
        case "donate" if name in donors:
            parent[key] = donated
        case "mistype":
            parent[key] = _changed_value(None, rng, scramble)
        case "delete":
            del parent[key]
        case "add" if isinstance(parent, list):
            parent.insert(key, rng.choice([parent[key], donated]))
        case "add":
            parent[_changed_text(key, rng, scramble)] = parent[key]
        case _:
            parent[key] = _changed_value(parent[key], rng, scramble)
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(errors="ignore")


def charsmap(data, rng, scramble):
    """Changes one cell of the trie that is in use, or the replacements."""
    size = int.from_bytes(data[:4], "little")
    if not 4 <= size <= len(data) - 4 or rng.random() < 0.1:
        return scramble(data)
    if rng.random() < 0.25:
        return spliced(data, rng, scramble, [*TOKENS, "\0"], start=4 + size)
    cells = [int.from_bytes(data[at : at + 4], "little") for at in range(4, 4 + size, 4)]
    used = [at for at, cell in enumerate(cells) if cell >> 8] or [0]
    at, other = rng.choice(used), rng.choice(used)
    byte = rng.choice([*b"ab \xc3\x80\xe2\xed\xa0\xf4\x90\xc0", rng.randrange(256)])
    base, its_base = (place ^ cells[place] >> 10 for place in (at, other))
    at, cell = rng.choice([
        (at, cells[at] ^ 1 << rng.randrange(32)),
        (at, 1 << 31 | rng.randrange(len(data) - size)),  # another replacement
        (at, cells[at] & 0x1FF | (at ^ its_base) << 10),  # the children of another node, which may close a loop
        (base ^ byte, byte | cells[other] & 0x100 | (base ^ byte ^ its_base) << 10),  # a new child
    ])  # fmt: skip
    at = 4 + 4 * (at % len(cells))
    return data[:at] + (cell % 2**32).to_bytes(4, "little") + data[at + 4 :]


def model_file(data, rng, scramble):
    from google.protobuf.message import DecodeError

    try:
        model = _message_class().FromString(data)
        pieces = [str(entry.piece) for entry in model.pieces]
    except (DecodeError, UnicodeDecodeError):
        pieces = []
    if not pieces or rng.random() < 0.15:
        return scramble(data)
    if rng.random() < 0.15:
        piece = rng.choice(pieces) + rng.choice(pieces + TOKENS)
        model.pieces.add(piece=piece, score=-9 * rng.random(), type=rng.choice([1, 1, 1, 3, 4, 5]))
    elif rng.random() < 0.1:
        del model.pieces[rng.randrange(len(pieces))]
    else:
        part = rng.choice([*rng.choices(model.pieces, k=4), model.trainer, model.normalizer, model.denormalizer])
        name = rng.choice(part.DESCRIPTOR.fields).name
        match value := getattr(part, name):
            case bytes() if name == "precompiled_charsmap":
                value = charsmap(value or model.normalizer.precompiled_charsmap, rng, scramble)
            case bool():
                value = not value
            case int():
                value = rng.randrange(8)
            case float():
                value = rng.choice([*SCORES[:-2], float("inf"), float("nan"), rng.choice(model.pieces).score])
            case _:
                value = _changed_text(str(value), rng, scramble)
        setattr(part, name, value)
    return model.SerializeToString()


def rank_file(data, rng, scramble):
    entries = re.findall(rb"^((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2,3}=+)?) (\d{1,9})$", data, re.MULTILINE)
    if not entries or rng.random() < 0.2:
        return scramble(data)
    tokens = [base64.b64decode(token + b"==") for token, _ in entries]
    ranks = [int(rank) for _, rank in entries]
    at, other = rng.randrange(len(tokens)), rng.randrange(len(tokens))
    match rng.randrange(6):
        case 0:
            ranks[at], ranks[other] = ranks[other], ranks[at]
        case 1:
            ranks[at] = _changed_value(ranks[at], rng, scramble)
        case 2:
            del tokens[at], ranks[at]
        case 3:
            tokens[at] = rng.choice([scramble(tokens[at]), rng.choice(TOKENS).encode(), tokens[at][1:]])
        case _:
            tokens.append(tokens[at] + tokens[other])
            ranks.append(max(ranks) + 1)
    return rank_lines(zip(tokens, ranks, strict=True))


def gguf_file(data, rng, scramble):
    """Changes one value and keeps the lengths true, or else overwrites a few bytes, which may be a length."""
    try:
        values = GGUFHeader.of(data).values
        key = rng.choice([*values] if values and rng.random() < 0.9 else _GGUF_KEYS)
        value, choice = values.get(key), rng.random()
        if choice < 0.25:
            at = rng.randrange(len(data))
            return data[:at] + (part := scramble(data[at : at + 8])[:8]) + data[at + len(part) :]
        if isinstance(value, list | np.ndarray) and len(value) and choice < 0.85:
            values[key] = value = value.copy()
            at, other = rng.randrange(len(value)), rng.choice(list(value))
            is_text = isinstance(other, str)
            value[at] = scramble((other + value[at]).encode()).decode(errors="ignore") if is_text else other
        else:
            values[key] = rng.choice(_GGUF_VALUES)
        return gguf_bytes(values)
    except (ValueError, LookupError):  # damaged, or of a type that the writer lacks
        return scramble(data)


def rank_lines(entries):
    return b"".join(b"%s %d\n" % (base64.b64encode(token) or b"=", rank) for token, rank in entries)


def shard_folder(data, rng, scramble, donors):
    """The manifest changes, or one file does. The manifest then states its new size, to get past that check."""
    manifest, *files = data.split(SEPARATOR)
    if not files or rng.random() < 0.3:
        return SEPARATOR.join([json_file(manifest, rng, scramble, donors), *files])
    old = files[at := rng.randrange(len(files))]
    place, number = rng.randrange(len(old) + 1), (rng.choice(NUMBERS) % 2**64).to_bytes(8, "little")
    header = rng.choice([b"<u2", b"<i8", b"False", b",)"]), rng.choice([b"<f8", b">u2", b"|O", b"True", b",1)", b")"])
    files[at] = rng.choice([
        scramble(old),
        scramble(old),
        old[:place],
        old[:place] + number[: (width := rng.choice([1, 4, 8]))] + old[place + width :],
        old.replace(*header, 1),
    ])  # fmt: skip
    sizes = iter(map(len, files))
    manifest = re.sub(rb'"bytes": ?\d+', lambda _: b'"bytes":%d' % next(sizes, 0), manifest)
    return SEPARATOR.join([manifest, *files])
