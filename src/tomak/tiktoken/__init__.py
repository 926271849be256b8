"""The calls of `tiktoken`, on tomak's engine. Write `from tomak import tiktoken`, and change nothing else."""

from tomak.tiktoken import core, load, model, registry
from tomak.tiktoken.core import Encoding
from tomak.tiktoken.model import encoding_for_model, encoding_name_for_model
from tomak.tiktoken.registry import get_encoding, list_encoding_names

__all__ = [
    "Encoding",
    "core",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "list_encoding_names",
    "load",
    "model",
    "registry",
]
__version__ = "0.14.0"  # the release of tiktoken whose calls these are
