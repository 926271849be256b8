"""Shrinks a vocabulary to what some texts need."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tomak._blocks.block import Spec
from tomak._support import checks
from tomak._support.pickling import public
from tomak._text.byte_alphabet import ALPHABET
from tomak._training.original import Original, without_chance
from tomak.errors import InvalidValueError
from tomak.models import BPE, Unigram, WordLevel
from tomak.processors import BertProcessing, PostProcessor, RobertaProcessing, Sequence, TemplateProcessing
from tomak.tokenizer import Tokenizer
from tomak.trainers.base import large_count
from tomak.trainers.counting import Texts, batches
from tomak.trainers.progress import progress


@public("tomak.types")
class Pruning(NamedTuple):
    """`id_map` gives the new id for each old id that was kept, in the order of both."""

    tokenizer: Any
    """Of the class that was given."""
    id_map: dict[int, int]


@public("tomak")
def prune_vocabulary(
    tokenizer: Any,
    texts: Texts,
    vocab_size: int | None = None,
    *,
    min_frequency: int = 1,
    keep: Iterable[str] = (),
    show_progress: bool = True,
) -> Pruning:
    """A new tokenizer of the same class, with only the tokens that the texts use. It cuts them as before.

    `vocab_size` and `min_frequency` drop the rarer tokens too. Some always stay: those in `keep`, added and special
    ones, bytes, and the characters of ASCII and of the texts, so that nothing there becomes unknown.

    >>> words = tomak.Tokenizer(tomak.models.WordLevel({"red": 0, "fox": 1, "cub": 2}))
    >>> pruned, id_map = prune_vocabulary(words, ["cub", "red"])
    >>> id_map, pruned.encode("cub").ids
    ({0: 0, 2: 1}, [1])
    """
    original = Original(tokenizer)
    vocab_size = checks.optional(large_count)(vocab_size, "vocab_size")
    least = max(1, large_count(min_frequency, "min_frequency"))
    wanted = {_id_to_keep(original, token) for token in checks.items(keep, "keep")}
    # A token that was given a role later, as in `tokenizer.pad_token = "the"`, is not an added one.
    wanted.update(id for id in getattr(tokenizer, "all_special_ids", ()) if id is not None)
    uses = _count_uses(original, texts, checks.flag(show_progress, "show_progress"))

    essential = wanted | _essential_ids(original, uses)
    weights = dict.fromkeys(essential, 2**64) | {id: count for id, count in uses.items() if id not in essential}
    if isinstance(original.model, BPE):
        weights = _with_parts(original, original.model, weights)
    ranked = sorted(weights, key=lambda id: (-weights[id], original.length(id), id))
    needed = sum(weight >= 2**64 for weight in weights.values())
    if vocab_size is not None and vocab_size < needed:
        raise InvalidValueError(
            f"vocab_size is {vocab_size:,}, but the special tokens, the alphabet and `keep` need {needed:,}"
        )
    kept = sorted(id for id in ranked[:vocab_size] if weights[id] >= least)
    id_map = {old: new for new, old in enumerate(kept)}

    pipeline = original.pipeline
    pruned = original.changed(
        _tables(original, id_map),
        added=tuple(entry._replace(id=id_map[entry.id]) for entry in pipeline.added),
        padding=pipeline.padding and pipeline.padding._replace(pad_id=_new_id(id_map, pipeline.padding.pad_id)),
    )
    _renumber(pruned.post_processor, id_map)
    return Pruning(original.in_given_class(pruned), id_map)


def _id_to_keep(original: Original, token: str) -> int:
    added = {entry.content: entry.id for entry in original.pipeline.added}
    if (id := original.vocab.get(checks.text(token, "each of keep"), added.get(token))) is None:
        raise InvalidValueError(f"keep has {token!r:.80}, which is not in the vocabulary. Spell it as get_vocab does.")
    return id


def _count_uses(original: Original, texts: Texts, show_progress: bool) -> dict[int, int]:
    steady = Tokenizer.from_pipeline(without_chance(original.pipeline))
    uses, done = np.zeros(len(original.tokens), np.int64), 0
    with progress(show_progress) as report:
        for batch in batches(texts):
            uses += np.bincount(steady.encode_ids(batch, add_special_tokens=False).ids, minlength=len(uses))
            report("Counting tokens", done := done + len(batch), 0)
    if not uses.any():
        raise InvalidValueError("The texts have no tokens, so there is nothing to prune the vocabulary to.")
    return {id: count for id, count in enumerate(uses.tolist()) if count}


def _essential_ids(original: Original, uses: dict[int, int]) -> set[int]:
    pipeline, model, prefix, suffix = original.pipeline, original.model, original.prefix, original.suffix
    ids = original.reserved | {id for block in _processors(pipeline.post_processor) for id in _template_ids(block)}
    if pipeline.padding:
        ids.add(pipeline.padding.pad_id)
    if isinstance(model, Unigram) and len(model.score_table):
        ids.add(int(np.argmin(model.score_table)))  # it sets the score of unknown text
    if not isinstance(model, WordLevel):
        chars = {*original.plain_characters, *"".join(original.tokens[id] for id in uses)}
        chars.update(ALPHABET if pipeline.is_byte_level else "")
        forms = (start + char + end for char in chars for start in {"", prefix} for end in {"", suffix})
        ids.update(original.vocab[form] for form in forms if form in original.vocab)
    return {id for id in ids if id < len(original.tokens) and original.tokens[id]}


def _with_parts(original: Original, model: BPE, weights: dict[int, int]) -> dict[int, int]:
    """A token is made from two others, which so weigh at least as much, and are never dropped before it."""
    pairs, tokens = model.merge_pairs(), original.tokens
    ranks = {pair: rank for rank, pair in enumerate(pairs)}
    routes: dict[str, list[tuple[str, str]]] = {}
    for left, right in pairs:
        routes.setdefault(left + right[len(original.prefix) :], []).append((left, right))

    weights = dict(weights)
    waiting: dict[int, list[int]] = {}  # by length, since parts are shorter
    for id in weights:
        waiting.setdefault(original.length(id), []).append(id)
    for length in range(max(waiting), 0, -1):
        for id in waiting.get(length, ()):
            ways = routes.get(tokens[id], [])
            if len(ways) > 1 and not original.prefix + original.suffix and (last := _last_merge(tokens[id], ranks)):
                ways = [last]
            for part in {original.vocab[part] for way in ways for part in way}:
                if part not in weights:
                    waiting.setdefault(original.length(part), []).append(part)
                weights[part] = weights.get(part, 0) + weights[id]
    return weights


def _last_merge(token: str, ranks: dict[tuple[str, str], int]) -> tuple[str, str] | None:
    """Of the merges that make a token, the one that BPE really uses.

    >>> _last_merge("abc", {("b", "c"): 0, ("a", "b"): 1, ("ab", "c"): 2, ("a", "bc"): 3})
    ('a', 'bc')
    """
    parts = list(token)
    while len(parts) > 2 and (found := [(ranks[pair], at) for at, pair in enumerate(pairwise(parts)) if pair in ranks]):
        _, at = min(found)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return (parts[0], parts[1]) if len(parts) == 2 and (parts[0], parts[1]) in ranks else None


def _tables(original: Original, id_map: dict[int, int]) -> Spec:
    model = original.model
    if isinstance(model, Unigram):
        entries = [entry for id, entry in enumerate(model.to_tables()["vocab"]) if id in id_map]
        return {"vocab": entries, "unk_id": None if model.unk_id is None else id_map[model.unk_id]}
    vocab = {token: id_map[id] for token, id in original.vocab.items() if id in id_map}
    if not isinstance(model, BPE):
        return {"vocab": vocab}
    cut = len(original.prefix)
    return {
        "vocab": vocab,
        "merges": [(a, b) for a, b in model.merge_pairs() if a in vocab and b in vocab and a + b[cut:] in vocab],
    }


def _processors(block: Any) -> Iterator[PostProcessor]:
    if isinstance(block, Sequence):
        for member in block:
            yield from _processors(member)
    elif block is not None:
        yield block


def _template_ids(block: PostProcessor) -> list[int]:
    if isinstance(block, BertProcessing | RobertaProcessing):
        return [block.sep[1], block.cls[1]]
    if isinstance(block, TemplateProcessing):
        return [id for token in block.special_tokens.values() for id in token["ids"]]
    return []


def _new_id(id_map: dict[int, int], id: int) -> int:
    if id not in id_map:
        raise InvalidValueError(f"The post-processor or the padding uses the id {id:,}, which no token has")
    return id_map[id]


def _renumber(processor: PostProcessor | None, id_map: dict[int, int]) -> None:
    for block in _processors(processor):
        if isinstance(block, BertProcessing | RobertaProcessing):
            block.sep, block.cls = ((token, _new_id(id_map, id)) for token, id in (block.sep, block.cls))
        elif isinstance(block, TemplateProcessing):
            tokens = block.special_tokens.values()
            block.special_tokens = [token | {"ids": [_new_id(id_map, id) for id in token["ids"]]} for token in tokens]
