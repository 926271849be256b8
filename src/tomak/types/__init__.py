"""The types that results and pickles hold, and that no other public module exports. Programs seldom name them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
