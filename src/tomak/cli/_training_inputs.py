"""The text that `tomak train` learns from, and the text that it measures the result on."""

import os
from collections.abc import Iterator
from itertools import chain

from tomak._documents import read_documents
from tomak._training.recipes.held_out import HeldOut, sampled
from tomak._training.recipes.mixing import checked_weights, count_mixed
from tomak._training.recipes.recipe import Recipe
from tomak.cli._reading import Reading
from tomak.errors import InvalidValueError
from tomak.trainers import memory
from tomak.trainers.counting import WordCounts


def _weights(given: list[str], inputs: list[str]) -> dict[str, float]:
    """A path may hold an equals sign of its own, and may be spelled `data/` in one place and `./data` in the other."""
    by_path, weights = {os.path.normpath(name): name for name in inputs}, {}
    for each in given:
        name, _, share = each.rpartition("=")
        name = name if name in inputs else by_path.get(os.path.normpath(name), name)
        if name in weights:
            raise InvalidValueError(f"--weight names {name!r:.80} twice")
        try:
            weights[name] = float(share)
        except ValueError:
            raise InvalidValueError(f"--weight is {each!r:.80}. Write INPUT=SHARE, such as korean.txt=0.3.") from None
    return checked_weights(weights, dict.fromkeys(inputs))


class TrainingInputs:
    def __init__(
        self,
        inputs: list[str],
        weights: list[str],
        held_out: list[str],
        reading: Reading,
        *,
        hold_out: bool,
        ray: str | None,
    ) -> None:
        self._inputs, self._weights, self._reading, self._ray = inputs, _weights(weights, inputs), reading, ray
        # Making a reader finds its files, so a missing one is reported before the work.
        self._unseen = {name: read_documents(name, **reading) for name in held_out}
        self._readers = [(name, read_documents(name, **reading)) for name in inputs] if ray is None else []
        self._held = HeldOut() if hold_out else None
        self._kept: dict[str, list[str]] = {name: [] for name, _ in self._readers}
        self.is_held_out = hold_out or bool(held_out)
        self.measured_names = list(self._unseen or self._kept)

    def count(self, recipe: Recipe, *, with_sample: bool) -> list[WordCounts]:
        """`with_sample` keeps some of the training text to measure on, if there is no other."""

        def count_of(names: list[str], limit: int | None) -> list[WordCounts]:
            if self._ray is not None:
                return self._count_on_cluster(recipe, names, self._ray, limit)
            own = (self._learned(*each, with_sample) for each in self._readers if each[0] in names)
            return recipe.count(chain.from_iterable(own), limit)

        if not self._weights:
            return count_of(self._inputs, recipe.trainer.memory_limit)
        return count_mixed(
            recipe, dict.fromkeys(self._inputs), self._weights, lambda name, limit: count_of([name], limit)
        )

    def to_measure(self) -> Iterator[tuple[str, str]]:
        """Each document with the name of its input. The counting comes first."""
        return ((name, text) for name, texts in (self._unseen or self._kept).items() for text in texts)

    def _learned(self, name: str, documents: Iterator[str], with_sample: bool) -> Iterator[str]:
        if self._held is not None:
            before = len(self._held.documents)
            yield from self._held.rest_of(documents)
            self._kept[name] += self._held.documents[before:]
        else:
            yield from sampled(documents, self._kept[name]) if with_sample and not self._unseen else documents

    def _count_on_cluster(self, recipe: Recipe, names: list[str], address: str, limit: int | None) -> list[WordCounts]:
        from tomak.corpus.word_counting import count_on_cluster

        counts = []
        for cutter in recipe.cutters():
            counts.append(count_on_cluster(cutter, names, recipe.trainer, address, **self._reading))
            counts[-1].drop_to_fit(memory.part_of(limit, len(recipe.cutters())))
        return counts
