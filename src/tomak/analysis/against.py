"""Runs transformers' AutoTokenizer beside tomak's, and explains where their ids differ."""

from __future__ import annotations

import importlib
import textwrap
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from tomak._support.files import PathLike, as_path, parse_json
from tomak.analysis.rebuilding import changed_steps, steps_of
from tomak.analysis.table import one_line
from tomak.errors import InvalidValueError, MissingExtraError
from tomak.pretrained import AutoTokenizer
from tomak.trainers.counting import batches

_BEFORE, _AFTER = 3, 5  # tokens to show around the first that differs


@dataclass(frozen=True)
class IdDifference:
    """A document with different ids. From the token at `position` on they differ; the lists begin a little earlier."""

    document: int
    position: int
    text: str
    ids: list[int]
    tokens: list[str]
    transformers_ids: list[int]
    transformers_tokens: list[str]
    stage: str
    reason: str
    changes: list[str]  # what transformers did to the file's pipeline


@dataclass(frozen=True, repr=False)
class Agreement:
    """Of all `documents`, `different` ones have other ids in transformers. `first` is the first of those."""

    transformers_version: str
    transformers_class: str
    documents: int
    different: int
    first: IdDifference | None

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, ready for JSON."""
        return asdict(self)

    def __str__(self) -> str:
        title = f"Against transformers {self.transformers_version} ({self.transformers_class})"
        if (first := self.first) is None:
            return f"{title}\n  All {self.documents:,} documents have the same ids."
        share = self.different / self.documents
        lines = [
            f"{self.different:,} of {self.documents:,} documents ({share:.1%}) have other ids.",
            f"The first is document {first.document:,}, at token {first.position:,}, counting both from 0:",
            f"  text          {first.text!r:.200}",
            f"  tomak         {first.tokens!r:.200} {first.ids}",
            f"  transformers  {first.transformers_tokens!r:.200} {first.transformers_ids}",
            f"Why: {first.reason}",
            *(f"  It {change:.200}." for change in first.changes),
        ]
        return f"{title}\n" + textwrap.indent("\n".join(map(one_line, lines)), "  ")

    __repr__ = __str__


def compare_with_transformers(source: PathLike, texts: Iterable[str]) -> Agreement:
    """Count the texts to which the AutoTokenizers of tomak and transformers give different ids, and explain the first.

    `source` is a folder or a name on the Hub. No code from there is run.

    >>> compare_with_transformers("HuggingFaceTB/SmolLM2-135M-Instruct", ["a 1", "a  1"]).first.stage
    'pre_tokenizer'
    """
    if as_path(source).is_file():
        raise InvalidValueError(f"transformers chooses a class by the files beside {source}. Pass the whole folder.")
    ours, (version, theirs) = AutoTokenizer.from_pretrained(source), _load(source)
    documents, different, first = 0, 0, None
    for batch in batches(texts):
        rows = zip(batch, _ids(ours, batch), _ids(theirs, batch), strict=True)
        for number, (text, own, other) in enumerate(rows, documents):
            if own != other:
                different += 1
                first = first or _difference(number, text, ours, theirs, own, other)
        documents += len(batch)
    if not documents:
        raise InvalidValueError("There are no documents to compare on.")
    return Agreement(version, type(theirs).__name__, documents, different, first)


def _load(source: PathLike) -> tuple[str, Any]:
    try:
        transformers = importlib.import_module("transformers")
    except ModuleNotFoundError as error:
        raise MissingExtraError("This comparison needs transformers: run `pip install transformers`.") from error
    try:
        return transformers.__version__, transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # it raises errors of every class, the bare one too
        raise InvalidValueError(f"transformers cannot load {source}: {error!s:.400}") from error


def _ids(tokenizer: Any, texts: Iterable[str], add_special_tokens: bool = True) -> list[list[int]]:
    rows: list[list[int]] = tokenizer(list(texts), add_special_tokens=add_special_tokens, verbose=False)["input_ids"]
    return rows


def _difference(number: int, text: str, ours: Any, theirs: Any, own: list[int], other: list[int]) -> IdDifference:
    position = next(
        (at for at, pair in enumerate(zip(own, other, strict=False)) if len(set(pair)) > 1), min(len(own), len(other))
    )
    near = slice(max(0, position - _BEFORE), position + _AFTER)
    backends: list[Any] = [getattr(each, "backend_tokenizer", None) for each in (ours, theirs)]
    if None in backends:
        excerpt, changes = ours.decode(own[near]), []
        stage, reason = "class", f"transformers runs the Python code of its {type(theirs).__name__}, not a pipeline."
    else:
        spans = [span for span in ours(text, verbose=False).encodings[0].offsets[near] if span[1]] or [(0, 40)]
        excerpt = text[spans[0][0] : spans[-1][1]]
        changes = changed_steps(*(steps_of(parse_json(each.to_str(), "the tokenizer")) for each in backends))
        stage, reason = _first_stage_that_differs(text, ours, theirs, {*own, *other})
    shown = own[near], ours.convert_ids_to_tokens(own[near]), other[near], theirs.convert_ids_to_tokens(other[near])
    return IdDifference(number, position, excerpt, *shown, stage, reason, changes)


def _first_stage_that_differs(text: str, ours: Any, theirs: Any, ids: set[int]) -> tuple[str, str]:
    if _ids(ours, [text], False) == _ids(theirs, [text], False):
        return "post_processor", "transformers puts other special tokens around the text."
    own, other = (_added_tokens(each, ids) for each in (ours, theirs))
    if unlike := own ^ other:
        return "added_tokens", f"transformers does not match the added token {min(unlike)[0]!r:.80} in the same way."
    (own_text, own_words), (other_text, other_words) = (_before_the_model(each, text) for each in (ours, theirs))
    if own_words == other_words:
        return "model", "Both cut the text into the same words, and transformers makes other tokens of them."
    # One pipeline may spell spaces as ▁ in its normalizer and the other in its pre-tokenizer.
    if own_text.replace("▁", " ").strip() != other_text.replace("▁", " ").strip():
        return "normalizer", "transformers normalizes the text differently."
    return "pre_tokenizer", "transformers cuts the text into other words."


def _added_tokens(tokenizer: Any, ids: set[int]) -> set[tuple[Any, ...]]:
    added = tokenizer.added_tokens_decoder.items()
    return {(each.content, id, each.lstrip, each.rstrip, each.single_word) for id, each in added if id in ids}


def _before_the_model(tokenizer: Any, text: str) -> tuple[str, list[str]]:
    normalizer, splitter = tokenizer.backend_tokenizer.normalizer, tokenizer.backend_tokenizer.pre_tokenizer
    text = text if normalizer is None else normalizer.normalize_str(text)
    return text, [text] if splitter is None else [word for word, _ in splitter.pre_tokenize_str(text)]
