"""The few primitive steps that normalizers and pre-tokenizers are compiled to.

Each step builds its native form and says where text may be cut without changing what it does.
"""

from tomak._steps.base import Step
from tomak._steps.characters import Delete, ReplaceGraphemes, Substitute, Surround, ToBytes
from tomak._steps.cuts import Cuts
from tomak._steps.edges import Prefix, Strip
from tomak._steps.longest import ReplaceLongest
from tomak._steps.normal_form import NormalForm
from tomak._steps.patterns import Replace, Split

__all__ = [
    "Cuts", "Delete", "NormalForm", "Prefix", "Replace", "ReplaceGraphemes", "ReplaceLongest", "Split", "Step",
    "Strip", "Substitute", "Surround", "ToBytes",
]  # fmt: skip
