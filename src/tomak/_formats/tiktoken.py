"""tiktoken's rank files: a line for each token, with its bytes in base64 and its rank, which is also its id."""

from __future__ import annotations

import binascii
import codecs
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from tomak import _kernel, _steps, decoders, pre_tokenizers
from tomak._engine.added_tokens import Entry
from tomak._engine.compile.lowering import Compiler
from tomak._engine.pipeline import Pipeline
from tomak._formats import Converted, File
from tomak._formats.encodings import PATTERNS, encodings_of
from tomak._support import checks
from tomak._support.files import reading
from tomak._text.byte_alphabet import ALPHABET, from_alphabet
from tomak._text.charset import as_codes
from tomak._text.regex.pattern import Regex
from tomak.errors import InvalidValueError
from tomak.models import BPE
from tomak.pre_tokenizers.byte_level import GPT2_WORDS

CANNOT_HOLD = ("normalizer", "post_processor", "truncation", "padding", "control_tokens", "role_to_token")
_LINE = re.compile(rb"[ \t]*(?:[A-Za-z0-9+/]+={0,2}|=)[ \t]+[0-9]{1,9}[ \t]*")
_MISSING_BYTE = "<a byte that the rank file lacks>"


def recognizes(head: bytes) -> bool:
    return bool(re.match(rb"\s*(?:[A-Za-z0-9+/=]{4})+[ \t]+[0-9]+[ \t]*(?:[\r\n]|\Z)", head))


def load(file: File) -> Pipeline:
    return read(file.data, file.path, None, None)


def read(data: bytes, source: object, pattern: str | None, special_tokens: Mapping[str, int] | None) -> Pipeline:
    """A published file needs no `pattern`. With none, or with its own name, it needs no `special_tokens` either."""
    with reading(source):
        tokens, ids = parse(data)
    published = encodings_of(data) if pattern is None or special_tokens is None else {}
    if pattern is None and (pattern := next(iter(published), None)) is None:
        raise InvalidValueError(
            f"{source} is a rank file, which does not say how to split text. Pass its pattern to "
            f"Tokenizer.from_tiktoken, or to `tomak convert --pattern`: a regex, or one of {', '.join(PATTERNS)}."
        )
    name = checks.text(pattern, "pattern").lower().removesuffix("_base")
    if name not in PATTERNS and re.fullmatch(r"[\w.-]*", name):
        raise InvalidValueError(f"pattern must be a regex or one of {', '.join(PATTERNS)}, not {pattern!r:.80}")
    words = Regex(PATTERNS.get(name, pattern), syntax="fancy_regex")
    special_tokens = published.get(name, {}) if special_tokens is None else special_tokens
    added = _special_tokens(special_tokens, dict(zip(tokens, ids, strict=True)))
    return from_ranks(tokens, ids, words, added, source)


def from_ranks(tokens: list[str], ids: list[int], words: Regex, added: Sequence[Entry], source: object) -> Pipeline:
    """`tokens` are in the byte alphabet."""
    # `tokenizers` numbers added tokens itself, unless the model has them too.
    listed = [entry for entry in added if entry.id < _kernel.BPE_ID_LIMIT and re.fullmatch("[!-~]{2,}", entry.content)]
    with reading(source):
        if max(ids) >= _kernel.BPE_ID_LIMIT:
            raise InvalidValueError(f"it has the rank {max(ids):,}; ranks end at {_kernel.BPE_ID_LIMIT - 1:,}")
        vocabulary = _kernel.Vocabulary(tokens + [each.content for each in listed], ids + [each.id for each in listed])
        ranks = as_codes(sorted(ids))
        model = BPE(ignore_merges=True, rank_by_result=True)
        model.set_tables(vocabulary, vocabulary.all_splits(ranks, ranks))
    if any(vocabulary.id(ALPHABET[byte]) is None for byte in range(0xF5) if byte not in (0xC0, 0xC1)):
        model.unk_token = _MISSING_BYTE  # so that a text that needs one is an error, and loses nothing unnoticed
    splitting = [
        pre_tokenizers.Split(words, "removed", invert=True),
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
    ]
    return Pipeline(
        model, None, pre_tokenizers.Sequence(splitting), None, decoders.ByteLevel(), tuple(added), surrogates="replace"
    )


