"""Counting words for training on a Ray cluster."""

import sys
from collections.abc import Generator
from contextlib import closing
from typing import Any

from tomak._documents import Inputs, ReadOptions, find_sources
from tomak._documents.documents import whole_documents
from tomak._documents.tally import Tally
from tomak._documents.units import Unit, plan_units
from tomak.corpus import _ray
from tomak.corpus._progress import progress_bar
from tomak.tokenizer import Tokenizer
from tomak.trainers import Trainer
from tomak.trainers.counting import WordCounts, count_words
from tomak.trainers.training import checked_trainer


def _count_unit(
    shared: tuple[Tokenizer, ReadOptions, int | None], unit: Unit
) -> Generator[tuple[WordCounts, Tally], None, None]:
    tokenizer, options, memory_limit = shared
    _ray.check_same_files(unit)
    texts = whole_documents(unit, options, tally := Tally())
    yield count_words(tokenizer.to_pipeline(), texts, memory_limit=memory_limit), tally


def count_on_cluster(
    tokenizer: Tokenizer, inputs: Inputs, trainer: Trainer | None, address: str, **reading: Any
) -> WordCounts:
    """The counts that training on `read_documents(inputs, **reading)` starts from."""
    pipeline, options = tokenizer.to_pipeline(), ReadOptions.checked(**reading)
    trainer, sources = checked_trainer(pipeline, trainer), find_sources(inputs, options)
    works = [(unit,) for unit in _ray.for_other_machines(plan_units(sources, options))]
    counts, tally = WordCounts(), Tally()
    results = _ray.spread(address, _count_unit, (tokenizer, options, trainer.memory_limit), works)
    with closing(results), progress_bar(sources, 0, trainer.show_progress and sys.stderr.isatty()) as show:
        for unit_counts, unit_tally in results:
            counts.update(unit_counts)
            counts.drop_to_fit(trainer.memory_limit)
            tally.add(unit_tally)
            show(tally.size)
    tally.warn()
    return counts
