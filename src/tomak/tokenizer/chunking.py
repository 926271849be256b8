"""Cuts text to a budget of tokens.

A slice seldom has the tokens that it had as part of the whole text: a word that is cut in two falls into other
tokens, and a token may hold half a character. So offsets only suggest where to cut. Every piece is counted alone.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from tomak import _kernel
from tomak._engine.options import Columns, EncodeOptions
from tomak._engine.program import Program
from tomak._support import checks
from tomak._support.pickling import public
from tomak._text.boundaries import best_end, best_start, grapheme_around
from tomak.errors import InvalidValueError

_MARGIN = 128  # characters at a window's edge, whose tokens may differ from those in the whole text
_LOOKAHEAD = 32  # a longer piece can have fewer tokens, as when it completes a word. This far, that is tried.
_budget = checks.whole(0, 2**128)  # a model_max_length that means "no limit" is 1e30


@public("tomak.types")
@dataclass(frozen=True)
class TextChunk:
    """A piece of a text. `text` is the slice from `start` to `end`, and encoded alone it has `count` tokens."""

    text: str
    start: int
    end: int
    count: int


class _Budget:
    """A number of tokens, and the means to find out how much text they hold."""

    def __init__(self, program: Program, options: EncodeOptions, max_tokens: int) -> None:
        if program.pipeline.model.is_random():
            raise InvalidValueError(
                "This tokenizer draws its tokens by chance, so no text has a fixed count. "
                "Set the model's dropout or alpha to None."
            )
        self._program, self._encoder = program, program.encoder(options)
        self._options = options._replace(truncation=None, padding=None, columns=Columns.LENGTHS)
        frame = program.frame(self._options, False)
        self.max_tokens, self.special = max_tokens, self.count("") if frame is None else frame.template.special_count
        self.room = min(max_tokens - self.special, 2**31)
        self._width = 0  # of the next window, in characters

    def count(self, piece: str) -> int:
        return int(self._program.encode((piece,), None, self._options).starts()[1])

    def fits(self, piece: str) -> bool:
        return self.count(piece) <= self.max_tokens

    def _first_width(self, sample: str) -> int:
        """A token seldom stands for more than five bytes. A wrong guess costs only time."""
        return 5 * self.room * len(sample) // (len(sample.encode(errors="surrogatepass")) or 1) + _MARGIN

    def reach(self, text: str, start: int) -> int:
        """About where the budget runs out for a piece that begins at `start`."""
        self._width = self._width or self._first_width(text[start : start + _MARGIN])
        while True:
            window = text[start : start + self._width]
            tokens = self._encoder.run((window,), _kernel.Detail.ALIGNMENT)
            length = tokens.offsets(0, self.room, self.room + 1)[0][0] if tokens.length(0) > self.room else len(window)
            if start + len(window) == len(text) or length + _MARGIN <= len(window):
                self._width = length * 5 // 4 + _MARGIN + 16
                return start + length
            self._width *= 2

    def reach_back(self, text: str, floor: int, end: int) -> int:
        """About where the longest piece begins that ends at `end`. It is `floor` at the least."""
        self._width = self._width or self._first_width(text[max(floor, end - _MARGIN) : end])
        while True:
            start = max(floor, end - self._width)
            tokens = self._encoder.run((text[start:end],), _kernel.Detail.ALIGNMENT)
            surplus = tokens.length(0) - self.room
            cut = min(end, start + tokens.offsets(0, surplus - 1, surplus)[0][1]) if surplus > 0 else start
            if start == floor or cut >= start + _MARGIN:
                self._width = (end - cut) * 7 // 6 + 2 * _MARGIN
                return cut
            self._width *= 2

    def refuse_below(self, least_room: int) -> None:
        if self.room < least_room:
            way_out = " Raise it, or pass add_special_tokens=False." if self.special else ""
            raise InvalidValueError(
                f"max_tokens must be at least {self.special + least_room}, not {self.max_tokens}: "
                f"the tokenizer adds {self.special} special tokens to every text.{way_out}"
            )


def _longest(fits: Callable[[int], bool], guess: int, most: int) -> int:
    """A length near `guess` that fits while the next does not. Zero is taken to fit.

    >>> _longest(lambda length: length <= 37, 5, 100), _longest(lambda length: length <= 37, 90, 100)
    (37, 37)
    """
    low, high, step = guess, guess + 1, 1
    while low and not fits(low):
        low, high, step = max(0, low - step), low, 2 * step
    while high <= most and fits(high):
        low, high, step = high, min(most + 1, high + step), 2 * step
    return low + bisect_left(range(low + 1, high), True, key=lambda length: not fits(length))


class Chunker:
    """Cuts texts into pieces of at most `max_tokens`. It serves one thread."""

    def __init__(self, program: Program, options: EncodeOptions, max_tokens: int, overlap: int) -> None:
        self._budget = budget = _Budget(program, options, _budget(max_tokens, "max_tokens"))
        budget.refuse_below(1)
        if (overlap := checks.count(overlap, "overlap")) >= budget.room:
            raise InvalidValueError(
                f"overlap is {overlap:,}, but max_tokens={max_tokens:,} leaves {budget.room:,} tokens for the text. "
                "Lower overlap or raise max_tokens."
            )
        self._overlap = _Budget(program, options._replace(add_special_tokens=False), overlap) if overlap else None
        self._usual_length = budget.room  # in characters, of what fits
        self._takes_surrogates = program.pipeline.surrogates == "replace"

    def chunks(self, text: str) -> Iterator[TextChunk]:
        if not (self._takes_surrogates and isinstance(text, str)):
            checks.text(text, "text")
        chunk = None
        while (done := chunk.end if chunk else 0) < len(text):
            start = self._start_after(text, chunk) if chunk else 0
            # The overlap gives way if it leaves no room for the next grapheme.
            chunk = (start < done and self._whole(text, start, done)) or self._whole(text, done, done)
            chunk = chunk or self._fragment(text, done)
            yield chunk

    def _fitting(self, text: str, start: int, end: int) -> TextChunk | None:
        count = self._budget.count(piece := text[start:end])
        return TextChunk(piece, start, end, count) if count <= self._budget.max_tokens else None

    def _whole(self, text: str, start: int, done: int) -> TextChunk | None:
        """A piece of whole graphemes that reaches past `done`."""
        if len(text) - start <= self._usual_length and (rest := self._fitting(text, start, len(text))):
            return rest  # counting is cheaper than finding offsets
        limit, step = self._budget.reach(text, start), 1
        self._usual_length = limit - start
        while limit > done:
            end = limit if limit == len(text) else best_end(text, start, done, limit)
            if end <= done:
                break
            if chunk := self._fitting(text, start, end):
                return chunk
            limit, step = end - step, 2 * step
        return None

    def _fragment(self, text: str, start: int) -> TextChunk:
        """The next grapheme, or as many of its characters as fit."""
        ceiling = min(len(text), 2 * self._budget.reach(text, start) - start + _LOOKAHEAD)
        end = grapheme_around(text, start + 1, start, ceiling)[1]
        if chunk := self._fitting(text, start, end):
            return chunk
        length = _longest(lambda length: self._budget.fits(text[start : start + length]), 1, end - start)
        if length and (chunk := self._fitting(text, start, start + length)):
            return chunk
        raise InvalidValueError(
            f"max_tokens is {self._budget.max_tokens}, but the character {text[start]!r} at position {start:,} "
            f"alone needs {self._budget.count(text[start])}. Raise max_tokens."
        )

    def _start_after(self, text: str, chunk: TextChunk) -> int:
        if self._overlap is None:
            return chunk.end
        earliest, step = self._overlap.reach_back(text, chunk.start + 1, chunk.end), 1
        while earliest < chunk.end:
            start = best_start(text, chunk.start, earliest, chunk.end)
            if self._overlap.fits(text[start : chunk.end]):
                return start
            earliest, step = start + step, 2 * step
        return chunk.end


def truncate_text(program: Program, options: EncodeOptions, text: str, max_tokens: int, side: str) -> str:
    """What is left of `text` when as little as possible is cut from its `side`."""
    if not isinstance(text, str):
        raise checks.wrong_type(text, "text", "a str")
    keeps_start, size = checks.one_of("right", "left")(side, "side") == "right", len(text)
    budget = _Budget(program, options, _budget(max_tokens, "max_tokens"))
    budget.refuse_below(0)

    def kept(length: int, skipped: int = 0) -> str:
        return text[skipped:length] if keeps_start else text[size - length : size - skipped]

    @cache
    def fits(length: int) -> bool:
        return budget.fits(kept(length))

    def whole(length: int) -> int:
        """The length without the part of a grapheme that it may end in."""
        if keeps_start:
            return grapheme_around(text, length, 0, min(size, length + 1))[0]
        return size - grapheme_around(text, size - length, 0, size)[1]

    def farther(length: int) -> int | None:
        """A slightly longer piece that fits too. Counting only the ends rules out most, at little cost."""
        skipped = max(0, length - _MARGIN)
        allowed = budget.count(kept(length, skipped)) + budget.max_tokens - budget.count(kept(length))
        longer = {whole(each) for each in range(length, min(size, length + _LOOKAHEAD) + 1)}
        likely = (each for each in sorted(longer)[::-1] if budget.count(kept(each, skipped)) <= allowed)
        return next((each for each in likely if each > length and fits(each)), None)

    guess = budget.reach(text, 0) if keeps_start else size - budget.reach_back(text, 0, size)
    length = whole(_longest(lambda length: fits(whole(length)), guess, size))
    if length < size and (longer := farther(length)):
        length = whole(_longest(lambda length: fits(whole(length)), longer, size))
    return kept(length or _longest(fits, 0, size))
