"""Turns a pipeline's blocks into the kernel's steps and model, and works out its safe cuts."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

from tomak import _kernel, _steps
from tomak._blocks.block import Block
from tomak._engine.compile.meanwhile import meanwhile
from tomak._engine.compile.steps import FindTokens, InPython, one_search_serves
from tomak._engine.pipeline import Pipeline
from tomak._steps import Cuts, Step
from tomak._steps.base import code_table
from tomak._steps.context_cuts import context_cuts
from tomak._steps.cuts import MOST_RULES
from tomak._text.byte_alphabet import ALPHABET
from tomak._text.regex.automaton import NotRegularError
from tomak.normalizers import Normalizer
from tomak.pre_tokenizers import PreTokenizer

PYTHON_CODE = "it is Python code"


class Stage(NamedTuple):
    """Where one block runs. `reason` says why, if that is not the kernel."""

    role: str
    block: str
    native: bool
    reason: str = ""

    @staticmethod
    def _of(role: str, block: Block, reason: str) -> Stage:
        return Stage(role, type(block).__name__, not reason, reason)


def _lower(block: Normalizer | PreTokenizer) -> tuple[list[Step], str]:
    """A block's steps, with the reason if they run in Python."""
    reason = PYTHON_CODE
    try:
        if (
            not block.is_overridden("kernel_steps", "normalize", "pre_tokenize")
            and (steps := block.kernel_steps()) is not None
        ):
            return steps, ""
    except NotRegularError as error:
        reason = str(error)
    if isinstance(block, PreTokenizer):
        return [InPython(block.pre_tokenize)], reason
    normalize = block.normalize
    return [InPython(lambda pieces: pieces.normalize(normalize))], reason


def _cuts_between_words(steps: list[Step]) -> Cuts:
    cuts = Cuts()
    for step in reversed(steps):
        cuts = step.cuts(cuts)
    return cuts


class Compiler:
    """Each part is compiled when it is first needed: decoding, for one, needs no splitter."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline

    def _lowered(self, role: str) -> tuple[list[Step], list[Stage]]:
        root: Any = getattr(self.pipeline, role)
        lowered = [(block, *_lower(block)) for block in ([] if root is None else root.leaf_blocks())]
        steps = [step for _, steps, _ in lowered for step in steps]
        return steps, [Stage._of(role, block, reason) for block, _, reason in lowered]

    @cached_property
    def normalizing(self) -> tuple[list[Step], list[Stage]]:
        return self._lowered("normalizer")

    @cached_property
    def _native_normalizing(self) -> list[_kernel.Step]:
        return [step.native() for step in self.normalizing[0]]

    @cached_property
    def splitting(self) -> tuple[list[Step], list[Stage]]:
        return self._lowered("pre_tokenizer")

    @cached_property
    def spellings(self) -> dict[int, str]:
        """Each added token as it is searched for and decoded: normalized, if it asks for that."""
        spellings = {entry.id: entry.content for entry in self.pipeline.added}
        if entries := [entry for entry in self.pipeline.added if entry.normalized]:
            normalized = _kernel.normalize(self._native_normalizing, [entry.content for entry in entries])
            spellings.update(zip((entry.id for entry in entries), normalized, strict=True))
        return spellings

    def _finders(self) -> list[FindTokens | None]:
        """For the added tokens that are sought in the raw text, and for those sought in the normalized text."""
        tokens = [(spelling, entry) for entry in self.pipeline.added if (spelling := self.spellings[entry.id])]
        raw, normalized = ([token for token in tokens if token[1].normalized == wanted] for wanted in (False, True))
        if normalized and not self.normalizing[0] and not self.pipeline.banned and one_search_serves(raw, normalized):
            raw, normalized = tokens, []
        return [FindTokens(group, self.pipeline.banned) if group else None for group in (raw, normalized)]

    @cached_property
    def model_stage(self) -> Stage:
        return Stage._of("model", self.pipeline.model, "" if self._quickest_model() else PYTHON_CODE)

    def _quickest_model(self) -> _kernel.Model | None:
        return self._native_model(reading_bytes=True) or self._native_model()

    def _native_model(self, *, reading_bytes: bool = False) -> _kernel.Model | None:
        model, banned = self.pipeline.model, self.pipeline.banned
        steps = self.splitting[0]
        if model.is_overridden("kernel_model", "tokenize") or (
            reading_bytes and not (steps and isinstance(steps[-1], _steps.ToBytes))
        ):
            return None
        alphabet = ALPHABET if reading_bytes else ""
        return model.remembered(("native", banned, alphabet), lambda: model.kernel_model(banned, alphabet))

    def safe_cuts(self, steps: list[Step], between: Cuts) -> tuple[Cuts, bool]:
        """The safe cuts in raw text, and whether they lie between words or within them."""
        if between.allow("a", " ") or between.allow(" ", "a") or not self.model_stage.native:
            return between, True
        model = self.pipeline.model
        within = model.remembered("cuts", lambda: model.safe_cuts(self.pipeline.banned))
        for step in reversed(steps):
            within = step.cuts_within_words(within)
        return (within, False) if within.allow("a", " ") or not between.rules else (between, True)

    def encoder(self, model: _kernel.Model | None = None) -> tuple[_kernel.Encoder, Cuts]:
        """With `model`, the words go to that instead of the pipeline's own."""
        own, banned, splitting = self.pipeline.model, self.pipeline.banned, self.splitting[0]
        with meanwhile(lambda: model or self._quickest_model()):
            raw_tokens, normalized_tokens = self._finders()
            later: list[Step] = [*([normalized_tokens] if normalized_tokens else []), *splitting]
            steps = [*self.normalizing[0], *later]
            native_steps = self._native_normalizing + [step.native() for step in later]
            finder = raw_tokens.native() if raw_tokens else None
            between = _cuts_between_words(steps)
        in_python = any(isinstance(step, InPython) for step in steps)
        repeatable = not in_python and (model is not None or (self.model_stage.native and not own.is_random()))
        cuts, part_words = self.safe_cuts(steps, between) if repeatable else (Cuts(), True)
        if model is not None and not part_words:
            cuts, part_words = Cuts(), True
        context = context_cuts(steps if cuts.rules and part_words else [])
        if model is None and (model := self._native_model(reading_bytes=True)):
            native_steps.pop()
        model = model or self._native_model() or _kernel.python_model(lambda word: own.tokenize_chars(word, banned))
        rules = cuts.best(MOST_RULES)
        table = code_table(
            [(side, 1 << bit << 8 * right) for bit, rule in enumerate(rules) for right, side in enumerate(rule)]
        )
        cutter = _kernel.Cutter(table, *context)
        return _kernel.Encoder(finder, native_steps, model, cutter, part_words, repeatable), Cuts(rules)
