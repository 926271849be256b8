"""A loaded `.model`: its tokenizer, and the pieces and positions that SentencePiece reports beside the ids."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, cast

from tomak import _kernel, decoders, normalizers
from tomak._formats.sentencepiece import Description, to_pipeline
from tomak._support import checks
from tomak._support.files import reading
from tomak._support.pickling import public
from tomak._text.charsmap import Charsmap
from tomak._text.normalized import NormalizedString
from tomak.encoding.runs import Span
from tomak.errors import FormatError, IdOverflowError, InvalidValueError
from tomak.models.sentencepiece import SPACE
from tomak.tokenizer import Tokenizer


@public("tomak.sentencepiece")
class SentencePieceError(InvalidValueError, RuntimeError):
    """Raised where SentencePiece raises a RuntimeError, such as for an unreadable model. It is a ValueError too."""


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, bytes):
        raise checks.wrong_type(value, "Each text or piece", "a str or bytes")
    try:
        return value.decode()
    except UnicodeDecodeError as error:
        raise InvalidValueError(
            f"The bytes are not valid UTF-8 at position {error.start}. Decode them first, with errors='replace'."
        ) from None


class LoadedModel:
    def __init__(self, data: bytes, source: object) -> None:
        try:
            with reading(source):
                self.description = description = Description.from_bytes(data)
                pipeline = to_pipeline(description)
        except FormatError as error:
            raise SentencePieceError(str(error)) from error
        self.data, self.pieces, self.tokenizer = data, description.pieces, Tokenizer.from_pipeline(pipeline)
        self.ids = {piece: id for id, piece in enumerate(self.pieces)}
        self.unknown = self.ids[description.unknown]
        self.role_ids = {
            role: self.ids[piece] for role, piece in description.roles.items() if self.kind(piece) == "control"
        }
        self._normalizer = cast(normalizers.SentencePiece, pipeline.normalizer)
        self._decoder = cast(decoders.SentencePiece, pipeline.decoder)

    def kind(self, piece: str) -> str:
        return self.description.kinds.get(piece, "normal")

    def known(self, ids: Iterable[int]) -> list[int]:
        """The engine skips unknown ids, and SentencePiece refuses them."""
        try:
            if not (listed := _kernel.read_ids(ids)) or max(listed) < len(self.pieces):
                return listed
        except IdOverflowError:
            pass
        raise IndexError(f"piece id is out of range: the ids are from 0 to {len(self.pieces) - 1:,}.")

    # Pieces

    @cached_property
    def _steps(self) -> list[_kernel.Step]:
        return [step.native() for step in self._normalizer.kernel_steps()]

    def normalize(self, text: str) -> str:
        return _kernel.normalize(self._steps, [checks.text(text, "The text")])[0]

    def pieces_of(self, ids: list[int], text: str) -> list[str]:
        """An unknown piece shows the normalized text that it stands for, which runs up to the next piece."""
        table = self.pieces
        pieces = [table[id] for id in ids]
        if self.unknown in ids:
            normalized, at = self.normalize(text), 0
            for place, id in enumerate(ids):
                if id == self.unknown:
                    end = self._find(pieces[place + 1], normalized, at + 1) if place + 1 < len(ids) else None
                    pieces[place] = normalized[at:end]
                at += len(pieces[place])
        return pieces

    def _find(self, piece: str, normalized: str, start: int) -> int:
        at = normalized.index(piece, start)
        if self.description.model_type == "word":  # where the piece may also begin an unknown word
            while normalized[at + len(piece) : at + len(piece) + 1] not in ("", SPACE):
                at = normalized.index(piece, at + 1)
        return at

    def decode_pieces(self, pieces: Sequence[str]) -> str:
        """A piece that the model lacks is written as it is."""
        if not (strangers := {piece: piece for piece in pieces if piece not in self.ids}):
            return self.tokenizer.decode([self.ids[piece] for piece in pieces])
        decoder = self._decoder.duplicate()
        decoder.surfaces = decoder.surfaces | strangers
        return decoder.decode(list(pieces))

    def surfaces(self, pieces: Sequence[str]) -> list[str]:
        """What each piece adds to the decoded text. A character in bytes belongs to the last of them."""
        if self.description.denormalizer:
            raise NotImplementedError("tomak.sentencepiece gives no positions in text that a denormalizer has changed.")
        surfaces, pending = list[str](), bytearray()
        at_start = self._decoder.strip != "none"
        for piece in [*pieces, ""]:
            if self.kind(piece) == "byte":
                pending.append(int(piece[3:5], 16))
                continue
            for char in pending.decode(errors="surrogateescape"):
                surfaces += ["\ufffd"] if "\udc80" <= char <= "\udcff" else [*[""] * (len(char.encode()) - 1), char]
            at_start, pending = at_start and not pending, bytearray()
            if (text := self._decoder.surfaces.get(piece) if piece in self.ids else piece) is None:
                text = (piece.removeprefix(SPACE) if at_start else piece).replace(SPACE, " ")
                at_start = at_start and self._decoder.strip == "all"
            surfaces.append(text)
            at_start = at_start and not text
        return surfaces[:-1]

    # Positions

    @cached_property
    def _charsmap(self) -> Charsmap:
        return Charsmap(self.description.charsmap)

    @cached_property
    def _user_symbols(self) -> re.Pattern[str]:
        longest_first = sorted(self._normalizer.user_defined, key=len, reverse=True)
        return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def _skip(self, text: str, at: int, replacement: str) -> int:
        """The end of the run from `at` on in which everything is normalized to `replacement`."""
        while at < len(text) and (step := self._charsmap.longest(text, at) or (1, text[at]))[1] == replacement:
            at += step[0]
        return at

    def boundaries(self, text: str, spans: Sequence[Span], last: str) -> list[int]:
        """Where each piece or normalized character begins in `text`, and where the `last` one ends.

        SentencePiece leaves no gaps: what was deleted belongs to the piece before it.
        """
        if not spans:
            return []
        rules, places = self.description, [start for start, _ in spans]
        end = self._skip(text, spans[-1][1], "") if rules.remove_extra_whitespaces else len(text)
        if rules.add_dummy_prefix and not rules.treat_whitespace_as_suffix:
            places[0] = self._skip(text, 0, " ") if rules.remove_extra_whitespaces else 0
        elif rules.add_dummy_prefix and last in (SPACE, " "):
            places[-1] = end
        symbols = self._user_symbols.finditer(text)  # each counts as one unit
        starts = {at: found.start() for found in symbols for at in range(*found.span())}
        return [starts.get(at, at) for at in [*places, end]]

    def spans(self, text: str, offsets: Sequence[Span], pieces: list[str]) -> list[Span]:
        return list(pairwise(self.boundaries(text, offsets, "".join(pieces[-1:]))))

    def normalize_with_origins(self, text: str) -> tuple[str, list[int]]:
        self._normalizer.normalize(aligned := NormalizedString(text))
        return aligned.normalized, self.boundaries(text, aligned.spans, aligned.normalized[-1:])
