"""The best few encodings of a whole text under a Unigram model."""

import heapq
from typing import Any

from tomak._engine.eager import EagerProgram
from tomak._engine.options import EncodeOptions
from tomak._engine.pipeline import Pipeline
from tomak.encoding import Encoding
from tomak.encoding.pretokenized import Piece
from tomak.errors import InvalidValueError
from tomak.models import Unigram
from tomak.models.unigram import check_path_count


def best_encodings(pipeline: Pipeline, text: str, n: int, options: EncodeOptions) -> list[tuple[Encoding, float]]:
    """Words are independent, so the best for a text are among the combinations of each word's best."""
    if not isinstance(model := pipeline.model, Unigram):
        raise InvalidValueError(f"Only a Unigram model scores its encodings, and this one is {type(model).__name__}.")
    n, pieces = check_path_count(n, "n"), EagerProgram(pipeline).words(text, options)
    words = [word for word in pieces.pieces if word.text.normalized]
    best: list[tuple[float, Any]] = [(0.0, None)]  # a sum, and a chain of its words from the last to the first
    for word, tokens in words:
        ways = model.ranked_paths(word.normalized, n, options.banned) if tokens is None else [(tokens, 0.0)]
        longer = (
            (total + score, (Piece(word, way), chain))
            for rank, (total, chain) in enumerate(best, 1)
            for way, score in ways[: n // rank]
        )
        best = heapq.nlargest(n, longer, key=lambda entry: entry[0])

    results = []
    for total, chain in best:
        pieces.pieces = []
        while chain:
            piece, chain = chain
            pieces.pieces.append(piece)
        pieces.pieces.reverse()
        results.append((pieces.to_encoding(), total))
    return results
