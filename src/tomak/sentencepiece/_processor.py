"""SentencePiece's `SentencePieceProcessor`."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar

from tomak._engine.options import EncodeOptions
from tomak._support import checks
from tomak._support.files import PathLike, read_bytes
from tomak._support.pickling import PICKLE_VERSION, check_pickle_version, public
from tomak._support.shortcut import Shortcuts, shortcut
from tomak.encoding import Encoding
from tomak.errors import InvalidValueError, TomakError
from tomak.sentencepiece._model import LoadedModel, SentencePieceError, as_text
from tomak.sentencepiece._results import WITH_POSITIONS, Aligned, ResultForm, chosen_type, messages
from tomak.sentencepiece._sampling import Samplers, check_best
from tomak.sentencepiece._shortcuts import quick_encode

P = TypeVar("P", bound="SentencePieceProcessor")
_LOADED = ("_shortcuts", "_model", "_samplers", "_forms")


def _is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def _giving(method: str, return_type: Any, *positional: str, **fixed: Any) -> Callable[..., Any]:
    """A method such as `encode_as_numpy`, which calls another with some arguments filled in."""

    def call(self: SentencePieceProcessor, input: Any, *values: Any, **options: Any) -> Any:
        if len(values) > len(positional):
            raise TypeError(f"Pass the other arguments of {method} by name.")
        named = dict(zip(positional, values, strict=False))
        return getattr(self, method)(input, return_type=return_type, **fixed, **named, **options)

    call.__doc__ = f"`{method}` with return_type={getattr(return_type, '__name__', repr(return_type))}."
    return call


_sampling = partial(_giving, enable_sampling=True)


@public("tomak.sentencepiece")
class SentencePieceProcessor:
    """Encodes and decodes with a `.model`. The keywords are the defaults of `encode`.

    Each method has both of SentencePiece's spellings, such as `encode_as_ids` and `EncodeAsIds`.

    >>> spm = tomak.sentencepiece
    >>> spm.SentencePieceTrainer.train(sentence_iterator=["a cab"], model_prefix="m", model_type="char")
    >>> processor = SentencePieceProcessor("m.model")
    >>> processor.encode("cab", out_type=str, add_eos=True)
    ['▁', 'c', 'a', 'b', '</s>']
    >>> processor.decode(processor.encode(["a", "b c"]))
    ['a', 'b c']
    """

    _model: LoadedModel | None = None

    def __init__(
        self,
        model_file: PathLike | None = None,
        model_proto: Any = None,
        out_type: Any = None,
        add_bos: bool = False,
        add_eos: bool = False,
        reverse: bool = False,
        emit_unk_piece: bool = False,
        enable_sampling: bool = False,
        nbest_size: int = -1,
        alpha: float = 0.1,
        num_threads: int = -1,
        return_type: Any = None,
    ) -> None:
        self._default_form = (chosen_type(return_type, out_type, int), add_bos, add_eos, reverse, emit_unk_piece)
        self._enable_sampling, self._nbest_size, self._alpha = enable_sampling, nbest_size, alpha
        self._num_threads = num_threads
        if model_file or model_proto:
            self.load(model_file, model_proto)

    # Loading

    @classmethod
    def from_file(cls: type[P], model_file: PathLike, **options: Any) -> P:
        (processor := cls(None, None, **options)).load_from_file(model_file)
        return processor

    @classmethod
    def from_proto(cls: type[P], model_proto: Any, **options: Any) -> P:
        (processor := cls(None, None, **options)).load_from_serialized_proto(model_proto)
        return processor

    def load(self, model_file: PathLike | None = None, model_proto: Any = None) -> bool:
        """Read a `.model` from its path or from its bytes."""
        if bool(model_file) == bool(model_proto):
            raise InvalidValueError("Pass either model_file or model_proto.")
        return self.load_from_file(model_file) if model_file else self.load_from_serialized_proto(model_proto)

    def load_from_file(self, filename: PathLike) -> bool:
        try:
            data = read_bytes(filename)
        except TomakError as error:
            raise SentencePieceError(str(error)) from error
        return self._adopt(LoadedModel(data, filename))

    def load_from_serialized_proto(self, serialized: Any) -> bool:
        data = serialized.SerializeToString() if hasattr(serialized, "SerializeToString") else serialized
        if not isinstance(data, bytes):
            raise checks.wrong_type(data, "model_proto", "bytes or a ModelProto")
        return self._adopt(LoadedModel(data, "model_proto"))

    def _adopt(self, model: LoadedModel) -> bool:
        # A cache, because reading a call's arguments would take as long as encoding a line.
        self._forms = lru_cache(64)(partial(ResultForm.asked, model, self._default_form))
        self._samplers, self._model = Samplers(model), model
        self._shortcuts: Shortcuts = {}
        return True

    def _loaded(self) -> LoadedModel:
        if self._model is None:
            raise SentencePieceError("Model is not initialized. Pass model_file, or call load.")
        return self._model

    def serialized_model_proto(self) -> bytes:
        return self._model.data if self._model else b""

    def __getstate__(self) -> dict[str, Any]:
        settings = {name: value for name, value in vars(self).items() if name not in _LOADED}
        return {"version": PICKLE_VERSION, "model_proto": self.serialized_model_proto(), "attributes": settings}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state["version"])
        vars(self).update(state["attributes"])
        if state["model_proto"]:
            self.load_from_serialized_proto(state["model_proto"])

    # Encoding

    def _threads(self, num_threads: int | None, thread_pool: None) -> int:
        if thread_pool is not None:
            raise NotImplementedError("tomak.sentencepiece takes no thread_pool. Set TOMAK_NUM_THREADS instead.")
        return checks.whole(-(2**31))(self._num_threads if num_threads is None else num_threads, "num_threads")

    def _prepare_shortcut(self, method: str, **fixed: Any) -> None:
        if self._model and method not in (shortcuts := self._shortcuts):
            is_usual = type(self).encode is SentencePieceProcessor.encode and "encode" not in vars(self)
            is_plain = is_usual and not self._enable_sampling
            shortcuts[method] = quick_encode(self._model, self._default_form, fixed) if is_plain else None

    @shortcut
    def encode(
        self,
        input: Any,
        add_bos: bool | None = None,
        add_eos: bool | None = None,
        reverse: bool | None = None,
        emit_unk_piece: bool | None = None,
        enable_sampling: bool | None = None,
        nbest_size: int | None = None,
        alpha: float | None = None,
        num_threads: int | None = None,
        thread_pool: None = None,
        return_type: Any = None,
        out_type: Any = None,
        return_bytes: bool | None = None,
    ) -> Any:
        """Encode a text, or each text of a list.

        `return_type` is int, str, bytes, "numpy", "offset_mapping", "proto" or "serialized_proto". With
        `enable_sampling`, a unigram model draws from its `nbest_size` best ways (-1 for all) with the sharpness
        `alpha`, and a BPE model skips each merge with the probability `alpha`.
        """
        tokenizer = (self._model or self._loaded()).tokenizer
        self._prepare_shortcut("encode")
        form = self._forms(return_type, out_type, return_bytes, add_bos, add_eos, reverse, emit_unk_piece)
        if self._enable_sampling if enable_sampling is None else enable_sampling:
            if (best := self._nbest_size if nbest_size is None else nbest_size) in (None, 0, 1):
                raise InvalidValueError(f"To sample, nbest_size must be above 1, or -1 for all ways, not {best}.")
            tokenizer = self._samplers.get(best, self._alpha if alpha is None else alpha)
        if type(input) is str and not form.has_positions and num_threads is thread_pool is None:
            ids = tokenizer.encode(input).ids
            return ids if form.is_plain else form.of(ids, input)

        given = input if isinstance(input, list) else [input]
        texts = [text if type(text) is str else as_text(text) for text in given]
        threads = self._threads(num_threads, thread_pool)
        if form.has_positions:
            in_bytes = bool(given) and isinstance(given[0], bytes) if return_bytes is None else return_bytes
            rows = [self._aligned(text, tokenizer.encode(text)).as_type(form.kind, in_bytes) for text in texts]
        else:
            options = EncodeOptions(most_threads=None if threads < 0 else max(threads, 1))
            rows = tokenizer.program.encode(texts, None, options).lists("ids")
            rows = rows if form.is_plain else list(map(form.of, rows, texts))
        return rows if isinstance(input, list) else rows[0]

    @shortcut
    def encode_as_ids(self, input: Any, **options: Any) -> Any:
        self._prepare_shortcut("encode_as_ids", return_type=int)
        return self.encode(input, return_type=int, **options)

    @shortcut
    def encode_as_pieces(self, input: Any, **options: Any) -> Any:
        self._prepare_shortcut("encode_as_pieces", return_type=str)
        return self.encode(input, return_type=str, **options)

    def _aligned(self, text: str, encoding: Encoding) -> Aligned:
        pieces = (model := self._loaded()).pieces_of(encoding.ids, text)
        return Aligned(text, encoding.ids, pieces, model.spans(text, encoding.offsets, pieces))

    def nbest_encode(
        self,
        input: Any,
        add_bos: bool | None = None,
        add_eos: bool | None = None,
        reverse: bool | None = None,
        emit_unk_piece: bool | None = None,
        nbest_size: int | None = None,
        return_type: Any = None,
        out_type: Any = None,
    ) -> Any:
        """The `nbest_size` best ways in which a unigram model can encode a text, or each text of a list."""
        model = self._loaded()
        form = self._forms(return_type, out_type, None, add_bos, add_eos, reverse, emit_unk_piece)
        count = max(check_best(self._nbest_size if nbest_size is None else nbest_size), 1)
        if form.kind == "offset_mapping":
            raise InvalidValueError("nbest_encode has no return_type 'offset_mapping'. Use 'proto'.")
        if model.description.model_type != "unigram":
            raise SentencePieceError(f"NBestEncode needs a unigram model, not a {model.description.model_type} model.")

        def best_of(text: str) -> Any:
            found = model.tokenizer.encode_nbest(text, count)
            if not form.has_positions:
                return [form.of(encoding.ids, text) for encoding, _ in found]
            message = messages()["NBestSentencePieceText"]()
            for encoding, score in found:
                message.nbests.append(self._aligned(text, encoding).message())
                message.nbests[-1].score = score
            return message if form.kind == "proto" else message.SerializeToString()

        return [best_of(as_text(text)) for text in input] if isinstance(input, list) else best_of(as_text(input))

    def parallel_encode(
        self,
        input: Any,
        add_bos: bool | None = None,
        add_eos: bool | None = None,
        reverse: bool | None = None,
        emit_unk_piece: bool | None = None,
        chunk_len: int | None = None,
        num_threads: int | None = None,
        thread_pool: None = None,
        return_type: Any = None,
        out_type: Any = None,
    ) -> Any:
        """The same as `encode`, which shares a long text among threads by itself, at places that change no id."""
        checks.whole(1, 2**63)(chunk_len or 0, "chunk_len")
        form = (add_bos, add_eos, reverse, emit_unk_piece)
        return self.encode(input, *form, False, None, None, num_threads, thread_pool, return_type, out_type)

    def normalize(self, input: Any, with_offsets: bool | None = None) -> Any:
        """The text as the model sees it. `with_offsets` adds where each character came from, and the end."""
        if isinstance(input, list):
            return [self.normalize(text, with_offsets) for text in input]
        model, text = self._loaded(), as_text(input)
        if not with_offsets:
            return model.normalize(text) if isinstance(input, str) else model.normalize(text).encode()
        normalized, origins = model.normalize_with_origins(text)
        if isinstance(input, str):
            return normalized, origins or [0]
        places = [0, *accumulate(len(char.encode()) for char in text)]
        sizes = [*(len(char.encode()) for char in normalized), 1]
        return normalized.encode(), [places[at] for at, size in zip(origins, sizes, strict=False) for _ in range(size)]

    # Decoding

    def decode(
        self,
        input: Any,
        return_type: Any = None,
        out_type: Any = None,
        num_threads: int | None = None,
        thread_pool: None = None,
        return_bytes: bool | None = None,
    ) -> Any:
        """The text of some ids or pieces, or of each row of a batch. An unknown id is an IndexError."""
        model, kind = self._model or self._loaded(), str
        if return_type is not None or out_type is not None or return_bytes is not None:
            kind = chosen_type(return_type, out_type, str, return_bytes)
            if kind in (int, "numpy"):
                raise InvalidValueError(f"decode has no return_type {kind!r}.")
        if num_threads is not None or thread_pool is not None:
            self._threads(num_threads, thread_pool)  # an upper limit, and one thread is enough
        if type(input) is not list and not _is_sequence(input):
            input = [] if input is None or input in ("", b"") else [input]
        if len(input) and type(input[0]) is not int and _is_sequence(input[0]):
            in_bytes = isinstance(next((row[0] for row in input if len(row)), None), bytes)
            return [self._decode_row(model, row, kind, in_bytes, bool(return_bytes)) for row in input]
        return self._decode_row(model, input, kind, len(input) > 0 and type(input[0]) is bytes, bool(return_bytes))

    @staticmethod
    def _decode_row(model: LoadedModel, row: Any, kind: Any, given_bytes: bool, return_bytes: bool) -> Any:
        are_pieces = len(row) and isinstance(row[0], (str, bytes))
        row = list(map(as_text, row)) if are_pieces else model.known(row)
        if kind not in WITH_POSITIONS:
            text = model.decode_pieces(row) if are_pieces else model.tokenizer.decode(row)
            return text.encode() if given_bytes or kind is bytes else text
        pieces = row if are_pieces else [model.pieces[id] for id in row]
        text, ids = "".join(surfaces := model.surfaces(pieces)), [model.ids.get(p, model.unknown) for p in pieces]
        aligned = Aligned(text, ids, pieces, list(pairwise([0, *accumulate(map(len, surfaces))])))
        result = aligned.as_type(kind, in_bytes := given_bytes or return_bytes)
        return {"text": text.encode() if in_bytes else text} | result if kind == "offset_mapping" else result

    # The vocabulary. Each look-up also takes a list.

    def get_piece_size(self) -> int:
        return len(self._model.pieces) if self._model else 0

    def piece_to_id(self, piece: Any) -> Any:
        """A piece that the model lacks has the unknown id."""
        model = self._model or self._loaded()
        if isinstance(piece, (str, bytes)):
            return model.ids.get(as_text(piece), model.unknown)
        return [model.ids.get(as_text(each), model.unknown) for each in piece]

    def _look_up(self, id: Any, fact: Callable[[int], Any]) -> Any:
        known = self._loaded().known
        return list(map(fact, known(id))) if _is_sequence(id) else fact(*known([id]))

    def id_to_piece(self, id: Any) -> Any:
        pieces = (self._model or self._loaded()).pieces
        return pieces[id] if type(id) is int and 0 <= id < len(pieces) else self._look_up(id, pieces.__getitem__)

    def get_score(self, id: Any) -> Any:
        return self._look_up(id, self._loaded().description.scores.__getitem__)

    def _is(self, kind: str, id: Any) -> Any:
        model = self._loaded()
        return self._look_up(id, lambda each: model.kind(model.pieces[each]) == kind)

    def is_unknown(self, id: Any) -> Any:
        return self._is("unknown", id)

    def is_control(self, id: Any) -> Any:
        return self._is("control", id)

    def is_unused(self, id: Any) -> Any:
        return self._is("unused", id)

    def is_byte(self, id: Any) -> Any:
        return self._is("byte", id)

    def unk_id(self) -> int:
        return self._model.unknown if self._model else -1

    def bos_id(self) -> int:
        """-1 if the model has no such piece, as with `eos_id` and `pad_id`."""
        return self._model.role_ids.get("bos", -1) if self._model else -1

    def eos_id(self) -> int:
        return self._model.role_ids.get("eos", -1) if self._model else -1

    def pad_id(self) -> int:
        return self._model.role_ids.get("pad", -1) if self._model else -1

    # Other names

    piece_size = vocab_size = __len__ = get_piece_size
    __getitem__ = piece_to_id
    tokenize = encode
    detokenize = decode_ids = decode_pieces = decode
    decode_ids_as_proto = decode_pieces_as_proto = _giving("decode", "proto")
    encode_as_numpy = _giving("encode", "numpy")
    encode_as_proto = _giving("encode", "proto")
    encode_as_offset_mapping = _giving("encode", "offset_mapping")
    sample_encode_as_ids = _sampling("encode", int, "nbest_size", "alpha")
    sample_encode_as_pieces = _sampling("encode", str, "nbest_size", "alpha")
    sample_encode_as_numpy = _sampling("encode", "numpy", "nbest_size", "alpha")
    sample_encode_as_proto = _sampling("encode", "proto", "nbest_size", "alpha")
    nbest_encode_as_ids = _giving("nbest_encode", int, "nbest_size")
    nbest_encode_as_pieces = _giving("nbest_encode", str, "nbest_size")
    nbest_encode_as_numpy = _giving("nbest_encode", "numpy", "nbest_size")
    nbest_encode_as_proto = _giving("nbest_encode", "proto", "nbest_size")
    parallel_encode_as_ids = _giving("parallel_encode", int)
    parallel_encode_as_pieces = _giving("parallel_encode", str)
    parallel_encode_as_numpy = _giving("parallel_encode", "numpy")
    parallel_encode_as_proto = _giving("parallel_encode", "proto")


def _add_capitalized_names() -> None:
    single = ("from_", "serialized_", "piece_size", "vocab_size", "unk_", "bos_", "eos_", "pad_", "_")
    for name, method in list(vars(SentencePieceProcessor).items()):
        if not name.startswith(single):
            setattr(SentencePieceProcessor, name.title().replace("_", "").replace("Nbest", "NBest"), method)


_add_capitalized_names()
