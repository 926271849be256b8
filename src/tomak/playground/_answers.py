"""What the JSON routes answer. A function's name is its route, and its parameters are the request's fields."""

from collections import Counter
from itertools import compress
from typing import Any

from tomak._support import checks, fast_json
from tomak._text.printed_ids import PrintedIds, read_ids
from tomak.analysis import group_tokens, search_vocabulary
from tomak.analysis.search import entry
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError
from tomak.playground._chats import MAX_MESSAGES, show_chat
from tomak.playground._excerpt import word_around
from tomak.playground._served import Served
from tomak.tokenizer import Tokenizer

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


def _about(served: Served, id: int, tokenizer: Tokenizer | None = None) -> Answer:
    tokenizer = served.tokenizer if tokenizer is None else tokenizer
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


def _tokens(served: Served, text: str, encoding: Encoding, tokenizer: Tokenizer | None = None) -> Answer:
    ids = encoding.ids
    return {
        "ids": ids,
        "offsets": encoding.offsets,
        "pieces": _pieces(encoding),
        "tokens": {str(id): _about(served, id, tokenizer) for id in set(ids)},
        "bytes": len(text.encode()),
    }


def encode(tokenizer: Served, text: str, add_special_tokens: bool = True) -> Answer:
    return _tokens(tokenizer, text, _encoding(tokenizer, text, add_special_tokens))


def decode(tokenizer: Served, ids: list[int] | str, skip_special_tokens: bool = False) -> Answer:
    if not isinstance(ids, str) and not (isinstance(ids, list) and all(type(id) is int for id in ids)):
        raise checks.wrong_type(ids, "ids", "a list of whole numbers, or a str that shows some")
    rows, ignored = read_ids(ids) if isinstance(ids, str) else PrintedIds([ids], 0)
    if (count := max(sum(map(len, rows)), len(rows))) > MAX_IDS:
        raise InvalidValueError(f"There are {count:,} ids, and the playground takes {MAX_IDS:,} at most.")
    texts = tokenizer.tokenizer.decode_batch(rows, checks.flag(skip_special_tokens, "skip_special_tokens"))
    every = [id for row in rows for id in row]
    missing = [id for id in dict.fromkeys(every) if tokenizer.tokenizer.id_to_token(id) is None]
    answer = {"text": "\n".join(texts), "missing": missing}
    return answer | {"rows": texts, "count": len(every), "ignored": ignored} if isinstance(ids, str) else answer


def chat(
    tokenizer: Served,
    messages: list[Answer],
    add_generation_prompt: bool = False,
    tools: list[Answer] | None = None,
    variables: Answer | None = None,
) -> Answer:
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise checks.wrong_type(messages, "messages", "a list of objects")
    if not 0 < len(messages) <= MAX_MESSAGES:
        raise InvalidValueError(f"There are {len(messages):,} messages, and the playground takes 1 to {MAX_MESSAGES}.")
    if not isinstance(variables := {} if variables is None else variables, dict):
        raise checks.wrong_type(variables, "variables", "an object")
    try:
        _text(fast_json.dumps([messages, tools, variables]).decode(), "conversation")
    except RecursionError:
        raise InvalidValueError("The conversation is nested too deeply.") from None
    prompt, pretrained = checks.flag(add_generation_prompt, "add_generation_prompt"), tokenizer.for_chats()
    shown, backend = show_chat(pretrained, messages, tools, variables, prompt), pretrained.backend_tokenizer
    added, ids = backend.get_added_tokens_decoder(), shown.encoding.ids
    sizes, in_loss = Counter(shown.owners), Counter(compress(shown.owners, shown.mask))
    return _tokens(tokenizer, shown.text, shown.encoding, backend) | {
        "text": shown.text,
        "mask": shown.mask,
        "mask_problem": shown.mask_problem,
        "controls": sorted(id for id in added.keys() & ids if added[id].content.strip()),
        "messages": [{"tokens": sizes[at], "in_loss": in_loss[at]} for at in range(len(messages) + prompt)],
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
    if (number := query.strip(" \t\r\n,[]")) != query and number.isdecimal():  # an id, copied with what was beside it
        by_id = [each for each in search_vocabulary(tokenizer.tokenizer, number, limit=1) if str(each.id) == number]
        found = list(dict.fromkeys(by_id + found))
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


ALL = (encode, decode, chat, explain, vocabulary, embeddings)
