"""Mistral's tekken.json: a rank file with its pattern, whose ids come after those of the special tokens."""

from __future__ import annotations

import base64
import codecs
import re
from typing import Any

from tomak import _kernel, processors
from tomak._engine.added_tokens import Entry
from tomak._engine.pipeline import Pipeline
from tomak._formats import File, tiktoken
from tomak._formats.hub import Repository
from tomak._support import checks
from tomak._support.files import parse_json, read_bytes, reading
from tomak._text.byte_alphabet import ALPHABET
from tomak._text.regex.pattern import Regex
from tomak.errors import InvalidValueError

# Files up to version 7 may leave their special tokens unsaid.
_EARLY_SPECIAL_TOKENS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] "
    "[IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
MOST_SPECIAL_TOKENS = 1 << 16


def recognizes(head: bytes) -> bool:
    return bool(re.match(rb"\s*\{", head) and re.search(rb'"(default_vocab_size"\s*:|token_bytes"\s*:\s*")', head))


def load(file: File) -> Pipeline:
    """As in mistral-common, a text that spells a special token is ordinary text."""
    return read(file.data, file.path)._replace(encode_special_tokens=True)


def read_model(repository: Repository, file_name: str) -> tuple[Pipeline, dict[str, Any]]:
    """For a pretrained class. There special tokens are found in the text, since chat templates write them as text."""
    pipeline = read(read_bytes(path := repository.get(file_name)), path)
    special = {entry.content for entry in pipeline.added}
    return pipeline, {role: token for role, token in _ROLES.items() if token in special}


def read(data: bytes, source: object) -> Pipeline:
    match parse_json(data, source):
        case {"config": dict(config), "vocab": list(vocab)} as document:
            pass
        case _:
            with reading(source):
                raise InvalidValueError("a tekken.json is an object with a config and a vocab")
    with reading(source):
        pattern = checks.text(config.get("pattern"), "config.pattern")
        size = checks.whole(1, _kernel.BPE_ID_LIMIT)(config.get("default_vocab_size"), "config.default_vocab_size")
        first = checks.whole(0, min(size - 1, MOST_SPECIAL_TOKENS))(
            config.get("default_num_special_tokens"), "config.default_num_special_tokens"
        )
        if len(vocab) < size - first:
            raise InvalidValueError(f"vocab has {len(vocab):,} entries, and the config needs {size - first:,}")
        special = _special_tokens(document.get("special_tokens"), config.get("version"), first)
        tokens, words = _tokens(vocab[: size - first]), Regex(pattern, syntax="fancy_regex")
        if len({*tokens, *special}) < size:
            raise InvalidValueError("a token comes twice in vocab, or is also a special token")
    added = [Entry.of(token, special=True)._replace(id=id) for token, id in special.items()]
    pipeline = tiktoken.from_ranks(tokens, list(range(first, size)), words, added, source)
    if "<s>" not in special:
        return pipeline
    template = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", special["<s>"])])
    return pipeline._replace(post_processor=template)


def _tokens(vocab: list[Any]) -> list[str]:
    tokens = []
    for rank, entry in enumerate(vocab):
        try:
            if entry["rank"] != rank or not (data := base64.b64decode(entry["token_bytes"], validate=True)):
                raise ValueError
            tokens.append(codecs.charmap_decode(data, "strict", ALPHABET)[0])
        except (LookupError, TypeError, ValueError):
            raise InvalidValueError(f"vocab[{rank}] must have that rank and token_bytes, not {entry!r:.80}") from None
    return tokens


def _special_tokens(listed: Any, version: Any, count: int) -> dict[str, int]:
    if not (found := re.fullmatch("v([0-9]{1,4})", str(version))):
        raise InvalidValueError(f"config.version must be like 'v7', not {version!r:.80}")
    if listed is None and int(found[1]) > 7:
        raise InvalidValueError(f"a file of version {version} must list its special_tokens")
    tokens = _EARLY_SPECIAL_TOKENS.split() if listed is None else []
    for rank, entry in enumerate(checks.items(listed or [], "special_tokens")):
        if (
            not isinstance(entry, dict)
            or entry.get("rank") != rank
            or not isinstance(token := entry.get("token_str"), str)
            or not token
        ):
            raise InvalidValueError(f"special_tokens[{rank}] must have that rank and a token_str, not {entry!r:.80}")
        tokens.append(token)
    tokens += [f"<SPECIAL_{id}>" for id in range(len(tokens), count)]
    if not len(tokens) == len(ids := {token: id for id, token in enumerate(tokens)}) == count:
        raise InvalidValueError(f"the special tokens must all differ, and be no more than {count:,}")
    return ids
