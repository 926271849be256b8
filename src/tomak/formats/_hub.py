"""Finds a model's files in a folder or on the Hugging Face Hub."""

from pathlib import Path
from typing import NamedTuple

from tomak._files import PathLike, as_path
from tomak.errors import HubError, MissingFileError


class Repository(NamedTuple):
    """A local folder, or else a name on the Hub."""

    source: PathLike
    revision: str | None = None
    token: str | bool | None = None
    subfolder: str | None = None
    cache_dir: PathLike | None = None
    local_files_only: bool = False
    force_download: bool = False

    def find(self, name: str) -> Path | None:
        """The file's local path, downloaded if need be. None if the repository has no such file."""
        if (folder := as_path(self.source)).is_dir():
            return path if (path := folder / (self.subfolder or "") / name).is_file() else None
        if folder.is_absolute() or str(self.source).startswith((".", "~")) or folder.exists():
            raise MissingFileError(f"{self.source} is not a folder, nor the name of a model on the Hub.")
        return self._download(name)

    def get(self, name: str) -> Path:
        if (path := self.find(name)) is None:
            raise MissingFileError(f"{self.source} has no {name}.")
        return path

    def _download(self, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        repository, cache = str(self.source), None if self.cache_dir is None else str(self.cache_dir)
        try:
            return Path(
                hf_hub_download(
                    repository,
                    name,
                    subfolder=self.subfolder or None,
                    revision=self.revision,
                    token=self.token,
                    cache_dir=cache,
                    local_files_only=self.local_files_only,
                    force_download=self.force_download,
                )
            )
        except errors.LocalEntryNotFoundError as error:
            if self._is_partly_cached():
                return None
            cause = "downloads are turned off" if self.local_files_only else "the Hub cannot be reached or refuses it"
            raise HubError(
                f"{name} of {repository} is not in the cache, and {cause}. "
                "Check the name and the connection, or pass a local file or folder."
            ) from error
        except errors.EntryNotFoundError:
            return None
        except errors.GatedRepoError as error:
            raise HubError(
                f"{repository} is gated. Ask for access on its Hub page, and pass token= or set HF_TOKEN."
            ) from error
        except errors.RevisionNotFoundError as error:
            raise MissingFileError(f"{repository} has no revision {self.revision!r}.") from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise MissingFileError(
                f"{repository} is neither a local path nor a model on the Hub. "
                "If it is private, pass token= or set HF_TOKEN."
            ) from error
        except errors.HfHubHTTPError as error:
            raise HubError(f"The Hub refused {name} of {repository}: {str(error).strip().splitlines()[0]}") from error

    def _is_partly_cached(self) -> bool:
        """Without a network, the files that an earlier load fetched stand for the whole repository."""
        from huggingface_hub import constants

        cache = Path(self.cache_dir or constants.HF_HUB_CACHE) / "--".join(["models", *str(self.source).split("/")])
        revision = self.revision or "main"
        if (reference := cache / "refs" / revision).is_file():
            revision = reference.read_text().strip()
        return (cache / "snapshots" / revision).is_dir()
