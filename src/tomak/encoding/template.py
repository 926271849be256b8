"""What a post-processor does, as data: the order of the texts and the special tokens, with their type ids."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate

from tomak._support.named_tuple import NamedTuple
from tomak.encoding.encoding import Content, Encoding, joined
from tomak.encoding.runs import ListedTokens, Run, Span


class Slot(NamedTuple):
    """The place of a whole text, or of one special token."""

    text: int | None  # which text, or None for a token
    id: int = 0
    token: str = ""
    type_id: int | None = None  # None leaves a text the type ids that it has
    trims: tuple[bool, ...] = ()  # as in `Run`


class Template(NamedTuple):
    """A row of slots. `sequences` gives each sequence id the range of slots that it covers.

    >>> template = Template.between([("[CLS]", 1)], Template.of_text(0), [("[SEP]", 2)])
    >>> template.ends, template.special_count
    (([1], [2]), 2)
    """

    slots: tuple[Slot, ...] = ()
    sequences: tuple[tuple[int, Span], ...] = ()

    @staticmethod
    def of_text(index: int) -> Template:
        return Template((Slot(index),))

    @staticmethod
    def of_tokens(tokens: Iterable[tuple[str, int]], type_id: int = 0) -> Template:
        return Template(tuple(Slot(None, id, token, type_id) for token, id in tokens))

    @staticmethod
    def join(parts: Iterable[Template]) -> Template:
        slots: list[Slot] = []
        sequences: dict[int, Span] = {}
        for part in parts:
            sequences |= {id: (start + len(slots), stop + len(slots)) for id, (start, stop) in part.sequences}
            slots += part.slots
        return Template(tuple(slots), tuple(sequences.items()))

    @staticmethod
    def between(
        before: Iterable[tuple[str, int]], part: Template, after: Iterable[tuple[str, int]], type_id: int = 0
    ) -> Template:
        return Template.join([Template.of_tokens(before, type_id), part, Template.of_tokens(after, type_id)])

    def with_type(self, type_id: int) -> Template:
        return self._replace(slots=tuple(slot._replace(type_id=type_id) for slot in self.slots))

    def numbered(self, sequence_id: int) -> Template:
        return self._replace(sequences=tuple((dict(self.sequences) | {sequence_id: (0, len(self.slots))}).items()))

    def trimmed(self, spares_first_space: bool) -> Template:
        """The offsets of the texts' tokens leave out the spaces at their ends."""
        return self._replace(slots=tuple(slot._replace(trims=(*slot.trims, spares_first_space)) for slot in self.slots))

    @property
    def special_count(self) -> int:
        return sum(slot.text is None for slot in self.slots)

    @property
    def ends(self) -> tuple[list[int], list[int]] | None:
        """The ids before and after the text. None unless the template has exactly one text."""
        ids, places = (
            [slot.id for slot in self.slots],
            [at for at, slot in enumerate(self.slots) if slot.text is not None],
        )
        return (ids[: places[0]], ids[places[0] + 1 :]) if len(places) == 1 else None

    def fill(self, texts: Sequence[Encoding], for_windows: Template | None = None) -> Encoding:
        """Set one of `texts` at most in this template, and that text's further windows in `for_windows`."""
        text = next((texts[slot.text]._content for slot in self.slots if slot.text is not None), Content())
        later = self if for_windows is None else for_windows

        def overflow() -> list[Encoding]:
            return [Encoding._from(later._filled(window._content)) for window in text.overflow()]

        return Encoding._from(self._filled(text)._replace(overflow=overflow))

    def _filled(self, text: Content) -> Content:
        def changed(run: Run, slot: Slot) -> Run:
            return run._replace(
                type_id=run.type_id if slot.type_id is None else slot.type_id, trims=run.trims + slot.trims
            )

        parts = [
            Content((Run(ListedTokens.inserted([slot.id], [slot.token]), 0, 1, slot.type_id or 0, "special"),))
            if slot.text is None
            else Content(tuple(changed(run, slot) for run in text.runs), text.sequences)
            for slot in self.slots
        ]
        whole = joined(parts, with_overflow=False)
        starts = [0, *accumulate(sum(run.length for run in part.runs) for part in parts)]
        sequences = dict(whole.sequences) | {id: (starts[first], starts[last]) for id, (first, last) in self.sequences}
        return whole._replace(sequences=tuple(sequences.items()))
