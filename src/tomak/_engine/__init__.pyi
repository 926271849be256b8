from .encode.utf8 import decoded as decoded
from .encode.utf8 import utf8_inputs as utf8_inputs
from .inputs import encode_mixed as encode_mixed
from .program import Program as Program
from .results import finish as finish
from .shortcuts import quick_encode as quick_encode
from .shortcuts import quick_lookups as quick_lookups
