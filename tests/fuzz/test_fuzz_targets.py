"""Replays what the fuzzer has found, and keeps its targets in working order. None of this needs the fuzzer."""

import random
from pathlib import Path

import pytest
from fuzz_targets import TARGETS

pytestmark = pytest.mark.filterwarnings("ignore:Only tomak knows")
REGRESSIONS = sorted(Path(__file__).with_name("regressions").glob("*/*"))


@pytest.mark.parametrize("path", REGRESSIONS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_finding_stays_fixed(path):
    TARGETS[path.parent.name].check(path.read_bytes())


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_passes_its_seeds_and_their_mutations(name):
    target, rng = TARGETS[name], random.Random(0)
    for seed in rng.choices(target.seeds(), k=8):
        target.check(seed)
        target.run(target.mutate(seed, rng, lambda data: data[::-1]))
