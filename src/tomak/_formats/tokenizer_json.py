"""tokenizer.json, the format of the `tokenizers` library.

Settings that the format lacks are kept under `model.tomak`, the one place where other readers
pass over what they do not know. They are written only when they differ from their defaults.
"""

from __future__ import annotations

import re
import sys
from array import array
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from tomak import _kernel
from tomak._blocks.block import Block, Spec, camel_case
from tomak._engine.added_tokens import FLAGS, Entry
from tomak._engine.options import Padding, Truncation
from tomak._engine.pipeline import Pipeline
from tomak._formats import Converted, File
from tomak._support import checks, fast_json
from tomak._support.files import parse_json, reading
from tomak._support.meanwhile import meanwhile
from tomak.decoders import Decoder
from tomak.errors import FormatError, InvalidValueError
from tomak.models import Model
from tomak.models.base import ReadMerges, ScoredTokens
from tomak.normalizers import Normalizer
from tomak.pre_tokenizers import PreTokenizer
from tomak.processors import PostProcessor

CANNOT_HOLD = ()
_Scores = tuple["array[float]", "array[float]"]
_ENGINE = "tomak._engine.shortcuts"
_ENTRY_TYPES = (int, str, *[bool] * len(FLAGS))
_EXTRAS: dict[str, checks.Check[Any]] = {
    "encode_special_tokens": checks.flag,
    "surrogates": checks.one_of("error", "replace"),
}
_BLOCKS: dict[str, type[Block]] = {
    "normalizer": Normalizer,
    "pre_tokenizer": PreTokenizer,
    "post_processor": PostProcessor,
    "decoder": Decoder,
    "model": Model,
}


def recognizes(head: bytes) -> bool:
    """By its first key, which in a vocab.json would be followed by an id."""
    keys = "|".join(["version", "truncation", "padding", "added_tokens", *_BLOCKS])
    return bool(re.match(rf'\s*\{{\s*"({keys})"\s*:\s*[^\s0-9]'.encode(), head))


def load(file: File) -> Pipeline:
    return read(file.data, file.path)


def parse(data: bytes | str, source: object) -> Any:
    """A file's JSON. An ordinary model's tables, which are nearly all of it, go straight to the kernel."""
    if tables := _read_tables(data.encode() if isinstance(data, str) else data):
        rest, vocabulary, merges, scores = tables
        with suppress(FormatError):  # the whole file's error has the right line
            document = parse_json(rest, source)
            fields = _table_fields(document["model"], vocabulary, merges, scores)
            if fields and document.get("version", "1.0") == "1.0":
                return document | {"model": document["model"] | fields}
    return parse_json(data, source)


def _read_tables(data: bytes) -> Any:
    """The first file of a process is read on one core while the other imports what its first use will need."""
    read = cache(lambda: _kernel.read_tables(data))
    if _ENGINE not in sys.modules:
        with meanwhile(read):
            import_module(_ENGINE)
    return read()


def _table_fields(
    model: Spec, vocabulary: _kernel.Vocabulary, merges: array[int] | None, scores: _Scores | None
) -> Spec | None:
    """The kernel's tables as fields of `model`, if that is an ordinary one."""
    kind = model.get("type", "BPE" if scores is None else "Unigram")
    if "tomak" in model or kind not in (("BPE", "WordPiece", "WordLevel") if scores is None else ("Unigram",)):
        return None
    if scores is not None:
        return {"type": kind, "vocab": ScoredTokens(vocabulary, *scores)}
    if merges is None:
        return {"vocab": vocabulary}
    return None if model.get("continuing_subword_prefix") else {"vocab": vocabulary, "merges": ReadMerges(merges)}


def read(data: bytes | str, source: object) -> Pipeline:
    document = parse(data, source)
    with reading(source):
        return from_document(document)


def from_document(document: Any) -> Pipeline:
    try:
        return _pipeline(document)
    except RecursionError:  # the parser takes deeper nesting than Python can compare or show
        raise InvalidValueError("its lists or objects nest hundreds deep. Is the file damaged?") from None


def _pipeline(document: Any) -> Pipeline:
    if not isinstance(document, dict) or not isinstance(document.get("model"), dict):
        raise InvalidValueError("this is not a tokenizer.json: it has no 'model'")
    if document.get("version", "1.0") not in ("1.0", "2.0"):
        raise InvalidValueError(f"version {document['version']!r:.40} of tokenizer.json is not known to this tomak")
    if document.get("version") == "2.0":
        from tomak._formats.version_2 import as_version_1

        document = as_version_1(document)
    extras = _extras(stated := document["model"].get("tomak"))
    if stated and "exact" in stated:
        from tomak._formats import portable

        document = portable.rejoin(document, stated["exact"])
    readers = {name: kind.parse_spec for name, kind in _BLOCKS.items()} | {
        "truncation": _truncation,
        "padding": _padding,
    }
    parts: dict[str, Any] = {}
    for name, read_part in readers.items():
        if document.get(name) is not None:
            with reading(name):
                parts[name] = read_part(document[name])
    added = checks.items(document.get("added_tokens") or [], "added_tokens")
    entries = tuple(map(added_token, added))
    control = tuple(spec["content"] for spec in added if checks.flag(spec.get("control", False), "control"))
    roles = _roles(document.get("role_to_token") or (stated or {}).get("role_to_token") or {})
    return Pipeline(**parts, added=entries, control_tokens=control, role_to_token=roles, **extras)


