"""The tokenizer class that runs on the engine."""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from tomak import pre_tokenizers
from tomak._engine.added_tokens import AddedToken, Entry
from tomak._engine.results import EncodedBatch
from tomak._support import checks
from tomak._support.files import PathLike
from tomak._support.shortcut import shortcut
from tomak.decoders import Decoder
from tomak.errors import InvalidValueError, MissingFileError
from tomak.models import BPE, WordPiece
from tomak.pretrained import _bridge, _edges, _keywords, _results
from tomak.pretrained._base import PreTrainedTokenizerBase
from tomak.pretrained._folder import SavedTokenizer
from tomak.pretrained._id_lists import Ids
from tomak.pretrained._inputs import read_inputs
from tomak.pretrained._named_tokens import TokenLike
from tomak.pretrained._options import Options, Request, warn_of_unknown
from tomak.pretrained._shortcuts import HOOKS, ForgetShortcuts, quick_call
from tomak.pretrained.batch_encoding import BatchEncoding
from tomak.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tomak.chat import AddedTokens, Chat

T = TypeVar("T", bound="PreTrainedTokenizerFast")
_MOST_VARIANTS = 4
_OWN_PIPELINE = {"tokenizer_file", "tokenizer_object"}
_EDGE_SETTINGS = ("add_prefix_space", "add_bos_token", "add_eos_token")


def _own_copy(tokenizer: Any) -> Tokenizer:
    inner = getattr(tokenizer, "_tokenizer", tokenizer)  # as the ready-made implementations hold it
    if isinstance(inner, Tokenizer):
        return copy.deepcopy(inner)
    if hasattr(inner, "to_str"):
        return _bridge.engine_like(inner)
    raise checks.wrong_type(tokenizer, "tokenizer_object", "a Tokenizer")


