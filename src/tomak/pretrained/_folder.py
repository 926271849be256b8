"""The files beside a vocabulary: tokenizer_config.json and its kin."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from tomak._engine.added_tokens import FLAGS, AddedToken
from tomak._formats import FILE_NAMES
from tomak._formats.hub import CONFIG, TEMPLATE, Repository
from tomak._support import checks
from tomak._support.files import PathLike, as_path, read_json, read_text, reading
from tomak.errors import FormatError, InvalidValueError
from tomak.pretrained._named_tokens import EXTRA_NAMES, USUAL_NAMES, take_tokens
from tomak.pretrained._options import warn_of_unknown
from tomak.pretrained._settings import SETTINGS
from tomak.tokenizer import Tokenizer

_PLACES = Repository._fields[1:]
# Keywords for transformers' own ways of loading.
_IGNORED = ("use_fast", "trust_remote_code", "from_slow", "backend", "config", "proxies", "resume_download")
_OFTEN_SET = ("model_max_length", "padding_side", "truncation_side", "add_prefix_space", "do_lower_case")
# A configuration's word on these is stale or unsafe: they are paths on the author's machine, or code to import.
_NOT_SETTINGS = {
    *_IGNORED,
    *("tokenizer_class", "auto_map", "name_or_path", "init_inputs", "is_local", "local_files_only"),
    *("vocab", "merges", "tokenizer_object", "post_processor", "self", "_saved", "_backend", "fast_tokenizer_files"),
}
_TRANSFORMERS_VERSION = (5, 27, 1)  # the one that we follow, for repositories that have a file for each version
_MISTRAL_TYPES = ("mistral", "ministral", "pixtral", "voxtral")
_TEKKEN = "tekken.json"


class SavedTokenizer:
    """A saved tokenizer, with the keywords that its user gave."""

    def __init__(self, source: PathLike, keywords: Mapping[str, Any]) -> None:
        given = {name: value for name, value in keywords.items() if name not in _IGNORED and name[0] != "_"}
        if "use_auth_token" in given:
            given.setdefault("token", given.pop("use_auth_token"))
        warn_of_unknown(given, _PLACES + _OFTEN_SET, only_near_misses=True)
        self.source = source
        self.file = path if (path := as_path(source)).is_file() else None
        places = {name: given.pop(name) for name in _PLACES if name in given}
        self.repository = Repository(source, **places).with_gguf_file()
        self.gguf_file = self.repository.gguf_file
        self.overrides = given

    def find(self, name: str) -> Path | None:
        """A file that was given in place of a folder stands for the one with its suffix."""
        if self.file:
            is_vocabulary = name.startswith(("tokenizer.", "vocab.")) or name.endswith(".model")
            return self.file if is_vocabulary and Path(name).suffix == self.file.suffix else None
        return self.repository.find(name)

    def files(self, names: Mapping[str, str]) -> dict[str, str | None]:
        return {keyword: str(path) if (path := self.find(name)) else None for keyword, name in names.items()}

    def read(self, name: str) -> dict[str, Any]:
        if (path := self.find(name)) is None:
            return {}
        content = read_json(path)
        if not isinstance(content, dict):
            raise FormatError(f"{path} must hold a JSON object, not {content!r:.40}")
        return content

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.read(CONFIG)

    @cached_property
    def model_config(self) -> dict[str, Any]:
        return self.read("config.json")

    def declared_class(self) -> str | None:
        name = self.config.get("tokenizer_class") or self.model_config.get("tokenizer_class")
        return str(name).strip() if name else None

    def model_type(self) -> str | None:
        """Of an encoder and a decoder that were joined, that of the encoder."""
        model = self.model_config
        if model.get("model_type") == "encoder-decoder" and isinstance(model.get("encoder"), dict):
            model = model["encoder"]
        return str(name) if (name := model.get("model_type")) else None

    def may_be_mistral(self) -> bool:
        return (self.model_type() or "mistral").startswith(_MISTRAL_TYPES)

    @cached_property
    def tokenizer_file(self) -> Path | None:
        """tokenizer.json, or the newest that suits us of those that `fast_tokenizer_files` lists."""
        with reading(f"{self.source}: {CONFIG}"):
            listed = checks.items(self.config.get("fast_tokenizer_files") or [], "fast_tokenizer_files")
        matches = (re.fullmatch(r"tokenizer\.([0-9]{1,9}(?:\.[0-9]{1,9})*)\.json", str(name)) for name in listed)
        versions = {tuple(map(int, match[1].split("."))): match[0] for match in matches if match}
        suitable = [version for version in versions if version <= _TRANSFORMERS_VERSION]
        return self.repository.get(versions[max(suitable)]) if suitable else self.find("tokenizer.json")

    @cached_property
    def backend(self) -> Tokenizer | None:
        """What `tokenizer_file` holds. Choosing a class may need it, so it is read once for both."""
        return None if self.tokenizer_file is None else Tokenizer.from_file(self.tokenizer_file)

    def whole_model_file(self) -> str | None:
        """The name of the GGUF file or the tekken.json that is meant. Each holds settings as well as a pipeline."""
        if self.gguf_file:
            return as_path(self.gguf_file).as_posix()
        if self.file:
            return self.file.name if self.file.name.lower().endswith((".gguf", _TEKKEN)) else None
        if self.tokenizer_file or any(self.find(name) for name in FILE_NAMES if name != _TEKKEN):
            return None
        if self.find(_TEKKEN):
            return _TEKKEN
        names = [path.name for path in Path(self.source, self.repository.subfolder or "").glob("*.gguf")]
        if len(names) > 1:
            raise InvalidValueError(f"{self.source} has several GGUF files. Pass one as gguf_file: {sorted(names)}.")
        return names[0] if names else None

    def whole_model(self) -> dict[str, Any] | None:
        """What `whole_model_file` holds, as keywords for a constructor."""
        if (name := self.whole_model_file()) is None:
            return None
        is_tekken = name.lower().endswith(_TEKKEN) and not self.gguf_file
        reader = import_module(f"tomak._formats.{'tekken' if is_tekken else 'gguf'}")
        pipeline, settings = reader.read_model(Repository(self.file.parent) if self.file else self.repository, name)
        made: dict[str, Any] = settings | {"tokenizer_object": Tokenizer.from_pipeline(pipeline, name)}
        # A GGUF file stands alone. The files beside it may be those of another model.
        return made | (self.settings() if is_tekken else {"name_or_path": str(self.source)})

    def own_class(self) -> str | None:
        """The class in the repository's code that transformers would load."""
        names = self.config.get("auto_map")
        names = names.get("AutoTokenizer") if isinstance(names, dict) else names
        return next((str(name) for name in (names if isinstance(names, list) else [names]) if name), None)

    def settings(self) -> dict[str, Any]:
        """What the files say, as keywords for a constructor."""
        stated = dict(self.config)
        if stated.get("sanitize_control_tokens") is False:  # once saved as the default; a choice is trust_chat_content
            del stated["sanitize_control_tokens"]
        if "added_tokens_decoder" not in stated:  # older folders keep their tokens in two more files
            stated |= self.read("special_tokens_map.json")
        with reading(f"{self.source}: {CONFIG}"):
            settings = {
                name: _with_tokens(value, name)
                for name, value in stated.items()
                if name not in _NOT_SETTINGS and not name.endswith("_file")
            }
            for name, check in SETTINGS.items():
                checks.optional(check)(settings.get(name), name)
            take_tokens(dict(settings), USUAL_NAMES)  # so that a bad token is blamed on the file too
            numbered: Any = settings.pop("added_tokens_decoder", None)
            numbered = None if numbered is None else _numbered_tokens(numbered)
        if numbered is None:
            numbered = self._listed_tokens()
        if any(name in self.overrides for name in EXTRA_NAMES):
            settings.pop("additional_special_tokens", None)
        if templates := self._templates():
            settings["chat_template"] = templates
        return settings | {"added_tokens_decoder": numbered, "name_or_path": str(self.source)}

    def _listed_tokens(self) -> dict[int, str]:
        listed = self.read("added_tokens.json")
        with reading(f"{self.source}: added_tokens.json"):
            return {checks.count(id, f"the id of {token!r:.80}"): token for token, id in listed.items()}

    def _templates(self) -> str | dict[str, str]:
        paths = {} if self.file else self.repository.named_templates()
        if main := self.find(TEMPLATE):
            paths["default"] = main
        texts = {name: read_text(path) for name, path in paths.items()}
        return texts["default"] if list(texts) == ["default"] else texts


def _added_token(spec: Any, name: str) -> AddedToken:
    if not isinstance(spec, dict) or "content" not in spec:
        raise checks.wrong_type(spec, name, "an object with a content")
    return AddedToken(spec["content"], **{flag: spec[flag] for flag in FLAGS if spec.get(flag) is not None})


def _with_tokens(value: Any, name: str) -> Any:
    """The value, with the JSON objects that stand for tokens made into AddedTokens."""
    if name in EXTRA_NAMES and isinstance(value, list):
        return [_added_token(each, name) if isinstance(each, dict) else each for each in value]
    if name in EXTRA_NAMES and isinstance(value, dict):
        return {key: _added_token(each, key) if isinstance(each, dict) else each for key, each in value.items()}
    return _added_token(value, name) if name.endswith("_token") and isinstance(value, dict) else value


def _numbered_tokens(specs: Any) -> dict[int, AddedToken]:
    if not isinstance(specs, dict) or not all(id.isdecimal() and len(id) < 11 for id in specs):
        raise checks.wrong_type(specs, "added_tokens_decoder", "an object whose keys are ids")
    return {int(id): _added_token(spec, f"added_tokens_decoder[{id}]") for id, spec in specs.items()}
