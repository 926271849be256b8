"""What must hold for any tokenizer that loads, on any text and any ids. Each call may refuse with a tomak error."""

import copy
import json
import pickle
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from support.eager_run import columns, eagerly

import tomak
from tomak import decoders, normalizers
from tomak._formats import sentencepiece, tiktoken
from tomak.errors import TimeLimitError, TomakError

REFUSED = None
JSON_WORDS = (
    *'{}[],:"\\',
    "null",
    "true",
    "-0",
    "1e9",
    '""',
    "[]",
    "{}",
    r"\ud83e",
    r"\udded",
    r"\u00e9",
    "한",
    " " * 9,
)


class Target(NamedTuple):
    check: Callable
    seeds: Callable
    mutate: Callable | None
    """None leaves mutation to libFuzzer, which is far quicker but knows nothing of the input's structure."""
    longest: int
    guides: tuple[str, ...] = ()
    """The parts of tomak whose coverage guides the fuzzer, beside the kernel's. Each one slows it down."""
    words: tuple[str, ...] = ()
    """For libFuzzer to insert."""

    def run(self, data):
        try:
            return self.check(data)
        except TimeLimitError:
            return None


def parser(check, seeds, longest, guides="", words=JSON_WORDS):
    return Target(check, seeds, None, longest, tuple(guides.split()), tuple(words))


def attempt(call, *arguments, **options):
    """Running out of time says nothing about the other side of a comparison, so that ends the input."""
    try:
        return call(*arguments, **options)
    except TimeLimitError:
        raise
    except TomakError:
        return REFUSED


def same(got, expected, what):
    assert got == expected, f"{what!r:.500}\n     got {got!r:.1000}\nexpected {expected!r:.1000}"


def json_or_none(data):
    try:
        return json.loads(data.decode())
    except ValueError:
        return None


def as_json(*values):
    return [json.dumps(value, ensure_ascii=at % 2, separators=(",", ":")).encode() for at, value in enumerate(values)]


_folder = cache(tempfile.TemporaryDirectory)


@cache
def _path(name):
    return Path(_folder().name, name)


def as_file(name, data):
    """For a parser that takes only a path. fuzz.py keeps temporary files in memory."""
    with open(path := _path(name), "wb", buffering=0) as file:
        file.write(data)
    return path


def bare(tokenizer):
    """Leaves only what the eager run defines."""
    tokenizer.post_processor = None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class _Nothing(normalizers.Normalizer):
    def normalize(self, normalized):
        pass


def uncached(tokenizer):
    """A block in Python has no safe cuts, so this twin runs the kernel's steps on the whole text."""
    twin = copy.copy(tokenizer)
    twin.normalizer = normalizers.Sequence([_Nothing()] + [twin.normalizer] * (twin.normalizer is not None))
    return twin


def ids_of(tokenizer, text, **options):
    return attempt(lambda: tokenizer.encode_ids(text, **options).ids.tolist())


def check_encoding(tokenizer, text):
    """For a `bare` tokenizer the kernel gives what the definition does, from its cache as well. Returns the ids."""
    ids, found = ids_of(tokenizer, text), attempt(lambda: columns(tokenizer.encode(text)))
    if not tokenizer.model.is_random():
        expected = attempt(lambda: columns(eagerly(tokenizer, text)))
        if found and expected and not tokenizer.model.kernel_vocabulary.ids_are_unique:
            found = (found[0], expected[1], *found[2:])  # an id that two tokens share may show as either
        same(found, expected, text)
        same([ids, ids_of(tokenizer, text)], [expected and expected[0]] * 2, text)
    return ids or []


def check_layout(tokenizer, first, second):
    """With truncation, the template and padding, the ids stay when the other columns are read, and all line up."""
    for encoding in attempt(tokenizer.encode_batch, [first, (first, second)]) or []:
        ids = encoding.ids
        if (found := attempt(columns, encoding)) is not REFUSED:
            lengths = map(len, [*found, encoding.type_ids, encoding.attention_mask, encoding.special_tokens_mask])
            same(set(lengths), {len(ids)}, (first, second))
            same(encoding.ids, ids, (first, second))


def streamed(tokenizer, ids, skip_special):
    stream = decoders.DecodeStream(skip_special_tokens=skip_special)
    return "".join(filter(None, [*(stream.step(tokenizer, id) for id in ids), stream.flush()]))


def check_decoding(tokenizer, ids, skip_special):
    text = attempt(tokenizer.decode, ids, skip_special)
    same(text, attempt(lambda: tokenizer.program.decoding.eagerly(ids, skip_special)), ids)
    data, joined = attempt(tokenizer.decode_bytes, ids, skip_special), attempt(streamed, tokenizer, ids, skip_special)
    if text is not REFUSED:
        if "\ufffd" not in text:
            same(data, text.encode(), ids)
        if not tokenizer.program.decoding.reason:  # a decoder in Python may rewrite text that a stream has given out
            same(joined, text, ids)
    for id in ids[:3]:
        attempt(tokenizer.token_bytes, id)


def check_saving(tokenizer, text):
    """What is saved loads again, and gives the same ids."""
    saved = tokenizer.to_str()
    twin = tomak.Tokenizer.from_str(saved)
    same(pickle.loads(pickle.dumps(tokenizer)).to_str(), saved, "a pickle")
    if not tokenizer.model.is_random():
        same(attempt(lambda: eagerly(twin, text).ids), ids_of(tokenizer, text), text)
    for format in (sentencepiece, tiktoken):
        attempt(format.write, tokenizer.to_pipeline())


def check_use(tokenizer, texts):
    """Everything that a user would go on to do with a tokenizer from a file."""
    repr(tokenizer), tokenizer.get_vocab_size(), attempt(lambda: tokenizer.plan)
    padding = tokenizer.padding or {}
    if max(padding.get("length") or 0, padding.get("pad_to_multiple_of") or 0) < 10_000:  # more is merely slow
        check_layout(tokenizer, *texts[:2])
    attempt(tokenizer.to_str)
    bare(tokenizer)
    ids = [id for text in texts for id in check_encoding(tokenizer, text)]
    check_decoding(tokenizer, [*ids[:12], 0, 1, 2, 3, 99_999], skip_special=len(ids) % 2 == 0)
    check_saving(tokenizer, texts[0])
