"""Post-processors set a text or a pair among special tokens, and give each part its type id."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
