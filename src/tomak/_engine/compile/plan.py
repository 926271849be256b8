"""What `Tokenizer.plan` shows: which blocks run in the kernel, and which in Python."""

from __future__ import annotations

from tomak._support.named_tuple import NamedTuple
from tomak._support.pickling import public

PYTHON_CODE = "it is Python code"


@public("tomak.types")
class Stage(NamedTuple):
    """Where one block runs. `reason` says why, if that is not the kernel."""

    role: str
    block: str
    native: bool
    reason: str = ""


def stage_of(role: str, block: object, reason: str) -> Stage:
    return Stage(role, type(block).__name__, not reason, reason)


@public("tomak")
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
