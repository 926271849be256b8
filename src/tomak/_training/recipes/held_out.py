"""Text that training does not see, and how well a tokenizer does on it."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tomak.tokenizer import Tokenizer
from tomak.tokenizer.tools import unknown_id
from tomak.trainers.counting import batches

EVERY = 20
_GROWTH = 200  # of n characters, about 200 √n are held: 0.8 million of 16 million, and 6 million of a billion


class HeldOut:
    """Keeps back every twentieth document while there is room, which grows slowly, so all of a corpus has a say."""

    def __init__(self) -> None:
        self.documents: list[str] = []
        self._number = self._seen = self._held = 0

    def rest_of(self, documents: Iterable[str]) -> Iterator[str]:
        """A later call goes on counting where the one before it stopped."""
        for document in documents:
            self._number, self._seen = self._number + 1, self._seen + len(document)
            if self._number % EVERY or self._held > _GROWTH * math.sqrt(self._seen):
                yield document
            else:
                self.documents.append(document)
                self._held += len(document)


def sampled(documents: Iterable[str], sample: list[str]) -> Iterator[str]:
    """Passes all the documents on, and copies into `sample` as much as `HeldOut` has room for, from all over them."""
    seen = held = 0
    for document in documents:
        if (room := int(_GROWTH * math.sqrt(seen := seen + len(document))) - held) > 0:
            sample.append(document[: room + _GROWTH**2])
            held += len(sample[-1])
        yield document


class Fit(NamedTuple):
    documents: int
    bytes: int
    tokens: int
    unknown_tokens: int

    @staticmethod
    def of(tokenizer: Tokenizer, documents: Iterable[str]) -> "Fit":
        unknown = unknown_id(tokenizer)
        count = size = tokens = unknown_tokens = 0
        for batch in batches(documents):
            ids = tokenizer.encode_ids(batch, add_special_tokens=False).ids
            count, size, tokens = count + len(batch), size + len("".join(batch).encode()), tokens + len(ids)
            unknown_tokens += 0 if unknown is None else int((ids == unknown).sum())
        return Fit(count, size, tokens, unknown_tokens)

    @property
    def bytes_per_token(self) -> float:
        return self.bytes / self.tokens

    @property
    def unknown_rate(self) -> float:
        return self.unknown_tokens / self.tokens
