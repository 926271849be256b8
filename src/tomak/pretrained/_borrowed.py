"""The rarer methods of transformers' tokenizers. Most run that library's own code on our object, and so need it."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from tomak._engine.added_tokens import AddedToken, Entry
from tomak._support import checks
from tomak.errors import InvalidValueError
from tomak.pretrained import _bridge, _id_lists
from tomak.pretrained._named_tokens import is_token
from tomak.pretrained._options import Options
from tomak.pretrained.batch_encoding import BatchEncoding


def _theirs(method: str, owner: str = "PreTrainedTokenizerBase") -> Any:
    library = _bridge.imported("transformers", method)
    if (found := getattr(getattr(library, owner), method, None)) is None:
        raise InvalidValueError(f"transformers {library.__version__} has no {method}. Upgrade that package.")
    return found


class _ForTheirStream:
    """Our tokenizer with a backend from `tokenizers`, since that library's DecodeStream takes no other."""

    def __init__(self, tokenizer: Any) -> None:
        self._ours = tokenizer

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_ours"), name)

    @property
    def backend_tokenizer(self) -> Any:
        ours, state = self._ours, self._ours._vocabulary_state()
        if (known := vars(ours).get("_cached_foreign")) is None or known[0] is not state:
            known = vars(ours)["_cached_foreign"] = state, _bridge.foreign_like(ours.backend_tokenizer)
        return known[1]


class BorrowedMethods:
    """What code may call on an object once it has passed for a tokenizer of transformers."""

    pretrained_vocab_files_map: ClassVar[dict[str, dict[str, str]]] = {}
    slow_tokenizer_class: Any = None
    model: Any = None
    _auto_class: ClassVar[str | None] = None
    is_fast: bool
    init_kwargs: dict[str, Any]

    # Chats

    def parse_response(self, response: Any, schema: Any = None, **options: Any) -> Any:
        """The message in a generated text or its ids, by `response_template`. Pass the prompt as `prefix`."""
        return _theirs("parse_response")(_ForTheirStream(self), response, schema, **options)

    def get_response_parser(self, response_template: Any = None, **options: Any) -> Any:
        """Like `parse_response`, for a reply that is still being generated."""
        return _theirs("get_response_parser")(_ForTheirStream(self), response_template, **options)

    def encode_message_with_chat_template(
        self, message: Mapping[str, Any], conversation_history: Any = None, **options: Any
    ) -> Any:
        """The ids that one more message adds to a chat."""
        return _theirs("encode_message_with_chat_template")(self, message, conversation_history, **options)

    # Processors and response parsers guard control tokens in their own way, through these.

    def _get_control_tokens(self, *args: Any) -> Any:
        return _theirs("_get_control_tokens")(self, *args)

    def _mark_chat_inputs(self, *args: Any) -> Any:
        return _theirs("_mark_chat_inputs")(self, *args)

    def _encode_without_added_tokens(self, text: str) -> Any:
        owner = "PreTrainedTokenizerFast" if self.is_fast else "PreTrainedTokenizerBase"
        return _theirs("_encode_without_added_tokens", owner)(self, text)

    def _encode_marked(self: Any, text: Any, options: Options) -> BatchEncoding:
        """Encode chats that a processor rendered, after `_mark_chat_inputs` marked what must stay text."""
        encode = _bridge.imported("transformers.utils.chat_template_utils", "A marked chat").encode_marked_chat
        texts = [text] if isinstance(text, str) else checks.items(text, "text")
        rows = [(encode(self, checks.text(each, "each text")), None) for each in texts]
        return _id_lists.gather(self, rows, not isinstance(text, str), options)

    # The pipeline

    def update_post_processor(self: Any) -> None:
        """Put the present `bos_token` and `eos_token` into the template, where it has such tokens."""
        self.add_bos_token = self.add_bos_token  # the setter renews both ends

    def set_truncation_and_padding(self, *args: Any, **options: Any) -> None:
        """Set both on `backend_tokenizer`. As in transformers, a call of this tokenizer follows its own keywords."""
        _theirs("set_truncation_and_padding", "PreTrainedTokenizerFast")(self, *args, **options)

    # Loading and saving

    @property
    def can_save_slow_tokenizer(self: Any) -> bool:
        """False where that would take a SentencePiece `.model`, which `save_vocabulary` does not write."""
        return not self.vocab_files_names.get("vocab_file", "").endswith(".model")

    @classmethod
    def convert_to_native_format(cls, **keywords: Any) -> dict[str, Any]:
        """The constructors here read the files themselves, so their keywords need no conversion."""
        return keywords

    @classmethod
    def convert_added_tokens(cls, obj: Any, save: bool = False, add_type_field: bool = True) -> Any:
        """Turn the AddedTokens of a configuration from JSON into objects, or back with `save`."""
        if isinstance(obj, dict):
            if obj.get("__type") == "AddedToken":
                return AddedToken(**{name: value for name, value in obj.items() if name != "__type"})
            return {name: cls.convert_added_tokens(value, save, add_type_field) for name, value in obj.items()}
        if isinstance(obj, list | tuple):
            return [cls.convert_added_tokens(value, save, add_type_field) for value in obj]
        if not save or isinstance(obj, str) or not is_token(obj):
            return obj
        fields = Entry.of(obj).to_token().__getstate__()
        if add_type_field:
            return fields | {"__type": "AddedToken"}
        return {name: value for name, value in fields.items() if name != "special"}

    def save_chat_templates(
        self, save_directory: Any, tokenizer_config: dict[str, Any], filename_prefix: str | None, save_jinja_files: bool
    ) -> Any:
        return _theirs("save_chat_templates")(self, save_directory, tokenizer_config, filename_prefix, save_jinja_files)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoTokenizer") -> None:
        """Have `save_pretrained` also write the source of this subclass, for `trust_remote_code` in transformers."""
        _theirs("register_for_auto_class").__func__(cls, auto_class)

    def _source_files(self, settings: dict[str, Any]) -> dict[str, bytes]:
        """The files that define a registered class. Its `auto_map` goes into `settings`."""
        if self._auto_class is None:
            return {}
        save = _bridge.imported("transformers.dynamic_module_utils", "register_for_auto_class").custom_object_save
        with tempfile.TemporaryDirectory() as folder:
            return {Path(path).name: Path(path).read_bytes() for path in save(self, folder, settings) or ()}

    def _set_processor_class(self, processor_class: str) -> None:
        self.init_kwargs = self.init_kwargs | {"processor_class": processor_class}
