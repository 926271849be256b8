from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tomak._blocks.setting import Setting
from tomak._support import checks
from tomak.models.base import TableModel

if TYPE_CHECKING:
    import random


class SeededModel(TableModel):
    """A model that can choose at random. With a `seed`, the same series of calls gives the same results."""

    seed = Setting(checks.optional(checks.whole(0, 2**63 - 1)))

    def random_source(self) -> random.Random:
        import random

        # Without a seed, forked workers must not repeat each other.
        return self.remembered(("random", self.seed is None and os.getpid()), lambda: random.Random(self.seed))

    def next_seed(self) -> int:
        return self.random_source().getrandbits(64)
