"""Sends the files of a saved tokenizer to the Hub, in one commit."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tomak._support import checks

KEYWORDS = ("commit_message", "commit_description", "private", "token", "revision", "create_pr", "tags")


def upload(
    folder: Path,
    paths: Iterable[str],
    repo_id: str,
    commit_message: str | None = None,
    commit_description: str | None = None,
    private: bool | None = None,
    token: bool | str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    tags: Iterable[str] | None = None,
) -> Any:
    """Only `paths` are sent, whatever else the folder holds."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    tags = [checks.text(tag, "each of tags") for tag in checks.items(tags or [], "tags")]
    files = [hub.CommitOperationAdd(Path(path).relative_to(folder).as_posix(), path) for path in paths]
    api = hub.HfApi(token=token)
    repo_id = api.create_repo(checks.text(repo_id, "repo_id"), private=private, exist_ok=True).repo_id
    if revision is not None and not revision.startswith("refs/pr/"):
        try:
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        except HfHubHTTPError as error:
            # Someone who may only propose changes cannot make a branch, but it may be there already.
            if not (create_pr and error.response.status_code == 403):
                raise
    if tags:
        has_card = api.file_exists(repo_id, "README.md", revision=revision)
        text = Path(api.hf_hub_download(repo_id, "README.md", revision=revision)).read_bytes() if has_card else b""
        card = hub.ModelCard(text.decode() or "---\n{}\n---\n")
        card.data["tags"] = list(dict.fromkeys([*(card.data.get("tags") or []), *tags]))
        files.append(hub.CommitOperationAdd("README.md", str(card).encode()))
    return api.create_commit(
        repo_id,
        files,
        commit_message=commit_message or "Upload tokenizer",
        commit_description=commit_description,
        revision=revision,
        create_pr=create_pr,
    )