def _roles(spec: Any) -> tuple[tuple[str, str], ...]:
    with reading("role_to_token"):
        return tuple((role, checks.text(token, role)) for role, token in _object(spec).items())


def _object(value: Any) -> Spec:
    if not isinstance(value, dict):
        raise checks.wrong_type(value, "this", "a JSON object")
    return value


def added_token(spec: Any) -> Entry:
    # A file may list a hundred thousand, and nearly all are complete and well typed.
    fields: tuple[Any, ...] = tuple(map(spec.get, Entry._fields)) if isinstance(spec, dict) else ()
    if tuple(map(type, fields)) == _ENTRY_TYPES and 0 <= fields[0] < 2**32:
        return Entry._make(fields)
    try:
        special = checks.flag(_object(spec).get("special", False), "special")
        flags = [checks.flag(spec.get(name, name == "normalized" and not special), name) for name in FLAGS]
        return Entry(checks.count(spec.get("id"), "id"), checks.text(spec.get("content"), "content"), *flags)
    except (TypeError, ValueError) as error:
        raise InvalidValueError(f"added_tokens has {spec!r:.120}: {error}") from None


def _truncation(spec: Any) -> Truncation:
    options = {name: spec[name] for name in Truncation._fields[1:] if name in _object(spec)}
    return Truncation.checked(spec.get("max_length"), **options)


def _padding(spec: Any) -> Padding:
    strategy = _object(spec).get("strategy", "BatchLongest")
    if strategy != "BatchLongest" and not (isinstance(strategy, dict) and "Fixed" in strategy):
        raise InvalidValueError(f'strategy must be "BatchLongest" or {{"Fixed": length}}, not {strategy!r:.80}')
    options = {name: spec[name] for name in Padding._fields[1:] if name in spec}
    return Padding(None if strategy == "BatchLongest" else strategy["Fixed"], **options).checked()


def _extras(spec: Any) -> dict[str, Any]:
    if spec is None:
        return {}
    with reading("model.tomak"):
        if _object(spec).get("version") not in (1, 2):
            raise InvalidValueError(f"version {spec.get('version')!r:.40} is from a newer tomak; upgrade to read it")
        return {name: check(spec[name], name) for name, check in _EXTRAS.items() if name in spec}


def to_document(pipeline: Pipeline) -> Spec:
    from tomak._formats import portable

    truncation = padding = None
    if cut := pipeline.truncation:
        truncation = cut._asdict() | {"strategy": camel_case(cut.strategy), "direction": camel_case(cut.direction)}
        truncation["max_length"] = min(cut.max_length, 2**63 - 1)
    if pad := pipeline.padding:
        padding = pad._asdict() | {"direction": camel_case(pad.direction)}
        padding["strategy"] = "BatchLongest" if (length := padding.pop("length")) is None else {"Fixed": length}
    document: Spec = {"version": "1.0", "truncation": truncation, "padding": padding}
    marks = {token: {"control": True} for token in pipeline.control_tokens}  # `tokenizers` 1.0 reads it here too
    document["added_tokens"] = [entry._asdict() | marks.get(entry.content, {}) for entry in pipeline.added]
    for name in _BLOCKS:
        document[name] = None if (block := getattr(pipeline, name)) is None else block.to_spec()
    extras = {name: value for name in _EXTRAS if (value := getattr(pipeline, name)) != Pipeline._field_defaults[name]}
    if pipeline.role_to_token:
        extras["role_to_token"] = dict(pipeline.role_to_token)
    document, exact = portable.separate(document)
    if extras := extras | ({"exact": exact} if exact else {}):
        document["model"]["tomak"] = {"version": _extras_version(pipeline)} | extras
    return document


def _extras_version(pipeline: Pipeline) -> int:
    """The lowest that can hold the pipeline, so that other files keep their bytes and open in older releases."""
    decoders = () if pipeline.decoder is None else pipeline.decoder.leaf_blocks()
    return 2 if pipeline.role_to_token or any(getattr(each, "denormalizer_rules", ()) for each in decoders) else 1


def write(pipeline: Pipeline, *, pretty: bool) -> bytes:
    return fast_json.dumps(to_document(pipeline), pretty=pretty)


def convert(pipeline: Pipeline, path: Path) -> Converted:
    from tomak import normalizers
    from tomak.models.sentencepiece import SentencePieceModel

    document = to_document(pipeline)
    data = fast_json.dumps(document, pretty=True)
    for key in ("tomak", "rank_by_result"):  # as `tokenizers` sees it
        document["model"].pop(key, None)
    notes = []
    if isinstance(pipeline.model, SentencePieceModel) or isinstance(pipeline.normalizer, normalizers.SentencePiece):
        notes.append(
            "tomak reads this file with the same ids as the source. `tokenizers` cannot: it matches control pieces "
            "in text, applies the charsmap by grapheme, and breaks ties otherwise. The check is of what it will do."
        )
    elif getattr(pipeline.model, "rank_by_result", False):
        notes.append(
            "tomak reads this file with the same ids as the source. `tokenizers` ranks the ways to make one token "
            "in order, where tiktoken takes the leftmost. The check is of what it will do."
        )
    return Converted({path: data}, from_document(document), notes)
