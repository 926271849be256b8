"""What every tokenizer class offers, whichever way it finds its tokens."""

from __future__ import annotations

import operator
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from tomak._engine.added_tokens import AddedToken, Entry
from tomak._engine.options import STRATEGIES
from tomak._support import checks
from tomak._support.files import PathLike, as_path
from tomak._support.pickling import PICKLE_VERSION, check_pickle_version
from tomak._support.shortcut import Shortcuts, shortcut
from tomak.errors import InvalidValueError
from tomak.pretrained import _acceptance, _folder, _id_lists, _named_tokens, _uploading, saving
from tomak.pretrained._borrowed import BorrowedMethods
from tomak.pretrained._id_lists import Ids, plain
from tomak.pretrained._named_tokens import EXTRA_NAMES, USUAL_NAMES, TokenLike, checked_token, is_token
from tomak.pretrained._options import NO_LIMIT, Options, Request, log, resolve, warn_of_unknown
from tomak.pretrained._settings import SETTINGS
from tomak.pretrained.batch_encoding import BatchEncoding

if TYPE_CHECKING:
    from tomak.chat import AddedTokens, Chat

_MOST_REQUESTS = 256
_TEXT = -1  # stands for a text's ids where only the template matters
T = TypeVar("T", bound="PreTrainedTokenizerBase")
_CLEAN_UPS = [(" .", "."), (" ?", "?"), (" !", "!"), (" ,", ","), (" ' ", "'")] + [
    (f" {ending}", ending) for ending in ("n't", "'m", "'s", "'ve", "'re")
]


