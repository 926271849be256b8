"""The fuzz targets. Each takes any bytes, and raises only if it has found a fault. They run without the fuzzer too.

Those in this file build a tokenizer or a corpus from the input and use it, so they are thorough and slow.
"""

import copy
import pickle
import random
import re
import struct
import tempfile
import warnings
from functools import cache, lru_cache, partial
from pathlib import Path

import fuzz_mutators as mutators
import fuzz_seeds as seeds
import numpy as np
from fuzz_checks import (
    REFUSED,
    Target,
    attempt,
    bare,
    check_decoding,
    check_encoding,
    check_layout,
    check_use,
    columns,
    ids_of,
    same,
    uncached,
)
from fuzz_corpora import CORPORA
from fuzz_loops import LOOPS
from fuzz_parsers import PARSERS
from support.random_pipelines import BEHAVIORS, FRAGMENTS, random_decoder, random_text

import tomak
from tomak import Regex, _kernel, decoders, models, normalizers, pre_tokenizers
from tomak._formats import gguf, tekken, tiktoken
from tomak._formats.portable import _in_oniguruma
from tomak._text.charsmap import Charsmap
from tomak._text.regex.pattern import compiled

LONGEST_EAGER_TEXT = 300  # the definition is slow, so longer texts are held to the kernel without its cache


def _use(tokenizer):
    """The texts are made of the tokenizer's own tokens, and stay the same while other parts of its file change."""
    if tokenizer is not REFUSED:
        tokens, rng = [*tokenizer.get_vocab(), " "], random.Random(0)
        own = "".join(rng.choices(tokens, k=5) + tokens[-4:])[:60].replace("▁", " ").replace("Ġ", " ")
        check_use(tokenizer, [own, "The ab  abc's ﬁ e\u0301<s>\n한🧭 in", ""])


def tokenizer_json(data):
    _use(attempt(tomak.Tokenizer.from_buffer, data))


def sentencepiece(data):
    _use(attempt(seeds.from_model_file, data))


def ranks(data):
    pattern = ("gpt2", "cl100k", r"(?s).+")[len(data) % 3]
    _use(attempt(lambda: tomak.Tokenizer.from_pipeline(tiktoken.read(data, "the input", pattern, {"<s>": 5000}))))


def gguf_file(data):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This GGUF file has no")
        _use(attempt(lambda: tomak.Tokenizer.from_pipeline(gguf.read(data, "the input")[0])))


def tekken_file(data):
    _use(attempt(lambda: tomak.Tokenizer.from_pipeline(tekken.read(data, "the input"))))


@cache
def _by_character():
    """A model whose ids show what each character became, and where each word begins."""
    chars = sorted({*map(chr, range(128)), *"".join(FRAGMENTS)})
    tokens = ["[UNK]", *chars, *(f"##{char}" for char in chars)]
    return models.WordPiece({token: id for id, token in enumerate(tokens)}, max_input_chars_per_word=1000)


def charsmap(data):
    """Damage may show only on compiling, which sees all the keys; the definition meets only those in the text."""
    rng, tokenizer = random.Random(len(data)), tomak.Tokenizer(_by_character())
    text = "".join(rng.choices([*seeds.RULES, *seeds.RULES, " ", "a", "b", "\u0301", "\u200d"], k=24))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    for make in (normalizers.Precompiled, normalizers.SentencePiece):
        tokenizer.normalizer = attempt(make, data)
        if attempt(lambda: tokenizer.plan) is not REFUSED:
            check_encoding(tokenizer, text)
    attempt(lambda: Charsmap(data).apply(text))


def regex(data):
    """A byte of options, the pattern, NUL, and a text."""
    options, (source, _, text) = sum(data[:1]), data[1:].decode(errors="ignore").partition("\0")
    pattern = attempt(Regex, source, syntax="fancy_regex" if options & 1 else "oniguruma")
    if pattern is REFUSED:
        return
    tokenizer, text = tomak.Tokenizer(_by_character()), text[:LONGEST_EAGER_TEXT]
    text += "".join(random.Random(data).choices(["a", "b", " ", "\n", *filter(str.isascii, source[:6])], k=40))
    if options & 4:  # as in most published tokenizers, which allows further cuts
        tokenizer.normalizer = normalizers.NFC() if options & 2 else None
        tokenizer.add_tokens(["  ", "ba"] if options & 8 else [])
        splits = [Regex(r"\p{N}{1,3}|b\n")] * bool(options & 16) + [pattern] + ["a "] * bool(options & 32)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(each, "isolated") for each in splits])
    elif options & 2:
        tokenizer.pre_tokenizer = pre_tokenizers.Split(pattern, BEHAVIORS[(options >> 4) % 5], bool(options & 8))
    else:
        tokenizer.normalizer = normalizers.Replace(pattern, ["", " ", "a b"][(options >> 3) % 3])
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    check_encoding(tokenizer, text)
    if options & 1:  # a file holds the pattern in the other dialect too
        written = attempt(lambda: _standard_pattern(pattern))
        if written is not REFUSED:
            same(*(attempt(list, compiled(each).matches(text)) for each in (written, pattern)), (source, text))


