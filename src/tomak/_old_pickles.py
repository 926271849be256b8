"""Opens the pickles of tomak 0.1.0, which name classes by private modules that are gone."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each public module, with the old modules whose names it now has. All other names are in `tomak.types`.
_MOVED = {
    "tomak": "_block _engine.compiler _engine.plan _engine.streams _explain.explanation _pretokenized _recipes "
    "_vocabulary _vocabulary.extension _vocabulary.pruning",
    "tomak.analysis": "_explain.groups ._embeddings ._measuring ._search",
    "tomak.corpus": "_reader _reader.documents",
    "tomak.decoders": "._base ._bytes ._edits ._sentencepiece ._stream ._words",
    "tomak.models": "._base ._bpe ._sentencepiece ._unigram ._words",
    "tomak.normalizers": "._base ._bert ._edits ._precompiled ._sentencepiece ._unicode",
    "tomak.pre_tokenizers": "._base ._spaces ._splitters ._units",
    "tomak.pretrained": "._batch_encoding",
    "tomak.processors": "._base ._fixed ._template",
    "tomak.trainers": "._base ._merges ._unigram ._word_level",
}
_RENAMED = {
    "tomak._engine.streams": {"ByteStream": "ByteStreamState", "WindowStream": "WindowStreamState"},
    "tomak._explain.explanation": {"Piece": "ShownPiece", "Stage": "TextState", "Step": "Move"},
    "tomak.processors._template": {"Slot": "TemplateItem"},
}
_HOMES = {
    home + old if old[0] == "." else f"tomak.{old}": home for home, olds in _MOVED.items() for old in olds.split()
}


def _restore(version: int, kind: str, content: Any) -> Any:
    """A block, from its JSON or from the members of a Sequence."""
    import json

    package = import_module(f"tomak.{kind}")
    if isinstance(content, list):
        return package.Sequence.of_members(content)
    spec = json.loads(content)
    return getattr(package, spec["type"]).from_spec(spec)


class _OldModules:
    """An import finder and loader. It is asked last, and so only for modules that do not exist."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _HOMES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def find(old_name: str) -> Any:
            name = _RENAMED.get(module.__name__, {}).get(old_name, old_name)
            if name == "_restore":
                return _restore
            home = import_module(_HOMES[module.__name__])
            return getattr(home if name in home.__all__ else import_module("tomak.types"), name)

        vars(module)["__getattr__"] = find


def install() -> None:
    sys.meta_path.append(_OldModules())
