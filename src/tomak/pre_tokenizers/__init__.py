"""Pre-tokenizers cut a text into words. No token spans two of them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
