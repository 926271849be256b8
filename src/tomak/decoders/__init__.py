"""Decoders turn tokens back into text."""

from tomak._support import lazy

__getattr__, __dir__, __all__ = lazy.names_of_stub(__name__, __file__)