class PreTrainedTokenizerBase(BorrowedMethods, _acceptance.Accepted):
    """Turns texts into a model's inputs. Options belong to the call, so threads may share one.

    Each named token reads and writes as two attributes, such as `pad_token` and `pad_token_id`. Where transformers
    is in use, an instance passes `isinstance` for that library's base classes.
    """

    vocab_files_names: ClassVar[dict[str, str]] = {}
    clean_up_tokenization_spaces = False
    chat_template: str | dict[str, str] | None = None
    chat_control_tokens: list[str] | None = None
    trust_chat_content: bool | None = None  # True stands for a sanitize_control_tokens=False that was chosen
    response_template: Any = None
    is_fast = False
    model_input_names: list[str] = ["input_ids", "attention_mask"]  # noqa: RUF012 (each instance takes a copy)
    model_max_length = NO_LIMIT
    padding_side = "right"
    truncation_side = "right"
    pad_token_type_id = 0
    split_special_tokens = False
    _cached_options: tuple[object, dict[tuple[Any, ...], Options]] = (None, {})
    _cached_warning = False
    SPECIAL_TOKENS_ATTRIBUTES: ClassVar[list[str]] = USUAL_NAMES
    _named: dict[str, TokenLike | None]
    _extra: list[TokenLike]
    _shortcuts: Shortcuts

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)  # users' subclasses may name tokens before they call __init__
        vars(self).update(_named=dict.fromkeys(cls.SPECIAL_TOKENS_ATTRIBUTES), _extra=[], _shortcuts={})
        return self

    def __init__(self, **settings: Any) -> None:
        self.name_or_path = str(settings.pop("name_or_path", ""))
        self.model_input_names = list(self.model_input_names)
        named, extra = _named_tokens.take_tokens(settings, self._named)
        self._named, self._extra = self._named | named, extra or self._extra
        if "max_len" in settings:
            settings.setdefault("model_max_length", settings.pop("max_len"))
        for name, check in SETTINGS.items():
            if (value := settings.pop(name, None)) is not None:
                setattr(self, name, check(value, name))
        self.deprecation_warnings: dict[str, bool] = {}  # scripts for transformers write to it
        numbered = settings.pop("added_tokens_decoder", None)
        self.init_kwargs = settings  # keywords that mean nothing here are kept, and saved
        _named_tokens.add_stated_tokens(self, numbered)

    def __getattr__(self, name: str) -> Any:
        if (role := name.removesuffix("_id")) in vars(self).get("_named", ()):
            if (token := self._named[role]) is None:
                return None
            return str(token) if role == name else self.convert_tokens_to_ids(str(token))
        if (role := name.removesuffix("_ids")) in EXTRA_NAMES:
            tokens = list(map(str, self._extra))
            return tokens if role == name else self.convert_tokens_to_ids(tokens)
        if name == "backend":  # processors ask; it is no property, so that subclasses may use the name
            return "tokenizers" if self.is_fast else "custom"
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if (role := name.removesuffix("_id")) in self._named:
            token = value if role == name or value is None else self._known_token(value, name)
            name, value = "_named", self._named | {role: checks.optional(checked_token)(token, name)}
        elif (role := name.removesuffix("_ids")) in EXTRA_NAMES:
            given = checks.items(value or [], name)
            tokens = given if role == name else [self._known_token(id, name) for id in given]
            name, value = "_extra", [checked_token(token, f"each of {role}") for token in tokens]
        super().__setattr__(name, value)
        vars(self).pop("_cached_options", None)
        vars(self)["_shortcuts"] = {}

    def _counterparts(self) -> list[_acceptance.Place]:
        return _acceptance.FAST if type(self).is_fast else _acceptance.PYTHON

    def _known_token(self, id: Any, name: str) -> str:
        if (token := self._token_of(checks.count(id, name))) is None:
            raise InvalidValueError(f"{name} cannot be {id}: no token has that id. Use add_special_tokens to make one.")
        return token

    # What a subclass provides

    def _id_of(self, token: str) -> int | None:
        raise NotImplementedError

    def _token_of(self, id: int) -> str | None:
        raise NotImplementedError

    def _add_entries(self, entries: list[Entry]) -> int:
        raise NotImplementedError

    def get_vocab(self) -> dict[str, int]:
        raise NotImplementedError(f"{type(self).__name__} must define get_vocab(self)")

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        raise NotImplementedError

    def _encode(self, text: Any, pair: Any, options: Options, others: dict[str, Any] | None = None) -> BatchEncoding:
        raise NotImplementedError

    def _added_for_chats(self) -> AddedTokens:
        raise NotImplementedError

    def _encode_guarded(self, chats: list[Chat], batched: bool, options: Options) -> BatchEncoding:
        raise NotImplementedError

    def _prepare_shortcut(self, method: str) -> None:
        """Let the kernel answer further calls of a method, if it can."""

    # The vocabulary

    def get_added_vocab(self) -> dict[str, int]:
        return {token.content: id for id, token in self.added_tokens_decoder.items()}

    @property
    def added_tokens_encoder(self) -> dict[str, int]:
        return self.get_added_vocab()

    @shortcut
    def convert_tokens_to_ids(self, tokens: str | Iterable[str] | None) -> Any:
        """The id of a token, or the ids of several. A token that is not known gets the id of `unk_token`."""
        self._prepare_shortcut("convert_tokens_to_ids")
        if tokens is None:
            return None
        if not is_token(tokens):
            return [
                id
                if type(token) is str and (id := self._id_of(token)) is not None
                else self.convert_tokens_to_ids(token)
                for token in checks.items(tokens, "tokens")
            ]
        if (id := self._id_of(str(tokens))) is None and self.unk_token is not None:
            return self._id_of(self.unk_token)
        return id

    @shortcut
    def convert_ids_to_tokens(self, ids: int | Iterable[int], skip_special_tokens: bool = False) -> Any:
        self._prepare_shortcut("convert_ids_to_tokens")
        given = ids.tolist() if hasattr(ids, "tolist") else ids
        if isinstance(given, int):
            return self._token_of(given)
        skipped = set(self.all_special_ids) if skip_special_tokens else ()
        return [self._token_of(id) for id in map(operator.index, checks.items(given, "ids")) if id not in skipped]

    def add_tokens(self, new_tokens: TokenLike | Iterable[TokenLike], special_tokens: bool = False) -> int:
        """Add tokens that are matched whole in the text. Returns how many were new or changed."""
        tokens = [new_tokens] if is_token(new_tokens) else checks.items(new_tokens or [], "new_tokens")
        return self._add_entries([Entry.of(token, special=special_tokens) for token in tokens])

    # Special tokens

    def add_special_tokens(
        self,
        special_tokens_dict: Mapping[str, Any],
        replace_extra_special_tokens: bool = True,
        *,
        replace_additional_special_tokens: bool = True,
    ) -> int:
        """Name tokens, as in `{"pad_token": "[PAD]"}`, and add those that the vocabulary lacks."""
        named, extra, tokens = _named_tokens.read_special_tokens(special_tokens_dict, self._named)
        count = self.add_tokens(tokens, special_tokens=True)
        replace = extra and replace_extra_special_tokens and replace_additional_special_tokens
        self._named = self._named | named
        self._extra = list({str(token): token for token in (extra if replace else self._extra + extra)}.values())
        return count

    def sanitize_special_tokens(self) -> int:
        """Add the special tokens that are named but not yet matched in text."""
        added = self.get_added_vocab()
        missing = [token for token in self.all_special_tokens_extended if str(token) not in added]
        return self.add_tokens(missing, special_tokens=True)

    @property
    def special_tokens_map_extended(self) -> dict[str, TokenLike]:
        return {name: token for name, token in self._named.items() if token is not None}

    @property
    def special_tokens_map(self) -> dict[str, str]:
        return {name: str(token) for name, token in self.special_tokens_map_extended.items()}

    @property
    def all_special_tokens_extended(self) -> list[TokenLike]:
        tokens: dict[str, TokenLike] = {}
        for token in (*self.special_tokens_map_extended.values(), *self._extra):
            tokens.setdefault(str(token), token)
        return list(tokens.values())

    @property
    def all_special_tokens(self) -> list[str]:
        return list(map(str, self.all_special_tokens_extended))

    @property
    def all_special_ids(self) -> list[int]:
        return [self.convert_tokens_to_ids(token) for token in self.all_special_tokens]

    # Encoding

    def _options(self, request: tuple[Any, ...]) -> Options:
        """Checking a request costs more than encoding a short batch, so the result is kept until a setting changes."""
        (state, known), key = self._cached_options, (request, *self.model_input_names)
        if state is not (current := self._vocabulary_state()):
            _, known = vars(self)["_cached_options"] = current, {}
        try:
            return known[key]
        except KeyError:
            pass
        except TypeError:  # a value such as a tensor or a list
            return resolve(Request(*request), self)
        if len(known) > _MOST_REQUESTS:
            known.clear()
        options = known[key] = resolve(Request(*request), self)
        return options

    def _vocabulary_state(self) -> object:
        """The same object until the vocabulary changes."""
        return self

    def _special_token_ids(self) -> frozenset[int]:
        return frozenset(id for id, token in self.added_tokens_decoder.items() if token.special)

    def _warn_if_too_long(self, rows: Any, limit: int) -> None:
        if getattr(rows, "ndim", 0) == 2:
            rows = rows[:1]
        if not self._cached_warning and (length := max(map(len, rows), default=0)) > limit:
            self._cached_warning = True
            log.warning("A text has %d tokens, but the model takes %d at most. Pass truncation=True.", length, limit)

    @shortcut
    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        add_special_tokens: bool = True,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool = False,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_tensors: str | None = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_overflowing_tokens: bool = False,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_length: bool = False,
        verbose: bool = True,
        *,
        split_special_tokens: bool | None = None,
        truncation_side: str | None = None,
        **others: Any,
    ) -> BatchEncoding:
        """Encode a text, a pair, or a batch of either. The ids of `text_target` become `labels`."""
        request = (
            add_special_tokens, padding, truncation, max_length, stride, is_split_into_words, pad_to_multiple_of,
            padding_side, return_tensors, return_token_type_ids, return_attention_mask, return_overflowing_tokens,
            return_special_tokens_mask, return_offsets_mapping, return_length, verbose, split_special_tokens,
            truncation_side,
        )  # fmt: skip
        if text_target is None and not others:
            if type(text) is str or type(text) is list:
                self._prepare_shortcut("__call__")
            return self._encode(text, text_pair, self._options(request))

        others |= others.pop("tokenizer_kwargs", None) or {}
        target_length = others.pop("max_target_length", None)
        known = {name: others.pop(name) for name in Request._fields if name in others}
        whole = Request(*request)._replace(**known)
        if others.pop("sanitize_control_tokens", None):  # from the `apply_chat_template` of a processor
            if text_pair is not None or text_target is not None:
                raise InvalidValueError("sanitize_control_tokens is for rendered chats, not for pairs or targets.")
            warn_of_unknown(others, Request._fields)
            return self._encode_marked(text, self._options(whole))
        if text_target is None:
            return self._encode(text, text_pair, self._options(whole), others)
        self._check_targets()
        for_targets = whole._replace(max_length=target_length or whole.max_length)
        targets = self._encode(text_target, text_pair_target, self._options(for_targets), others)
        if text is None:
            return targets
        result = self._encode(text, text_pair, self._options(whole), others)
        result["labels"] = targets["input_ids"]
        return result

    @shortcut
    def encode(self, text: Any, text_pair: Any = None, add_special_tokens: bool = True, **options: Any) -> Any:
        """Only the `input_ids` of a call."""
        self._prepare_shortcut("encode")
        options["return_attention_mask"] = options["return_token_type_ids"] = False
        return self(text, text_pair, add_special_tokens=add_special_tokens, **options)["input_ids"]

    def encode_plus(
        self, text: Any, text_pair: Any = None, add_special_tokens: bool = True, **options: Any
    ) -> BatchEncoding:
        return self(text, text_pair, add_special_tokens=add_special_tokens, **options)

    def batch_encode_plus(
        self, batch_text_or_text_pairs: Any, add_special_tokens: bool = True, **options: Any
    ) -> BatchEncoding:
        return self(batch_text_or_text_pairs, add_special_tokens=add_special_tokens, **options)

    @contextmanager
    def as_target_tokenizer(self) -> Iterator[None]:
        """Targets are encoded like any text, so this only keeps older code running."""
        self._check_targets()
        yield

    def _check_targets(self) -> None:
        """Raise if targets would need other ids than any text gets."""

    # Decoding

    @shortcut
    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **others: Any,
    ) -> Any:
        """The text of an id or of some ids, or a list of texts for a batch."""
        self._prepare_shortcut("decode")
        known = ("skip_special_tokens", "clean_up_tokenization_spaces", "spaces_between_special_tokens")
        warn_of_unknown(others, known)
        ids = plain(token_ids["input_ids"] if isinstance(token_ids, Mapping) else token_ids)
        ids = [ids] if isinstance(ids, int) else checks.items(ids, "token_ids")
        batched = bool(ids) and isinstance(ids[0], list)
        texts = self._decode_rows(ids if batched else [ids], skip_special_tokens)
        clean_up = clean_up_tokenization_spaces
        if (self.clean_up_tokenization_spaces if clean_up is None else clean_up) and self._loses_spaces():
            texts = list(map(self.clean_up_tokenization, texts))
        return texts if batched else texts[0]

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **others: Any,
    ) -> list[str]:
        if not (rows := checks.items(plain(sequences), "sequences")):
            return []
        others["clean_up_tokenization_spaces"] = clean_up_tokenization_spaces
        texts = self.decode(rows, skip_special_tokens=skip_special_tokens, **others)
        return [texts] if isinstance(texts, str) else texts

    def _decode_rows(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        raise NotImplementedError

    def _loses_spaces(self) -> bool:
        """Whether decoding has to guess at spaces, so that a clean-up can help."""
        return True

    def clean_up_tokenization(self, text: str) -> str:
        """Take out the spaces before English punctuation and contractions."""
        for spaced, tight in _CLEAN_UPS:
            text = text.replace(spaced, tight)
        return text

    # The template

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        return [*token_ids_0, *(token_ids_1 or ())]

    def create_token_type_ids_from_sequences(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> Ids:
        first = len(self.build_inputs_with_special_tokens(token_ids_0))
        return [0] * first + [1] * (len(self.build_inputs_with_special_tokens(token_ids_0, token_ids_1)) - first)

    def get_special_tokens_mask(
        self, token_ids_0: Ids, token_ids_1: Ids | None = None, already_has_special_tokens: bool = False
    ) -> Ids:
        if not already_has_special_tokens:
            second = None if token_ids_1 is None else [_TEXT] * len(token_ids_1)
            return [
                int(id != _TEXT) for id in self.build_inputs_with_special_tokens([_TEXT] * len(token_ids_0), second)
            ]
        if token_ids_1 is not None:
            raise InvalidValueError("With already_has_special_tokens=True, pass the joined ids as token_ids_0 alone.")
        special = set(self.all_special_ids)
        return [int(id in special) for id in plain(token_ids_0)]

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return len(self.build_inputs_with_special_tokens([_TEXT], [_TEXT] if pair else None)) - 1 - bool(pair)

    @property
    def max_len_single_sentence(self) -> int:
        return self.model_max_length - self.num_special_tokens_to_add(pair=False)

    @property
    def max_len_sentences_pair(self) -> int:
        return self.model_max_length - self.num_special_tokens_to_add(pair=True)

    # Truncation

    def truncate_sequences(
        self,
        ids: Ids,
        pair_ids: Ids | None = None,
        num_tokens_to_remove: int = 0,
        truncation_strategy: str = "longest_first",
        stride: int = 0,
    ) -> tuple[Ids, Ids | None, Ids]:
        """The two sequences after the cut, and the ids that were cut off with `stride` more."""
        strategy = checks.one_of(*STRATEGIES, "do_not_truncate")(truncation_strategy, "truncation_strategy")
        if strategy == "do_not_truncate":
            return ids, pair_ids, []
        return _id_lists.truncated(ids, pair_ids, num_tokens_to_remove, strategy, stride, self.truncation_side)

    def prepare_for_model(
        self, ids: Ids, pair_ids: Ids | None = None, *, prepend_batch_axis: bool = False, **options: Any
    ) -> BatchEncoding:
        """Truncate ids, set them in the template and pad them. `options` are those of a call."""
        resolved = self._options(Request.of(options))
        row = _id_lists.finish_rows(self, [(plain(ids), plain(pair_ids))], resolved)[0]
        return BatchEncoding(row, None, resolved.tensors, prepend_batch_axis)

    # Padding

    def pad(
        self,
        encoded_inputs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: str | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Pad one example, a list of examples or a mapping of columns. This is what a collator calls."""
        return _id_lists.pad(
            self,
            encoded_inputs,
            padding,
            max_length,
            pad_to_multiple_of,
            padding_side,
            return_attention_mask,
            return_tensors,
            verbose,
        )

    # Chats

    @property
    def sanitize_control_tokens(self) -> bool | None:
        """What `apply_chat_template` does when it is not told. None guards the tokens that open and close turns."""
        # A pickle may hold a False under this name that nobody chose, so a chosen one is kept under another.
        return False if self.trust_chat_content else vars(self).get("sanitize_control_tokens") or None

    @sanitize_control_tokens.setter
    def sanitize_control_tokens(self, value: bool | None) -> None:
        value = checks.optional(checks.flag)(value, "sanitize_control_tokens")
        vars(self).update(sanitize_control_tokens=value, trust_chat_content=value is False or None)

    def get_chat_template(self, chat_template: str | None = None, tools: Any = None) -> str:
        """The template to use: the one given, the one that it names, or the tokenizer's own."""
        from tomak.chat import choose_template

        return choose_template(self.chat_template, chat_template, has_tools=tools is not None)

    def apply_chat_template(
        self,
        conversation: Any,
        tools: Sequence[Any] | None = None,
        documents: Sequence[Mapping[str, Any]] | None = None,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        tokenize: bool = True,
        sanitize_control_tokens: bool | None = None,
        padding: bool | str = False,
        truncation: bool | str = False,
        max_length: int | None = None,
        return_tensors: str | None = None,
        return_dict: bool = True,
        return_assistant_tokens_mask: bool = False,
        tokenizer_kwargs: dict[str, Any] | None = None,
        **variables: Any,
    ) -> Any:
        """Render a list of messages, or a batch of such lists, and encode the text. `variables` go to the template.

        `return_assistant_tokens_mask` adds `assistant_masks`, which is 1 for what the assistant says and for
        the token that ends its turn.

        The tokens that open and close turns stay text when they come from a user, a tool or a document.
        `sanitize_control_tokens=True` guards every control token in all that is given, and False guards none.

        `truncation="oldest_turns"` drops whole early exchanges until the chat fits `max_length`. The system message,
        the last exchange and the generation prompt always stay.
        """
        from tomak.pretrained._chats import apply_template

        request = {"add_special_tokens": False, "padding": padding, "truncation": truncation, "max_length": max_length}
        request |= {"return_tensors": return_tensors} | (tokenizer_kwargs or {})
        return apply_template(
            self, conversation, tools, documents, chat_template, add_generation_prompt, continue_final_message,
            tokenize, sanitize_control_tokens, return_dict, return_assistant_tokens_mask, variables, request,
        )  # fmt: skip

    # Loading and saving

    @classmethod
    def from_pretrained(cls: type[T], pretrained_model_name_or_path: PathLike, *inputs: Any, **options: Any) -> T:
        """Load from a folder or the Hub. No code from there is ever run.

        `revision`, `subfolder`, `token`, `cache_dir`, `local_files_only` and `force_download` say where to look.
        Other keywords override the saved settings.
        """
        return cls._from_folder(_folder.SavedTokenizer(pretrained_model_name_or_path, options), inputs)

    @classmethod
    def _from_folder(cls: type[T], folder: _folder.SavedTokenizer, inputs: Iterable[Any] = ()) -> T:
        return cls(*inputs, **folder.settings() | folder.files(cls.vocab_files_names) | folder.overrides)

    def saved_settings(self) -> dict[str, Any]:
        """The keywords that make this tokenizer again, given its vocabulary."""
        own = {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}
        extra = {"additional_special_tokens": self.extra_special_tokens} if self._extra else {}
        unusual = {k: v for k, v in self.special_tokens_map.items() if k not in self.SPECIAL_TOKENS_ATTRIBUTES}
        return self.init_kwargs | own | self.special_tokens_map | extra | {"extra_special_tokens": unusual}

    def _saved_form(self) -> tuple[str, dict[str, bytes]]:
        """The class to name in the configuration, and the files that hold the vocabulary."""
        raise NotImplementedError

    def save_pretrained(
        self,
        save_directory: PathLike,
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
        **others: Any,
    ) -> tuple[str, ...]:
        """Write a folder that `from_pretrained` reads, here and in transformers 4 and 5. Returns the files' paths.

        `push_to_hub` also uploads them, to `repo_id` or else under the folder's name, with that method's keywords.
        """
        warn_of_unknown(others, ["filename_prefix", "save_jinja_files", "repo_id", *_uploading.KEYWORDS])
        class_name, files = self._saved_form()
        settings = self.saved_settings() | {"tokenizer_class": class_name}
        files = files | self._source_files(settings)
        paths = saving.write(save_directory, filename_prefix, settings, self.added_tokens_decoder, files)
        if push_to_hub:
            folder, how = as_path(save_directory), {key: others[key] for key in _uploading.KEYWORDS if key in others}
            _uploading.upload(folder, paths, others.get("repo_id") or folder.resolve().name, **how)
        return paths

    def push_to_hub(
        self,
        repo_id: str,
        *,
        commit_message: str | None = None,
        commit_description: str | None = None,
        private: bool | None = None,
        token: bool | str | None = None,
        revision: str | None = None,
        create_pr: bool = False,
        max_shard_size: int | str | None = None,  # for weights; scripts pass it to tokenizers too
        tags: Iterable[str] | None = None,
    ) -> Any:
        """Upload what `save_pretrained` writes, making the repository and the branch if need be. Returns the commit."""
        with tempfile.TemporaryDirectory() as name:
            self.save_pretrained(name)
            paths = [str(path) for path in sorted(as_path(name).rglob("*")) if path.is_file()]
            return _uploading.upload(
                as_path(name), paths, repo_id, commit_message, commit_description, private, token, revision, create_pr,
                tags,
            )  # fmt: skip

    def __getstate__(self) -> dict[str, Any]:
        held = vars(self).copy()  # other threads may be adding caches
        state = {name: value for name, value in held.items() if not name.startswith(("_cached", "_shortcuts"))}
        return state | {"_version": PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state["_version"])
        vars(self).update(state)
        del self._version

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        names = ("name_or_path", "vocab_size", "model_max_length", "padding_side", "special_tokens_map")
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"
