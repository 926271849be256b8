"""What sharding needs to know about a tokenizer: its identity, and which tokens mark a document."""

import hashlib
import os
import warnings
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import tomak
from tomak._engine.options import EncodeOptions
from tomak._engine.pipeline import Pipeline
from tomak._formats.encodings import RANK_FILES
from tomak._support import checks, fast_json
from tomak.encoding.template import Template
from tomak.errors import InvalidValueError, MissingFileError, TomakError
from tomak.models import BPE, Unigram, WordLevel, WordPiece
from tomak.tokenizer import Tokenizer

Marker = bool | str | int | None


_fingerprints: WeakKeyDictionary[object, str] = (
    WeakKeyDictionary()
)  # by program, since a large vocabulary is slow to hash


def _spec(block: Any) -> dict[str, Any]:
    vocabulary = block.kernel_vocabulary if type(block) in (BPE, Unigram, WordLevel, WordPiece) else None
    is_plain = vocabulary is not None and vocabulary.ids_are_unique and vocabulary.tokens_are_unique
    spec: dict[str, Any] = block.to_spec(json_tables=True) if is_plain else block.to_spec()
    return spec


def fingerprint(tokenizer: Tokenizer) -> str:
    """A hash of what decides the ids of a text. A block written in Python counts by its class name."""
    if (known := _fingerprints.get(program := tokenizer.program)) is None:
        known = _fingerprints[program] = _hash_of(program.pipeline)
    return known


def _hash_of(pipeline: Pipeline) -> str:
    blocks: dict[str, Any] = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Only tomak knows")  # that is about files, and none is written
        for name in ("normalizer", "pre_tokenizer", "model"):
            block = getattr(pipeline, name)
            try:
                blocks[name] = None if block is None else _spec(block)
            except TomakError:
                blocks[name] = [
                    leaf.to_spec() if leaf.spec_type else type(leaf).__qualname__ for leaf in block.leaf_blocks()
                ]
    added = [entry._asdict() for entry in pipeline.added]
    return hashlib.sha256(fast_json.dumps([blocks, added], sort_keys=True)).hexdigest()


def largest_id(tokenizer: Tokenizer) -> int:
    return max([tokenizer.model.kernel_vocabulary.id_limit - 1, *tokenizer.get_added_tokens_decoder()])


def configured(given: Any) -> Any:
    """The tokenizer with the model's configuration, if `given` is a name or a folder. None for a lone file."""
    if not isinstance(given, str | os.PathLike):
        return given
    if (path := Path(given)).name == "tokenizer.json" and path.with_name("tokenizer_config.json").is_file():
        given = path.parent
    is_lone_file = os.path.isfile(given) or (given in RANK_FILES and not os.path.exists(given))
    return None if is_lone_file else tomak.AutoTokenizer.from_pretrained(given)


def _own_marker(role: str, given: Any, tokenizer: Tokenizer) -> str:
    """The token that the model's configuration names. Spelling is no guide: a chat model may end with <|im_end|>."""
    cause = None
    try:
        given = configured(given)
    except (InvalidValueError, MissingFileError) as error:
        cause = error
    if named := getattr(given, f"{role}_token", None):
        return str(named)
    specials = [token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special]
    raise InvalidValueError(
        f"No configuration says which token is this tokenizer's {role.upper()}. Name it with --{role}-token "
        f"({role}= in Python), or give the model's name, its folder or its AutoTokenizer as the tokenizer. "
        f"Its special tokens are {', '.join(map(repr, specials[:10])) or 'none'}{', ...' * (len(specials) > 10)}."
    ) from cause


def marker_id(role: str, marker: Marker, given: Any, tokenizer: Tokenizer) -> int | None:
    """`marker` is a token, an id, True for the model's own token, or False or None for none."""
    if marker is None or marker is False:
        return None
    if marker is True:
        marker = _own_marker(role, given, tokenizer)
    id = tokenizer.token_to_id(marker) if isinstance(marker, str) else checks.count(marker, role)
    if id is None or tokenizer.id_to_token(id) is None:
        raise InvalidValueError(f"The {role} token {marker!r:.80} is not in the tokenizer's vocabulary")
    return id


def document_template(tokenizer: Tokenizer, first: int | None, last: int | None, add_special_tokens: bool) -> Template:
    """What stands around each document. A template that has a marker already does not get it twice."""
    frame = tokenizer.program.frame(EncodeOptions(), False)
    ends = None if frame is None else frame.ends
    if not add_special_tokens:
        ends = [], []
    elif ends is None:
        raise InvalidValueError("This post-processor does more than put tokens around a text: leave its tokens off.")
    before, after = ends
    before = before if first is None or before[:1] == [first] else [first, *before]
    after = after if last is None or after[-1:] == [last] else [*after, last]
    opening, closing = ([(tokenizer.id_to_token(id) or "", id) for id in ids] for ids in (before, after))
    return Template.between(opening, Template.of_text(0), closing)
