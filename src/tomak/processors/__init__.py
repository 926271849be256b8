"""Post-processors set a text or a pair among special tokens, and give each part its type id."""

from tomak._support import lazy

__getattr__, __dir__, __all__ = lazy.names_of_stub(__name__, __file__)