def parse(data: bytes) -> tuple[list[str], list[int]]:
    """The tokens, in the byte alphabet, and their ranks."""
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    tokens: list[str] = []
    ids: list[int] = []
    for number, line in enumerate(lines, 1):
        try:
            if _LINE.fullmatch(line):
                token, rank = line.split()
                tokens.append(codecs.charmap_decode(binascii.a2b_base64(token), "strict", ALPHABET)[0])
                ids.append(int(rank))
            elif line.strip():
                raise ValueError
        except ValueError:
            raise InvalidValueError(
                f"line {number} is {line[:60]!r}, not a token in base64 and a rank. "
                "Is the file cut short or not a rank file?"
            ) from None
    if not tokens:
        raise InvalidValueError("the file is empty")
    for what, values in (("rank", ids), ("token", tokens)):
        if len(set(values)) < len(values):
            seen: dict[object, int] = {}
            at = next(at for at, value in enumerate(values) if seen.setdefault(value, at) != at)
            raise InvalidValueError(f"entry {at + 1} repeats the {what} {values[at]!r:.60}. Is the file cut short?")
    return tokens, ids


def _special_tokens(given: Mapping[str, int], ranks: dict[str, int]) -> list[Entry]:
    if not isinstance(given, Mapping):
        raise checks.wrong_type(given, "special_tokens", "a dict from tokens to ids")
    taken, entries = set(ranks.values()), []
    for token, id in given.items():
        entry = Entry.of(checks.text(token, "each special token"), special=True)
        id = checks.whole(0, _kernel.ID_LIMIT - 1)(id, f"The id of {token!r:.80}")
        if not token or token in ranks:
            raise InvalidValueError(f"The special token {token!r:.80} is empty, or is in the rank file already.")
        if id in taken:
            raise InvalidValueError(f"The special token {token!r:.80} has the id {id}, which another token has too.")
        taken.add(id)
        entries.append(entry._replace(id=id))
    return entries


def write(pipeline: Pipeline) -> bytes:
    """Special tokens and the pattern are left out: the format has no place for them."""

    def refusal(reason: str) -> InvalidValueError:
        return InvalidValueError(f"A rank file cannot hold this tokenizer: {reason}. Save a tokenizer.json.")

    model, compiler = pipeline.model, Compiler(pipeline)
    in_bytes = any(isinstance(step, _steps.ToBytes) for step in compiler.normalizing[0] + compiler.splitting[0])
    if not isinstance(model, BPE) or not in_bytes:
        raise refusal("it is not byte-level BPE")
    if model.continuing_subword_prefix or model.end_of_word_suffix:
        raise refusal("its tokens have a prefix or a suffix")
    made = dict.fromkeys(model.merge_results)
    if early := next((pair for pair in pairwise(made) if pair[0] > pair[1]), None):
        before, after = map(model.id_to_token, early)
        raise refusal(f"a rank is an id, but {before!r} merges before {after!r}, which has the lower id")
    added = {entry.id for entry in pipeline.added}.difference(made)
    vocab = {token: id for token, id in model.get_vocab().items() if id not in added or len(token) == 1}
    if not model.kernel_vocabulary.ids_are_unique or len(set(map(from_alphabet, vocab))) < len(vocab):
        raise refusal("two tokens have the same id or the same bytes")
    encoded = (binascii.b2a_base64(from_alphabet(token), newline=False) or b"=" for token in vocab)
    return b"".join(b"%s %d\n" % line for line in zip(encoded, vocab.values(), strict=True))


def convert(pipeline: Pipeline, path: Path) -> Converted:
    data, pattern = write(pipeline), _single_pattern(pipeline)
    read_back = read(data, path, pattern or "gpt2", {})._replace(added=pipeline.added)
    if pattern is None:
        notes = ["No single pattern splits text as the source does. The check covers only the merging."]
        read_back = read_back._replace(pre_tokenizer=pipeline.pre_tokenizer)
    else:
        notes = [f"A rank file holds no pattern. Load it with this one: {pattern}"]
    if pipeline.added:
        shown = ", ".join(f"{entry.content}={entry.id}" for entry in pipeline.added[:8])
        shown += f" and {len(pipeline.added) - 8:,} more" if pipeline.added[8:] else ""
        notes.append(f"Pass the added tokens as special tokens when you load it: {shown}.")
    return Converted({path: data}, read_back, notes)


def _single_pattern(pipeline: Pipeline) -> str | None:
    """The regex that does all of the splitting, if there is one."""
    patterns: list[Any] = []
    for block in [] if pipeline.pre_tokenizer is None else pipeline.pre_tokenizer.leaf_blocks():
        match block:
            case pre_tokenizers.ByteLevel():
                patterns += [GPT2_WORDS] * block.use_regex
            case pre_tokenizers.Split(pattern=Regex() as regex) if block.behavior == "isolated" or block.invert:
                patterns.append(regex.pattern)
            case _:
                patterns.append(None)
    return patterns[0] if len(patterns) == 1 else None
