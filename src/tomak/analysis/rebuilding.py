"""Tells, without importing transformers, when its version 5 would not run a tokenizer.json as it is written.

Most of its classes keep the file's vocabulary, and put a normalizer and a pre-tokenizer of their own before it.
rebuilds.json lists those. tools/transformers_rebuilds.py writes it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from tomak._support.files import read_json
from tomak.analysis._faults import Finding
from tomak.analysis.model_files import ModelFiles

FACTS = Path(__file__).with_name("rebuilds.json")
# The settings of a block that no keyword of a class changes, each with its usual value.
_FIXED = {"pattern": None, "content": None, "behavior": None, "use_regex": True, "split": True}


def blocks_of(document: Mapping[str, Any], role: str) -> Iterator[dict[str, Any]]:
    """The blocks that have a role in a tokenizer.json, with every Sequence taken apart."""
    waiting = [document.get(role)]
    while waiting:
        if isinstance(block := waiting.pop(), list):
            waiting += reversed(block)
        elif isinstance(block, dict) and block.get("type") == "Sequence":
            waiting += block.values()
        elif isinstance(block, dict):
            yield block


def steps_of(document: Mapping[str, Any]) -> list[str]:
    """What a tokenizer.json does before its model. A Precompiled block is left out, since classes take that over.

    >>> steps_of({"pre_tokenizer": {"type": "ByteLevel", "use_regex": False, "add_prefix_space": True}})
    ['pre_tokenizer ByteLevel(use_regex=False)']
    """
    return [
        f"{role} {block.get('type')}({', '.join(_fixed_settings(block))})"
        for role in ("normalizer", "pre_tokenizer")
        for block in blocks_of(document, role)
        if block.get("type") != "Precompiled"
    ]


def _fixed_settings(block: Mapping[str, Any]) -> Iterator[str]:
    for name, usual in _FIXED.items():
        if (value := block.get(name, usual)) != usual:
            yield f"{name}={next(iter(value.values()), None) if isinstance(value, dict) else value!r}"


def changed_steps(ours: list[str], theirs: list[str]) -> list[str]:
    dropped = [f"drops the {step}" for step in ours if step not in theirs]
    return dropped + [f"adds the {step}" for step in theirs if step not in ours]


def rebuilding_class(files: ModelFiles) -> str | None:
    """The class that `transformers.AutoTokenizer` would choose, if it is one that builds its own pipeline."""
    facts, model_type = read_json(FACTS), files.model.get("model_type")
    declared = str(files.config.get("tokenizer_class") or files.model.get("tokenizer_class") or "").removesuffix("Fast")
    usual = next((name for name, types in facts["model_types"].items() if model_type in types.split()), None)
    overruled = any(files.model.get(key) in facts["overruled_types"].split() for key in ("model_type", "model_name"))
    if not files.document or any(fnmatch(files.name.lower(), name) for name in facts["spared_names"].split()):
        return None
    if declared == "LlamaTokenizer" and not overruled and any("ByteLevel" in step for step in steps_of(files.document)):
        return None
    chosen = usual if usual and (overruled or not declared or usual == "TokenizersBackend") else declared
    return chosen if chosen in facts["classes"] else None


def rebuild_findings(files: ModelFiles, class_name: str) -> list[Finding]:
    """Nothing, if the class builds the same steps that the file has."""
    if (built := read_json(FACTS)["classes"][class_name]) is None:
        changes = []
    else:
        own = [step for step in steps_of(files.document) if step not in built["optional"]]
        if not (changes := changed_steps(own, built["always"])):
            return []
    message = (
        f"transformers 5 replaces the pipeline of tokenizer.json by that of its {class_name}, so its ids may differ "
        "from the file's. To count how often they do on your text, add --against transformers INPUTS."
    )
    return [Finding("transformers_rebuild", message, changes)]
