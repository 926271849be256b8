"""Turns a pipeline's blocks into the kernel's steps and model, and works out its safe cuts."""

from __future__ import annotations

from functools import cached_property
from typing import Any, cast

from tomak import _kernel, _steps
from tomak._engine.compile.plan import PYTHON_CODE, Stage, stage_of
from tomak._engine.compile.steps import FindTokens, InPython, one_search_serves
from tomak._engine.pipeline import Pipeline
from tomak._steps import Cuts, Step
from tomak._steps.base import code_table
from tomak._steps.context_cuts import context_cuts
from tomak._steps.cuts import MOST_RULES
from tomak._steps.scripts import ASCII_SCRIPT, COMMON_WORDS, SCRIPTS
from tomak._support import resources
from tomak._support.meanwhile import meanwhile
from tomak._support.named_tuple import NamedTuple
from tomak._text.byte_alphabet import ALPHABET
from tomak._text.charset import CharSet
from tomak.models.base import Banned
from tomak.normalizers import Normalizer
from tomak.pre_tokenizers import PreTokenizer

_Lowered = tuple[_kernel.Encoder, Cuts, list[Stage]]
_MOST_SHARED = 4


class _Chain(NamedTuple):
    """All steps between the raw added tokens and the model."""

    steps: list[Step]
    native: list[_kernel.Step]
    cacheable: bool = False  # whether a chunk's tokens follow from its own text
    cuts: Cuts = Cuts()
    cuts_part_words: bool = True
    context_rules: tuple[bytes, bytes] = context_cuts([])


def _lower(block: Normalizer | PreTokenizer) -> tuple[list[Step], str]:
    """A block's steps, with the reason if they run in Python."""
    if (
        not block.is_overridden("kernel_steps", "normalize", "pre_tokenize")
        and (steps := block.kernel_steps()) is not None
    ):
        return steps, ""
    if isinstance(block, PreTokenizer):
        return [InPython(block.pre_tokenize)], PYTHON_CODE
    normalize = block.normalize
    return [InPython(lambda pieces: pieces.normalize(normalize))], PYTHON_CODE


def _cuts_between_words(steps: list[Step]) -> Cuts:
    cuts = Cuts()
    for step in reversed(steps):
        cuts = step.cuts(cuts)
    return cuts


def _script_flags(steps: list[Step], cuts: Cuts, letters: _kernel.Vocabulary | None) -> list[tuple[CharSet, int]]:
    """The scripts' bits in the cutter's table. `letters` is None for a model that reads bytes."""
    flags = []
    for bit, script in enumerate(SCRIPTS):
        words = COMMON_WORDS[bit]
        is_unknown = letters is not None and all(letters.id(letter) is None for word in words for letter in word)
        if is_unknown or 2 * sum(cuts.allow(*word) for word in words) > len(words):
            continue
        for step in reversed(steps):
            script = step.keeps(script) if script.chars else script
        spoilers = script.spoilers - script.chars
        # In ASCII text, the kernel does not look for spoilers.
        if script.chars and not (SCRIPTS[bit] is ASCII_SCRIPT and spoilers & CharSet([0, 128])):
            flags += [(script.chars, 1 << _kernel.SCRIPT_SHIFT + bit), (spoilers, 1 << _kernel.SPOILER_SHIFT + bit)]
    return flags


