"""The few primitive steps that normalizers and pre-tokenizers are compiled to.

Each step builds its native form and says where text may be cut without changing what it does.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
