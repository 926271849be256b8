from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tomak import _kernel
from tomak._blocks.setting import HasSettings, Watch
from tomak._support import checks
from tomak._support.pickling import public
from tomak._support.shortcut import Shortcuts, shortcut
from tomak.errors import InvalidValueError

if TYPE_CHECKING:
    from tomak._engine.decode.streams import StreamState
    from tomak.tokenizer import Tokenizer

_CHECKED_AT_ONCE = 1024  # of a prompt's last ids; earlier ones are seldom read at all


@public("tomak.decoders")
class DecodeStream(HasSettings):
    """Decodes ids as a model generates them, with constant work per step.

    `ids` are the prompt: they give context, and their text is not emitted. Joined, the chunks from `step` and
    `flush` are the text that the new ids add, up to the first of the `stop` strings that is complete.

    >>> tokenizer = tomak.Tokenizer(tomak.models.WordLevel({"red": 0, "fox": 1, "cub": 2}))
    >>> stream = DecodeStream(stop=["fox cub"])
    >>> [stream.step(tokenizer, id) for id in (0, 1, 0, 1, 2, 0)], stream.stopped
    (['red', ' ', 'fox red', ' ', None, None], 'fox cub')
    """

    stopped: str | None = None
    """The stop string that ended the stream, once one has."""
    _stop: tuple[str, ...] = ()
    _held = ""  # text that may begin a stop string
    _openings: tuple[int, ...] = ()  # where in that text each of them may begin
    _shortcuts: Shortcuts | None = None

    def __init__(
        self, ids: Iterable[int] | None = None, skip_special_tokens: bool = False, stop: str | Iterable[str] | None = ()
    ) -> None:
        self._prompt = ids.copy() if type(ids) is list else [] if ids is None else _kernel.read_ids(ids)
        _kernel.read_ids(self._prompt[-_CHECKED_AT_ONCE:])
        self._skip_special_tokens = bool(skip_special_tokens)
        self._stream: StreamState | None = None
        if stop != () and stop is not None:
            strings = [stop] if isinstance(stop, str) else checks.items(stop, "stop")
            self._stop = tuple(checks.text(string, "each of stop") for string in strings)
            if "" in self._stop:
                raise InvalidValueError("stop has an empty string, which would end the stream at once. Leave it out.")

    def settings_changed(self) -> None:
        self._shortcuts = None

    @shortcut
    def step(self, tokenizer: Tokenizer, id: int | Iterable[int]) -> str | None:
        """The new text after one more id, or several. None if there is none yet, as within a character."""
        if not hasattr(tokenizer, "program"):
            raise checks.wrong_type(tokenizer, "tokenizer", "a tomak.Tokenizer")
        several = type(id) is not int and isinstance(id, Iterable) and getattr(id, "ndim", None) != 0
        ids = _kernel.read_ids(id if several else [id])  # type: ignore[arg-type]
        shortcuts = self._shortcuts = {}
        if answers_quickly := not several and not self._stop and hasattr(tokenizer, "add_watch"):
            self._watch = Watch(self)
            tokenizer.add_watch(self._watch)
        decoding = tokenizer.program.decoding
        if self._stream is None:
            self._stream, self._prompt = decoding.stream(self._skip_special_tokens, self._prompt), []
        text = self._stream.step(decoding, ids)
        if answers_quickly:
            shortcuts["step"] = self._stream.quick_step(decoding, tokenizer)
        return (self._before_stop(text) if self._stop else text) or None

    def flush(self) -> str | None:
        """What is still held back, such as U+FFFD for half a character. Call it after the last step."""
        self._shortcuts = None
        text = self._before_stop(self._stream.flush() if self._stream else "")
        held, self._held, self._openings = self._held, "", ()
        return text + held or None

    def _before_stop(self, new: str) -> str:
        if self.stopped is not None:
            return ""
        text, self._held = self._held + new, ""
        # Places that were ruled out for a string stay so, however long another keeps them waiting.
        searches = list(zip(self._stop, self._openings or [0] * len(self._stop), strict=True))
        # The first to end wins, so that it makes no difference how the text comes in.
        if found := [(at + len(stop), at, stop) for stop, start in searches if (at := text.find(stop, start)) >= 0]:
            _, at, self.stopped = min(found)
            return text[:at]
        openings = [_opening(text, stop, start) for stop, start in searches]
        at = min(openings, default=len(text))
        self._held, self._openings = text[at:], tuple(opening - at for opening in openings)
        return text[:at]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_shortcuts", "_watch")}

    def __copy__(self) -> DecodeStream:
        twin = DecodeStream()
        vars(twin).update(self.__getstate__(), _stream=copy.copy(self._stream))
        return twin

    def __deepcopy__(self, memo: Any) -> DecodeStream:
        return self.__copy__()


def _opening(text: str, stop: str, start: int) -> int:
    """Where the longest end of `text` begins that could grow into `stop`. That is not before `start`."""
    at = max(len(text) - len(stop), start - 1)
    while (at := text.find(stop[0], at + 1)) >= 0:
        if stop.startswith(text[at:]):
            return at
    return len(text)
