"""The eager run: each block's own Python, one after another. It defines what the kernel must give."""

from collections.abc import Iterator

from tomak._engine.added_tokens import Entry
from tomak._engine.pipeline import Pipeline
from tomak._text import unicode
from tomak._text.token import CharToken
from tomak.encoding.pretokenized import Piece, PreTokenizedString
from tomak.encoding.runs import ListedTokens


def run(pipeline: Pipeline, text: str) -> ListedTokens:
    pieces = words(pipeline, text)
    pieces.tokenize_pieces(lambda word: pipeline.model.tokenize_chars(word, pipeline.banned))
    return pieces.listed_tokens()


def words(pipeline: Pipeline, text: str) -> PreTokenizedString:
    """All that comes before the model."""
    pieces = PreTokenizedString(text)
    cut_out_added_tokens(pipeline, pieces, normalized=False)
    if pipeline.normalizer is not None:
        pieces.normalize(pipeline.normalizer.normalize)
    cut_out_added_tokens(pipeline, pieces, normalized=True)
    if pipeline.pre_tokenizer is not None:
        pipeline.pre_tokenizer.pre_tokenize(pieces)
    return pieces


def cut_out_added_tokens(pipeline: Pipeline, pieces: PreTokenizedString, *, normalized: bool) -> None:
    """Of two tokens that normalize alike, the one with the lower id wins."""
    spell = pipeline.normalizer.normalize_str if normalized and pipeline.normalizer is not None else str
    tokens = {spell(entry.content): entry for entry in reversed(pipeline.added) if entry.normalized == normalized}
    result = []
    for piece in pieces.pieces:
        if piece.tokens is not None:
            result.append(piece)
            continue
        text, done = piece.text, 0
        for start, end, id in _matches(text.normalized, tokens, pipeline.banned):
            result += [Piece(text.part(done, start))] * (done < start)
            result.append(Piece(text.part(start, end), [CharToken(id, text.normalized[start:end], 0, end - start)]))
            done = end
        result += [Piece(text.part(done, len(text.normalized)))] * (done < len(text.normalized))
    pieces.pieces = result


def _matches(text: str, tokens: dict[str, Entry], refused: frozenset[int]) -> Iterator[tuple[int, int, int]]:
    """Leftmost, then longest. A match that is refused is used up all the same."""
    sizes = sorted({len(spelling) for spelling in tokens if spelling}, reverse=True)
    word, spaces = unicode.char_set("word"), unicode.char_set("white_space")
    at = done = 0
    while at < len(text):
        start = at
        found = next((part for size in sizes if (part := text[start : start + size]) in tokens), "")
        at = end = start + max(len(found), 1)
        if not found or (entry := tokens[found]).id in refused:
            continue
        if entry.single_word and any(char in word for char in text[max(start - 1, 0) : start] + text[end : end + 1]):
            continue
        if entry.lstrip:
            start = max(start, done)
            while start > done and text[start - 1] in spaces:
                start -= 1
        while entry.rstrip and end < len(text) and text[end] in spaces:
            end += 1
        if start < end:
            yield start, end, entry.id
            done = end