class PreTrainedTokenizerFast(PreTrainedTokenizerBase):
    """Wraps a copy of `tokenizer_object`, or the tokenizer.json at `tokenizer_file`, and runs it as written.

    The class of a family can also build its pipeline from `vocab` and `merges`, as tables or as paths.
    """

    is_fast = True
    _defaults: ClassVar[Mapping[str, Any]] = {}
    # A family heeds the keywords that its class in transformers does. This class stands in for all other families.
    _heeded: ClassVar[frozenset[str]] = _keywords.ALL
    _pipeline_tokens: ClassVar[tuple[str, ...]] = ()  # the named tokens that a family's pipeline is made with
    _optional_files: ClassVar[tuple[str, ...]] = ()  # those of `vocab_files_names` that hold no vocabulary
    _settings_choose_ends = False  # whether a saved `add_bos_token` or `add_eos_token` wins over a saved template
    # Under a family's name, transformers 5 builds its own pipeline in place of the saved one. So only a family that
    # has behaviour of its own is saved under its name.
    _saved_as = "PreTrainedTokenizerFast"
    _tokenizer: Tokenizer

    def __init__(
        self,
        vocab: Any = None,
        merges: Any = None,
        *,
        tokenizer_object: Any = None,
        tokenizer_file: PathLike | None = None,
        vocab_file: PathLike | None = None,
        merges_file: PathLike | None = None,
        post_processor: Any = None,
        _saved: Any = (),  # the keywords that come from a configuration, not from the caller
        **given: Any,
    ) -> None:
        settings = {**self._defaults, **given}
        for name, usual in self._defaults.items():  # a bare str says nothing of the flags, so the family's stand
            if isinstance(usual, AddedToken) and settings[name] == usual.content:
                settings[name] = usual
        if "_backend" in given:
            backend = settings.pop("_backend")
        elif tokenizer_object is not None:
            backend = _own_copy(tokenizer_object)
        elif tokenizer_file is not None:
            backend = Tokenizer.from_file(tokenizer_file)
        elif vocab is None and vocab_file is None:
            raise InvalidValueError(
                f"{type(self).__name__} needs a vocabulary. Pass tokenizer_object= or tokenizer_file=, "
                "or call from_pretrained."
            )
        else:
            backend = self._build(vocab_file or vocab, merges_file or merges, settings)
        if post_processor is not None:
            backend.post_processor = post_processor
        if backend.post_processor is None:  # without one, `sequence_ids` would count padding as text
            backend.post_processor = _edges.between(backend, None, None)
        self._tokenizer = backend
        self._adapt(settings)
        for name, value in given.items():
            if value is not None and self._heeds(name):
                (_keywords.check_saved if name in _saved else _keywords.obey)(backend, name, value)
        edges = {name: settings.pop(name, None) for name in _EDGE_SETTINGS}
        super().__init__(**_implied_settings(backend) | settings)
        for name, value in edges.items():
            if value is not None:
                setattr(self, name, value)
        self._finish()

    @classmethod
    def _heeds(cls, keyword: str) -> bool:
        """A keyword that a user's subclass takes is its own affair."""
        return keyword in cls._heeded and keyword not in inspect.signature(cls.__init__).parameters

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _keywords.LANGUAGES and value is not None and self._heeds(name) and not hasattr(type(self), name):
            _keywords.obey(self._tokenizer, name, value)
        super().__setattr__(name, value)

    def _build(self, vocab: Any, merges: Any, settings: dict[str, Any]) -> Tokenizer:
        """A family's pipeline around a bare vocabulary."""
        raise InvalidValueError(
            "A bare vocabulary does not say how to split text. Use the class of its family, such as BertTokenizer."
        )

    def _adapt(self, settings: dict[str, Any]) -> None:
        """Apply a family's own keywords to the pipeline."""

    def _finish(self) -> None:
        """Apply those of a family's keywords that need its added tokens."""

    @classmethod
    def _from_folder(cls: type[T], folder: SavedTokenizer, inputs: Iterable[Any] = ()) -> T:
        given = folder.overrides
        if (settings := folder.whole_model()) is not None:
            settings["_saved"] = settings.keys() - given.keys()
            return cls(*inputs, **settings | given)
        settings = folder.settings()
        if "fix_mistral_regex" in settings | given and not folder.may_be_mistral():
            given = given | {"fix_mistral_regex": None}  # another model's pattern is the one that it was trained with
        settings |= folder.files({name: cls.vocab_files_names[name] for name in cls._optional_files})
        settings["_saved"] = settings.keys() - given.keys()
        own_vocabulary = any(given.get(name) is not None for name in ("vocab", "vocab_file"))
        path = given.get("tokenizer_file") or (None if own_vocabulary else folder.tokenizer_file)
        if path is None:
            needed = {key: name for key, name in cls.vocab_files_names.items() if key not in cls._optional_files}
            files = folder.files(needed)
            files |= {f"{name}_file": None for name in ("vocab", "merges") if given.get(name) is not None}
            if not own_vocabulary and (not files or None in files.values()):
                others = " and ".join(needed.values())
                raise MissingFileError(
                    f"{folder.source} has no vocabulary: no tokenizer.json{others and ', nor '}{others}."
                )
            return cls(*inputs, **settings | files | given)
        # The file has the last word on its edges, except that transformers sets a plain ByteLevel's prefix space.
        overruled = _EDGE_SETTINGS[:1] if cls._settings_choose_ends else _EDGE_SETTINGS
        stated = {name: settings.pop(name, None) for name in overruled}["add_prefix_space"]
        # A user's own __init__ may expect the path. Ours take the pipeline that the folder has already read.
        is_read = cls.__init__ is PreTrainedTokenizerFast.__init__ and not given.keys() & _OWN_PIPELINE
        source = {"_backend": folder.backend} if is_read else {"tokenizer_file": path}
        tokenizer = cls(*inputs, **settings | given | source)
        backend, usual = tokenizer._tokenizer, {**cls._defaults, **settings}
        plain_bytes = isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel)
        if plain_bytes and stated is not None and "add_prefix_space" not in given:
            tokenizer.add_prefix_space = stated
        if renamed := {str(usual[name]): str(given[name]) for name in cls._pipeline_tokens if given.get(name)}:
            _edges.renumber(backend.post_processor, backend, renamed)
            if isinstance(model := backend.model, WordPiece):
                model.unk_token = renamed.get(model.unk_token, model.unk_token)
        return tokenizer

    # The pipeline

    @property
    def backend_tokenizer(self) -> Tokenizer:
        return self._tokenizer

    @property
    def decoder(self) -> Decoder | None:
        return self._tokenizer.decoder

    @property
    def add_prefix_space(self) -> bool:
        """Whether the first word of a text is read as if a space came before it."""
        return _edges.has_prefix_space(self._tokenizer)

    @add_prefix_space.setter
    def add_prefix_space(self, value: bool) -> None:
        _edges.set_prefix_space(self._tokenizer, checks.flag(value, "add_prefix_space"), self.init_kwargs.get("legacy"))

    @property
    def add_bos_token(self) -> bool:
        return self._ends()[0] is not None

    @add_bos_token.setter
    def add_bos_token(self, value: bool) -> None:
        self._set_ends(checks.flag(value, "add_bos_token"), self.add_eos_token)

    @property
    def add_eos_token(self) -> bool:
        return self._ends()[1] is not None

    @add_eos_token.setter
    def add_eos_token(self, value: bool) -> None:
        self._set_ends(self.add_bos_token, checks.flag(value, "add_eos_token"))

    def update_post_processor(self) -> None:
        """Put the present `bos_token` and `eos_token` into the template, in place of those that it has."""
        self._set_ends(self.add_bos_token, self.add_eos_token)

    def _variant(self, key: Hashable, change: Callable[[Tokenizer], None]) -> Tokenizer:
        """A changed copy of the pipeline, which is kept until the pipeline itself changes."""
        program, known = self._tokenizer.program, vars(self).get("_cached_variants")
        variants: dict[Hashable, Tokenizer] = known[1] if known is not None and known[0] is program else {}
        if (variant := variants.get(key)) is None:
            change(variant := copy.copy(self._tokenizer))
            vars(self)["_cached_variants"] = program, dict([*variants.items(), (key, variant)][-_MOST_VARIANTS:])
        return variant

    def _ends(self) -> tuple[str | None, str | None]:
        """The template's first and last token, if they are a BOS and an EOS, or were until another got that name."""

        def end(outermost_first: list[str], named: str | None, other_role: str | None) -> str | None:
            match outermost_first:
                case [token, *_] if token == named:
                    return token
                case [token] if named is not None or token != other_role:
                    return token
            return None

        before, after = _edges.ends(self._tokenizer)
        return end(before, self.bos_token, self.cls_token), end(after[::-1], self.eos_token, self.sep_token)

    def _set_ends(self, bos: bool, eos: bool) -> None:
        old = self._ends()
        new = (self.bos_token or old[0]) if bos else None, (self.eos_token or old[1]) if eos else None
        if new != old:
            self._tokenizer.post_processor = _edges.between(self._tokenizer, *new)

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        return [id for id, _ in _edges.fill_template(self._tokenizer, token_ids_0, token_ids_1)]

    def create_token_type_ids_from_sequences(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        return [type_id for _, type_id in _edges.fill_template(self._tokenizer, token_ids_0, token_ids_1)]

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return self._tokenizer.num_special_tokens_to_add(pair)

    # The vocabulary

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    @property
    def vocab_size(self) -> int:
        """The size without added tokens; `len(tokenizer)` counts them too."""
        return self._tokenizer.get_vocab_size(with_added_tokens=False)

    def get_vocab(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    @property
    def vocab(self) -> dict[str, int]:
        """Like `get_vocab()`, but the same dict until the tokenizer changes, so it is cheap in a loop."""
        compiled = self._tokenizer.program
        if (known := vars(self).get("_cached_vocab")) is None or known[0] is not compiled:
            known = vars(self)["_cached_vocab"] = compiled, self.get_vocab()
        return known[1]

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        return self._tokenizer.get_added_tokens_decoder()

    def _id_of(self, token: str) -> int | None:
        return self._tokenizer.token_to_id(token)

    def _token_of(self, id: int) -> str | None:
        return self._tokenizer.id_to_token(id)

    _convert_id_to_token = _token_of  # `generate(stop_strings=...)` calls it by this name

    def _add_entries(self, entries: list[Entry]) -> int:
        return self._tokenizer.add_entries(entries)

    def _vocabulary_state(self) -> object:
        return self._tokenizer.program

    # Encoding and decoding

    def _prepare_shortcut(self, method: str) -> None:
        if method in (shortcuts := self._shortcuts):
            return
        usual, quick = PreTrainedTokenizerFast, None
        if all(getattr(type(self), hook) is getattr(usual, hook) and hook not in vars(self) for hook in HOOKS[method]):
            self._tokenizer.add_watch(vars(self).setdefault("_cached_watch", ForgetShortcuts(self)))
            quick = quick_call(self, method)
        shortcuts[method] = quick

    def _encode(self, text: Any, pair: Any, options: Options, others: dict[str, Any] | None = None) -> BatchEncoding:
        if others:
            _keywords.refuse_in_a_call(others)
            warn_of_unknown(others, (*Request._fields, "text", "text_pair", "text_target"))
        if options.engine.pre_split and _edges.glues_words(self._tokenizer):
            warnings.warn(
                "Each word will be encoded as if it went on from the last. Load this tokenizer with "
                "add_prefix_space=True to use is_split_into_words.",
                stacklevel=3,
            )
        inputs = read_inputs(text, pair, options.engine.pre_split)
        return self._gather(_results.run(self._tokenizer.program, inputs, options), inputs.batched, options)

    def _gather(self, rows: EncodedBatch, batched: bool, options: Options) -> BatchEncoding:
        result = _results.gather(rows, batched, options)
        if options.warn_above is not None:
            ids = result.data["input_ids"]
            self._warn_if_too_long(ids if batched or options.tensors or options.overflow else [ids], options.warn_above)
        return result

    def _added_for_chats(self) -> AddedTokens:
        from tomak.chat import added_tokens_of

        return added_tokens_of(self._tokenizer)

    def _encode_guarded(self, chats: list[Chat], batched: bool, options: Options) -> BatchEncoding:
        from tomak.chat import encode_chats

        return self._gather(encode_chats(self._tokenizer, chats, options.engine), batched, options)

    def _check_targets(self) -> None:
        source, target = self.init_kwargs.get("src_lang"), self.init_kwargs.get("tgt_lang")
        if target not in (None, source) and self._heeds("tgt_lang"):
            raise _keywords.refusal("tgt_lang", target, saved=True)

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        options.setdefault("verbose", False)
        return self(text, pair, add_special_tokens=add_special_tokens, **options).tokens()

    @shortcut
    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        self._prepare_shortcut("convert_tokens_to_string")
        return " ".join(tokens) if self.decoder is None else self.decoder.decode(tokens)

    def _decode_rows(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        return self._tokenizer.decode_batch(rows, skip_special_tokens)

    def _loses_spaces(self) -> bool:
        insists = self.init_kwargs.get("clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output")
        return bool(insists) or not isinstance(self._tokenizer.model, BPE)

    # Other forms

    def saved_settings(self) -> dict[str, Any]:
        # A token that is not set is saved as null, or the class that loads it might fall back on its default.
        settings = dict.fromkeys(self.SPECIAL_TOKENS_ATTRIBUTES) | super().saved_settings()
        if isinstance(self._tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
            settings["add_prefix_space"] = self.add_prefix_space  # or transformers 4 turns it off
        return settings

    def _saved_form(self) -> tuple[str, dict[str, bytes]]:
        return self._saved_as, {"tokenizer.json": self._tokenizer.to_str(pretty=True).encode()} | self._more_files()

    def _more_files(self) -> dict[str, bytes]:
        return {}

    def save_vocabulary(self, save_directory: PathLike, filename_prefix: str | None = None) -> tuple[str, ...]:
        """Write the model's own files, such as vocab.txt."""
        model: Any = self._tokenizer.model
        return tuple(model.save(save_directory, filename_prefix))

    def to_transformers(self) -> Any:
        """A real `transformers` tokenizer with these settings, on a copy of this engine."""
        return _bridge.to_transformers(self._tokenizer, self.saved_settings(), self.name_or_path)

    def train_new_from_iterator(
        self: T,
        text_iterator: Iterable[str | Iterable[str]],
        vocab_size: int,
        length: int | None = None,
        new_special_tokens: Iterable[TokenLike] | None = None,
        special_tokens_map: Mapping[str, str] | None = None,
        **trainer_options: Any,
    ) -> T:
        """A tokenizer with this pipeline and a new vocabulary. `special_tokens_map` renames special tokens."""
        from tomak.pretrained._retraining import retrained

        more, renamed = checks.items(new_special_tokens or [], "new_special_tokens"), dict(special_tokens_map or {})
        tokenizer = copy.copy(self)
        tokenizer._tokenizer = retrained(
            self._tokenizer, text_iterator, vocab_size, length, more, renamed, trainer_options
        )
        tokenizer.init_kwargs, tokenizer.model_input_names = dict(self.init_kwargs), list(self.model_input_names)
        for name, token in self.special_tokens_map.items():
            setattr(tokenizer, name, renamed.get(token, token))
        tokenizer.extra_special_tokens = [renamed.get(token, token) for token in self.extra_special_tokens] + more
        tokenizer.sanitize_special_tokens()
        return tokenizer


BloomTokenizerFast = PreTrainedTokenizerFast


def _implied_settings(backend: Tokenizer) -> dict[str, Any]:
    """A pipeline's own truncation and padding do not apply to calls, but they say how the model likes them."""
    settings: dict[str, Any] = {"split_special_tokens": backend.encode_special_tokens}
    pipeline = backend.to_pipeline()
    if cut := pipeline.truncation:
        settings["truncation_side"] = cut.direction
    if pad := pipeline.padding:
        settings |= {"pad_token": pad.pad_token, "pad_token_type_id": pad.pad_type_id, "padding_side": pad.direction}
    return settings
