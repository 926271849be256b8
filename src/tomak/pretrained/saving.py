"""Writes the folder of `save_pretrained`, and finds the files in a folder that a new tokenizer makes stale."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tomak._engine.added_tokens import AddedToken
from tomak._formats import FILE_NAMES
from tomak._formats.hub import CONFIG, MORE_TEMPLATES, TEMPLATE
from tomak._support.files import PathLike, as_path, read_json
from tomak._support.outputs import write_output
from tomak.errors import InvalidValueError, TomakError
from tomak.pretrained._named_tokens import is_token
from tomak.tokenizer import Tokenizer

_MAIN, _SPECIAL_TOKENS, _ADDED_TOKENS = "tokenizer.json", "special_tokens_map.json", "added_tokens.json"
_COMPANIONS = ("merges.txt", CONFIG, _SPECIAL_TOKENS, _ADDED_TOKENS, "id_map.json", "sources.json")


def _existing(folder: Path, start: str, *names: str) -> list[Path]:
    return [path for name in names if os.path.isfile(path := folder / f"{start}{name}")]


def _templates(folder: Path, start: str) -> list[Path]:
    return [*_existing(folder, start, TEMPLATE), *sorted((folder / f"{start}{MORE_TEMPLATES}").glob("*.jinja"))]


def tokenizer_files(source: PathLike, start: str = "") -> list[Path]:
    """The file that `source` is, or the files of the tokenizer in that folder whose names begin with `start`."""
    if os.path.isfile(path := as_path(source)):
        return [path]
    return [*_existing(path, start, *FILE_NAMES, *_COMPANIONS), *_templates(path, start)]


def holds_another_vocabulary(folder: Path, tokenizer: Tokenizer, start: str = "") -> bool:
    """Added tokens play no part, because each format keeps them in a way of its own."""
    if not (found := _existing(folder, start, *FILE_NAMES)):
        return False
    try:
        both = tokenizer, Tokenizer.from_pretrained(found[0])
    except TomakError:
        return True
    added = {token.content for each in both for token in each.get_added_tokens_decoder().values()}
    vocabularies = (each.get_vocab(with_added_tokens=False) for each in both)
    new, old = ([token for token in sorted(ids, key=ids.__getitem__) if token not in added] for ids in vocabularies)
    return new != old


def _spellings(value: Any) -> Any:
    """A token or a list of tokens, without their flags."""
    if isinstance(value, list):
        return sorted(str(_spellings(each)) for each in value)
    return value.get("content") if isinstance(value, dict) else value


def _contradicts(path: Path, facts: Mapping[str, Any]) -> bool:
    try:
        stated = read_json(path)
    except TomakError:
        return True
    return not isinstance(stated, dict) or any(
        (_spellings(value) or None) != (_spellings(facts.get(name)) or None) for name, value in stated.items()
    )


def _stale(folder: Path, start: str, files: dict[str, bytes], added: Mapping[int, AddedToken]) -> Iterator[Path]:
    """Saving a tokenizer back into its own folder leaves its other files, such as tokenizer.model, where they are."""
    if not (present := tokenizer_files(folder, start)) or not folder.is_dir():
        return
    if _MAIN in files and holds_another_vocabulary(folder, Tokenizer.from_buffer(files[_MAIN]), start):
        yield from present
        return
    yield from (*_existing(folder, start, _MAIN), *_templates(folder, start))  # they would overrule the new files
    ids = {token.content: id for id, token in added.items()}
    for name, facts in ((_SPECIAL_TOKENS, json.loads(files[CONFIG])), (_ADDED_TOKENS, ids)):
        yield from (path for path in _existing(folder, start, name) if _contradicts(path, facts))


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
    files = {CONFIG: f"{text}\n".encode()} | files

    folder, start = as_path(directory), f"{prefix}-" if prefix else ""
    contents = {folder / f"{start}{name}": data for name, data in files.items()}
    write_output(folder, contents, _stale(folder, start, files, added))
    return tuple(map(str, contents))
