"""What vocab.txt and vocab.json share. They hold only a model; the rest is in the files beside them, or is usual."""

from collections.abc import Iterable
from typing import Any

from tomak._engine.added_tokens import Entry
from tomak._engine.pipeline import Pipeline
from tomak._formats.hub import CONFIG, Repository
from tomak._formats.tokenizer_json import added_token
from tomak._support import checks
from tomak._support.files import read_json
from tomak.errors import FormatError, InvalidValueError

CANNOT_HOLD = ("truncation", "padding", "control_tokens", "role_to_token")


class Config(dict[str, Any]):
    """A tokenizer_config.json."""

    def token(self, role: str, usual: str) -> str:
        given = self.get(role) or usual
        return checks.text(given.get("content") if isinstance(given, dict) else given, role)


def read_config(folder: Repository) -> Config:
    """Older folders keep the named and the added tokens in files of their own."""

    def read(name: str) -> dict[str, Any]:
        if not isinstance(found := read_json(path) if (path := folder.find(name)) else {}, dict):
            raise FormatError(f"{path} is not a JSON object.")
        return found

    if "added_tokens_decoder" not in (config := Config(read(CONFIG))):
        config |= read("special_tokens_map.json")
        named = [token for key, token in config.items() if key.endswith("_token")]
        if isinstance(others := config.get("additional_special_tokens"), list):
            named += others
        special = [token.get("content") if isinstance(token, dict) else token for token in named]
        config["added_tokens_decoder"] = {
            str(id): {"content": token, "special": token in special} for token, id in read("added_tokens.json").items()
        }
    return config


def with_tokens(pipeline: Pipeline, special: Iterable[str], config: Config, lstrip: str = "") -> Pipeline:
    """With those of `special` that the model has, and the configuration's added tokens."""
    entries = {
        token: Entry.of(token, special=True)._replace(id=id, lstrip=token == lstrip)
        for token in special
        if (id := pipeline.model.token_to_id(token)) is not None
    }
    if not isinstance(listed := config.get("added_tokens_decoder") or {}, dict):
        raise checks.wrong_type(listed, "added_tokens_decoder", "a JSON object")
    for key, spec in listed.items():
        if not (key.isdecimal() and len(key) < 10 and isinstance(spec, dict)):
            raise InvalidValueError(f"an added token needs an id and an object, not {key!r:.40} and {spec!r:.80}")
        entry = added_token(spec | {"id": int(key)})
        entries[entry.content] = entry
    return pipeline._replace(added=tuple(entries.values()))


def notes_for(pipeline: Pipeline, family: str) -> list[str]:
    notes = [f"The format holds only the model. Its readers, and the check, take the other blocks to be {family}'s."]
    if any(pipeline.model.token_to_id(entry.content) is None for entry in pipeline.added):
        notes.append("Added tokens that are not in the model's own vocabulary are left out.")
    return notes
