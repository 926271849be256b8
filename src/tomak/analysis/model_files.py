"""The files of a model that say something about its tokenizer, each as it is written."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from tomak._formats.hub import CONFIG, Repository
from tomak._support.files import PathLike, read_json, read_text
from tomak.errors import TomakError


class ModelFiles:
    """A file that is absent counts as empty. So does one that cannot be read, which `unread` then explains."""

    def __init__(self, source: PathLike) -> None:
        self.name, self._repository = str(source), Repository(source)
        self.unread: list[str] = []
        self.document, self.config, self.model = map(self.json, ("tokenizer.json", CONFIG, "config.json"))

    def json(self, name: str) -> dict[str, Any]:
        content = self._read(name, read_json)
        if content is not None and not isinstance(content, dict):
            self.unread.append(f"{name} does not hold a JSON object")
        return content if isinstance(content, dict) else {}

    def text(self, name: str) -> str | None:
        content: str | None = self._read(name, read_text)
        return content

    def _read(self, name: str, read: Any) -> Any:
        try:
            path: Path | None = self._repository.find(name)
            return path and read(path)
        except TomakError as error:
            self.unread.append(f"{name}: {error}")
            return None
