"""Targets that call one parser directly, on small inputs, with no file and no tokenizer. They are the quick ones."""

import base64
import io
import json
import re
import struct
from functools import cache

import fuzz_mutators as mutators
import fuzz_seeds as seeds
import numpy as np
import orjson
from fuzz_checks import REFUSED, Target, attempt, same
from support import gguf_files

import tomak
from tomak import _kernel, models, pre_tokenizers, processors
from tomak._documents import ReadOptions
from tomak._documents.chats import BadChat, chat_of
from tomak._documents.files import _read
from tomak._documents.open_file import OpenFile, Part
from tomak._documents.sources import Source
from tomak._documents.tally import Tally
from tomak._formats import gguf, sentencepiece, tekken, tiktoken, tokenizer_json
from tomak._formats.gguf_header import GGUFHeader
from tomak._formats.gguf_splitting import NAMES
from tomak._steps.base import code_table
from tomak._text.byte_alphabet import ALPHABET, from_alphabet
from tomak._text.charset import NOTHING
from tomak._text.charsmap import Charsmap
from tomak._text.printed_ids import open_brackets, read_ids
from tomak._text.regex.parser import parse
from tomak.analysis._safetensors import TensorFile
from tomak.models.bpe import _split_merges

_LARGE_ID = re.compile(rb":\s*(?:[1-9]\d{5,6}|1\d{7})(?!\d)")  # a table by id would take megabytes
_LENIENT = json.JSONDecoder(strict=False)  # as the reader of corpora is


def _json_or_none(data):
    try:
        return json.loads(data.decode())
    except ValueError:
        return None


def tables(data):
    """The kernel's tables, put back into the rest of the file, are what `json` reads. It may leave any file alone."""
    if _LARGE_ID.search(data) or not (found := _kernel.read_tables(data)):
        return
    rest, vocabulary, merges, scores = found
    document, expected = _json_or_none(rest), _json_or_none(data)
    if document and expected:
        model, stated = document["model"], expected["model"]
        if scores is None:
            model["vocab"] = dict(zip(vocabulary.tokens(), vocabulary.ids(), strict=True))
        else:
            model["vocab"] = list(zip(vocabulary.tokens(), scores.tolist(), strict=True))
            stated["vocab"] = [(token, float(score)) for token, score in stated["vocab"]]
        if merges is not None:
            pairs = [merge.split(" ") if isinstance(merge, str) else merge for merge in stated["merges"]]
            model["merges"] = merges.tolist()
            stated["merges"] = [[stated["vocab"][token] for token in (a, b, a + b)] for a, b in pairs]
    same(repr(document), repr(expected), data)  # as text, so that NaN equals itself and the zeros differ


def json_lines(data):
    newline, keys = b"\r" if data[:1] == b"\r" else b"\n", ["text", "id"] if data[:1] == b" " else None
    same(lines := _kernel.split_lines(data, newline), data.split(newline), data)
    if (texts := _kernel.texts_of_lines(tuple(lines), "text", keys)) is not None:
        records = [_LENIENT.decode(line.decode(errors="surrogateescape")) for line in lines if line.strip()]
        same(texts, [record["text"].encode() for record in records], data)
        assert not keys or all(key in keys for record in records for key in record)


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


@cache
def _no_kinds():
    return code_table([(NOTHING, 0)])


def control_text(data):
    """A line of tokens with commas between them, and then a text on each line."""
    first, *texts = data.decode(errors="ignore").split("\n")
    tokens = list(dict.fromkeys(filter(None, first.split(","))))
    search = _kernel.AddedTokens(_kernel.Vocabulary(tokens), [0] * len(tokens), [0] * len(tokens), _no_kinds())
    expected = [row for row, text in enumerate(texts) if any(map(text.__contains__, tokens))]
    same(_kernel.texts_holding(search, tuple(texts)), expected, data)
    same(_kernel.texts_holding(search, tuple(map(str.encode, texts))), expected, data)


