"""A description of a tokenizer."""

from __future__ import annotations

import os
import textwrap
from dataclasses import dataclass
from typing import Any

from tomak._blocks.block import Block
from tomak._engine.added_tokens import FLAGS, AddedToken
from tomak._engine.compile.plan import Plan
from tomak._formats.encodings import RANK_FILES
from tomak._support.files import PathLike, as_path
from tomak.analysis._faults import Finding, find_faults
from tomak.analysis.contradictions import find_contradictions
from tomak.analysis.model_files import ModelFiles
from tomak.analysis.rebuilding import rebuild_findings, rebuilding_class
from tomak.analysis.table import one_line, table
from tomak.models import BPE
from tomak.models.sentencepiece import SentencePieceModel
from tomak.processors.template import TemplateItem
from tomak.tokenizer import Tokenizer
from tomak.tokenizer.tools import as_tokenizer

_ROLES = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")
_LISTED_TOKENS, _LISTED_EXAMPLES, _WIDTH = 12, 16, 100


@dataclass(frozen=True, repr=False)
class Inspection:
    """What `inspect_tokenizer` found. Printing it shortens the long lists, and `to_dict` does not."""

    vocab_size: int
    merges: int | None
    pipeline: list[tuple[str, str]]  # each block's role and settings
    plan: Plan
    added_tokens: dict[int, AddedToken]
    control_pieces: dict[int, str]  # SentencePiece's special tokens, which are never looked for in a text
    warnings: list[Finding]
    rebuilt_by: str | None = None  # the class of transformers 5 that would put its own pipeline in the file's place

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, ready for JSON."""
        return {
            "vocab_size": self.vocab_size,
            "merges": self.merges,
            "pipeline": [{"role": role, "block": block} for role, block in self.pipeline],
            "plan": {"stages": [stage._asdict() for stage in self.plan.stages], "cached": self.plan.cached},
            "added_tokens": [{"id": id} | token.__getstate__() for id, token in self.added_tokens.items()],
            "control_pieces": [{"id": id, "content": piece} for id, piece in self.control_pieces.items()],
            "warnings": [finding._asdict() for finding in self.warnings],
            "rebuilt_by": self.rebuilt_by,
        }

    def __str__(self) -> str:
        merges = "" if self.merges is None else f", {self.merges:,} merges"
        blocks = [_wrapped(f"{role:15}{one_line(block)}", 15) for role, block in self.pipeline]
        sections = {
            "Vocabulary": f"{self.vocab_size:,} tokens{merges}",
            "Pipeline": "\n".join(blocks),
            "Plan": str(self.plan),
            "Special tokens": self._tokens(special=True),
            "Other added tokens": self._tokens(special=False),
            "Control pieces": _listing([[str(id), repr(piece)] for id, piece in self.control_pieces.items()]),
            "In transformers 5": self._rebuilding(),
            "Warnings": "\n".join(map(_warning, self.warnings)) or "none",
        }
        return "\n\n".join(f"{title}\n{textwrap.indent(body, '  ')}" for title, body in sections.items() if body)

    __repr__ = __str__

    def _rebuilding(self) -> str:
        if self.rebuilt_by is None:
            return ""
        differs = any(finding.code == "transformers_rebuild" for finding in self.warnings)
        return f"{self.rebuilt_by} rebuilds the pipeline{': see the warning' if differs else ', from the same blocks'}."

    def _tokens(self, special: bool) -> str:
        rows = [
            [str(id), repr(token.content), " ".join(flag for flag in FLAGS[:-1] if getattr(token, flag))]
            for id, token in self.added_tokens.items()
            if token.special == special
        ]
        return _listing(rows)


def _listing(rows: list[list[str]]) -> str:
    more = len(rows) - _LISTED_TOKENS
    return table(rows[:_LISTED_TOKENS], "><<") + f"\nand {more:,} more" * (more > 0)


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(text, _WIDTH - 2, subsequent_indent=" " * indent, break_on_hyphens=False)


def _warning(finding: Finding) -> str:
    examples = [f"    {one_line(example):.200}" for example in finding.examples[:_LISTED_EXAMPLES]]
    more = len(finding.examples) - len(examples)
    return "\n".join(
        [_wrapped(f"- {one_line(finding.message)}", 2), *examples, *[f"    and {more:,} more"] * (more > 0)]
    )


def _described(block: Block) -> str:
    """Like its repr, with templates as they are written and without the settings that are not set."""
    values = {each.name: getattr(block, each.name, None) for each in block.block_settings}
    settings = (f"{name}={_setting(value)}" for name, value in values.items() if value is not None)
    return f"{type(block).__name__}({', '.join(settings)})"


def _setting(value: Any) -> str:
    match value:
        case bytes():
            return f"<{len(value):,} bytes>"
        case tuple() if all(isinstance(slot, TemplateItem) for slot in value):
            parts = ("$" * (kind == "Sequence") + id + f":{type_id}" * bool(type_id) for kind, id, type_id in value)
            return repr(" ".join(parts))
        case dict():
            return repr(list(value))
    return repr(value)


def inspect_tokenizer(tokenizer: Tokenizer | PathLike) -> Inspection:
    """A tokenizer's pipeline, plan and added tokens, with warnings about what could damage a text or a model.

    Given a folder or a name on the Hub, it also checks that the files there agree with each other.

    >>> inspection = inspect_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    >>> inspection.warnings[-1].examples
    ['drops the pre_tokenizer Digits()']
    """
    source, tokenizer = tokenizer, as_tokenizer(tokenizer)
    warnings, rebuilt_by = find_faults(tokenizer), None
    if isinstance(source, str | os.PathLike) and _is_repository(source):
        files = ModelFiles(source)
        warnings += find_contradictions(files, tokenizer)
        if rebuilt_by := rebuilding_class(files):
            warnings += rebuild_findings(files, rebuilt_by)
    blocks = [(role, getattr(tokenizer, role)) for role in _ROLES]
    model = tokenizer.model
    controls = model.pieces_of("control", "unknown") if isinstance(model, SentencePieceModel) else []
    return Inspection(
        tokenizer.get_vocab_size(),
        len(model.merge_results) if isinstance(model, BPE) else None,
        [(role, _described(leaf)) for role, block in blocks if block is not None for leaf in block.leaf_blocks()],
        tokenizer.plan,
        tokenizer.get_added_tokens_decoder(),
        dict(sorted((model.token_to_id(piece) or 0, piece) for piece in controls)),
        warnings,
        rebuilt_by,
    )


def _is_repository(source: PathLike) -> bool:
    """A single file stands alone, and so does an encoding that is known by its name, such as cl100k_base."""
    path = as_path(source)
    return path.is_dir() or not (path.exists() or source in RANK_FILES)
