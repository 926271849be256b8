"""One commit of a model on the Hub: which files it has, and where they are in the client's cache."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    hf_raise_for_status,
    http_backoff,
    validate_repo_id,
)

from tomak._support.files import write_file
from tomak.errors import FileError, HubError, MissingFileError

if TYPE_CHECKING:
    from tomak._formats.hub import Repository


class Snapshot:
    """A single request gives the commit and the list of its files, so a cached load needs no other.

    The list is kept in the cache, because "not cached" is not "absent". The client itself records only the absence of
    files that it has asked for, and only if the server names the commit in its refusal, which mirrors do not.
    """

    def __init__(self, place: Repository, usual_names: Iterable[str], last_commit: str = "") -> None:
        """The cache knows the revision if it has any of `usual_names` for it. Or else it is `last_commit`."""
        self._place, self.spec_type, self._revision = place, str(place.source), place.revision or "main"
        self._cache = Path(place.cache_dir or constants.HF_HUB_CACHE).expanduser()
        self._fetched: dict[str, Path] = {}
        self._fault: Exception | None = None  # why the Hub gave no list
        self.is_online = not (place.local_files_only or constants.HF_HUB_OFFLINE)
        try:
            validate_repo_id(self.spec_type)
        except errors.HFValidationError as error:
            raise self._error(error) from error

        self._model_folder = self._cache / repo_folder_name(repo_id=self.spec_type, repo_type="model")
        self._cached_folder = self._folder_in_cache(usual_names)
        self.commit = self._cached_folder.name if self._cached_folder else last_commit
        self.to_files = self._kept_files()  # None in a cache that another program filled
        self._in_cache = self.commit, self.to_files
        if self.is_online and (self.commit != self._revision or self.to_files is None):
            try:
                self.commit, self.to_files = self._ask(retries=2 if self.to_files is None and not last_commit else 0)
            except errors.RevisionNotFoundError as error:
                raise self._error(error) from error
            except errors.LocalTokenNotFoundError:
                raise
            except Exception as error:  # their classes depend on the client's HTTP library
                self.is_online, self._fault = False, error
        if place.force_download and not self.is_online:
            raise HubError(f"force_download cannot fetch {self.spec_type}: {_reason(self._fault)}.") from self._fault
        if not self.commit:
            raise self._error(self._fault, f"The revision {self._revision!r}") from self._fault

    def find(self, name: str) -> Path | None:
        path = self._path(name)
        if self.lacks(name):
            return None
        if path not in self._fetched:
            if self.is_online:
                found: Any = self._download(path)
            elif (found := hub.try_to_load_from_cache(self.spec_type, path, self._cache, self.commit)) is None:
                raise self._error(self._fault, path) from self._fault
            if not isinstance(found, str):  # the client has recorded its absence
                return None
            self._fetched[path] = Path(found)
        return self._fetched[path]

    def lacks(self, name: str) -> bool:
        return self.to_files is not None and self._path(name) not in self.to_files

    def failure(self, name: str, fault: BaseException | None = None) -> FileError:
        """The error for a file that is not in the cache, and could not be fetched."""
        return self._error(fault or self._fault, self._path(name))

    def is_cached(self, name: str) -> bool:
        return isinstance(hub.try_to_load_from_cache(self.spec_type, self._path(name), self._cache, self.commit), str)

    def names_in(self, folder: str) -> list[str]:
        inside = self._path(folder)
        if self.to_files is None and self._cached_folder:
            return [path.name for path in (self._cached_folder / inside).glob("*")]
        return [name for parent, name in map(posixpath.split, self.to_files or ()) if parent == inside]

    def keep(self, names: Iterable[str]) -> None:
        """Fetch those that exist, and only then let this commit stand for the revision offline."""
        if not [name for name in names if self.find(name)] or self._in_cache == (self.commit, self.to_files):
            return
        notes = {self._list_file(): json.dumps(self.to_files)}
        if self._revision != self.commit:  # the client, which was asked for the commit, has not heard of the revision
            notes[self._model_folder / "refs" / self._revision] = self.commit
        with suppress(OSError):  # the load is whole even if the cache cannot be written
            for path, text in notes.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_file(path, text.encode())

    def _path(self, name: str) -> str:
        return str(PurePosixPath(self._place.subfolder or "", name))

    def _folder_in_cache(self, names: Iterable[str]) -> Path | None:
        for path in map(self._path, names):
            if isinstance(found := hub.try_to_load_from_cache(self.spec_type, path, self._cache, self._revision), str):
                return Path(found).parents[path.count("/")]
        return None

    def _list_file(self) -> Path:
        return self._model_folder / "tomak-v1" / f"{self.commit}.json"

    def _kept_files(self) -> list[str] | None:
        with suppress(OSError, ValueError):
            if isinstance(files := json.loads(self._list_file().read_bytes()), list):
                return list(map(str, files))
        if self.commit and hasattr(hub, "get_cached_repo_tree"):  # newer clients keep a list after `hf download`
            with suppress(errors.CachedRepoTreeNotFoundError):
                tree = hub.get_cached_repo_tree(self.spec_type, revision=self.commit, cache_dir=self._cache)
                return [file.path for file in tree]
        return None

    def _ask(self, retries: int) -> tuple[str, list[str]]:
        """The commit and its files. `model_info` makes the same request, but never tries again."""
        response = http_backoff(
            "GET",
            f"{constants.ENDPOINT}/api/models/{self.spec_type}/revision/{quote(self._revision, safe='')}",
            headers=build_hf_headers(token=self._place.token),
            timeout=constants.HF_HUB_ETAG_TIMEOUT,
            max_retries=retries,
            base_wait_time=0.5,
            retry_on_status_codes=(500, 502, 503, 504),
        )
        hf_raise_for_status(response)
        info = response.json()
        if not re.fullmatch("[0-9a-f]{40}", info["sha"]):
            raise ValueError(f"{info['sha']!r:.80} is not a commit")
        return info["sha"], [str(file["rfilename"]) for file in info["siblings"]]

    def _download(self, path: str) -> str:
        options: dict[str, Any] = {"token": self._place.token, "force_download": self._place.force_download}
        try:
            return str(
                hub.hf_hub_download(self.spec_type, path, revision=self.commit, cache_dir=self._cache, **options)
            )
        except Exception as error:  # their classes depend on the client's HTTP library
            wrapped = isinstance(error, errors.LocalEntryNotFoundError | ValueError)
            raise self._error((wrapped and error.__cause__) or error, path) from error

    def _error(self, fault: BaseException | None, what: str = "A file") -> FileError:
        name = self.spec_type
        if isinstance(fault, errors.GatedRepoError):
            return HubError(f"{name} is gated. Ask for access on its Hub page, and pass token= or set HF_TOKEN.")
        if isinstance(fault, errors.RevisionNotFoundError):
            return MissingFileError(f"{name} has no revision {self._revision!r}.")
        if isinstance(fault, errors.RepositoryNotFoundError | errors.HFValidationError):
            return MissingFileError(
                f"{name} is neither a local path nor a model on the Hub. If it is private, pass token= or set HF_TOKEN."
            )
        return HubError(
            f"{what} of {name} is not in the cache, and {_reason(fault)}. "
            "Check the name and load it once online, or pass a local file or folder."
        )


def _reason(fault: BaseException | None) -> str:
    if fault is None:
        return "downloads are turned off"
    if status := getattr(getattr(fault, "response", None), "status_code", None):
        return f"the Hub at {constants.ENDPOINT} answers with the status {status}"
    return f"the Hub cannot be reached at {constants.ENDPOINT} ({type(fault).__name__}: {fault!s:.200})"