def table_writer(data):
    """Tokens with commas between them. The length picks the model, and the bytes are Unigram's scores too."""
    tokens = list(dict.fromkeys(data.decode(errors="ignore").split(",")))
    vocab = dict(zip(tokens, range(3 * len(tokens), 0, -3), strict=True))
    match len(data) % 3:
        case 0:
            model = models.WordLevel(vocab)
        case 1:
            model = models.BPE(vocab, [(a, b) for a in tokens[:4] for b in tokens[:4] if a and b and a + b in vocab])
        case _:
            numbers = struct.unpack_from(f"{len(tokens)}f", data * 8)
            model = models.Unigram(list(zip(tokens, [x if abs(x) < 1e99 else 0.0 for x in numbers], strict=True)))
    specs = model.to_spec(json_tables=True), model.to_spec()
    same(*(orjson.dumps(spec, option=orjson.OPT_SORT_KEYS) for spec in specs), data)


def gguf_header(data):
    """What is kept of a header must read the same."""
    if (header := attempt(GGUFHeader.of, data)) is not REFUSED:
        same(list(GGUFHeader.of(header.to_bytes()).values), list(header.values), data)


def rank_lines(data):
    if (found := attempt(tiktoken.parse, data)) is not REFUSED:
        same(tiktoken.parse(mutators.rank_lines(zip(map(from_alphabet, found[0]), found[1], strict=True))), found, data)


def merge_lines(data):
    """The lines of a merges.txt, and the kernel's reading of their pairs."""
    if (pairs := attempt(_split_merges, data.decode(errors="ignore").split("\n"))) is not REFUSED:
        vocab = {"a": 0, "é": 1, "aé": 2, "aa": 3}
        if (model := attempt(models.BPE, vocab, pairs)) is not REFUSED:
            same(set(map(tuple, model.merge_pairs())), set(map(tuple, pairs)), data)


def printed_ids(data):
    open_brackets(text := data.decode(errors="ignore"))
    if (found := attempt(read_ids, text)) is not REFUSED:
        same(read_ids(f"tensor({found.rows})").rows, found.rows, text)


def regex_syntax(data):
    attempt(parse, data[1:].decode(errors="ignore"), oniguruma=data[:1] < b"\x80")


def safetensors(data):
    if file := attempt(TensorFile, "the input", len(data), lambda start, count: data[start : start + count]):
        with np.errstate(all="ignore"):
            attempt(file.matrix, "a")


def template(data):
    single, _, pair = data.decode(errors="ignore").partition("\n")
    attempt(processors.TemplateProcessing, single, pair or None, [("<s>", 0)])


_CHAT_OPTIONS = [ReadOptions(chat=True, **each) for each in ({}, {"field": "a.b"}, {"fold_newlines": True})]


def chat(data):
    try:
        found = chat_of(orjson.loads(data), _CHAT_OPTIONS[len(data) % 3], "the input")
    except (orjson.JSONDecodeError, BadChat):
        return
    assert found.messages and all(type(message["role"]) is str for message in found.messages)
    assert 0 <= found.prompt_length <= len(found.messages)
    json.dumps([str(found), found.messages, found.variables], ensure_ascii=False).encode()  # no lone surrogate


@cache
def _reading(byte):
    suffix = (".jsonl", ".json", ".csv", ".tsv", ".txt", "", ".jsonl", ".jsonl")[byte & 7]
    options = ReadOptions(
        chat=bool(byte & 8),
        on_error=("error", "error", "skip", "replace")[byte >> 4 & 3],
        field="text" if byte & 64 else None,
        per="line" if byte & 128 else "file",
    )
    return Source(f"input{suffix}", None), options


def records(data):
    """A byte of options, and a corpus. The reader gives the same whether or not the kernel may help."""
    source, options = _reading(sum(data[:1]))

    def texts(takes_utf8):
        part = Part(source, field=options.field, takes_utf8=takes_utf8)
        blocks = _read(OpenFile(io.BytesIO(data[1:]), part, options, Tally()))
        return [text if type(text) is bytes else text.encode() for block in blocks for text in block.texts]

    found = attempt(texts, False)
    if options.field and source.path.endswith(".jsonl") and not options.chat:
        same(attempt(texts, True), found, data)


