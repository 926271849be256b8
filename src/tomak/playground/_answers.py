"""What the JSON routes answer. A function's name is its route, and its parameters are the request's fields."""

from typing import Any

from tomak._support import checks
from tomak.analysis import group_tokens, search_vocabulary
from tomak.analysis.search import entry
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError
from tomak.playground._excerpt import word_around
from tomak.playground._served import Served

Answer = dict[str, Any]
MAX_CHARACTERS = 250_000
MAX_IDS = 1_000_000
_PLOTTED = 40  # more make a plot that nobody can read


def _text(value: object, name: str) -> str:
    if len(text := checks.text(value, name)) > MAX_CHARACTERS:
        raise InvalidValueError(
            f"The {name} has {len(text):,} characters, and the playground takes {MAX_CHARACTERS:,} at most."
        )
    return text


def _encoding(served: Served, text: str, add_special_tokens: bool) -> Encoding:
    special = checks.flag(add_special_tokens, "add_special_tokens")
    return served.tokenizer.encode(_text(text, "text"), add_special_tokens=special)


def _about(served: Served, id: int) -> Answer:
    tokenizer = served.tokenizer
    return entry(tokenizer, id, tokenizer.id_to_token(id) or "")._asdict() | {
        "bytes": (tokenizer.token_bytes(id) or b"").hex(" "),
        "kind": served.kind(id),
    }


def _pieces(encoding: Encoding) -> list[tuple[str, int]]:
    """The text in order, each part with its number of tokens."""
    pieces: list[tuple[str, int]] = []
    for _, text, _, ids, tokens in group_tokens(encoding):
        # Where words are split before they get their "▁", offsets miss the space that it stands for.
        if ids and pieces and not pieces[-1][1] and pieces[-1][0].endswith(" ") and tokens[0].startswith("▁"):
            if gap := pieces.pop()[0][:-1]:
                pieces.append((gap, 0))
            text = f" {text}"
        pieces.append((text, len(ids)))
    return pieces


def encode(tokenizer: Served, text: str, add_special_tokens: bool = True) -> Answer:
    encoding = _encoding(tokenizer, text, add_special_tokens)
    ids = encoding.ids
    return {
        "ids": ids,
        "offsets": encoding.offsets,
        "pieces": _pieces(encoding),
        "tokens": {str(id): _about(tokenizer, id) for id in set(ids)},
        "bytes": len(text.encode()),
    }


def decode(tokenizer: Served, ids: list[int], skip_special_tokens: bool = False) -> Answer:
    if not isinstance(ids, list) or not all(type(id) is int for id in ids):
        raise checks.wrong_type(ids, "ids", "a list of whole numbers")
    if len(ids) > MAX_IDS:
        raise InvalidValueError(f"There are {len(ids):,} ids, and the playground takes {MAX_IDS:,} at most.")
    return {
        "text": tokenizer.tokenizer.decode(ids, checks.flag(skip_special_tokens, "skip_special_tokens")),
        "missing": [id for id in dict.fromkeys(ids) if tokenizer.tokenizer.id_to_token(id) is None],
    }


def explain(tokenizer: Served, text: str, token: int | None = None, add_special_tokens: bool = True) -> Answer:
    encoding, exact = _encoding(tokenizer, text, add_special_tokens), True
    if token is not None:
        if checks.count(token, "token") >= len(encoding):
            raise InvalidValueError(f"There is no token at position {token}: the text has {len(encoding):,}.")
        text, exact = word_around(tokenizer.tokenizer, encoding, token)
    return tokenizer.tokenizer.explain(text, add_special_tokens=add_special_tokens).to_dict() | {"exact": exact}


def vocabulary(tokenizer: Served, query: str = "", limit: int = 200) -> Answer:
    limit = checks.whole(1, 10_000)(limit, "limit")
    found = search_vocabulary(tokenizer.tokenizer, _text(query, "query"), limit=limit + 1)
    return {"tokens": [_about(tokenizer, each.id) for each in found[:limit]], "more": len(found) > limit}


def embeddings(tokenizer: Served, text: str, neighbors: int = 4, add_special_tokens: bool = True) -> Answer:
    distinct = list(dict.fromkeys(_encoding(tokenizer, text, add_special_tokens).ids))
    count, vectors = checks.whole(0, 20)(neighbors, "neighbors"), tokenizer.embeddings()
    nearest = {id: vectors.neighbors(id, count) for id in distinct[:_PLOTTED]}
    ids = list(dict.fromkeys([*nearest, *(other.id for others in nearest.values() for other in others)]))
    listed = {id: [other._asdict() for other in others] for id, others in nearest.items()}
    points = [
        _about(tokenizer, id) | {"x": x, "y": y, "neighbors": listed.get(id)}
        for id, (x, y) in zip(ids, vectors.project(ids).tolist(), strict=True)
    ]
    return {"points": points, "dimensions": vectors.shape[1], "distinct": len(distinct)}


ALL = (encode, decode, explain, vocabulary, embeddings)