def _standard_pattern(pattern):
    return Regex(_in_oniguruma({"Regex": {"pattern": pattern.pattern, "syntax": pattern.syntax}}))


def shards(data):
    """The manifest, and then the files that it names."""
    manifest, *files = data.split(mutators.SEPARATOR)
    names = re.findall(r'"(shard-[0-9]{5}[.a-z]{1,20})"', manifest.decode(errors="ignore"))
    with tempfile.TemporaryDirectory() as folder:
        for name, content in zip(["manifest.json", *names], [manifest, *files], strict=False):
            Path(folder, name).write_bytes(content)
        attempt(tomak.corpus.open, folder, verify=True)
        if (corpus := attempt(tomak.corpus.open, folder)) is REFUSED:
            return
        same(len(pickle.loads(pickle.dumps(corpus))), len(corpus), repr(corpus))
        rows = [attempt(corpus.view, at) for at in {*range(min(len(corpus), 50)), *range(len(corpus))[-1:]}]
        for row in (row for row in rows if row is not REFUSED):
            same((row.ndim, row.dtype.name), (1, corpus.manifest["dtype"]), row)


@cache
def _encoders(number, encode_special_tokens):
    """One tokenizer three ways: bare, with no cache, and with its template, truncation and padding."""
    shaped = copy.copy(seeds.pipeline(number))
    shaped.encode_special_tokens, shaped.surrogates = encode_special_tokens, "replace"
    plain = bare(copy.copy(shaped))
    shaped.enable_truncation(20 + number, direction=("right", "left")[number % 3 == 2])
    shaped.enable_padding(pad_to_multiple_of=8)
    return plain, uncached(plain), shaped


