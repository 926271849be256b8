"""Finds a model's files in a folder or on the Hugging Face Hub."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tomak._files import PathLike, as_path
from tomak.errors import HubError, MissingFileError


class _Place(NamedTuple):
    source: PathLike
    revision: str | None = None
    token: str | bool | None = None
    subfolder: str | None = None
    cache_dir: PathLike | None = None
    local_files_only: bool = False
    force_download: bool = False


class Repository(_Place):
    """A local folder, or else a name on the Hub. Make one for each load: it remembers that the Hub was out of reach."""

    def find(self, name: str) -> Path | None:
        """The file's local path, downloaded if need be. None if the repository has no such file."""
        if (folder := as_path(self.source)).is_dir():
            return path if (path := folder / (self.subfolder or "") / name).is_file() else None
        if folder.is_absolute() or str(self.source).startswith((".", "~")) or folder.exists():
            raise MissingFileError(f"{self.source} is not a folder, nor the name of a model on the Hub.")
        return self._download(name)

    def get(self, name: str) -> Path:
        if (path := self.find(name)) is None:
            raise self.lacks(f"{name}.")
        return path

    def lacks(self, what: str) -> MissingFileError:
        doubt = vars(self).get("_why_offline")
        return MissingFileError(
            f"{self.source} has no {what}" + f" Only the cache was searched: {doubt}." * bool(doubt)
        )

    def _download(self, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        repository, cached = str(self.source), self._snapshot() / (self.subfolder or "") / name
        if self._snapshot().name == self.revision and not self.force_download and cached.is_file():
            return cached  # a commit never changes
        try:
            if self._why_offline and self.force_download:
                raise HubError(f"force_download cannot fetch {name} of {repository}: {self._why_offline}.")
            return Path(
                hf_hub_download(
                    repository,
                    name,
                    subfolder=self.subfolder or None,
                    revision=self.revision,
                    token=self.token,
                    cache_dir=None if self.cache_dir is None else str(self.cache_dir),
                    local_files_only=bool(self._why_offline),
                    force_download=self.force_download,
                )
            )
        except errors.LocalEntryNotFoundError as error:
            if self._snapshot().is_dir():
                return None
            raise HubError(
                f"{name} of {repository} is not in the cache, and "
                f"{self._why_offline or 'the Hub cannot be reached or refuses it'}. "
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

    @cached_property
    def _why_offline(self) -> str | None:
        """Asked once, with one request. The client would retry for half a minute at every file that is not cached."""
        from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url

        if self.local_files_only or constants.HF_HUB_OFFLINE:
            return "downloads are turned off"
        address = hf_hub_url(str(self.source), "tokenizer.json", revision=self.revision)
        try:
            get_hf_file_metadata(address, token=self.token, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        except errors.HfHubHTTPError as error:
            # A passing fault is worth the client's retries, unless the cache can stand in.
            if getattr(error.response, "status_code", 0) >= 500 and self._snapshot().is_dir():
                return "the Hub is down"
        except errors.LocalTokenNotFoundError:
            raise
        except Exception as error:  # their classes depend on the client's version
            return f"the Hub cannot be reached at {constants.ENDPOINT} ({type(error).__name__})"
        return None

    def _snapshot(self) -> Path:
        """The revision's folder in the cache. Without a network, its files stand for the whole repository."""
        from huggingface_hub import constants

        cache = Path(self.cache_dir or constants.HF_HUB_CACHE).expanduser() / "--".join(
            ["models", *str(self.source).split("/")]
        )
        revision = self.revision or "main"
        if (reference := cache / "refs" / revision).is_file():
            revision = reference.read_text().strip()
        return cache / "snapshots" / revision
