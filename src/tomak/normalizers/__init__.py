"""Normalizers clean a text before it is cut up. Offsets still refer to the original."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