def encode(data):
    """The number of a pipeline, a byte of options, and UTF-8 that may hold surrogates. Caches outlive an input."""
    number, options = data[:2].ljust(2, b"\0")
    tokenizer, reference, shaped = _encoders(number % seeds.PIPELINES, number % 4 == 3 and bool(options & 1))
    instruction_sets = _kernel.instruction_sets()
    try:
        given = data[2:].decode(errors="surrogatepass")
    except UnicodeDecodeError:
        given = data[2:].decode("latin-1") if options & 2 else data[2:].decode(errors="ignore")
    text = re.sub("[\ud800-\udfff]", "\ufffd", given.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    try:
        _kernel.use_instruction_set(instruction_sets[0 if options & 4 else -1])
        if len(text) <= LONGEST_EAGER_TEXT:
            check_encoding(tokenizer, text)
        ids = ids_of(reference, text)
        same(ids_of(tokenizer, given), ids, given)
        if ids is not REFUSED:
            _check_shortcuts(tokenizer, reference, text, ids, options >> 3)
            check_layout(shaped, text, text[::-3])
    finally:
        _kernel.use_instruction_set(instruction_sets[-1])


def _check_shortcuts(tokenizer, reference, text, ids, size):
    """Every other way to ask for the tokens of a text gives the same ones."""
    same(tokenizer.count(text), len(ids), text)
    same(ids_of(tokenizer, text, max_length=size), ids[:size], text)
    parts = [text, "", *(text[at : at + 3 * size + 1] for at in range(0, min(len(text), 12 * size), 3 * size + 1))]
    if (expected := attempt(lambda: [columns(each) for each in reference.encode_batch(parts)])) is not REFUSED:
        same([each.offsets for each in tokenizer.encode_batch(parts)], [each[2] for each in expected], parts)
        same([columns(each) for each in tokenizer.encode_batch(parts)], expected, parts)
        same(tokenizer.encode_ids(parts).tolist(), [each[0] for each in expected], parts)
    if size == 31 and text:  # enough to be shared among threads
        copies = 150_000 // len(text)
        same(tokenizer.encode_ids([text] * min(copies, 2000)).tolist(), [ids] * min(copies, 2000), text)
        whole = attempt(lambda: tokenizer.encode(text[:copies] * 20).ids)
        same(whole, ids_of(reference, text[:copies] * 20), text)


@lru_cache(1024)
def _decoder(number, variant):
    """A pipeline with its own decoder, or with up to three random ones."""
    tokenizer, rng = copy.copy(seeds.pipeline(number)), random.Random(variant)
    if variant >= 64 and tokenizer.get_vocab_size() < 1000:
        tokenizer.decoder = decoders.Sequence([random_decoder(rng) for _ in range(rng.randint(1, 3))])
    return tokenizer, tokenizer.get_vocab_size()


def decode(data):
    """The number of a pipeline and of a decoder, then two bytes an id. The last few values stand for wild ids."""
    number, variant = data[:2].ljust(2, b"\0")
    tokenizer, size = _decoder(number % 16, variant if variant >= 64 else 0)
    values = struct.unpack_from(f"<{len(data[2:]) // 2}H", data[2:])
    wild = dict(enumerate(mutators.NUMBERS, 2**16 - len(mutators.NUMBERS)))
    ids, skip_special = [wild.get(value, value % (size + 2)) for value in values], bool(number & 16)
    check_decoding(tokenizer, ids, skip_special)
    if (text := attempt(tokenizer.decode, ids, skip_special)) is not REFUSED:
        rows = [ids, [], tuple(ids), np.array(ids, np.int64), np.array(ids, np.uint32).repeat(2)[::2], iter(ids)]
        same(tokenizer.decode_batch(rows, skip_special), [text, tokenizer.decode([]), *[text] * 4], ids)
        decoders.DecodeStream(ids[:3], skip_special).step(tokenizer, ids[3:])


@cache
def _donors(name):
    files = {"tokenizer_json": seeds.tokenizer_files, "shards": seeds.shard_folders, "tekken": seeds.tekken_files}[
        name
    ]()
    return mutators.values_by_key(file.split(mutators.SEPARATOR)[0] for file in files)


def _mutate_text(data, rng, scramble, words, start):
    if rng.random() < 0.15:  # the same text with other options
        at = rng.randrange(start)
        return data[:at] + rng.randbytes(1) + data[at + 1 :]
    return mutators.spliced(data, rng, scramble, [*words, *(random_text(rng) for _ in range(8))], start)


_READING = ("_formats", "models", "_steps", "_engine.compile")
_WORDS = [
    *FRAGMENTS,
    *seeds.PROSE.split(" "),
    "<|endoftext|>",
    "[SEP]",
    "</s>",
    "<unk>",
    "\n    ",
    "\ud83d",
    "\U0010ffff",
]
TARGETS = {
    **PARSERS,
    **CORPORA,
    **LOOPS,
    "tokenizer_json": Target(
        tokenizer_json,
        seeds.tokenizer_files,
        lambda *given: mutators.json_file(*given, _donors("tokenizer_json")),
        1 << 16,
        (*_READING, "_blocks", "_support.checks", "_engine", "normalizers", "pre_tokenizers", "processors", "decoders"),
    ),
    "sentencepiece": Target(sentencepiece, seeds.model_files, mutators.model_file, 1 << 14, _READING),
    "charsmap": Target(charsmap, seeds.charsmaps, mutators.charsmap, 1 << 13, ("_text.charsmap", "_steps.longest")),
    "ranks": Target(ranks, seeds.rank_files, mutators.rank_file, 1 << 13, _READING),
    "gguf": Target(gguf_file, seeds.gguf_files, mutators.gguf_file, 1 << 14, _READING),
    "tekken": Target(
        tekken_file, seeds.tekken_files, lambda *given: mutators.json_file(*given, _donors("tekken")), 1 << 15, _READING
    ),
    "shards": Target(
        shards,
        seeds.shard_folders,
        lambda *given: mutators.shard_folder(*given, _donors("shards")),
        1 << 14,
        ("corpus",),
    ),
    "regex": Target(
        regex,
        seeds.regexes,
        partial(_mutate_text, words=seeds.REGEX_PARTS, start=1),
        600,
        ("_text.regex", "_steps.patterns", "_steps.context_cuts", "_steps.match_edges", "_steps.backtracking"),
    ),
    "decode": Target(
        decode,
        seeds.id_lists,
        lambda data, _, scramble: scramble(data),
        200,
        ("decoders", "_engine.decode"),
    ),
    "encode": Target(encode, seeds.texts, partial(_mutate_text, words=_WORDS, start=2), 5000, ()),
}
