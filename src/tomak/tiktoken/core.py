"""tiktoken's `Encoding`, which is a whole tokenizer. (`tomak.Encoding` is the result of one call.)"""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from tomak import _kernel
from tomak._engine.options import EncodeOptions
from tomak._formats.tiktoken import from_ranks
from tomak._support import checks
from tomak._support.pickling import PICKLE_VERSION, check_pickle_version, public
from tomak._text.byte_alphabet import ALPHABET, from_alphabet
from tomak._text.regex.pattern import Regex
from tomak.errors import InvalidValueError
from tomak.tiktoken._special import Choice, SpecialTokens
from tomak.tokenizer import Tokenizer

_NONE: frozenset[str] = frozenset()
_CONTINUATIONS = bytes(range(0x80, 0xC0))  # the bytes that no character begins with
_thread_count = checks.optional(checks.whole(1))


def _spelled(token: bytes) -> str:
    return codecs.charmap_decode(token, "strict", ALPHABET)[0]


@public("tomak.tiktoken")
class Encoding:
    """A byte-level BPE tokenizer with tiktoken's methods. `pat_str` splits text, and lower ranks merge first.

    >>> ranks = {b"a": 0, b"b": 1, b" ": 2, b"ab": 3}
    >>> encoding = Encoding("tiny", pat_str=" |[ab]+", mergeable_ranks=ranks, special_tokens={"<end>": 4})
    >>> encoding.encode("ab ba<end>", allowed_special="all")
    [3, 2, 1, 0, 4]
    >>> encoding.decode([3, 4])
    'ab<end>'
    """

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: dict[bytes, int],
        special_tokens: dict[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        for token in mergeable_ranks:
            if not isinstance(token, bytes):
                raise checks.wrong_type(token, "each key of mergeable_ranks", "bytes")
        ranks = _kernel.read_ids(list(mergeable_ranks.values()))
        if not ranks or len(set(ranks)) < len(ranks):
            raise InvalidValueError("mergeable_ranks must have some tokens, and a different rank for each")
        self._build(name, pat_str, list(map(_spelled, mergeable_ranks)), ranks, special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == self.n_vocab == len(ranks) + len(special_tokens):
            raise AssertionError(
                f"explicit_n_vocab is {explicit_n_vocab}, but there are {len(ranks) + len(special_tokens)} tokens, "
                f"and the highest id is {self.max_token_value}"
            )

    def _build(self, name: str, pattern: str, tokens: list[str], ranks: list[int], special: dict[str, int]) -> None:
        """`tokens` are in the byte alphabet."""
        valid_id = checks.whole(0, _kernel.ID_LIMIT - 1)
        special = {
            checks.text(key, "each special token"): valid_id(id, f"The id of {key!r:.80}")
            for key, id in special.items()
        }
        if "" in special:
            raise InvalidValueError("A special token cannot be empty")
        pipeline = from_ranks(tokens, ranks, Regex(pattern, syntax="fancy_regex"), (), "mergeable_ranks")
        # Programs extend an encoding by reading `_pat_str`, `_special_tokens` and `_mergeable_ranks`.
        self.name, self._pat_str, self._special_tokens = name, pattern, special
        self.max_token_value = max([max(ranks), *special.values()])
        self._ordinary, self._special = Tokenizer.from_pipeline(pipeline), SpecialTokens(pipeline, special)
        self._vocabulary = pipeline.model.kernel_vocabulary
        self._special_ids = frozenset(special.values())
        self._first_gap = next((id for id, rank in enumerate(sorted(ranks)) if id != rank), len(ranks))

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return dict(zip(map(from_alphabet, self._vocabulary.tokens()), self._vocabulary.ids(), strict=True))

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    # Encoding

    def encode_ordinary(self, text: str) -> list[int]:
        """The ids of a text, in which special tokens count as plain text."""
        return self._ordinary.encode(text).ids

    def encode(self, text: str, *, allowed_special: Choice = _NONE, disallowed_special: Choice = "all") -> list[int]:
        """The ids of a text.

        A special token in it becomes its id if it is in `allowed_special`, is a ValueError if it is in
        `disallowed_special`, and otherwise counts as plain text. There, "all" means all that are not allowed.
        """
        if (
            self._special.prefix in text
            or (disallowed_special and disallowed_special != "all")
            or (allowed_special is not _NONE and type(allowed_special) is str and allowed_special != "all")
        ) and (options := self._special.options((text,), allowed_special, disallowed_special)):
            return self._special.encode((text,), options)[0]
        return self._ordinary.encode(text).ids

    def encode_to_numpy(
        self, text: str, *, allowed_special: Choice = _NONE, disallowed_special: Choice = "all"
    ) -> NDArray[np.uint32]:
        """Like `encode`, but gives an array."""
        ids = self.encode(text, allowed_special=allowed_special, disallowed_special=disallowed_special)
        return np.array(ids, np.uint32)

    def encode_ordinary_batch(self, text: Iterable[str], *, num_threads: int = 8) -> list[list[int]]:
        """`encode_ordinary` for each text."""
        options = EncodeOptions(most_threads=_thread_count(num_threads, "num_threads"))
        return self._ordinary.program.encode(tuple(text), None, options).lists("ids")

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Choice = _NONE,
        disallowed_special: Choice = "all",
    ) -> list[list[int]]:
        """`encode` for each text."""
        if not (options := self._special.options(texts := tuple(text), allowed_special, disallowed_special)):
            return self.encode_ordinary_batch(texts, num_threads=num_threads)
        return self._special.encode(texts, options._replace(most_threads=_thread_count(num_threads, "num_threads")))

    def encode_with_unstable(self, text: str, **options: Any) -> NoReturn:
        raise NotImplementedError("tomak.tiktoken has no encode_with_unstable. Use tiktoken itself for that call.")

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The id of one token, which may be a special one. An unknown token is a KeyError."""
        token = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        if (id := self._vocabulary.id(_spelled(token))) is None:
            id = self._special_tokens.get(token.decode(errors="surrogateescape"))
        if id is None:
            raise KeyError(token)
        return id

    # Decoding

    def _known(self, tokens: Sequence[int]) -> list[int]:
        """The engine skips unknown ids, and tiktoken refuses them."""
        ids = tokens if type(tokens) is list else _kernel.read_ids(tokens)
        if ids and max(ids) >= self._first_gap:
            for id in _kernel.read_ids([id for id in ids if id >= self._first_gap]):
                if id not in self._special_ids and self._vocabulary.token(id) is None:
                    raise KeyError(f"Invalid token for decoding: {id}")
        return ids

    @cached_property
    def _decoder(self) -> _kernel.Decoder:
        return self._special.program.decoding.native

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        """The bytes of some ids. An unknown id is a KeyError."""
        return self._decoder.bytes(self._known(tokens), False)

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        """The text of some ids. `errors` says what becomes of invalid UTF-8, as in `bytes.decode`."""
        return self._decoder.bytes(self._known(tokens), False).decode("utf-8", errors)

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self.decode_bytes([token])

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        """The bytes of each id."""
        return [self._decoder.spell(id, False) for id in self._known(_kernel.read_ids(tokens))]

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text, which must be valid UTF-8, and the position of the first character that each token has part of."""
        parts, starts, length = self.decode_tokens_bytes(tokens), [], 0
        for part in parts:
            starts.append(length - 1 if part and part[0] in _CONTINUATIONS else length)
            length += len(part.translate(None, _CONTINUATIONS))
        return b"".join(parts).decode(), starts

    def decode_batch(
        self, batch: Iterable[Sequence[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        return [data.decode("utf-8", errors) for data in self.decode_bytes_batch(batch, num_threads=num_threads)]

    def decode_bytes_batch(self, batch: Iterable[Sequence[int]], *, num_threads: int = 8) -> list[bytes]:
        _thread_count(num_threads, "num_threads")  # an upper limit, and one thread is enough
        return list(map(self.decode_bytes, batch))

    # The vocabulary

    def token_byte_values(self) -> list[bytes]:
        """All tokens but the special ones, sorted."""
        return sorted(self._mergeable_ranks)

    @property
    def eot_token(self) -> int:
        return self._special_tokens["<|endoftext|>"]

    @cached_property
    def special_tokens_set(self) -> set[str]:
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        return checks.whole(-(2**63), 2**63)(token, "token") in self._special_ids

    @property
    def n_vocab(self) -> int:
        """One more than the highest id. Not every id below it need have a token."""
        return self.max_token_value + 1

    # Pickles

    def __getstate__(self) -> dict[str, Any]:
        """An encoding from `get_encoding` is stored as its name alone."""
        from tomak.tiktoken.registry import ENCODINGS

        state = {"version": PICKLE_VERSION, "name": self.name}
        if (named := ENCODINGS.get(self.name)) and named._ordinary is self._ordinary:
            return state
        tables = {"mergeable_ranks": self._mergeable_ranks, "special_tokens": self._special_tokens}
        return state | tables | {"pat_str": self._pat_str}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from tomak.tiktoken.registry import get_encoding

        check_pickle_version((state := dict(state)).pop("version"))
        if "pat_str" in state:
            Encoding.__init__(self, **state)
        else:
            vars(self).update(vars(get_encoding(state["name"])))
