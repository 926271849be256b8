"""Finds a model's files in a folder or on the Hugging Face Hub."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tomak._formats import FILE_NAMES
from tomak._support.files import PathLike, as_path
from tomak.errors import MissingFileError

if TYPE_CHECKING:
    from tomak._formats.snapshot import Snapshot

CONFIG, TEMPLATE, MORE_TEMPLATES = "tokenizer_config.json", "chat_template.jinja", "additional_chat_templates"
_COMPANIONS = (CONFIG, "config.json", "special_tokens_map.json", "added_tokens.json", "normalizer.json", TEMPLATE)


class _Place(NamedTuple):
    source: PathLike
    revision: str | None = None
    token: str | bool | None = None
    subfolder: str | None = None
    cache_dir: PathLike | None = None
    local_files_only: bool = False
    force_download: bool = False
    gguf_file: str | None = None


class Repository(_Place):
    """A local folder, or else a name on the Hub. Make one for each load: all its files are of one commit."""

    def find(self, name: str) -> Path | None:
        """The file's local path, downloaded if need be. None only if the repository is known to have no such file."""
        if self.snapshot:
            return self.snapshot.find(name)
        return path if (path := Path(self.source, self.subfolder or "", name)).is_file() else None

    def get(self, name: str) -> Path:
        if (path := self.find(name)) is None:
            raise MissingFileError(f"{self.source} has no {name}.")
        return path

    def named_templates(self) -> dict[str, Path]:
        folder = Path(self.source, self.subfolder or "", MORE_TEMPLATES)
        names = _templates_of(self.snapshot) if self.snapshot else [path.name for path in folder.glob("*.jinja")]
        return {Path(name).stem: self.get(f"{MORE_TEMPLATES}/{name}") for name in sorted(names)}

    def is_local(self) -> bool:
        """Whether this is a folder. If not, it has the form of a name on the Hub."""
        if (folder := as_path(self.source)).is_dir():
            return True
        if folder.is_absolute() or str(self.source).startswith((".", "~")) or folder.exists():
            raise MissingFileError(f"{self.source} is not a folder, nor the name of a model on the Hub.")
        return False

    def with_gguf_file(self) -> "Repository":
        """`owner/model/file.gguf` stands for that `gguf_file`, unless it is, or lies in, something local."""
        parts = as_path(self.source).parts
        is_name = isinstance(self.source, str) and self.source[:1].isalnum() and len(parts) > 2
        if self.gguf_file is None and is_name and parts[-1].lower().endswith(".gguf") and not Path(parts[0]).exists():
            return self._replace(source="/".join(parts[:2]), gguf_file="/".join(parts[2:]))
        return self

    @cached_property
    def snapshot(self) -> "Snapshot | None":
        """The commit on the Hub that is meant, or None for a local folder."""
        if self.is_local():
            return None
        from tomak._formats.snapshot import Snapshot

        snapshot = Snapshot(self, (*_COMPANIONS, *FILE_NAMES))
        if snapshot.is_online:
            # All that any way of loading reads, so that each of them works offline afterwards.
            vocabularies = ["tokenizer.json"] if snapshot.find("tokenizer.json") else [*FILE_NAMES, "merges.txt"]
            templates = [f"{MORE_TEMPLATES}/{name}" for name in _templates_of(snapshot)]
            snapshot.keep([*_COMPANIONS, *vocabularies, *templates])
        return snapshot


def _templates_of(snapshot: "Snapshot") -> list[str]:
    return [name for name in snapshot.names_in(MORE_TEMPLATES) if name.endswith(".jinja")]
