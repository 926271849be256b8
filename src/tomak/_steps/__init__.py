"""The few primitive steps that normalizers and pre-tokenizers are compiled to.

Each step builds its native form and says where text may be cut without changing what it does.
"""

from tomak._support import lazy

__getattr__, __dir__, __all__ = lazy.names_of_stub(__name__, __file__)
