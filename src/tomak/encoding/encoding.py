"""The result of encoding a text or a pair."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from tomak import _kernel
from tomak._support import checks
from tomak._support.named_tuple import NamedTuple
from tomak._support.pickling import PICKLE_VERSION, check_pickle_version, public
from tomak._support.shortcut import Shortcuts, shortcut
from tomak.encoding.runs import ListedTokens, Run, Span, Tokens
from tomak.errors import InvalidValueError

if TYPE_CHECKING:
    from tomak.encoding.groups import TokenGroup

T = TypeVar("T")
LONGEST_PADDING = 1 << 26
_MOST_WINDOWS, _MOST_TOKENS_IN_WINDOWS = 1 << 22, 1 << 30
_direction = checks.one_of("left", "right")


class Origin(Protocol):
    """The call that an Encoding came from. It has the ids at hand, and works out the rest on request."""

    def length(self, key: Any) -> int: ...
    def encoding(self, key: Any, text: Any) -> Encoding: ...
    def ids(self, key: Any) -> list[int]:
        """Not asked if the key is the ids themselves, packed in bytes."""

    def column(self, key: Any, text: Any, name: str) -> list[Any] | None:
        """None if it takes the whole Encoding to work out."""


class Content(NamedTuple):
    runs: tuple[Run, ...] = ()
    sequences: tuple[tuple[int, Span], ...] = ()  # each sequence id with its range of tokens
    overflow: Callable[[], list[Encoding]] = list


def _asking_the_origin(read: Callable[[Encoding], list[T]]) -> Callable[[Encoding], list[T]]:
    @wraps(read)
    def column(self: Encoding) -> list[T]:
        if (origin := self._origin) is not None and (
            found := origin.column(self._key, self._text, read.__name__)
        ) is not None:
            return found
        return read(self)

    return column


@public("tomak")
class Encoding(_kernel.LazyEncoding):
    """Token ids, with each token's text, offsets, word and masks. Only what is read gets computed.

    >>> tokenizer = tomak.Tokenizer(tomak.models.WordLevel({"red": 0, "fox": 1}))
    >>> tokenizer.pre_tokenizer = tomak.pre_tokenizers.Whitespace()
    >>> encoding = tokenizer.encode("red fox")
    >>> encoding.ids, encoding.tokens, encoding.offsets, encoding.char_to_token(5)
    ([0, 1], ['red', 'fox'], [(0, 3), (4, 7)], 1)
    """

    __slots__ = ("_known", "_shortcuts", "_stored")
    _key: Any
    _text: str | None  # None if the origin keeps it
    _origin: Origin | None
    _stored: Content
    _known: dict[str, Any]  # what was worked out already
    _shortcuts: Shortcuts

    def __init__(self) -> None:
        self._set(Content())

    def _set(self, content: Content) -> None:
        self._stored, self._shortcuts, self._known = content, {}, {}
        self._origin = None

    @property
    def _content(self) -> Content:
        if (origin := self._origin) is not None:
            self._set(origin.encoding(self._key, self._text)._content)
        return self._stored

    @staticmethod
    def _from(content: Content) -> Encoding:
        encoding = object.__new__(Encoding)
        encoding._set(content)
        return encoding

    @staticmethod
    def from_tokens(tokens: Tokens, type_id: int = 0) -> Encoding:
        return Encoding._from(Content((Run(tokens, 0, tokens.length, type_id),)))

    def _column(self, read: Callable[[Run], list[T]]) -> list[T]:
        columns = map(read, self._content.runs)
        column = next(columns, [])
        for more in columns:
            column += more
        return column

    def _remembered(self) -> dict[str, Any]:
        if not hasattr(self, "_known"):  # a lazy encoding starts without
            self._shortcuts, self._known = {}, {}  # in this order, for a thread that finds `_known`
        return self._known

    def _kept(self, name: str, make: Callable[[Encoding], list[T]]) -> list[T]:
        """`name` is for the origin, which is asked first."""
        known = self._remembered()
        if (found := known.get(name)) is None:
            found = None if (origin := self._origin) is None else origin.column(self._key, self._text, name)
            found = known[name] = make(self) if found is None else found
        return found

    @property
    def _offsets(self) -> list[Span]:
        return self._kept("offsets", lambda self: self._column(Run.offsets))

    @property
    def _words(self) -> list[int | None]:
        return self._kept("word_ids", lambda self: self._column(lambda run: run.source.words[run.start : run.stop]))

    @property
    def _sequences(self) -> list[tuple[int, Span]]:
        return self._kept("sequences", lambda self: list(self._content.sequences))

    def _listed_ids(self) -> list[int]:
        """What `ids` gives, unless the key is the ids themselves, packed in bytes."""
        if (origin := self._origin) is not None:
            return origin.ids(self._key)
        return self._column(lambda run: run.source.ids[run.start : run.stop])

    @property
    @_asking_the_origin
    def tokens(self) -> list[str]:
        return self._column(lambda run: run.source.tokens[run.start : run.stop])

    @property
    @_asking_the_origin
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's characters in the original text."""
        return self._offsets.copy()

    @property
    @_asking_the_origin
    def word_ids(self) -> list[int | None]:
        return self._words.copy()

    words = word_ids

    @property
    @_asking_the_origin
    def type_ids(self) -> list[int]:
        return self._column(lambda run: [run.type_id] * run.length)

    @property
    @_asking_the_origin
    def attention_mask(self) -> list[int]:
        return self._column(lambda run: [int(run.role != "padding")] * run.length)

    @property
    @_asking_the_origin
    def special_tokens_mask(self) -> list[int]:
        """1 for the tokens of the template and for padding; 0 for special tokens that stood in the text."""
        return self._column(lambda run: [int(run.role != "text")] * run.length)

    @property
    @_asking_the_origin
    def sequence_ids(self) -> list[int | None]:
        ids: list[int | None] = [None if self._content.sequences else 0] * len(self)
        for sequence, (start, stop) in self._content.sequences:
            ids[start:stop] = [sequence] * (stop - start)
        return ids

    @property
    def n_sequences(self) -> int:
        return len(self._sequences) or 1

    @property
    def overflowing(self) -> list[Encoding]:
        """The further windows of a truncated text, built on first access."""
        overflow = self._content.overflow
        return [window.__copy__() for window in self._kept("windows", lambda _: overflow())]

    def __len__(self) -> int:
        if (origin := self._origin) is not None:
            return origin.length(self._key)
        return sum(run.length for run in self._stored.runs)

    def __repr__(self) -> str:
        attributes = "ids, type_ids, tokens, offsets, attention_mask, special_tokens_mask, overflowing"
        return f"Encoding(num_tokens={len(self)}, attributes=[{attributes}])"

    def _repr_html_(self) -> str:
        from tomak.encoding.html import MOST_BOXES, tokens_html

        return tokens_html(self._window(0, MOST_BOXES)._content.runs, len(self))

    def _look_up(self, method: str, position: int, name: str, sequence_index: int = 0) -> Any:
        arguments = checks.count(position, name), checks.count(sequence_index, "sequence_index")
        if (places := self._remembered().get("places")) is None:
            places = _kernel.Places(self._offsets, self._words, self._sequences)
            self._known["places"] = places
        self._shortcuts[method] = getattr(places, f"quick_{method}")()
        return getattr(places, method)(*arguments)

    @shortcut
    def token_to_sequence(self, token_index: int) -> int | None:
        """Which text of a pair a token came from. None for the template's tokens and for padding."""
        return cast(int | None, self._look_up("token_to_sequence", token_index, "token_index"))

    @shortcut
    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        return cast(tuple[int, int] | None, self._look_up("token_to_chars", token_index, "token_index"))

    @shortcut
    def token_to_word(self, token_index: int) -> int | None:
        return cast(int | None, self._look_up("token_to_word", token_index, "token_index"))

    @shortcut
    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """The first token of a word, and the one after its last."""
        return cast(tuple[int, int] | None, self._look_up("word_to_tokens", word_index, "word_index", sequence_index))

    @shortcut
    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        return cast(tuple[int, int] | None, self._look_up("word_to_chars", word_index, "word_index", sequence_index))

    @shortcut
    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """The first token that covers a character of the text, if one does."""
        return cast(int | None, self._look_up("char_to_token", char_pos, "char_pos", sequence_index))

    @shortcut
    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        return cast(int | None, self._look_up("char_to_word", char_pos, "char_pos", sequence_index))

    def _everywhere(self, change: Callable[[Encoding], Encoding]) -> Encoding:
        """Apply `change` to this encoding and, when they are built, to its further windows."""
        overflow = self._content.overflow
        changed = change(self)._content
        return self._from(changed._replace(overflow=lambda: [change(window) for window in overflow()]))

    def _with_runs(self, change: Callable[[Run], Run]) -> Encoding:
        return self._from(self._content._replace(runs=tuple(map(change, self._content.runs))))

    def without_sequence_ids(self) -> Encoding:
        """A copy, for a post-processor to number afresh."""
        if not self._content.sequences:
            return self.__copy__()
        return self._everywhere(lambda window: self._from(window._content._replace(sequences=())))

    def _window(self, start: int, stop: int) -> Encoding:
        runs = []
        for run in self._content.runs:
            if max(start, 0) < min(stop, run.length):
                runs.append(run._replace(start=run.start + max(start, 0), stop=run.start + min(stop, run.length)))
            start, stop = start - run.length, stop - run.length
        return self._from(Content(tuple(runs)))

    def _followed_by(self, other: Encoding) -> Encoding:
        return self._from(joined([self._content, other._content]))

    @staticmethod
    def merge(encodings: Iterable[Encoding], growing_offsets: bool = True) -> Encoding:
        """Join encodings. With `growing_offsets`, each one's offsets go on from the end of the last."""
        parts, end = [], 0
        for encoding in checks.items(encodings, "encodings"):
            if not isinstance(encoding, Encoding):
                raise checks.wrong_type(encoding, "each of encodings", "an Encoding")
            if growing_offsets:
                encoding = encoding._shifted(end)
                end = encoding._offsets[-1][1] if len(encoding) else end
            parts.append(encoding._content)
        return Encoding._from(joined(parts))

    def _shifted(self, shift: int) -> Encoding:
        return self._everywhere(lambda window: window._with_runs(lambda run: run._replace(shift=run.shift + shift)))

    def set_sequence_id(self, sequence_id: int) -> None:
        sequences = dict(self._content.sequences) | {checks.count(sequence_id, "sequence_id"): (0, len(self))}
        self._set(self._content._replace(sequences=tuple(sequences.items())))

    def truncate(self, max_length: int, stride: int = 0, direction: str = "right") -> None:
        """Keep `max_length` tokens. The rest goes to `overflowing`, in windows that overlap by `stride`."""
        max_length, stride = checks.count(max_length, "max_length"), checks.count(stride, "stride")
        from_left = _direction(direction, "direction") == "left"
        whole, size = self.__copy__(), len(self)
        if size <= max_length:
            return
        if 0 < max_length <= stride:
            raise InvalidValueError(
                f"stride is {stride}, but only {max_length} of the text's tokens fit a window. "
                "Lower stride or raise max_length."
            )

        def window(start: int) -> Encoding:
            end = start + max_length
            return whole._window(size - end, size - start) if from_left else whole._window(start, end)

        def overflow() -> list[Encoding]:
            if not max_length:
                return [whole]
            starts = range(max_length - stride, size - stride, max_length - stride)
            _check_windows(len(starts), max_length)
            return list(map(window, starts))

        self._set(window(0)._content._replace(overflow=overflow))

    def pad(
        self,
        length: int,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        **unknown: Any,
    ) -> None:
        """Pad this encoding and its further windows up to `length`."""
        checks.ignore(unknown, "pad")
        length = checks.whole(0, LONGEST_PADDING)(length, "length")
        on_left = _direction(direction, "direction") == "left"
        ids, tokens = [checks.count(pad_id, "pad_id")], [checks.text(pad_token, "pad_token")]
        type_id = checks.count(pad_type_id, "pad_type_id")

        def padded(window: Encoding) -> Encoding:
            missing = max(length - len(window), 0)
            run = Run(ListedTokens.inserted(ids * missing, tokens * missing), 0, missing, type_id, "padding")
            padding = self._from(Content((run,)))
            return padding._followed_by(window) if on_left else window._followed_by(padding)

        self._set(self._everywhere(padded)._content)

    def __copy__(self) -> Encoding:
        return self._from(self._content)

    def __reduce__(self) -> tuple[Any, ...]:
        runs = [
            (*(column[run.start : run.stop] for column in (run.source.ids, run.source.tokens, run.source.words)),
             run.offsets(), run.type_id, run.role)
            for run in self._content.runs
        ]  # fmt: skip
        return Encoding, (), (PICKLE_VERSION, runs, self._content.sequences, self.overflowing)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_pickle_version(state[0])
        _, stored, sequences, windows = state
        runs = tuple(
            Run(ListedTokens(ids, tokens, offsets, words), 0, len(ids), type_id, role)
            for ids, tokens, words, offsets, type_id, role in stored
        )
        self._set(Content(runs, sequences, lambda: windows))


