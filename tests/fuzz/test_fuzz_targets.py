"""Replays what the fuzzer has found, and keeps its targets in working order. None of this needs the fuzzer."""

import random
from functools import partial
from pathlib import Path

import pytest
from fuzz_corpora import CORPORA
from fuzz_loops import cutting
from fuzz_mutators import spliced
from fuzz_parsers import PARSERS
from fuzz_targets import TARGETS

import tomak

pytestmark = pytest.mark.filterwarnings("ignore:Only tomak knows")
REGRESSIONS = sorted(Path(__file__).with_name("regressions").glob("*/*"))


@pytest.mark.parametrize("path", REGRESSIONS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_finding_stays_fixed(path):
    TARGETS[path.parent.name].check(path.read_bytes())


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_passes_its_seeds_and_their_mutations(name):
    target, rng = TARGETS[name], random.Random(0)
    mutate = target.mutate or partial(spliced, words=[*target.words, "a"])
    for seed in rng.choices(target.seeds(), k=8):
        target.check(seed)
        target.run(mutate(seed, rng, lambda data: data[::-1]))


@pytest.mark.parametrize("name", [*PARSERS, *CORPORA])
def test_a_parser_accepts_most_of_its_seeds(name):
    target = TARGETS[name]
    seeds = [seed[: target.longest] for seed in target.seeds()]  # as libFuzzer cuts them
    assert 2 * sum(map(target.check, seeds)) > len(seeds)


def test_the_tokenizers_for_inner_cuts_are_cut():
    def cuts(tokenizer):
        return tokenizer.program.encoder(tokenizer._options(False)).native.count_inner_cuts("어한 국어 中文字")

    assert sum(cuts(cutting(number)[0]) > 0 for number in range(9)) >= 4
    assert not any(cuts(cutting(number)[1]) for number in range(9))


def test_a_guide_names_a_module():
    modules = [".".join(path.with_suffix("").parts) for path in Path(tomak.__file__).parent.rglob("*.py")]
    for guide in {guide for target in TARGETS.values() for guide in target.guides}:
        assert any(f".tomak.{guide}." in f"{module}." for module in modules), guide
