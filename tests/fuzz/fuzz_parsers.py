"""Targets for the parsers of tokenizers' files and of short notations. Each is called directly, on a small input.

A target returns whether the parser accepted the input, so that fuzz.py can show how many get past its checks.
"""

import base64
import json
import re
import struct
from contextlib import suppress
from functools import cache

import fuzz_seeds as seeds
import numpy as np
import safetensors.numpy
import tokenizers
from fuzz_checks import JSON_WORDS, REFUSED, as_file, as_json, attempt, json_or_none, parser, same
from support import gguf_files

import tomak
from tomak import _kernel, models, pre_tokenizers, processors
from tomak._formats import gguf, sentencepiece, tekken, tiktoken, tokenizer_json, vocab_txt
from tomak._formats.gguf_header import GGUFHeader
from tomak._formats.gguf_splitting import NAMES
from tomak._formats.model_proto import Description
from tomak._formats.vocab_files import Config
from tomak._steps.base import code_table
from tomak._text.byte_alphabet import ALPHABET, from_alphabet
from tomak._text.charset import EVERYTHING, NOTHING, CharSet
from tomak._text.charsmap import Charsmap
from tomak._text.printed_ids import open_brackets, read_ids
from tomak._text.regex.parser import parse
from tomak._training.id_tables import read_table
from tomak.analysis._safetensors import TensorFile
from tomak.models.bpe import _split_merges
from tomak.sentencepiece._arguments import from_flags, read_arguments
from tomak.trainers.memory import checked_limit

_LARGE_ID = re.compile(rb":\s*(?:[1-9]\d{5,6}|1\d{7})(?!\d)")  # a table by id would take megabytes
_SORTED = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def tables(data):
    """The kernel's tables, put back into the rest of the file, are what `json` reads. It may leave any file alone."""
    if _LARGE_ID.search(data) or not (found := _kernel.read_tables(data)):
        return False
    rest, vocabulary, merges, scores = found
    document, expected = json_or_none(rest), json_or_none(data)
    if document and expected:
        model, stated = document["model"], expected["model"]
        if scores is None:
            model["vocab"] = dict(zip(vocabulary.tokens(), vocabulary.ids(), strict=True))
        else:
            model["vocab"] = list(zip(vocabulary.tokens(), scores[0].tolist(), strict=True))
            stated["vocab"] = [(token, float(score)) for token, score in stated["vocab"]]
        if merges is not None:
            pairs = [merge.split(" ") if isinstance(merge, str) else merge for merge in stated["merges"]]
            model["merges"] = merges.tolist()
            stated["merges"] = [stated["vocab"][token] for a, b in pairs for token in (a, b, a + b)]
    same(repr(document), repr(expected), data)  # as text, so that NaN equals itself and the zeros differ
    return bool(document)