@public("tomak.analysis")
def group_tokens(encoding: Encoding) -> list[TokenGroup]:
    """Groups for display, in order. Their texts add up to the input, and their ids to the encoding's."""
    if not isinstance(encoding, Encoding):
        raise checks.wrong_type(encoding, "encoding", "an Encoding")
    from tomak.encoding.groups import groups_of

    return groups_of(encoding._content.runs)


def _check_windows(count: int, length: int) -> None:
    if count > _MOST_WINDOWS or count * length > _MOST_TOKENS_IN_WINDOWS:
        raise InvalidValueError(
            f"The overflow has {count:,} windows of {length:,} tokens; the limits are {_MOST_WINDOWS:,} windows and "
            f"{_MOST_TOKENS_IN_WINDOWS:,} tokens in all. Lower stride, or cut only one text of a pair."
        )


def joined(parts: list[Content], *, with_overflow: bool = True) -> Content:
    """The further windows are every combination of the parts' windows, in the order that `tokenizers` has."""
    runs: list[Run] = []
    sequences: dict[int, Span] = {}
    size = 0
    for part in parts:
        sequences |= {sequence: (start + size, stop + size) for sequence, (start, stop) in part.sequences}
        runs += part.runs
        size += sum(run.length for run in part.runs)

    def overflow() -> list[Encoding]:
        rows: list[list[Content]] = []
        for at, part in enumerate(parts):
            later = [window._content for window in part.overflow()]
            _check_windows((len(rows) + 1) * (len(later) + 1) - 1, size)
            rows = [[*row, tail] for row in rows for tail in (part, *later)] + [[*parts[:at], tail] for tail in later]
        return [Encoding._from(joined(row, with_overflow=False)) for row in rows]

    return Content(tuple(runs), tuple(sequences.items()), overflow if with_overflow else list)
