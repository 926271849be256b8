from . import decoders as decoders
from . import errors as errors
from . import models as models
from . import normalizers as normalizers
from . import pre_tokenizers as pre_tokenizers
from . import processors as processors
from ._engine.added_tokens import AddedToken as AddedToken
from ._engine.plan import Plan as Plan
from ._engine.ragged import Ragged as Ragged
from ._pretokenized import OffsetReferential as OffsetReferential
from ._pretokenized import OffsetType as OffsetType
from ._pretokenized import PreTokenizedString as PreTokenizedString
from ._text.normalized import NormalizedString as NormalizedString
from ._text.normalized import SplitDelimiterBehavior as SplitDelimiterBehavior
from ._text.pattern import Regex as Regex
from ._text.token import Token as Token
from .encoding import Encoding as Encoding
from .errors import TomakError as TomakError
from .tokenizer import EncodeInput as EncodeInput
from .tokenizer import InputSequence as InputSequence
from .tokenizer import Tokenizer as Tokenizer
from .tokenizer import load as load

__version__: str