@cache
def _by_byte():
    tokenizer = tomak.Tokenizer(models.BPE({char: byte for byte, char in enumerate(ALPHABET)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return tokenizer, _kernel.instruction_sets()


def utf8(data):
    """Bytes are refused just if Python cannot decode them. Their length picks the instruction set."""
    tokenizer, instruction_sets = _by_byte()
    _kernel.use_instruction_set(instruction_sets[len(data) % len(instruction_sets)])
    found = attempt(tokenizer.encode_ids, data)
    _kernel.use_instruction_set(instruction_sets[-1])
    is_valid = data.decode(errors="ignore").encode() == data
    same(None if found is REFUSED else bytes(found.ids.tolist()), data if is_valid else None, data)
    return is_valid


@cache
def _everywhere(chars):
    return code_table([(chars, 1)])


def control_text(data):
    """A line of tokens with commas between them, and then a text on each line."""
    first, *texts = data.decode(errors="ignore").split("\n")
    tokens = list(dict.fromkeys(filter(None, first.split(","))))
    zeros = [0] * len(tokens)
    search = _kernel.AddedTokens(_kernel.Vocabulary(tokens), zeros, zeros, _everywhere(NOTHING))
    expected = [row for row, text in enumerate(texts) if any(map(text.__contains__, tokens))]
    same(_kernel.texts_holding(search, tuple(texts)), expected, data)
    same(_kernel.texts_holding(search, tuple(map(str.encode, texts))), expected, data)
    return bool(expected)


def table_writer(data):
    """Tokens with commas between them. The kernel writes the bytes that `json` does."""
    tokens = list(dict.fromkeys(data.decode(errors="ignore").split(",")))
    vocabulary = _kernel.Vocabulary(tokens)
    pairs = [(a, b) for a in tokens[:3] for b in tokens[:3] if a and b and a + b in tokens]
    found = [vocabulary.vocab_json(), vocabulary.merges_json(vocabulary.resolve_merges(pairs, 0))]
    found.append(vocabulary.scored_json(",".join(["-1.5"] * len(tokens))))
    expected = [{token: id for id, token in enumerate(tokens)}, pairs, [(token, -1.5) for token in tokens]]
    same(b"[%s]" % b",".join(found), _SORTED.encode(expected).encode(), data)
    return True


def charsmap_cells(data):
    """The kernel replaces what the definition does. Its listing of the keys is what finds damage."""
    if (parsed := attempt(Charsmap, data)) is REFUSED:
        return False
    if attempt((native := _kernel.Charsmap(parsed.cells, parsed.replacements)).keys, 2000, False) is REFUSED:
        return False
    rules, text = (ord(" "), False, _kernel.Dummy.NEVER, False), "a\x01aéb" + parsed.replacements[:4]
    step = _kernel.longest_map_step(native, _kernel.Vocabulary([]), _everywhere(EVERYTHING), *rules)
    same(_kernel.normalize([step], [text]), [parsed.apply(text)], data)
    return True


def vocab_lines(data):
    """A vocab.txt. `tokenizers` reads the same, but knows no byte-order mark, lone CR or blank lines at the end."""
    if (vocab := attempt(models.WordPiece.read_file, path := as_file("vocab.txt", data))) is REFUSED:
        return False
    if not re.search(rb"\A[\0\xef\xfe\xff]|\r(?!\n)|(?:\A|\n)[ \t\r]*\n\Z|(?:\A|\n)[ \t]+\Z", data):
        same(vocab, tokenizers.models.WordPiece.read_file(str(path)), data)
    same(models.WordPiece(vocab).get_vocab(), vocab, data)
    return True


def merge_lines(data):
    """The lines of a merges.txt, and the kernel's reading of them, in a vocabulary that has all that they need."""
    if not (pairs := attempt(_split_merges, data.decode(errors="ignore").split("\n"))):
        return False
    ids = {token: id for id, token in enumerate(dict.fromkeys(token for a, b in pairs for token in (a, b, a + b)))}
    vocabulary, expected = _kernel.Vocabulary(list(ids)), [[ids[a], ids[b], ids[a + b]] for a, b in pairs]
    for merges in (pairs, list(map(" ".join, pairs))):
        same(vocabulary.resolve_merges(merges, 0).tolist(), [id for merge in expected for id in merge], data)
    return True


def rank_lines(data):
    """As tiktoken reads them."""
    if (found := attempt(tiktoken.parse, data)) is REFUSED:
        return False
    words = data.removeprefix(b"\xef\xbb\xbf").split()
    expected = list(map(base64.b64decode, words[::2])), list(map(int, words[1::2]))
    same((list(map(from_alphabet, found[0])), found[1]), expected, data)
    return True


def gguf_header(data):
    """What is kept of a header is the start of the file, and reads the same."""
    if (header := attempt(GGUFHeader.of, data)) is REFUSED:
        return False
    same(kept := header.to_bytes(), data[: len(kept)], data)
    same(list(GGUFHeader.of(kept).values), list(header.values), data)
    return True


def gguf_values(data):
    """A file becomes a pipeline, which is not compiled or used. The same holds for the next four."""
    if (found := attempt(gguf.read, data, "the input")) is REFUSED:
        return False
    size = found[0].model.kernel_vocabulary.id_limit
    assert all(entry.id < size for entry in found[0].added)
    return True


def tekken_fields(data):
    """Each id has a token."""
    if (pipeline := attempt(tekken.read, data, "the input")) is REFUSED:
        return False
    ids = {*pipeline.model.kernel_vocabulary.ids(), *(entry.id for entry in pipeline.added)}
    same(ids, set(range(json.loads(data)["config"]["default_vocab_size"])), data)
    return True


def json_fields(data):
    """A tokenizer.json that was read can be saved, and what is saved can be read."""
    if _LARGE_ID.search(data) or (pipeline := attempt(tokenizer_json.read, data, "the input")) is REFUSED:
        return False
    if saved := attempt(tokenizer_json.write, pipeline, pretty=False):
        tokenizer_json.read(saved, "what was saved")
    return True


def model_fields(data):
    """The ids of a SentencePiece model's pieces are their places."""
    if (model := attempt(Description.from_bytes, data)) is REFUSED:
        return False
    if (pipeline := attempt(sentencepiece.to_pipeline, model)) is REFUSED:
        return False
    same(pipeline.model.get_vocab(), {piece: id for id, piece in enumerate(model.pieces)}, data)
    return True


def vocab_config(data):
    """The tokenizer_config.json beside a vocab.txt. Its added tokens are all there."""
    if not isinstance(config := json_or_none(data), dict):
        return False
    model = models.WordPiece({"[UNK]": 0, "[SEP]": 1, "[CLS]": 2})
    if (pipeline := attempt(vocab_txt._as_bert, model, Config(config))) is REFUSED:
        return False
    listed = {spec["content"] for spec in (config.get("added_tokens_decoder") or {}).values()}
    assert listed <= {entry.content for entry in pipeline.added}
    return True


def id_table(data):
    """A sources.json or an id_map.json leads only to rows that the resized model has."""
    if (table := attempt(read_table, as_file("table.json", data))) is REFUSED:
        return False
    size = table.new_size(max(table.id_map) + 1 if table.id_map else min(table.sources))
    assert all(0 <= id < size for id in [*table.sources, *(table.id_map or {}).values()])
    return True


def tensor_header(data):
    """`safetensors` refuses more, and has no bfloat16 for NumPy."""
    file = attempt(TensorFile, "the input", len(data), lambda start, count: data[start : start + count])
    with np.errstate(all="ignore"):
        if file is REFUSED or (matrix := attempt(file.matrix, "a")) is REFUSED:
            return False
        with suppress(safetensors.SafetensorError, KeyError):
            same(matrix.tobytes(), safetensors.numpy.load(data)["a"].astype(np.float32).tobytes(), data)
    return True


def printed_ids(data):
    open_brackets(text := data.decode(errors="ignore"))
    if (found := attempt(read_ids, text)) is REFUSED:
        return False
    same(read_ids(f"tensor({found.rows})").rows, found.rows, text)
    return True


def regex_syntax(data):
    """A byte picks the dialect. A pattern that is one class holds the characters that it does in Oniguruma."""
    source, oniguruma = data[1:].decode(errors="ignore"), data[:1] < b"\x80"
    if (node := attempt(parse, source, oniguruma=oniguruma)) is REFUSED:
        return False
    if oniguruma and isinstance(node, CharSet):
        try:
            deleting = tokenizers.normalizers.Replace(tokenizers.Regex(source), "")
        except Exception:  # its only kind of error
            return True
        text = source + "aZ5_ \n\0é한"
        same("".join(char for char in text if char not in node), deleting.normalize_str(text), source)
    return True


def template(data):
    """The two templates, each on a line, are those that `tokenizers` reads."""
    single, _, pair = data.decode(errors="ignore").partition("\n")
    given = single.split(), pair.split() or None, [("<s>", 0)]
    if (found := attempt(processors.TemplateProcessing, *given)) is REFUSED:
        return False
    same(found.to_spec(), json.loads(tokenizers.processors.TemplateProcessing(*given).__getstate__()), data)
    return True


def training_flags(data):
    """SentencePiece's flags, or the size for a `memory_limit`."""
    if not (text := data.decode(errors="ignore")).startswith("-"):
        size = attempt(checked_limit, text, "the limit")
        assert size is REFUSED or 32_000_000 <= size <= 2**62
        return size is not REFUSED
    with suppress(NotImplementedError):  # as documented, for a flag that tomak cannot follow
        return attempt(read_arguments, from_flags(text)) is not REFUSED
    return False


def _models():
    vocab = {"a": 0, "é": 1, "aé": 2, '"\n🧭': 3}
    found = [{"vocab": vocab, "merges": [merge]} for merge in (["a", "é"], "a é")]
    found += [{"type": "Unigram", "vocab": [["a", -1.5e-7], ["한", 0]]}, {"type": "WordLevel", "vocab": {"a": 0}}]
    files = as_json(*({"x": ["]\\", {}], "model": model} for model in found))
    return [*files, json.dumps({"model": found[0]}, indent=9).encode()]


def _pipelines():
    blocks = [
        {"normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "a"}]}},
        {"pre_tokenizer": {"type": "Split", "pattern": {"String": "a"}, "behavior": "Removed", "invert": False}},
        {"post_processor": {"type": "BertProcessing", "sep": ["a", 0], "cls": ["a", 0]}, "decoder": {"type": "Fuse"}},
        {"added_tokens": [{"id": 1, "content": "b"}], "truncation": {"max_length": 3}, "padding": {"pad_id": 0}},
        {"version": "2.0", "piece_normalizer": {"type": "Metaspace", "whitespace_match": "any_unicode"}},
        {"version": "2.0", "post_processor": {"type": "TemplateProcessing", "single": [{"ids": [0]}, {"seq": "A"}]}},
    ]
    return as_json(*(each | {"model": {"vocab": {"a": 0}, "merges": []}} for each in blocks))


def _charsmaps():
    """The keys a and a U+0001, and the key é. Real tries take blocks of 256, where few mutations would count."""

    def node(at, byte, base, ends_key=False):
        return (at ^ base) << 10 | ends_key << 8 | byte

    root, value = ord("a") ^ 1, 1 << 31
    cells = [node(0, 0, root), node(1, ord("a"), 4, True), value | 5, value, value, node(5, 1, 2, True)]
    other = [node(0, 0, 0xC3 ^ 1), node(1, 0xC3, 0xA9 ^ 2), node(2, 0xA9, 3, True), value | 2]
    return [struct.pack(f"<{len(each) + 1}I", 4 * len(each), *each) + "b\0é\0a a".encode() for each in (cells, other)]


def _configs():
    added = {"3": {"content": "<m>", "special": True, "lstrip": False}}
    return as_json({"do_lower_case": False, "sep_token": {"content": "[SEP]"}}, {"added_tokens_decoder": added})


def _id_tables():
    return as_json({"version": 1, "sources": {"3": [0, 1], "4": []}}, {"version": 1, "id_map": {"0": 0, "5": 1}})


def _gguf_headers():
    values = [{"a.b": "é", "a.c": 1.5}, {"a.b": ["a", ""]}, {"a.b": np.int32([1, 2]), ".": True}]
    return [gguf_files.gguf_bytes(each, order) for each in values for order in "<>"]


def _gguf_files():
    pieces = {"tokens": ["<unk>", "▁", "a"], "token_type": np.int32([2, 1, 1]), "scores": np.float32([0, -1, -2])}
    merged = {"model": "gpt2", "pre": "qwen2", "tokens": ["a", "aa"], "merges": ["a a"], "eos_token_id": 1}
    found = [merged, pieces | {"model": "llama"}, pieces | {"model": "t5", "unknown_token_id": 0}]
    return [*map(gguf_files.gguf_bytes, found), gguf_files.gguf_bytes(gguf_files.word_pieces(), ">")]


def _tekken_files():
    config = {"pattern": ".", "default_vocab_size": 4, "default_num_special_tokens": 2, "version": "v9"}
    vocab = [{"rank": rank, "token_bytes": base64.b64encode(b"a" * (rank + 1)).decode()} for rank in range(2)]
    return as_json({"config": config, "vocab": vocab, "special_tokens": [{"rank": 0, "token_str": "<s>"}]})


def _model_files():
    pieces = b"".join(b"\n%c\n%c%s\x18%c" % (len(x) + 4, len(x), x, kind) for x, kind in [(b"<unk>", 2), (b"a", 1)])
    return [pieces + b"\x12\x02\x18%c" % kind for kind in range(1, 5)]


def _tensor_files():
    headers = as_json(*({"a": {"dtype": kind, "shape": [1, 2], "data_offsets": [0, 4]}} for kind in ("F16", "BF16")))
    return [struct.pack("<Q", len(header)) + header + b"\0<\0@" for header in headers]


_UTF8 = ("é", "한", "🧭", "\u0800", "\ud7ff", "\U00010000", "\U0010ffff", "a" * 31)
_SPACES = ("\r\n", "\n", " ", "\t", "\x1c", "\x85", "\u2028", "\ufeff", "é")
_IDS = (*"[](){},:=' -", "tensor(", "input_ids", "-100", "dtype=a", "...")
_FLAGS = [b"--vocab_size=8 --byte_fallback", b'--input=a,"b,c" --character_coverage=.5', b"1.5 GiB"]

PARSERS = {
    "tables": parser(tables, _models, 450, words=(*JSON_WORDS, '"model":', '"vocab":', '"merges":', "#version")),
    "utf8": parser(utf8, lambda: [(word * 5).encode() for word in _UTF8], 160, words=_UTF8),
    "control_text": parser(control_text, lambda: ["<s>,é한\na<s>\n<é\n🧭é한".encode()], 100, words=_UTF8),
    "table_writer": parser(table_writer, lambda: ['a,é,aé,"\\\n\x01'.encode()], 48),
    "charsmap_cells": parser(charsmap_cells, _charsmaps, 80, words=()),
    "merge_lines": parser(merge_lines, lambda: ["#version: 0.2\na é\na a".encode()], 40, "models.bpe", _SPACES),
    "vocab_lines": parser(
        vocab_lines, lambda: [b"[UNK]\r\na \n##b\n", "a\nb".encode("utf-16")], 32, "models.word_piece", _SPACES
    ),
    "rank_lines": parser(rank_lines, lambda: [b"YQ== 0\nYWI= 1\r\n= 2"], 40, "_formats.tiktoken", ()),
    "gguf_header": parser(gguf_header, _gguf_headers, 120, "_formats.gguf_header", ()),
    "gguf_values": parser(gguf_values, _gguf_files, 600, "_formats.gguf_vocabulary", NAMES),
    "tekken_fields": parser(tekken_fields, _tekken_files, 300, "_formats.tekken"),
    "json_fields": parser(json_fields, _pipelines, 200, "_formats.tokenizer_json _formats.version_2"),
    "model_fields": parser(model_fields, _model_files, 100, "_formats.sentencepiece _formats.model_proto", ()),
    "vocab_config": parser(vocab_config, _configs, 120, "_formats.vocab_txt _formats.vocab_files"),
    "id_table": parser(id_table, _id_tables, 80, "_training.id_tables"),
    "tensor_header": parser(tensor_header, _tensor_files, 120, "analysis._safetensors"),
    "printed_ids": parser(printed_ids, seeds.printed_ids, 64, "_text.printed_ids", _IDS),
    "regex_syntax": parser(
        regex_syntax, lambda: [b"a(a|b)+", b"a[a-c\\d]", b"\xff[^a]"], 16, "_text.regex.parser", seeds.REGEX_PARTS
    ),
    "template": parser(template, lambda: [b"<s> $A:0\n$0 <s>:1 $B"], 32, "processors.template", ()),
    "training_flags": parser(training_flags, lambda: _FLAGS, 48, "sentencepiece._arguments trainers.memory", ()),
}
