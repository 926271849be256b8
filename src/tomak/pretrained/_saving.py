"""Writes the folder of `save_pretrained`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tomak._engine.added_tokens import AddedToken
from tomak._files import PathLike, as_path, write_files
from tomak.errors import FileError, InvalidValueError
from tomak.pretrained._folder import CONFIG, MORE_TEMPLATES, TEMPLATE
from tomak.pretrained._named_tokens import is_token


def _to_json(value: Any) -> Any:
    if is_token(value) or isinstance(value, Path):
        return str(value)
    raise InvalidValueError(f"{CONFIG} cannot hold {value!r:.80}. Remove it from the tokenizer's init_kwargs.")


def write(
    directory: PathLike,
    prefix: str | None,
    settings: dict[str, Any],
    added: Mapping[int, AddedToken],
    files: dict[str, bytes],
) -> tuple[str, ...]:
    config = {name: value for name, value in settings.items() if not name.endswith("_file")}
    config["added_tokens_decoder"] = {str(id): token.__getstate__() for id, token in added.items()}
    match config.pop("chat_template", None):
        case str(template):
            files = files | {TEMPLATE: template.encode()}
        case dict(templates):
            config["chat_template"] = [{"name": name, "template": text} for name, text in templates.items()]
    text = json.dumps(dict(sorted(config.items())), indent=2, ensure_ascii=False, default=_to_json)

    folder, start = as_path(directory), f"{prefix}-" if prefix else ""
    contents = {folder / f"{start}{name}": data for name, data in ({CONFIG: f"{text}\n".encode()} | files).items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_files(contents)
        # Templates from an earlier save would overrule the new ones.
        for stale in (folder / f"{start}{TEMPLATE}", *(folder / f"{start}{MORE_TEMPLATES}").glob("*.jinja")):
            if stale not in contents:
                stale.unlink(missing_ok=True)
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"Cannot save into the folder {folder}: {error.strerror or error}") from error
    return tuple(map(str, contents))
