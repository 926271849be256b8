"""Pre-tokenizers cut a text into words. No token spans two of them."""

from tomak._support import lazy

__getattr__, __dir__, __all__ = lazy.names_of_stub(__name__, __file__)