def _only_read(read):
    """A file becomes a pipeline, which is not compiled or used."""
    return lambda data: _LARGE_ID.search(data) or attempt(read, data, "the input")


def _json(*values):
    return [json.dumps(value, ensure_ascii=at % 2, separators=(",", ":")).encode() for at, value in enumerate(values)]


def _models():
    vocab = {"a": 0, "é": 1, "aé": 2, '"\n🧭': 3}
    found = [{"vocab": vocab, "merges": [merge]} for merge in (["a", "é"], "a é")]
    found += [{"type": "Unigram", "vocab": [["a", -1.5e-7], ["한", 0]]}, {"type": "WordLevel", "vocab": {"a": 0}}]
    files = _json(*({"x": ["]\\", {}], "model": model} for model in found))
    return [*files, json.dumps({"model": found[0]}, indent=9).encode()]


def _pipelines():
    blocks = [
        {"normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "a"}]}},
        {"pre_tokenizer": {"type": "Split", "pattern": {"String": "a"}, "behavior": "Removed", "invert": False}},
        {"post_processor": {"type": "BertProcessing", "sep": ["a", 0], "cls": ["a", 0]}, "decoder": {"type": "Fuse"}},
        {"added_tokens": [{"id": 1, "content": "b"}], "truncation": {"max_length": 3}},
    ]
    return _json(*(each | {"model": {"vocab": {"a": 0}, "merges": []}} for each in blocks))


def _lines():
    values = [{"text": 'a\n"é" 한🧭\\ and enough for a block'}, {"id": [1.5e3, None, {"a": True}], "text": ""}]
    return [*_json(*values, *values[::-1]), b' {"text":"a"}\r\n\n{"id":0,"text":"b"}\n', b'\r{"text":"a"}\r']


def _chats():
    turns = [{"role": "user", "content": [{"text": "a\r"}]}, {"role": "assistant", "content": "b", "weight": 0}]
    return _json(
        {"messages": turns, "system": "s"},
        {"conversations": [{"from": "function_call", "value": '{"name":"f"}'}], "tools": '[{"a":"é"}]'},
        {"prompt": '[{"role":"a","content":""}]', "completion": "b", "chat_template_kwargs": "{}"},
        {"a": {"b": ['{"from":"gpt","value":"a"}']}},
    )


def _corpora():
    others = {1: b'[{"text":"a"},\n"b"]', 2: b'id,text\n1,"a\n""b"\n', 3: b"text\tid\na\t1\n", 132: b"a\r\nb"}
    others |= {4: "a\nb".encode("utf-16"), 5: b'{"a":{"b":"c"}}', 10: b'prompt,completion\n"a",b\n'}
    found = [*others.items(), *((byte, line) for byte in (0, 64, 112) for line in _lines())]
    return [bytes([byte]) + data for byte, data in [*found, *((8, each) for each in _chats())]]


def _gguf_files():
    pieces = {"tokens": ["<unk>", "▁", "a"], "token_type": np.int32([2, 1, 1]), "scores": np.float32([0, -1, -2])}
    merged = {"model": "gpt2", "pre": "qwen2", "tokens": ["a", "aa"], "merges": ["a a"], "eos_token_id": 1}
    found = [merged, pieces | {"model": "llama"}, pieces | {"model": "t5", "unknown_token_id": 0}]
    return [*map(gguf_files.gguf_bytes, found), gguf_files.gguf_bytes(gguf_files.word_pieces(), ">")]


def _tekken_files():
    config = {"pattern": ".", "default_vocab_size": 4, "default_num_special_tokens": 2, "version": "v9"}
    vocab = [{"rank": rank, "token_bytes": base64.b64encode(b"a" * (rank + 1)).decode()} for rank in range(2)]
    return _json({"config": config, "vocab": vocab, "special_tokens": [{"rank": 0, "token_str": "<s>"}]})


def _model_files():
    pieces = b"".join(b"\n%c\n%c%s\x18%c" % (len(x) + 4, len(x), x, kind) for x, kind in [(b"<unk>", 2), (b"a", 1)])
    return [pieces + b"\x12\x02\x18%c" % kind for kind in range(1, 5)]


def _tensor_files():
    headers = _json(*({"a": {"dtype": kind, "shape": [1, 2], "data_offsets": [0, 4]}} for kind in ("F16", "BF16")))
    return [struct.pack("<Q", len(header)) + header + b"\0<\0@" for header in headers]


_JSON = (*'{}[],:"\\', "null", "true", "-0", "1e9", '""', "[]", "{}", r"\ud83e", r"\udded", r"\u00e9", "한", " " * 9)
_CHAT = (*_JSON, *(f'"{key}":' for key in ("role", "content", "from", "value", "tool_calls", "documents", "weight")))
_UTF8 = ("é", "한", "🧭", "\u0800", "\ud7ff", "\U00010000", "\U0010ffff", "a" * 31)
_IDS = (*"[](){},:=' -", "tensor(", "input_ids", "-100", "dtype=a", "...")


def _target(check, examples, longest, guides="", words=_JSON):
    return Target(check, examples, None, longest, tuple(guides.split()), tuple(words))


PARSERS = {
    "tables": _target(tables, _models, 450, words=(*_JSON, '"model":', '"vocab":', '"merges":', "#version")),
    "json_lines": _target(json_lines, _lines, 160, words=(*_JSON, '"text":')),
    "utf8": _target(utf8, lambda: [(word * 5).encode() for word in _UTF8], 160, words=_UTF8),
    "control_text": _target(control_text, lambda: ["<s>,é한\na<s>\n<é\n🧭é한".encode()], 160, words=_UTF8),
    "table_writer": _target(table_writer, lambda: ['a,é,aé,"\\\n\x01'.encode() + b"b" * n for n in range(3)], 48),
    "gguf_header": _target(gguf_header, _gguf_files, 480, "_formats.gguf_header", ()),
    "gguf_values": _target(_only_read(gguf.read), _gguf_files, 600, "_formats.gguf_vocabulary", NAMES),
    "tekken_fields": _target(_only_read(tekken.read), _tekken_files, 300, "_formats.tekken"),
    "json_fields": _target(_only_read(tokenizer_json.read), _pipelines, 300, "_formats.tokenizer_json _blocks"),
    "model_fields": _target(_only_read(sentencepiece.read), _model_files, 100, "_formats.sentencepiece", ()),
    "charsmap_cells": _target(lambda data: attempt(lambda: Charsmap(data).apply("Aab ﬁ")), seeds.charsmaps, 2048),
    "rank_lines": _target(rank_lines, lambda: [b"YQ== 0\nYWI= 1\r\n= 2"], 60, "_formats.tiktoken", ()),
    "merge_lines": _target(merge_lines, lambda: ["#version: 0.2\na é\na a".encode()], 40, "models.bpe", ["é"]),
    "printed_ids": _target(printed_ids, seeds.printed_ids, 100, "_text.printed_ids", _IDS),
    "regex_syntax": _target(
        regex_syntax, lambda: [b"a(a|b)+", b"\xff[^a]"], 24, "_text.regex.parser", seeds.REGEX_PARTS
    ),
    "safetensors": _target(safetensors, _tensor_files, 120, "analysis._safetensors"),
    "template": _target(template, lambda: [b"<s> $A:0\n$0 <s>:1 $B"], 40, "processors.template", ()),
    "chat": _target(chat, _chats, 200, "_documents.chats", _CHAT),
    "records": _target(records, _corpora, 160, "_documents", (*_CHAT, "text")),
}
