"""Runs a pipeline of blocks: eagerly in Python, which is the definition, or compiled for the kernel."""

from tomak._support import lazy

__getattr__, __dir__, __all__ = lazy.names_of_stub(__name__, __file__)
