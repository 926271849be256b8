"""What every tokenizer class offers, whichever way it finds its tokens."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from tomak._support import checks
from tomak._support.files import PathLike
from tomak._support.pickling import PICKLE_VERSION, check_pickle_version
from tomak.errors import InvalidValueError
from tomak.pretrained import _folder, saving
from tomak.pretrained._batch_encoding import BatchEncoding
from tomak.pretrained._chat_methods import ChatMethods
from tomak.pretrained._id_lists import plain
from tomak.pretrained._options import Request, warn_of_unknown
from tomak.pretrained._settings import SETTINGS

T = TypeVar("T", bound="PreTrainedTokenizerBase")
_CLEAN_UPS = [(" .", "."), (" ?", "?"), (" !", "!"), (" ,", ","), (" ' ", "'")] + [
    (f" {ending}", ending) for ending in ("n't", "'m", "'s", "'ve", "'re")
]


class PreTrainedTokenizerBase(ChatMethods):
    """Turns texts into a model's inputs. Options belong to the call, so threads may share one."""

    vocab_files_names: ClassVar[dict[str, str]] = {}
    clean_up_tokenization_spaces = False

    def __init__(self, **settings: Any) -> None:
        self.name_or_path = str(settings.pop("name_or_path", ""))
        self.model_input_names = list(self.model_input_names)
        self._take_named_tokens(settings)
        if "max_len" in settings:
            settings.setdefault("model_max_length", settings.pop("max_len"))
        for name, check in SETTINGS.items():
            if (value := settings.pop(name, None)) is not None:
                setattr(self, name, check(value, name))
        self.deprecation_warnings: dict[str, bool] = {}  # scripts for transformers write to it
        numbered = settings.pop("added_tokens_decoder", None)
        self.init_kwargs = settings  # keywords that mean nothing here are kept, and saved
        self._add_stated_tokens(numbered)

    # Encoding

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
            return self._encode(text, text_pair, self._options(request))

        others |= others.pop("tokenizer_kwargs", None) or {}
        target_length = others.pop("max_target_length", None)
        known = {name: others.pop(name) for name in Request._fields if name in others}
        whole = Request(*request)._replace(**known)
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

    def encode(self, text: Any, text_pair: Any = None, add_special_tokens: bool = True, **options: Any) -> Any:
        """Only the `input_ids` of a call."""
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

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **others: Any,
    ) -> Any:
        """The text of an id or of some ids, or a list of texts for a batch."""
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
        """Write a folder that `from_pretrained` reads, here and in transformers 4 and 5. Returns the files' paths."""
        warn_of_unknown(others, ["filename_prefix", "save_jinja_files"])
        if push_to_hub:
            raise InvalidValueError("tomak does not upload. Save the folder, then call huggingface_hub.upload_folder.")
        class_name, files = self._saved_form()
        settings = self.saved_settings() | {"tokenizer_class": class_name}
        return saving.write(save_directory, filename_prefix, settings, self.added_tokens_decoder, files)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if not name.startswith("_cached")}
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
