"""A model's vector for each token."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tomak._formats.hub import Repository
from tomak._support import checks
from tomak._support.files import PathLike, as_path
from tomak._support.outputs import write_output
from tomak.analysis._weights import read_matrix
from tomak.analysis.search import entry
from tomak.encoding import Encoding
from tomak.encoding.spelling import visible
from tomak.errors import InvalidValueError, MissingFileError
from tomak.tokenizer import Tokenizer, load
from tomak.tokenizer.tools import as_tokenizer

Vectors = NDArray[np.float32]
# What csv takes for an open quote, a spreadsheet for a formula, a number or a date, and pandas for a missing value.
_NOT_TEXT = re.compile(
    r"""["'=+\-@＝＋－＠] | [.,($€£¥]*\d | \#[A-Z/0]+[!?]$ | (\#?n/?a|<na>|nan|null|none|true|false|inf(inity)?|)$""",
    re.IGNORECASE | re.VERBOSE,
)


def most_spare_rows(rows: int) -> float:
    """Models round their row count up and leave room for later tokens, but by no more than this."""
    return max(1024, 0.03 * rows)


class Neighbor(NamedTuple):
    """A token, with its cosine similarity to the one asked about."""

    id: int
    token: str
    text: str
    similarity: float


class Embeddings:
    """A model's input-embedding `matrix`, with the `tokenizer` whose ids are its rows.

    `embeddings[ids]` has a float32 vector for each id. These vectors enter the model: they know no context.
    """

    def __init__(self, matrix: ArrayLike, tokenizer: Tokenizer) -> None:
        self.tokenizer = as_tokenizer(tokenizer)
        try:
            self.matrix: Vectors = np.asarray(matrix, np.float32).view()
        except (TypeError, ValueError):
            raise checks.wrong_type(matrix, "matrix", "an array of numbers") from None
        if self.matrix.ndim != 2 or not self.matrix.size:
            raise InvalidValueError(f"matrix needs a row for each token, but has the shape {self.matrix.shape}")
        self.matrix.flags.writeable = False
        self._ids = np.unique(np.fromiter(self.tokenizer.get_vocab().values(), np.int64))
        rows, needed = len(self), int(self._ids.max(initial=-1)) + 1
        if not 0 <= rows - needed <= most_spare_rows(rows):
            raise InvalidValueError(
                f"The tokenizer does not fit the matrix: it has {needed:,} ids, and the matrix {rows:,} rows. "
                "Use the tokenizer that the model was trained with."
            )

    @staticmethod
    def from_pretrained(
        source: PathLike,
        tokenizer: Tokenizer | None = None,
        *,
        tensor: str | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        subfolder: str | None = None,
        cache_dir: PathLike | None = None,
        local_files_only: bool = False,
    ) -> Embeddings:
        """Read the matrix of a model on the Hub, in a folder or in a .safetensors file. Needs no PyTorch.

        `tokenizer` is by default the model's own. `tensor` names the matrix, if its name is an unusual one.
        """
        repository = Repository(source, revision, token, subfolder, cache_dir, local_files_only)
        tensor = checks.optional(checks.text)(tensor, "tensor")
        given = None if tokenizer is None else as_tokenizer(tokenizer)
        home = path.parent if (path := as_path(source)).is_file() else source
        if not path.is_file() and repository.snapshot:  # so that the tokenizer and the weights share a commit
            revision = repository.snapshot.commit
        options: dict[str, Any] = {"revision": revision, "token": token, "subfolder": subfolder, "cache_dir": cache_dir}
        try:
            own = load(home, local_files_only=local_files_only, **options)
        except MissingFileError:
            if given is None:
                raise
            own = given
        if given is not None and given is not own:
            _check_same_tokens(given, own, source)
        return Embeddings(read_matrix(repository, tensor), given or own)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def __len__(self) -> int:
        return len(self.matrix)

    def __repr__(self) -> str:
        return f"Embeddings({self.shape[0]:,} rows of {self.shape[1]:,})"

    def __getitem__(self, ids: ArrayLike | Encoding) -> Vectors:
        return np.take(self.matrix, self._rows(ids), axis=0)

    def __iter__(self) -> Any:
        return iter(self.matrix)

    def _rows(self, ids: ArrayLike | Encoding) -> NDArray[np.int64]:
        try:
            rows = np.asarray(ids.ids if isinstance(ids, Encoding) else ids)
        except ValueError:
            raise InvalidValueError("The rows of ids differ in length. Pad them, or pass one at a time.") from None
        if rows.size and rows.dtype.kind not in "iu":
            raise checks.wrong_type(ids, "ids", "whole numbers (for a text, call embed)")
        if (outside := (rows < 0) | (rows >= len(self))).any():
            raise InvalidValueError(f"There is no row for the id {rows[outside][0]}: ids end at {len(self) - 1}.")
        return rows.astype(np.int64)

    def embed(self, text: str, *, add_special_tokens: bool = True) -> Vectors:
        """A vector for each token of a text."""
        return self[self.tokenizer.encode_ids([text], add_special_tokens=add_special_tokens).ids]

    def _mean(self, text: str) -> Vectors:
        ids, counts = np.unique(self.tokenizer.encode_ids([text], add_special_tokens=False).ids, return_counts=True)
        if not len(ids):
            raise InvalidValueError(f"The text {text!r:.80} has no tokens, and so no vector.")
        return np.asarray((counts / counts.sum()) @ self[ids], np.float32)

    def similarity(self, first: str, second: str) -> float:
        """The cosine of two texts' mean vectors, from -1 to 1. Word order plays no part."""
        return float(np.clip(_unit(self._mean(first)) @ _unit(self._mean(second)), -1, 1))

    @cached_property
    def _lengths(self) -> Vectors:
        return np.maximum(np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix)), np.float32(1e-30))  # type: ignore[no-any-return]

    def neighbors(self, token: int | str, count: int = 10) -> list[Neighbor]:
        """The tokens nearest to an id or a text, by cosine and without itself.

        A text of several tokens stands for their mean. A token as the vocabulary spells it ("Ġcat") is that token.
        """
        count = checks.count(count, "count")
        if isinstance(token, str):
            own = self.tokenizer.encode_ids([token], add_special_tokens=False).ids.tolist()
            if len(own) != 1 and (id := self.tokenizer.token_to_id(token)) is not None:
                return self.neighbors(id, count)
            vector = self._mean(token)
        else:
            own = [checks.count(token, "token")]
            vector = self[own[0]]
        ids = self._ids[~np.isin(self._ids, own)]
        cosines = (self.matrix @ _unit(vector) / self._lengths)[ids]
        return [
            Neighbor(*entry(self.tokenizer, id, self.tokenizer.id_to_token(id) or ""), float(cosines[at]))
            for at in np.argsort(-cosines, kind="stable")[:count]
            for id in [int(ids[at])]
        ]

    def project(self, ids: Iterable[int]) -> Vectors:
        """A point in the plane for each id: the first two principal components of their directions."""
        vectors = self[checks.items(ids, "ids")].reshape(-1, self.shape[1])
        points = np.zeros((len(vectors), 2), np.float32)
        if len(vectors) > 1:
            vectors = _unit(vectors)
            places, spreads, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
            points[:, : len(spreads[:2])] = places[:, :2] * spreads[:2]
            points *= np.where(points[abs(points).argmax(axis=0), [0, 1]] < 0, -1, 1)  # a component's sign is arbitrary
        return points

    def save_projector(self, folder: PathLike, ids: Iterable[int] | None = None) -> list[Path]:
        """Write vectors.tsv and metadata.tsv for the TensorFlow Embedding Projector, of all tokens or of `ids`."""
        rows = (self._ids if ids is None else self._rows(checks.items(ids, "ids")).ravel()).tolist()
        line = b"\t".join([b"%.9g"] * self.shape[1]) + b"\n"  # nine digits give every float32 back
        labels = "".join(f"{_label(self.tokenizer.id_to_token(id) or '')}\t{id}\n" for id in rows)
        vectors = b"".join(line % tuple(self.matrix[id].tolist()) for id in rows)
        files = dict(zip(projector_files(folder), (vectors, f"token\tid\n{labels}".encode()), strict=True))
        write_output(as_path(folder), files)
        return list(files)


def projector_files(folder: PathLike) -> list[Path]:
    return [as_path(folder) / "vectors.tsv", as_path(folder) / "metadata.tsv"]


def _label(token: str) -> str:
    """The Projector splits at tabs and line feeds and knows no quoting, so an apostrophe in front marks text."""
    label = visible(token)
    return f"'{label}" if _NOT_TEXT.match(label) else label


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30), np.float32)


def _check_same_tokens(given: Tokenizer, own: Tokenizer, source: PathLike) -> None:
    """Two vocabularies can be of one size, and yet have nothing in common."""
    for token, id in given.get_vocab(with_added_tokens=False).items():
        if (expected := own.model.id_to_token(id)) not in (token, None):
            raise InvalidValueError(
                f"The tokenizer does not fit {source}: its id {id} is {token!r:.80}, but the model's is "
                f"{expected!r:.80}. Leave the tokenizer out to use the model's own."
            )
