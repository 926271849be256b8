"""A compiled pipeline. It never changes, so threads and lazy results can share it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from tomak import _kernel
from tomak._engine.compile.lowering import PYTHON_CODE, Compiler, Stage
from tomak._engine.options import STRATEGIES, Shape, arrange
from tomak._steps.base import code_table
from tomak._support import checks, resources
from tomak._text.charset import CharSet
from tomak.encoding import Encoding
from tomak.encoding.runs import ListedTokens, trimmed_spaces
from tomak.errors import InvalidTypeError

IDS, TRACE, SPELLED_TRACE = range(3)  # the kernel's Detail
SPECIAL = 2  # a slot's source, after the first and the second text
_MOST_REMEMBERED = 256

T = TypeVar("T")
Slot = tuple[int, int, int]  # source, id and type id


class Plan(NamedTuple):
    """What runs where. `cached` says whether text is cut into chunks whose ids are remembered."""

    stages: tuple[Stage, ...]
    cached: bool

    @property
    def native(self) -> bool:
        """Whether every block runs in the kernel."""
        return all(stage.native for stage in self.stages)

    def __str__(self) -> str:
        lines = [
            f"{stage.role:15}{stage.block:20}{'native' if stage.native else f'Python: {stage.reason}'}"
            for stage in self.stages
        ]
        return "\n".join([*lines, f"{'cache':35}{'on' if self.cached else 'off: the text has no safe cuts'}"])


class _Tokens(dict[int, str]):
    """The text of each id that was asked for."""

    def __init__(self, vocabulary: _kernel.Vocabulary, spellings: dict[int, str]) -> None:
        self.vocabulary, self.spellings = vocabulary, spellings

    def __missing__(self, id: int) -> str:
        return self.setdefault(id, self.vocabulary.token(id) or self.spellings.get(id, ""))


class Program:
    def __init__(self, compiler: Compiler) -> None:
        resources.apply_cache_budget()
        pipeline = compiler.pipeline
        self.encoder, self.cuts = compiler.encoder()
        # Once for a model, so that a change to the pipeline stays cheap.
        pipeline.model.remembered("learned", lambda: self.encoder.learn_common_words(resources.threads_for_loading()))
        self.stages = [*compiler.normalizing[1], *compiler.splitting[1], compiler.model_stage]
        self.model, self.vocabulary, self.spellings = (
            pipeline.model,
            pipeline.model.kernel_vocabulary,
            compiler.spellings,
        )
        self.token = _Tokens(self.vocabulary, self.spellings).__getitem__
        self.surrogates, self.random = pipeline.surrogates, pipeline.model.is_random()
        self.count_threads = resources.thread_count if all(stage.native for stage in self.stages) else lambda: 1
        # Details can wait until they are asked for only if a second run gives the same tokens.
        self.repeatable = not self.random and all(stage.native for stage in self.stages)
        self.irregular_ids = pipeline.model.irregular_ids() | {
            entry.id
            for entry in pipeline.added
            if entry.lstrip or entry.rstrip or self.token(entry.id) != self.spellings[entry.id]
        }

        processor = pipeline.post_processor
        blocks = [] if processor is None else list(processor.leaf_blocks())
        self.stages += [Stage._of("post_processor", block, "" if block.spec_type else PYTHON_CODE) for block in blocks]
        self.native_template = all(block.spec_type for block in blocks)
        self.processor = copy.deepcopy(processor) if self.native_template else processor
        self.offsets_were_read = False  # since the last batch began; a hint that changes no result
        self._remembered: dict[Hashable, Any] = {}

    def rows(
        self,
        texts: tuple[str, ...],
        detail: int = IDS,
        *,
        longest: int | None = None,
        keep_ids: bool = True,
        around: tuple[Sequence[int], Sequence[int]] = ((), ()),
        continued: bool = False,
    ) -> _kernel.Rows:
        """With `continued`, the first text is the rest of one that was parted at `encoder.next_break`."""
        seed = self.model.next_seed() if self.random else 0
        options: Any = (self.count_threads, detail, longest, keep_ids, *around, seed, continued)
        try:
            return self.encoder.encode_many(texts, *options)
        except _kernel.SurrogateFound:
            pass
        return self.encoder.encode_many(self.without_surrogates(texts), *options)

    def without_surrogates(self, texts: tuple[str, ...]) -> tuple[str, ...]:
        if self.surrogates == "replace":
            return tuple(map(checks.replace_surrogates, texts))
        try:
            return tuple(
                checks.text(text, f"Text {at}" if len(texts) > 1 else "The text") for at, text in enumerate(texts)
            )
        except InvalidTypeError as error:
            raise InvalidTypeError(f'{error}. Set tokenizer.surrogates = "replace" to read it as U+FFFD.') from None

    def probe(self, add_special_tokens: bool, is_pair: bool) -> Encoding:
        """The post-processor's result for one-token texts, whose ids are 0 and 1."""
        sides = [Encoding.from_tokens(ListedTokens.inserted([side], [""]), side) for side in range(1 + is_pair)]
        return arrange(sides, self.processor, Shape(add_special_tokens))

    def slots(self, add_special_tokens: bool, is_pair: bool) -> list[Slot]:
        """The template."""
        probe = self.probe(add_special_tokens, is_pair)
        columns = zip(probe.ids, probe.type_ids, probe.special_tokens_mask, strict=True)
        return [(SPECIAL if special else id, id, type_id) for id, type_id, special in columns]

    @cached_property
    def around(self) -> list[tuple[list[int], list[int]] | None]:
        """Without and with special tokens: the ids before and after a text, if that is all the template does."""
        result: list[tuple[list[int], list[int]] | None] = []
        for add_special_tokens in (False, True):
            slots = self.slots(add_special_tokens, False) if self.native_template else []
            ids, places = [id for _, id, _ in slots], [at for at, slot in enumerate(slots) if slot[0] != SPECIAL]
            result.append((ids[: places[0]], ids[places[0] + 1 :]) if len(places) == 1 else None)
        return result

    @cached_property
    def trimmer(self) -> _kernel.Trimmer:
        spaces = trimmed_spaces()
        spaced = {id for id, spelling in self.spellings.items() if spelling != spelling.strip(spaces)}
        declined = list(self.irregular_ids | spaced)
        return _kernel.Trimmer(self.vocabulary, code_table([(CharSet.of(spaces), 1)]), declined)

    def remember(self, options: Hashable, make: Callable[[], T]) -> T:
        """Keep what `make` works out from a call's options, for the next calls with the same."""
        known: T | None = self._remembered.get(options)
        if known is None:
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered = {}
            known = self._remembered[options] = make()
        return known

    def frame(self, shape: Shape, is_pair: bool) -> tuple[_kernel.Frame, int | None]:
        """The kernel's form of a call's options, and how many ids of a text are enough for it."""
        return self.remember((shape, is_pair), lambda: self._frame(shape, is_pair))

    def _frame(self, shape: Shape, is_pair: bool) -> tuple[_kernel.Frame, int | None]:
        slots = self.slots(shape.add_special_tokens, is_pair)
        frame, enough = _kernel.Frame(slots), None
        if cut := shape.truncation:
            budget = cut.budget(sum(source == SPECIAL for source, _, _ in slots))
            frame.truncate(budget, cut.stride, STRATEGIES.index(cut.strategy), cut.direction == "left")
            # An odd place goes to the longer of a pair, so both must be read to their ends.
            if cut.direction == "right" and not (is_pair and cut.strategy == "longest_first" and budget % 2):
                enough = budget + 1
        if pad := shape.padding:
            frame.pad(pad.length, pad.pad_to_multiple_of or 1, pad.direction == "left", pad.pad_id, pad.pad_type_id)
        return frame, enough
