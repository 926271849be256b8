"""Shows what a tokenizer does with a text, and why."""

from tomak._explain.observing import explain
from tomak._explain.results import Explanation

__all__ = ["Explanation", "explain"]
