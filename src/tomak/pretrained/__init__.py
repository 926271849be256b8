"""The tokenizer classes of `transformers`, on tomak's engine.

The public names are listed in __init__.pyi. A family is imported when one of its classes is first used.
"""

from tomak._support import lazy
from tomak._support.pickling import public
from tomak.pretrained._auto import AutoTokenizer
from tomak.pretrained._base import PreTrainedTokenizerBase
from tomak.pretrained._bridge import accelerate, patch_transformers
from tomak.pretrained._fast import PreTrainedTokenizerFast
from tomak.pretrained._python import PreTrainedTokenizer
from tomak.pretrained.batch_encoding import BatchEncoding

__getattr__, __dir__, __all__ = lazy.names_of_stub(__name__, __file__)
for _value in (
    AutoTokenizer,
    BatchEncoding,
    PreTrainedTokenizer,
    PreTrainedTokenizerBase,
    PreTrainedTokenizerFast,
    accelerate,
    patch_transformers,
):
    public(__name__)(_value)
