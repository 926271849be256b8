from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tomak import _checks
from tomak._block import Setting
from tomak.models._base import TableModel

if TYPE_CHECKING:
    import random


class SeededModel(TableModel):
    """A model that can choose at random. With a `seed`, the same series of calls gives the same results."""

    seed = Setting(_checks.optional(_checks.whole(0, 2**63 - 1)))

    def _random(self) -> random.Random:
        import random

        # Without a seed, forked workers must not repeat each other.
        return self._remember(("random", self.seed is None and os.getpid()), lambda: random.Random(self.seed))

    def _next_seed(self) -> int:
        return self._random().getrandbits(64)
