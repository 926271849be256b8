"""Normalizers clean a text before it is cut up. Offsets still refer to the original."""

from tomak._support import lazy

__getattr__, __dir__, __all__ = lazy.names_of_stub(__name__, __file__)