class Compiler:
    """Each part is compiled when it is first needed: decoding, for one, needs no splitter."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._latest: dict[object, _Lowered] = {}

    def _lowered(self, role: str) -> tuple[list[Step], list[Stage]]:
        root: Any = getattr(self.pipeline, role)
        lowered = [(block, *_lower(block)) for block in ([] if root is None else root.leaf_blocks())]
        steps = [step for _, steps, _ in lowered for step in steps]
        return steps, [stage_of(role, block, reason) for block, _, reason in lowered]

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

    def _finders(self, banned: Banned, guarded: Banned) -> list[FindTokens | None]:
        """For the added tokens that are sought in the raw text, and for those sought in the normalized text."""
        tokens = [(spelling, entry) for entry in self.pipeline.added if (spelling := self.spellings[entry.id])]
        raw, normalized = ([token for token in tokens if token[1].normalized == wanted] for wanted in (False, True))
        if normalized and not self.normalizing[0] and one_search_serves(raw, normalized, banned | guarded):
            raw, normalized = tokens, []
        return [FindTokens(group, banned, guarded) if group else None for group in (raw, normalized)]

    def _native_model(self, banned: Banned, in_bytes: bool) -> tuple[_kernel.Model | None, bool]:
        """The model in the kernel, and whether it reads bytes itself, which spares the last step."""
        model = self.pipeline.model
        if model.is_overridden("kernel_model", "tokenize"):
            return None, False
        if in_bytes and (native := model.remembered(("bytes", banned), lambda: model.kernel_model(banned, ALPHABET))):
            return native, True
        return model.remembered(("characters", banned), lambda: model.kernel_model(banned)), False

    def _cuts_within_words(self, steps: list[Step], banned: Banned) -> Cuts:
        model = self.pipeline.model
        cuts = model.remembered("cuts", lambda: model.safe_cuts(banned))
        for step in reversed(steps):
            cuts = step.cuts_within_words(cuts)
        return cuts

    def encoder(
        self, banned: Banned = frozenset(), guarded: Banned = frozenset(), *, words_only: bool = False
    ) -> _Lowered:
        """With `words_only`, no cut falls within a word, since a trainer is going to count them."""
        # Tokens that the model lacks make no difference to it, so its tables can serve many sets of banned ones.
        unmade = frozenset(id for id in banned | guarded if self.pipeline.model.kernel_vocabulary.token(id) is not None)
        # Only the steps can tell for sure whether the model gets bytes, and it should not wait for them.
        splitter = self.pipeline.pre_tokenizer
        in_bytes = splitter is not None and any(block.spec_type == "ByteLevel" for block in splitter.leaf_blocks())
        with meanwhile(lambda: self._native_model(unmade, in_bytes)):
            raw_tokens, normalized_tokens = self._finders(banned, guarded)
            finder = raw_tokens.native() if raw_tokens else None
            # Raw tokens are cut out first, so encoders that differ in them alone share all else, the cache too.
            key = (unmade, words_only, normalized_tokens and normalized_tokens.refusals)
            shared = self._latest.get(key)
            chain = None if shared else self._chain(normalized_tokens, unmade, words_only)
        if shared is None:
            shared = self._after_raw_tokens(cast(_Chain, chain), unmade, words_only)
            self._latest = dict([*self._latest.items(), (key, shared)][-_MOST_SHARED:])
        return shared[0].with_raw_tokens(finder), *shared[1:]

    def _chain(self, normalized_tokens: FindTokens | None, unmade: Banned, words_only: bool) -> _Chain:
        later: list[Step] = [*([normalized_tokens] if normalized_tokens else []), *self.splitting[0]]
        steps, model = [*self.normalizing[0], *later], self.pipeline.model
        native = self._native_normalizing + [step.native() for step in later]
        runs_python = not all(stage.native for stage in self.normalizing[1] + self.splitting[1])
        minds_its_place = normalized_tokens is not None and normalized_tokens.guards_any
        if runs_python or model.is_random() or minds_its_place:
            return _Chain(steps, native)

        cuts, part_words = _cuts_between_words(steps), True
        if not words_only and not cuts.allow("a", " ") and not cuts.allow(" ", "a"):
            within = self._cuts_within_words(steps, unmade)
            if within.allow("a", " ") or not cuts.rules:
                cuts, part_words = within, False
        context = context_cuts(steps if cuts.rules and part_words else [])
        return _Chain(steps, native, True, Cuts(cuts.best(MOST_RULES)), part_words, context)

    def _after_raw_tokens(self, chain: _Chain, unmade: Banned, words_only: bool) -> _Lowered:
        model, steps = self.pipeline.model, chain.steps
        in_bytes = bool(self.splitting[0]) and isinstance(steps[-1], _steps.ToBytes)
        native_model, reads_bytes = self._native_model(unmade, in_bytes)
        if native_model is None:
            chain = _Chain(steps, chain.native)
        rules = chain.cuts.rules
        flags = [(side, 1 << bit << 8 * right) for bit, rule in enumerate(rules) for right, side in enumerate(rule)]
        if chain.cacheable and not words_only:
            letters = None if reads_bytes else model.kernel_vocabulary
            flags += _script_flags(steps[:-1] if reads_bytes else steps, chain.cuts, letters)
        native = _kernel.Encoder(
            None,
            chain.native[:-1] if reads_bytes else chain.native,
            native_model or _kernel.python_model(lambda word: model.tokenize_chars(word, unmade)),
            _kernel.Cutter(code_table(flags), *chain.context_rules),
            chain.cuts_part_words,
            any(isinstance(step, _steps.Prefix) and step.where == "every_piece" for step in steps),
            chain.cacheable,
            resources.cache_budget(),
        )
        model_stage = stage_of("model", model, "" if native_model else PYTHON_CODE)
        return native, chain.cuts, [*self.normalizing[1], *self.splitting[1], model_stage]
