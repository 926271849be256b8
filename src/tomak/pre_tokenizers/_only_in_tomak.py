import warnings
from typing import Any

from tomak._blocks.block import Spec
from tomak._support import fast_json
from tomak.pre_tokenizers.base import PreTokenizer


class OnlyInTomak(PreTokenizer):
    """Warns when it is written to a tokenizer.json. A pickle needs tomak anyway."""

    def to_spec(self) -> Spec:
        spec = super().to_spec()
        warnings.warn(
            f"Only tomak knows the pre-tokenizer {self.spec_type}: other libraries will not load this tokenizer.json.",
            stacklevel=2,
        )
        return spec

    def __getstate__(self) -> Any:
        return fast_json.dumps(super().to_spec()) if self.spec_type else super().__getstate__()
