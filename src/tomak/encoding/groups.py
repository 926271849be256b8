"""An encoding's tokens, laid over the text that they came from."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from tomak._support.named_tuple import NamedTuple
from tomak._support.pickling import public
from tomak.encoding.runs import Run, Span
from tomak.encoding.spelling import visible

SPACE_SIGNS = ("▁", "Ġ", " ")


@public("tomak.analysis")
class TokenGroup(NamedTuple):
    """Whole characters with their tokens: one token, or several that share a character.

    `kind` is "text"; "dropped" for characters that no token covers; "special" or "padding" for tokens of no text.
    A space that the tokenizer put in front is a "text" group with no characters.
    """

    kind: str
    text: str
    offsets: Span
    ids: list[int]
    tokens: list[str]


def groups_of(runs: Iterable[Run]) -> list[TokenGroup]:
    return [group for run in runs for group in _groups(run)]


def _groups(run: Run) -> Iterator[TokenGroup]:
    source, part = run.source, slice(run.start, run.stop)
    # The source's offsets are not trimmed, so a token keeps its space.
    tokens = list(zip(source.ids[part], source.tokens[part], source.offsets[part], strict=True))
    if run.role != "text":
        yield from (TokenGroup(run.role, "", (0, 0), [id], [token]) for id, token, _ in tokens)
    elif (text := source.text) is None:  # a pickle keeps no text
        yield from (TokenGroup("text", token, span, [id], [token]) for id, token, span in tokens)
    elif isinstance(text, str):
        start = tokens[0][2][0] if run.start and tokens else 0
        yield from _laid_over(text, tokens, start, len(text) if run.stop == source.length else 0)
    else:
        for word, own in groupby(zip(source.words[part], tokens, strict=True), lambda pair: pair[0]):
            yield from _laid_over(text[word or 0], [token for _, token in own], 0, 0)


def face(group: TokenGroup) -> str:
    """What a group's box says: its characters, or its token if it has none."""
    return visible(group.text or "".join(group.tokens))


def _laid_over(text: str, tokens: list[tuple[int, str, Span]], done: int, last: int) -> list[TokenGroup]:
    """`done` and `last` bound the text that the tokens are answerable for."""
    groups: list[TokenGroup] = []
    for at, (id, token, (start, end)) in enumerate(tokens, 1):
        if start > done:
            groups += _dropped(text, done, start)
            done = start
        if token in SPACE_SIGNS and at < len(tokens) and done == start == tokens[at][2][0]:
            groups.append(TokenGroup("text", "", (start, start), [id], [token]))
        elif start < done and groups and groups[-1].ids:
            _, _, (start, _), ids, spellings = groups[-1]
            ids.append(id)
            spellings.append(token)
            if end > done:
                groups[-1], done = TokenGroup("text", text[start:end], (start, end), ids, spellings), end
        else:
            groups.append(TokenGroup("text", text[done:end], (done, max(done, end)), [id], [token]))
            done = max(done, end)
    groups += _dropped(text, done, last)
    return groups


def _dropped(text: str, start: int, end: int) -> Iterator[TokenGroup]:
    """A group for each line, so that indentation stays with the line that it begins."""
    while start < end:
        stop = text.find("\n", start, end) + 1 or end
        yield TokenGroup("dropped", text[start:stop], (start, stop), [], [])
        start = stop
