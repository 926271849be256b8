"""Text to token ids and back: complete, exact and fast.

The public names are listed in __init__.pyi. Each is imported when it is first used.
"""

from tomak import _old_pickles
from tomak._support import lazy

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy.names_of_stub(__name__, __file__)
_old_pickles.install()
