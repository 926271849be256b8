"""The Tokenizer, and what is built directly on it."""

from tomak.tokenizer.tokenizer import Tokenizer as Tokenizer
from tomak.tokenizer.tokenizer import load as load
